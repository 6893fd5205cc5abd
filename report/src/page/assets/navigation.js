// Moves the selection, and keeps it in view.

/**
 * Selects an item, opens whatever hides it, and gives it the focus.
 * @param {Place} place
 * @param {string} [group] The selector of the part that is to have the focus: the timeline or the story.
 */
function select(place, group = ".timeline") {
  const { run, row, item } = place;
  view.selection = { run, rowKey: row.key, itemKey: item.key };
  if (!matchingRows(run).includes(row)) clearFilters();
  run.element.open = true;
  run.folds.set(row.key, true);

  const index = row.items.indexOf(item);
  const start = windowStart(run, row);
  const isOutside = index < start || index >= start + ITEMS_AT_A_TIME;
  // A live row would otherwise move on, and leave the selected item behind.
  if (isOutside) run.windows.set(row.key, Math.max(0, index - ITEMS_AT_A_TIME / 2));
  else if (start > 0) run.windows.set(row.key, start);

  render();
  fixedElement("#panel").scrollTop = 0;
  focusSelection(group);
}

/** @param {string} [group] */
function focusSelection(group = ".timeline") {
  const button = document.querySelector(`${group} [aria-current]`);
  if (!(button instanceof HTMLElement)) return;
  button.focus({ preventScroll: true });
  (button.querySelector(".word") ?? button).scrollIntoView({ block: "nearest", inline: "nearest" });
}

/**
 * Selects the next problem in the order of the page, or the previous one. After the last comes the first.
 * @param {1 | -1} direction
 */
function goToProblem(direction) {
  /** @type {Place[]} */
  const stops = [];
  for (const run of view.runs) {
    for (const row of matchingRows(run)) {
      for (const item of row.items) {
        if (isProblem(item) || isSelected({ run, row, item })) stops.push({ run, row, item });
      }
    }
  }
  const problems = stops.filter((stop) => isProblem(stop.item));
  if (problems.length === 0) {
    announce("No call was refused, and nothing failed.");
    return;
  }
  if (direction === -1) stops.reverse();
  const next = stops[(stops.findIndex(isSelected) + 1) % stops.length];
  select(next);
  announce(`Problem ${problems.indexOf(next) + 1} of ${problems.length}`);
}

/**
 * Selects the item before or after another on its row.
 * @param {Place} place
 * @param {1 | -1} direction
 * @param {string} group
 */
function goToNeighbour({ run, row, item }, direction, group) {
  const neighbour = row.items[row.items.indexOf(item) + direction];
  if (neighbour) select({ run, row, item: neighbour }, group);
}

/** Closes the details, and leaves the focus on the item that they were about. */
function closeDetails() {
  focusSelection();
  view.selection = undefined;
  render();
}

/** @param {string} text */
function announce(text) {
  fixedElement("#announcement").textContent = text;
}
