// Draws one run: its notes, its findings, its rows and its program's output.

/** With at most this many clusters, every row opens by itself. */
const MOST_OPEN_ROWS = 4;
/** A check lists at most this many of its findings. */
const MOST_FINDINGS_LISTED = 100;

/**
 * @param {Run} run
 * @param {RunData} data
 * @returns {Child[]}
 */
function runContent(run, data) {
  const missing =
    `The oldest ${counted(data.missing, "record")} did not fit, and so a story may start part of the way through. ` +
    "Every cluster still has its row and its present state.";
  const outputFold = { key: "output", className: "output", opensByItself: true };
  return [
    run.isLive && connectionHelp(run, data),
    !run.isLive && data.calls === 0 && element("p", { class: "muted" }, "No call was made."),
    data.missing > 0 && element("p", { class: "note" }, missing),
    ...findingGroups(run, data),
    ...rowElements(run, data),
    data.output && folding(run, outputFold, ["What the program printed"], () => [element("pre", {}, data.output)]),
  ];
}

/**
 * @param {Run} run
 * @param {RunData} data
 * @returns {Child[]}
 */
function rowElements(run, data) {
  const rows = matchingRows(run);
  const clusterCount = rows.filter(clusterOf).length;
  const hasExactMatch = rows.some(isExactMatch);
  // A row that is open stays on the page when newer clusters push it past the limit.
  const shown = rows.filter((row, index) => index < run.rowLimit || run.folds.get(row.key));

  /** @type {Child[]} */
  const children = shown.map((row) => {
    const isCluster = clusterOf(row) !== undefined;
    const isAlone = hasExactMatch ? isExactMatch(row) : rows.length === 1 || (isCluster && clusterCount === 1);
    const isOneOfFew = !hasExactMatch && clusterCount <= MOST_OPEN_ROWS && rows.length <= 2 * MOST_OPEN_ROWS;
    const opensByItself = (isAlone && rows.indexOf(row) < MOST_OPEN_ROWS) || isOneOfFew;
    // An account's row has no lanes, so its story is all that it has to say.
    return rowElement(run, row, { opensByItself, opensStory: isAlone || !isCluster });
  });
  if (shown.length < rows.length) {
    const words = `Show more of the ${counted(rows.length - shown.length, "other row")}`;
    children.push(element("button", { class: "action more", "data-action": "more-rows" }, words));
  }
  if (run.isLive && rows.length === 0 && data.rows.length > 0) {
    children.push(element("p", { class: "note" }, "Nothing matches."));
  }
  return children;
}

/**
 * @param {string} check
 * @returns {string}
 */
function findingsKey(check) {
  return `check ${check}`;
}

/**
 * Returns a folded note for each check that found something, so that many findings take little room.
 * @param {Run} run
 * @param {RunData} data
 * @returns {HTMLElement[]}
 */
function findingGroups(run, data) {
  const checks = new Set(data.findings.map((finding) => finding.check));
  return [...checks].map((check) => {
    const indices = [...data.findings.keys()].filter((index) => data.findings[index].check === check);
    const first = data.findings[indices[0]];
    const others = indices.length > 1 ? `, and ${indices.length - 1} more` : "";
    const summary = [element("b", {}, check), `: ${first.message}${others}`];
    const fold = { key: findingsKey(check), className: "note finding", opensByItself: false };
    return folding(run, fold, summary, () => [
      element("p", {}, withLinks(`${first.why} ${first.advice}`)),
      findingList(run, data, indices),
    ]);
  });
}

/**
 * Lists findings, each with a link to every call that it cites.
 * @param {Run} run
 * @param {RunData} data
 * @param {number[]} indices
 * @returns {HTMLElement}
 */
function findingList(run, data, indices) {
  /** @type {Map<number, HTMLElement>} */
  const lines = new Map();
  for (const index of indices.slice(0, MOST_FINDINGS_LISTED)) {
    lines.set(index, element("li", {}, data.findings[index].message));
  }
  for (const row of data.rows) {
    for (const item of row.items) {
      for (const index of item.findings ?? []) {
        const attributes = { ...selectsItem({ run, row, item }), class: "link" };
        lines.get(index)?.append(" ", element("button", attributes, `${item.key} ${item.title}`));
      }
    }
  }
  const unlisted = indices.length - lines.size;
  const rest = unlisted > 0 && element("li", {}, `The other ${unlisted} are marked on their clusters' rows.`);
  return element("ul", {}, [...lines.values()], rest);
}
