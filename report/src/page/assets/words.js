// What rows and items mean, and the words for them.

/** Nothing follows these states. */
const END_STATES = [
  "TERMINATED",
  "TERMINATED_WITH_ERRORS",
  "COMPLETED",
  "FAILED",
  "CANCELLED",
  "INTERRUPTED",
  "DETACHED",
  "FINISHED",
  "STOPPED",
];

/**
 * Writes a length of time to the second. Every time on the page is written by this function.
 * @param {number} milliseconds
 * @returns {string}
 */
function timeText(milliseconds) {
  const seconds = Math.floor(milliseconds / 1000);
  const counts = {
    d: Math.floor(seconds / 86400),
    h: Math.floor(seconds / 3600) % 24,
    m: Math.floor(seconds / 60) % 60,
    s: seconds % 60,
  };
  const units = Object.entries(counts).filter(([, count]) => count > 0);
  return units.map(([unit, count]) => count + unit).join(" ") || "0s";
}

/**
 * @param {number} count
 * @param {string} noun
 * @returns {string}
 */
function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * Returns a cluster's own lane. An account's row has none.
 * @param {Row} row
 * @returns {Lane | undefined}
 */
function clusterOf(row) {
  return row.lanes[0]?.kind === "cluster" ? row.lanes[0] : undefined;
}

/**
 * @param {Row} row
 * @returns {Item | undefined}
 */
function presentState(row) {
  return clusterOf(row) && row.items.findLast((item) => item.lane === 0);
}

/**
 * @param {Row} row
 * @returns {string}
 */
function rowName(row) {
  const cluster = clusterOf(row);
  return cluster ? cluster.name || cluster.id : "Calls and events about no cluster";
}

/**
 * Names a lane as a person would: "CORE group", or "step load".
 * @param {Lane} lane
 * @returns {string}
 */
function laneName(lane) {
  if (lane.kind === "cluster") return "cluster";
  if (!lane.role) return `${lane.kind} ${lane.name || lane.id}`;
  const name = `${lane.role} ${lane.kind}`;
  // Only task groups come several to a cluster, so only they need their names.
  return lane.role === "TASK" && lane.name ? `${name} ${lane.name}` : name;
}

/**
 * @param {Row} row
 * @param {Item} item
 * @returns {string}
 */
function itemTitle(row, item) {
  if (item.lane !== undefined) return `${laneName(row.lanes[item.lane])} is ${item.title}`;
  const title = item.repeats ? `${item.title} ×${item.repeats[0] + 1}` : item.title;
  return item.workflow ? `${title}, by the ${item.workflow}` : title;
}

/**
 * @param {Item} item
 * @returns {boolean}
 */
function isEnd(item) {
  return item.lane !== undefined && END_STATES.includes(item.title);
}

/**
 * @param {Item} item
 * @returns {boolean}
 */
function isProblem(item) {
  return ["refusal", "fault", "failure"].includes(item.kind) || item.findings !== undefined;
}

/**
 * Returns the classes that give a mark its shape and colour.
 * @param {Item} item
 * @returns {string}
 */
function markClass(item) {
  return `mark ${item.kind}${item.findings ? " cited" : ""}`;
}
