// Moves the selection, and keeps it in view.

/**
 * Selects an item, opens whatever hides it, and gives it the focus.
 * @param {Place} place
 * @param {string} [group] The selector of the part that is to have the focus: the timeline or the story.
 */
function select(place, group = ".timeline") {
  const { run, row, item } = place;
  view.selection = { run, rowKey: row.key, itemKey: item.key };
  view.runProblem = undefined;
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
 * Returns a run's own problems: its failure, and the findings that cite no call.
 * @param {Run} run
 * @returns {RunProblem[]}
 */
function problemsOfRun(run) {
  const data = dataOf(run);
  const cited = new Set(data?.rows.flatMap((row) => row.items.flatMap((item) => item.findings ?? [])));
  const uncited = (data?.findings ?? []).filter((_, index) => !cited.has(index));
  const foldKeys = [...new Set(uncited.map((finding) => findingsKey(finding.check)))];
  const findings = foldKeys.map((foldKey) => ({ run, foldKey, selector: `[data-key="${foldKey}"] > summary` }));
  return run.verdict === "failed" ? [{ run, selector: ".explanation" }, ...findings] : findings;
}

/** @param {RunProblem} problem */
function showRunProblem(problem) {
  const { run, selector, foldKey } = problem;
  view.selection = undefined;
  view.runProblem = problem;
  run.element.open = true;
  if (foldKey) run.folds.set(foldKey, true);
  render();
  const told = run.element.querySelector(selector);
  if (told instanceof HTMLElement) told.focus();
}

/**
 * Returns the runs whose problems are worth a visit. A run that passed may have been refused on purpose, so beside
 * one that needs attention it counts only if the user has opened it.
 * @returns {Run[]}
 */
function runsToVisit() {
  const runs = matchingRuns();
  return runs.some(needsAttention) ? runs.filter((run) => needsAttention(run) || run.element.open) : runs;
}

/**
 * @param {Place | RunProblem} stop
 * @returns {boolean}
 */
function isCurrentStop(stop) {
  if ("item" in stop) return isSelected(stop);
  return view.runProblem?.run === stop.run && view.runProblem.selector === stop.selector;
}

/**
 * Goes to the next problem in the order of the page, or the previous one. After the last comes the first.
 * @param {1 | -1} direction
 */
function goToProblem(direction) {
  /** @type {(Place | RunProblem)[]} */
  const stops = [];
  for (const run of runsToVisit()) {
    stops.push(...problemsOfRun(run));
    for (const row of matchingRows(run)) {
      for (const item of row.items) {
        if (isProblem(item) || isSelected({ run, row, item })) stops.push({ run, row, item });
      }
    }
  }
  const problems = stops.filter((stop) => !("item" in stop) || isProblem(stop.item));
  if (problems.length === 0) {
    announce(view.query ? "No problem matches the search." : "No call was refused, and nothing failed.");
    return;
  }
  if (direction === -1) stops.reverse();
  const next = stops[(stops.findIndex(isCurrentStop) + 1) % stops.length];
  if ("item" in next) select(next);
  else showRunProblem(next);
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
