// Decides which runs and rows pass the search and the filter, and in what order.

/** @type {WeakMap<Row, string>} */
const searchTexts = new WeakMap();

/**
 * Returns whether every word of the search is in a text that is in lower case.
 * @param {string} text
 * @returns {boolean}
 */
function matchesQuery(text) {
  return view.query.split(/\s+/).every((word) => text.includes(word));
}

/**
 * Returns all that a row can be found by: its names and ids, its state, its workflows and its problems.
 * @param {Row} row
 * @returns {string}
 */
function searchText(row) {
  const known = searchTexts.get(row);
  if (known !== undefined) return known;
  const words = new Set([row.account, row.region, presentState(row)?.title]);
  for (const lane of row.lanes) words.add(lane.id).add(lane.name);
  for (const item of row.items) {
    words.add(item.workflow);
    if (item.kind === "failure") words.add("failed");
    if (isProblem(item)) words.add(item.title).add(item.result).add(item.why).add(item.rule);
  }
  const text = [...words].join(" ").toLowerCase();
  searchTexts.set(row, text);
  return text;
}

/**
 * Returns whether the search is the whole name or id of a row's cluster, or of one of its parts.
 * @param {Row} row
 * @returns {boolean}
 */
function isExactMatch(row) {
  return row.lanes.some(isNamedByQuery);
}

/**
 * @param {Lane | undefined} lane
 * @returns {boolean}
 */
function isNamedByQuery(lane) {
  return view.query !== "" && [lane?.id, lane?.name].some((text) => text?.toLowerCase() === view.query);
}

/**
 * Returns a list with the members that pass a test first. Each half keeps its order.
 * @template T
 * @param {T[]} list
 * @param {(member: T) => boolean} comesFirst
 * @returns {T[]}
 */
function withFirst(list, comesFirst) {
  const first = new Set(list.filter(comesFirst));
  return [...first, ...list.filter((member) => !first.has(member))];
}

/**
 * Returns the rows that pass the search and the filter, with exact matches first.
 * @param {Run} run
 * @returns {Row[]}
 */
function matchingRows(run) {
  let rows = dataOf(run)?.rows ?? [];
  if (view.onlyProblems) rows = rows.filter((row) => row.items.some(isProblem));
  if (!view.query) return rows;
  rows = rows.filter((row) => matchesQuery(`${run.name} ${searchText(row)}`));
  return withFirst(withFirst(rows, isExactMatch), (row) => isNamedByQuery(clusterOf(row)));
}

/**
 * @param {Run} run
 * @returns {boolean}
 */
function needsAttention(run) {
  return ["failed", "findings"].includes(run.verdict);
}

/**
 * Returns whether a run passes the search and the filter. A run's problem may be its verdict alone.
 * @param {Run} run
 * @returns {boolean}
 */
function isRunShown(run) {
  const matchesItself = matchesQuery(`${run.name} ${run.verdict}`) && (needsAttention(run) || !view.onlyProblems);
  return run.isLive || matchesItself || matchingRows(run).length > 0;
}

/**
 * Returns whether the search is a run's whole name, or that of something in it.
 * @param {Run} run
 * @returns {boolean}
 */
function isExactRun(run) {
  return view.query !== "" && (run.name === view.query || matchingRows(run).some(isExactMatch));
}

/**
 * Returns the runs that pass the search and the filter, with exact matches first.
 * @returns {Run[]}
 */
function matchingRuns() {
  return withFirst(withFirst(view.runs.filter(isRunShown), isExactRun), (run) => run.name === view.query);
}
