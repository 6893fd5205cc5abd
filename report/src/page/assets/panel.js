// Draws the details of the selected item.

/**
 * @param {Place | undefined} place
 * @returns {Child[]}
 */
function panelContent(place) {
  const data = place && dataOf(place.run);
  if (!place || !data) return [panelHelp()];
  const { row, item } = place;
  const cause = stepBehindEnd(row, item) ?? resizeBehind(row, item);
  return [
    element(
      "div",
      { class: "panel-heading" },
      element("h2", {}, itemTitle(row, item)),
      element("button", { class: "action", "data-action": "close" }, "Close"),
    ),
    ...itemDetails(data, row, item),
    cause &&
      element("section", {}, element("h2", {}, `Before that, ${itemTitle(row, cause)}`), itemDetails(data, row, cause)),
  ];
}

/** @returns {HTMLElement} */
function panelHelp() {
  const keys = [
    ["n, p", "the next or the previous problem"],
    ["← →", "the item before or after"],
    ["d", "into the details, and Esc to go back"],
    ["/", "search"],
  ];
  return element(
    "div",
    { class: "muted" },
    element("p", {}, "Choose a mark or a state to see what happened, and why."),
    factList(keys),
  );
}

/**
 * Returns the last step that failed before a cluster's end, if the cluster's reason blames a step.
 * @param {Row} row
 * @param {Item} item
 * @returns {Item | undefined}
 */
function stepBehindEnd(row, item) {
  const code = item.facts?.find(([heading]) => heading === "Code")?.[1];
  if (code !== "STEP_FAILURE" && code !== "ALL_STEPS_COMPLETED") return undefined;
  const isFailedStep = (/** @type {Item} */ other) =>
    other.title === "FAILED" && other.lane !== undefined && row.lanes[other.lane].kind === "step";
  return row.items.findLast(isFailedStep);
}

/**
 * Returns the change of size that a group or fleet is RESIZING for.
 * @param {Row} row
 * @param {Item} item
 * @returns {Item | undefined}
 */
function resizeBehind(row, item) {
  if (item.lane === undefined || item.title !== "RESIZING") return undefined;
  const { id } = row.lanes[item.lane];
  const earlier = row.items.slice(0, row.items.indexOf(item));
  const isAboutSet = (/** @type {Item} */ other) =>
    other.resize?.id === id || (other.lane === item.lane && other.title === "RESIZING");
  const latest = earlier.findLast(isAboutSet);
  return latest?.resize && latest;
}

/**
 * @param {RunData} data
 * @param {Row} row
 * @param {Item} item
 * @returns {Child[]}
 */
function itemDetails(data, row, item) {
  // The rule behind a cluster's end is named when it starts to end, and still holds at its last state.
  const isClusterEnd = item === presentState(row) && isEnd(item);
  const rule = isClusterEnd ? row.items.findLast((other) => other.lane === 0 && other.rule)?.rule : item.rule;
  return [
    item.result && element("p", { class: "result" }, item.result),
    item.why && element("p", { class: "note" }, element("b", {}, "Why: "), item.why),
    factList(factsOf(data, row, item)),
    rule && data.rules[rule] && ruleNote(rule, data.rules[rule]),
    ...(item.findings ?? []).map((index) => findingNote(data.findings[index])),
    ...(item.texts ?? []).flatMap(([heading, index]) => [element("h3", {}, heading), textBlock(data, index)]),
  ];
}

/**
 * @param {RunData} data
 * @param {Row} row
 * @param {Item} item
 * @returns {string[][]}
 */
function factsOf(data, row, item) {
  const facts = [["Time", `${timeText(item.time)} after the start`], ...(item.facts ?? [])];
  if (item.repeats) facts.push(["Last repeat", `${timeText(item.repeats[1])} after the start`]);
  if (item.lane !== undefined) {
    const lane = row.lanes[item.lane];
    if (!isEnd(item)) facts.push(["Lasted", timeText(endOfState(row, item) - item.time)]);
    if (lane.kind !== "cluster") facts.push(["Id", lane.id]);
  }
  const cluster = clusterOf(row);
  if (cluster) facts.push(["Cluster", `${cluster.name ?? ""} ${cluster.id}`]);
  facts.push(["Simulated date", new Date(data.start + item.time).toISOString()]);
  if (item.key.startsWith("#")) facts.push(["Journal entry", item.key]);
  return facts;
}

/**
 * @param {string[][]} facts
 * @returns {HTMLElement}
 */
function factList(facts) {
  const cells = facts.flatMap(([heading, value]) => [element("dt", {}, heading), element("dd", {}, value)]);
  return element("dl", {}, cells);
}

/**
 * @param {string} id
 * @param {Rule} rule
 * @returns {HTMLElement}
 */
function ruleNote(id, rule) {
  const basis = rule.source.startsWith("https://") ? link(rule.source, rule.basis) : rule.basis;
  return element(
    "div",
    { class: "note" },
    element("p", {}, "Rule ", element("b", {}, id), `: ${rule.about}`),
    element("p", { class: "muted" }, "Evidence: ", basis, rule.wayOut && `; ${rule.wayOut}`),
  );
}

/**
 * @param {Finding} finding
 * @returns {HTMLElement}
 */
function findingNote(finding) {
  return element(
    "div",
    { class: "note finding" },
    element("p", {}, "Finding ", element("b", {}, finding.check), `: ${finding.message}`),
    element("p", { class: "muted" }, withLinks(`${finding.why} ${finding.advice}`)),
  );
}

/**
 * @param {RunData} data
 * @param {number | null} index
 * @returns {HTMLElement}
 */
function textBlock(data, index) {
  if (index === null) return element("p", { class: "muted" }, "The page had no room for this text.");
  const value = JSON.parse(data.texts[index]);
  if (value === null) return element("p", { class: "muted" }, "It was not JSON, and so it was not kept.");
  return element("pre", {}, typeof value === "string" ? value : JSON.stringify(value, null, 2));
}
