// Draws a row's items as lanes. Each moment has a column that is as wide as it needs, however short the moment was.
// So a launch stays readable beside eight idle hours, and no mark covers another.

/** The first line of the grid holds the times, the second the marks, and the rest the lanes. */
const MARKS_LINE = 2;
/** The first column of the grid holds the labels. */
const FIRST_COLUMN = 2;
/** The lanes are in this order, and those of one kind are in the order in which they were made. */
const LANE_ORDER = ["cluster", "group", "fleet", "policy", "step", "session", "notebook"];

/**
 * Groups items into columns. The items of a column have one time, and no two of them are on one lane.
 * @param {Item[]} items
 * @returns {Item[][]}
 */
function columnsOf(items) {
  /** @type {Item[][]} */
  const columns = [];
  for (const item of items) {
    const last = columns.at(-1);
    const isLaneTaken = item.lane !== undefined && last?.some((other) => other.lane === item.lane);
    if (last && last[0].time === item.time && !isLaneTaken) last.push(item);
    else columns.push([item]);
  }
  return columns;
}

/**
 * Returns each lane's states with their columns. A state that began before the first column starts there.
 * @param {Row} row
 * @param {Item[]} earlierItems
 * @param {Item[][]} columns
 * @returns {[number, {item: Item, column: number}[]][]}
 */
function statesByLane(row, earlierItems, columns) {
  /** @type {Map<number, {item: Item, column: number}[]>} */
  const lanes = new Map();
  for (const item of earlierItems) {
    if (item.lane === undefined) continue;
    // There may be thousands of steps, so one that is waiting or has ended gives up its lane.
    const isIdleStep = row.lanes[item.lane].kind === "step" && item.title !== "RUNNING";
    if (isIdleStep) lanes.delete(item.lane);
    else lanes.set(item.lane, [{ item, column: 0 }]);
  }
  for (const [column, items] of columns.entries()) {
    for (const item of items) {
      if (item.lane === undefined) continue;
      const before = (lanes.get(item.lane) ?? []).filter((state) => state.column < column);
      lanes.set(item.lane, [...before, { item, column }]);
    }
  }
  const rank = (/** @type {number} */ lane) => LANE_ORDER.indexOf(row.lanes[lane].kind);
  return [...lanes].sort(([first], [second]) => rank(first) - rank(second) || first - second);
}

/**
 * @param {number} line
 * @param {number} column
 * @param {number} [endColumn]
 * @returns {string}
 */
function gridArea(line, column, endColumn = column + 1) {
  return `grid-area: ${line} / ${FIRST_COLUMN + column} / auto / ${FIRST_COLUMN + endColumn}`;
}

/**
 * Returns the time at which a state gave way to the next, or the row's present.
 * @param {Row} row
 * @param {Item} state
 * @returns {number}
 */
function endOfState(row, state) {
  const later = row.items.slice(row.items.indexOf(state) + 1);
  return later.find((item) => item.lane === state.lane)?.time ?? row.now;
}

/**
 * @param {Place} place
 * @returns {Record<string, string | false>}
 */
function timelineButton(place) {
  const label = `${itemTitle(place.row, place.item)}, at ${timeText(place.item.time)}`;
  return { ...selectsItem(place), title: label, "aria-label": label };
}

/**
 * @param {Place} place
 * @param {string} area
 * @returns {HTMLElement}
 */
function bar(place, area) {
  const { row, item } = place;
  const attributes = { class: isEnd(item) ? "bar end" : "bar", "data-state": item.title, style: area };
  const lasted = isEnd(item) ? 0 : endOfState(row, item) - item.time;
  return element(
    "button",
    { ...timelineButton(place), ...attributes },
    element("span", { class: "word" }, item.title),
    lasted >= 1000 && element("small", {}, element("span", {}, timeText(lasted))),
  );
}

/**
 * Returns the cells of the first two lines: the time of each column, and its marks.
 * @param {Run} run
 * @param {Row} row
 * @param {Item[][]} columns
 * @returns {HTMLElement[]}
 */
function timesAndMarks(run, row, columns) {
  const cells = [];
  let timeShown = "";
  for (const [column, items] of columns.entries()) {
    const time = timeText(items[0].time);
    // A column of polls stays narrow. Its time is in each mark's tooltip and details.
    if (time !== timeShown && items.some((item) => item.kind !== "read" || item.findings)) {
      timeShown = time;
      cells.push(element("span", { class: "tick", style: gridArea(1, column) }, time));
    }
    const marks = items.filter((item) => item.lane === undefined);
    if (marks.length === 0) continue;
    const buttons = marks.map((item) =>
      element("button", timelineButton({ run, row, item }), element("i", { class: markClass(item) })),
    );
    const attributes = { class: "marks", "data-key": `marks ${marks[0].key}`, style: gridArea(MARKS_LINE, column) };
    cells.push(element("span", attributes, buttons));
  }
  return cells;
}

/**
 * @param {number} line
 * @param {string} text
 * @param {string} [id]
 * @returns {HTMLElement}
 */
function laneLabel(line, text, id) {
  const title = id && `${text}, ${id}`;
  return element("span", { class: "label", style: `grid-area: ${line} / 1`, title }, text);
}

/**
 * Draws the items of a row from `start` up to `end`.
 * @param {Run} run
 * @param {Row} row
 * @param {number} start
 * @param {number} end
 * @returns {HTMLElement}
 */
function timeline(run, row, start, end) {
  const columns = columnsOf(row.items.slice(start, end));
  const cells = [laneLabel(1, "since the start"), laneLabel(MARKS_LINE, "calls, events")];
  cells.push(...timesAndMarks(run, row, columns));

  // One more column holds the present, which the bars of a live cluster reach.
  const columnCount = columns.length + 1;
  const state = presentState(row);
  if (state && !isEnd(state) && end === row.items.length) {
    const text = `${run.isLive ? "now" : "end"} ${timeText(row.now)}`;
    cells.push(element("span", { class: "tick now", style: gridArea(1, columns.length) }, text));
  }

  let line = MARKS_LINE;
  for (const [lane, states] of statesByLane(row, row.items.slice(0, start), columns)) {
    line += 1;
    cells.push(laneLabel(line, laneName(row.lanes[lane]), row.lanes[lane].id));
    for (const [index, { item, column }] of states.entries()) {
      const endColumn = states[index + 1]?.column ?? columnCount;
      cells.push(bar({ run, row, item }, gridArea(line, column, endColumn)));
    }
  }

  const style = `grid-template-columns: var(--label-width) repeat(${columnCount}, auto)`;
  const grid = element("div", { class: "grid", style }, cells);
  return withOneTabStop(element("div", { class: "timeline", role: "group", "aria-label": "Timeline" }, grid));
}
