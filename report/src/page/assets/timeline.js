// Draws a row's items as lanes. Each moment has a column that is as wide as it needs, however short the moment was.
// So a launch stays readable beside eight idle hours, and no mark covers another.

/** The first line of the grid holds the times, the second the marks, and the rest the lanes. */
const MARKS_LINE = 2;
/** The first column of the grid holds the labels. */
const FIRST_COLUMN = 2;
/** The lanes are in this order, and those of one kind are in the order in which they were made. */
const LANE_ORDER = ["cluster", "group", "fleet", "policy", "step", "session", "notebook"];

/**
 * @param {Item} item
 * @returns {boolean}
 */
function isMark(item) {
  return item.lane === undefined && !item.nodes;
}

/**
 * Groups items into columns. The items of a column have one time, and no two of them are on one lane. Marks have
 * columns of their own, so a cause is to the left of its effect, as in the story.
 * @param {Item[]} items
 * @returns {Item[][]}
 */
function columnsOf(items) {
  /** @type {Item[][]} */
  const columns = [];
  for (const item of items) {
    const last = columns.at(-1);
    const isLaneTaken = !isMark(item) && last?.some((other) => other.lane === item.lane);
    if (last?.[0].time === item.time && isMark(last[0]) === isMark(item) && !isLaneTaken) last.push(item);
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
  const { row, item } = place;
  const when = `${itemTitle(row, item)}, at ${timeText(item.time)}`;
  // A call to another service, or an event from outside, is told from its neighbours only by what it names.
  const text = isMark(item) && item.title.includes(":") && item.result ? `${when}: ${item.result}` : when;
  return { ...selectsItem(place), title: text, "aria-label": text };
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
 * Returns the first line. Each time spans the columns that have it.
 * @param {Item[][]} columns
 * @returns {HTMLElement[]}
 */
function ticks(columns) {
  const times = columns.map(([item]) => timeText(item.time));
  const starts = [...times.keys()].filter((column) => times[column] !== times[column - 1]);
  return starts.map((column, index) => {
    const style = gridArea(1, column, starts[index + 1] ?? columns.length);
    return element("span", { class: "tick", style }, times[column]);
  });
}

/**
 * Returns the second line.
 * @param {Run} run
 * @param {Row} row
 * @param {Item[][]} columns
 * @returns {Child[]}
 */
function marks(run, row, columns) {
  const mark = (/** @type {Item} */ item) => {
    const sign = item.resize
      ? element("span", { class: "resize" }, `${item.resize.role} ${item.resize.from} → ${item.resize.to}`)
      : element("i", { class: markClass(item) });
    return element("button", timelineButton({ run, row, item }), sign);
  };
  return columns.map((items, column) => {
    const attributes = { class: "marks", "data-key": `marks ${items[0].key}`, style: gridArea(MARKS_LINE, column) };
    return isMark(items[0]) && element("span", attributes, items.map(mark));
  });
}

/**
 * Returns the chart of running nodes, which has a bar for each count. A cluster that never changed size has none.
 * @param {Run} run
 * @param {Row} row
 * @param {Item[]} earlierItems
 * @param {Item[][]} columns
 * @param {number} line
 * @returns {HTMLElement[]}
 */
function nodeChart(run, row, earlierItems, columns, line) {
  const total = (/** @type {NodeCount} */ nodes) => nodes.master + nodes.core + nodes.task;
  const most = row.items.reduce((largest, item) => Math.max(largest, item.nodes ? total(item.nodes) : 0), 1);
  const counts = columns.map((items) => items.find((item) => item.nodes));
  counts[0] ??= earlierItems.findLast((item) => item.nodes);
  const bars = counts.flatMap((item, column) => (item?.nodes ? [{ item, nodes: item.nodes, column }] : []));
  return bars.map(({ item, nodes, column }, index) => {
    const style = gridArea(line, column, bars[index + 1]?.column ?? columns.length + 1);
    const layers = Object.entries(nodes).map(([role, count]) =>
      element("i", { class: role, style: `height: ${(100 * count) / most}%` }),
    );
    const attributes = { ...timelineButton({ run, row, item }), class: "count", style };
    return element("button", attributes, layers, element("span", { class: "word" }, String(total(nodes))));
  });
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
  const earlierItems = row.items.slice(0, start);
  /** @type {Child[]} */
  const cells = [label(1, ["since the start"]), label(MARKS_LINE, ["calls, events"])];
  cells.push(...ticks(columns), ...marks(run, row, columns));

  // One more column holds the present, which the bars of a live cluster reach.
  const columnCount = columns.length + 1;
  const state = presentState(row);
  if (state && !isEnd(state) && end === row.items.length) {
    const text = `${run.isLive ? "now" : "end"} ${timeText(row.now)}`;
    cells.push(element("span", { class: "tick now", style: gridArea(1, columns.length) }, text));
  }

  let line = MARKS_LINE;
  const chart = nodeChart(run, row, earlierItems, columns, line + 1);
  if (chart.length > 0) {
    line += 1;
    cells.push(label(line, ["running nodes"], "From the bottom: MASTER, CORE and TASK"), ...chart);
  }

  const lanes = statesByLane(row, earlierItems, columns);
  const names = lanes.map(([lane]) => laneName(row.lanes[lane]));
  for (const [lane, states] of lanes) {
    line += 1;
    const name = laneName(row.lanes[lane]);
    cells.push(label(line, partsOfName(name, names), `${name}, ${row.lanes[lane].id}`));
    for (const [index, { item, column }] of states.entries()) {
      const endColumn = states[index + 1]?.column ?? columnCount;
      cells.push(bar({ run, row, item }, gridArea(line, column, endColumn)));
    }
  }

  const style = `grid-template-columns: var(--label-width) repeat(${columnCount}, auto)`;
  const grid = element("div", { class: "lanes", style }, cells);
  return withOneTabStop(element("div", { class: "timeline", role: "group", "aria-label": "Timeline" }, grid));
}
