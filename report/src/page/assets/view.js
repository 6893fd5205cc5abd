// What the user has searched for, opened and selected. It is kept apart from the data, which a live page replaces.

/** A run shows this many rows at first, and this many more on each request. */
const ROWS_AT_A_TIME = 100;
/** A row shows this many items at a time. */
const ITEMS_AT_A_TIME = 150;

const view = {
  /** @type {Run[]} They are in the order of the report. */
  runs: [],
  /** This is the text of the search, in lower case. */
  query: "",
  onlyProblems: false,
  /** @type {{run: Run, rowKey: string, itemKey: string} | undefined} */
  selection: undefined,
  /** @type {RunProblem | undefined} The user has gone to this, and has selected no item since. */
  runProblem: undefined,
};

/**
 * @param {HTMLDetailsElement} runElement
 * @returns {Run}
 */
function newRun(runElement) {
  return {
    element: runElement,
    name: runElement.querySelector(".name")?.textContent?.toLowerCase() ?? "",
    verdict: runElement.querySelector(".verdict")?.textContent ?? "",
    isLive: runElement.classList.contains("live"),
    data: undefined,
    folds: new Map(),
    windows: new Map(),
    rowLimit: ROWS_AT_A_TIME,
  };
}

/**
 * Parses a run's data, and puts its rows in the order of the page: the newest cluster first, and accounts last.
 * @param {string} json
 * @returns {RunData}
 */
function parseRunData(json) {
  /** @type {RunData} */
  const data = JSON.parse(json);
  const clusters = data.rows.filter(clusterOf).reverse();
  const accounts = data.rows.filter((row) => !clusterOf(row));
  return { ...data, rows: [...clusters, ...accounts] };
}

/**
 * Returns a run's data. A run that was skipped, or was made against another endpoint, has none.
 * @param {Run} run
 * @returns {RunData | undefined}
 */
function dataOf(run) {
  if (!run.data) {
    const json = run.element.querySelector("script")?.textContent;
    if (json) run.data = parseRunData(json);
  }
  return run.data;
}

/**
 * Returns the index of the first item that a row shows. A row shows its latest items until the user moves.
 * @param {Run} run
 * @param {Row} row
 * @returns {number}
 */
function windowStart(run, row) {
  const last = Math.max(0, row.items.length - ITEMS_AT_A_TIME);
  return Math.min(run.windows.get(row.key) ?? last, last);
}

/**
 * Returns the selected item, if it is still in the data.
 * @returns {Place | undefined}
 */
function selectedPlace() {
  if (!view.selection) return undefined;
  const { run, rowKey, itemKey } = view.selection;
  return findPlace(run, rowKey, itemKey);
}

/**
 * @param {Run} run
 * @param {string | null | undefined} rowKey
 * @param {string | null | undefined} itemKey
 * @returns {Place | undefined}
 */
function findPlace(run, rowKey, itemKey) {
  const row = dataOf(run)?.rows.find((candidate) => candidate.key === rowKey);
  const item = row?.items.find((candidate) => candidate.key === itemKey);
  return row && item && { run, row, item };
}

/**
 * @param {Place} place
 * @returns {boolean}
 */
function isSelected({ run, row, item }) {
  const selection = view.selection;
  return selection?.run === run && selection.rowKey === row.key && selection.itemKey === item.key;
}

/**
 * Makes something that folds. Its content is made only while it is open, and once it has opened it stays open.
 * @param {Run} run
 * @param {{key: string, className: string, opensByItself: boolean}} fold
 * @param {Child[]} summary
 * @param {() => Child[]} content
 * @returns {HTMLElement}
 */
function folding(run, { key, className, opensByItself }, summary, content) {
  const isOpen = run.folds.get(key) ?? opensByItself;
  if (isOpen) run.folds.set(key, true);
  const attributes = { class: className, "data-key": key, open: isOpen && "" };
  return element("details", attributes, element("summary", {}, summary), isOpen ? content() : []);
}

/**
 * Returns the attributes of a button that selects an item.
 * @param {Place} place
 * @returns {Record<string, string | false>}
 */
function selectsItem(place) {
  return {
    "data-action": "select",
    "data-row": place.row.key,
    "data-item": place.item.key,
    "data-key": place.item.key,
    "aria-current": isSelected(place) && "true",
  };
}

/**
 * Leaves one of a group's items as a stop for the Tab key. The arrow keys reach the others.
 * @param {HTMLElement} group
 * @returns {HTMLElement}
 */
function withOneTabStop(group) {
  const buttons = [...group.querySelectorAll("[data-item]")];
  const stop = buttons.find((button) => button.hasAttribute("aria-current")) ?? buttons.at(-1);
  for (const button of buttons) button.setAttribute("tabindex", button === stop ? "0" : "-1");
  return group;
}
