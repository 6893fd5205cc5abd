// Draws one row: a heading that says how the cluster is and why, and under it the timeline and the story.

/**
 * @param {Run} run
 * @param {Row} row
 * @param {{opensByItself: boolean, opensStory: boolean}} options
 * @returns {HTMLElement}
 */
function rowElement(run, row, { opensByItself, opensStory }) {
  const fold = { key: row.key, className: "row", opensByItself };
  return folding(run, fold, rowHeading(run, row), () => {
    const start = windowStart(run, row);
    const end = Math.min(start + ITEMS_AT_A_TIME, row.items.length);
    const storyFold = { key: `story ${row.key}`, className: "story", opensByItself: opensStory };
    return [
      row.items.length > ITEMS_AT_A_TIME && pager(row, start, end),
      withOverflowCues(timeline(run, row, start, end)),
      folding(run, storyFold, ["The story, line by line"], () => [story(run, row, start, end)]),
    ];
  });
}

/**
 * @param {Run} run
 * @param {Row} row
 * @returns {Child[]}
 */
function rowHeading(run, row) {
  const state = presentState(row);
  const problems = row.items.filter(isProblem).length;
  const whereabouts = [clusterOf(row)?.id, row.account, row.region].filter(Boolean).join(" · ");
  return [
    element(
      "span",
      { class: "heading" },
      element("b", { class: "name" }, rowName(row)),
      state && element("span", { class: "pill", "data-state": state.title }, state.title),
      problems > 0 && element("span", { class: "problems" }, counted(problems, "problem")),
      element("span", { class: "muted" }, whereabouts),
    ),
    miniature(row, dataOf(run)?.now ?? 0),
    state?.result && element("span", { class: "reason" }, state.result),
    whyOfRow(row),
  ];
}

/**
 * Gives the cause of the latest thing that went wrong on a row, where AWS's own words do not.
 * @param {Row} row
 * @returns {Child}
 */
function whyOfRow(row) {
  const item = row.items.findLast((candidate) => candidate.why);
  if (!item) return undefined;
  const subject = item === presentState(row) ? "Why" : itemTitle(row, item);
  return element("span", { class: "reason why" }, element("b", {}, subject), `: ${item.why}`);
}

/**
 * Draws a cluster's states and problems to scale, on the axis of the whole run.
 * @param {Row} row
 * @param {number} runLength
 * @returns {HTMLElement}
 */
function miniature(row, runLength) {
  const percent = (/** @type {number} */ time) => Math.round((100 * time) / Math.max(runLength, 1));
  const states = clusterOf(row) ? row.items.filter((item) => item.lane === 0) : [];

  // Of the things that fall on one hundredth of the axis, only the last is drawn.
  /** @type {Map<number, HTMLElement>} */
  const stretches = new Map();
  for (const [index, state] of states.entries()) {
    const left = percent(state.time);
    const right = isEnd(state) ? left : percent(states[index + 1]?.time ?? row.now);
    const style = `left: ${left}%; width: ${right - left}%`;
    stretches.set(left, element("i", { "data-state": state.title, style }));
  }
  const places = new Set(row.items.filter(isProblem).map((item) => percent(item.time)));
  const problems = [...places].map((left) => element("i", { class: "problem", style: `left: ${left}%` }));

  const title = `To scale, from 0s to ${timeText(runLength)}`;
  return element("span", { class: "miniature", "aria-hidden": "true", title }, [...stretches.values()], problems);
}

/**
 * @param {Row} row
 * @param {number} start
 * @param {number} end
 * @returns {HTMLElement}
 */
function pager(row, start, end) {
  const moveTo = (/** @type {string} */ words, /** @type {number} */ index) => {
    const attributes = { class: "action", "data-action": "move-window", "data-row": row.key, "data-start": index };
    return element("button", attributes, words);
  };
  return element(
    "p",
    { class: "pager" },
    moveTo("First", 0),
    moveTo("Earlier", Math.max(0, start - ITEMS_AT_A_TIME)),
    moveTo("Later", end),
    moveTo("Last", row.items.length),
    element("span", { class: "muted" }, `${start + 1} to ${end} of ${counted(row.items.length, "item")}`),
  );
}

/**
 * @param {Run} run
 * @param {Row} row
 * @param {number} start
 * @param {number} end
 * @returns {HTMLElement}
 */
function story(run, row, start, end) {
  const lines = row.items.slice(start, end).map((item) => {
    const isState = item.lane !== undefined;
    return element(
      "button",
      { ...selectsItem({ run, row, item }), class: isProblem(item) ? "line problem" : "line" },
      element("span", { class: "time" }, timeText(item.time)),
      element("i", isState ? { class: "swatch", "data-state": item.title } : { class: markClass(item) }),
      element(
        "span",
        {},
        `${itemTitle(row, item)} `,
        element("span", { class: "muted" }, item.result),
        item.why && element("span", { class: "why" }, `Why: ${item.why}`),
      ),
    );
  });
  return withOneTabStop(element("div", { class: "lines", role: "group", "aria-label": "Story" }, lines));
}
