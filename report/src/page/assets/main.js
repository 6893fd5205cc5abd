// Starts the page, and answers the mouse and the keyboard.

/** A search opens at most this many runs: all that it leaves, or else its exact matches. */
const MOST_OPEN_RUNS = 3;
const SCROLLING_KEYS = ["PageDown", "PageUp", "ArrowDown", "ArrowUp", "Home", "End", " "];

const searchBox = /** @type {HTMLInputElement} */ (fixedElement("#search"));
const onlyProblemsBox = /** @type {HTMLInputElement} */ (fixedElement("#only-problems"));

/** Brings every open run and the panel up to date. */
function render() {
  for (const run of view.runs) {
    const data = run.element.open && !run.element.hidden && dataOf(run);
    const content = data && run.element.querySelector(".content");
    if (data && content) patchChildren(content, runContent(run, data));
  }
  const place = selectedPlace();
  document.body.classList.toggle("has-selection", place !== undefined);
  patchChildren(fixedElement("#panel"), panelContent(place));
  updateOverflowCues();
}

function applyFilters() {
  view.query = searchBox.value.trim().toLowerCase();
  view.onlyProblems = onlyProblemsBox.checked;
  const shown = matchingRuns();
  for (const run of view.runs) run.element.hidden = true;
  for (const run of shown) run.element.hidden = false;
  if (shown.length > 1) fixedElement("#nothing-found").before(...shown.map((run) => run.element));
  const best = shown.length <= MOST_OPEN_RUNS ? shown : shown.filter(isExactRun);
  for (const run of best.slice(0, MOST_OPEN_RUNS)) run.element.open = true;
  fixedElement("#nothing-found").hidden = shown.length > 0;
  announce("");
  render();
}

function clearFilters() {
  searchBox.value = "";
  onlyProblemsBox.checked = false;
  applyFilters();
}

/**
 * @param {Element} inner
 * @returns {Run | undefined}
 */
function runAround(inner) {
  const runElement = inner.closest(".run");
  return view.runs.find((run) => run.element === runElement);
}

/**
 * Returns the item that a button stands for.
 * @param {HTMLElement} button
 * @returns {Place | undefined}
 */
function placeOf(button) {
  const run = runAround(button);
  return run && findPlace(run, button.dataset.row, button.dataset.item);
}

/**
 * @param {HTMLElement} button
 * @returns {string}
 */
function groupOf(button) {
  return button.closest(".lines") ? ".lines" : ".timeline";
}

/** @param {MouseEvent} event */
function onClick(event) {
  const button = event.target instanceof Element && event.target.closest("[data-action]");
  if (!(button instanceof HTMLElement)) return;
  const { action, row, start } = button.dataset;
  const run = runAround(button);
  const place = placeOf(button);
  if (action === "next-problem") {
    goToProblem(1);
  } else if (action === "previous-problem") {
    goToProblem(-1);
  } else if (action === "show-run" && button instanceof HTMLAnchorElement) {
    openRun(button.hash);
  } else if (action === "close") {
    closeDetails();
  } else if (action === "select" && place) {
    select(place, groupOf(button));
  } else if (action === "more-rows" && run) {
    run.rowLimit += ROWS_AT_A_TIME;
    render();
  } else if (action === "move-window" && run && row) {
    moveWindow(run, row, Number(start));
  } else if (action === "scroll-earlier") {
    scrollTimeline(button, -1);
  } else if (action === "scroll-later") {
    scrollTimeline(button, 1);
  }
}

/**
 * Unfolds the run that a cell of the grid leads to. The browser then scrolls to it.
 * @param {string} hash
 */
function openRun(hash) {
  const run = view.runs.find((candidate) => `#${candidate.element.id}` === hash);
  if (!run) return;
  if (run.element.hidden) clearFilters();
  run.element.open = true;
  render();
}

/**
 * Shows a row from an item on. A row that is moved to its end follows new items again.
 * @param {Run} run
 * @param {string} rowKey
 * @param {number} start
 */
function moveWindow(run, rowKey, start) {
  const itemCount = dataOf(run)?.rows.find((row) => row.key === rowKey)?.items.length ?? 0;
  if (start + ITEMS_AT_A_TIME >= itemCount) run.windows.delete(rowKey);
  else run.windows.set(rowKey, start);
  render();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = event.target;
  if (!(target instanceof HTMLElement) || event.ctrlKey || event.metaKey || event.altKey) return;
  // The window itself never scrolls, so the key is handed to the part that does.
  const isInToolbar = target.closest("header") !== null;
  if (isInToolbar ? event.key.startsWith("Page") : target === document.body && SCROLLING_KEYS.includes(event.key)) {
    fixedElement("main").focus();
  }
  if (target === searchBox) return;
  const place = placeOf(target);
  if (event.key === "n") {
    goToProblem(1);
  } else if (event.key === "p") {
    goToProblem(-1);
  } else if (event.key === "/") {
    searchBox.focus();
  } else if (event.key === "d") {
    fixedElement("#panel").focus();
  } else if (event.key === "Escape" && target.closest("#panel")) {
    focusSelection();
  } else if (event.key === "Escape") {
    closeDetails();
  } else if (place && ["ArrowLeft", "ArrowUp"].includes(event.key)) {
    goToNeighbour(place, -1, groupOf(target));
  } else if (place && ["ArrowRight", "ArrowDown"].includes(event.key)) {
    goToNeighbour(place, 1, groupOf(target));
  } else {
    return;
  }
  event.preventDefault();
}

/** @param {Event} event */
function onToggle(event) {
  const details = event.target;
  if (!(details instanceof HTMLDetailsElement)) return;
  const run = runAround(details);
  const key = details.dataset.key;
  if (!run) return;
  // A fold that the script has opened itself is already drawn.
  if (key && (run.folds.get(key) ?? false) === details.open) return;
  if (key) run.folds.set(key, details.open);
  render();
}

view.runs = [...document.querySelectorAll("details")].map(newRun);
document.addEventListener("click", onClick);
document.addEventListener("keydown", onKey);
document.addEventListener("toggle", onToggle, { capture: true });
searchBox.addEventListener("input", applyFilters);
onlyProblemsBox.addEventListener("change", applyFilters);
for (const type of ["click", "keydown", "input", "change"]) window.addEventListener(type, saveInAddress);
document.addEventListener("scroll", updateOverflowCues, { capture: true });
window.addEventListener("resize", updateOverflowCues);
restoreFromAddress();
render();
view.runs.filter((run) => run.isLive).forEach(watch);
