// Shows that a timeline goes on past an edge of the window, and scrolls it there.

/**
 * Wraps a timeline with a button for each of its ends. Each shows only while there is more that way.
 * @param {HTMLElement} timeline
 * @returns {HTMLElement}
 */
function withOverflowCues(timeline) {
  const cue = (/** @type {string} */ side, /** @type {string} */ words) =>
    element("button", { class: `action cue ${side}`, "data-action": `scroll-${side}`, tabindex: -1 }, words);
  return element("div", { class: "frame" }, timeline, cue("earlier", "◂ earlier"), cue("later", "later ▸"));
}

function updateOverflowCues() {
  // Every timeline is measured before any is changed, so the page is laid out only once.
  const measured = [...document.querySelectorAll(".timeline")].map((timeline) => {
    // A timeline is laid out from the right, where its scroll position is 0.
    const later = -timeline.scrollLeft;
    return { frame: timeline.parentElement, later, earlier: timeline.scrollWidth - timeline.clientWidth - later };
  });
  for (const { frame, earlier, later } of measured) {
    frame?.toggleAttribute("data-has-earlier", earlier > 1);
    frame?.toggleAttribute("data-has-later", later > 1);
  }
}

/**
 * @param {HTMLElement} cue
 * @param {1 | -1} direction
 */
function scrollTimeline(cue, direction) {
  const timeline = cue.parentElement?.querySelector(".timeline");
  const labelWidth = timeline?.querySelector(".label")?.clientWidth ?? 0;
  timeline?.scrollBy({ left: direction * 0.9 * (timeline.clientWidth - labelWidth) });
}
