// Keeps the search and the selection in the page's address, so that a reload or a link brings them back.

function saveInAddress() {
  const settings = new URLSearchParams();
  if (searchBox.value) settings.set("search", searchBox.value);
  if (view.onlyProblems) settings.set("only", "problems");
  if (view.selection) {
    settings.set("run", view.selection.run.element.id);
    settings.set("row", view.selection.rowKey);
    settings.set("item", view.selection.itemKey);
  }
  // With nothing to keep, a link to a run stays in the address.
  const hasNothingToChange = settings.size === 0 && !location.hash.includes("=");
  if (hasNothingToChange || `#${settings}` === location.hash) return;
  history.replaceState(null, "", `#${settings}`);
}

function restoreFromAddress() {
  const settings = new URLSearchParams(location.hash.slice(1));
  searchBox.value = settings.get("search") ?? "";
  onlyProblemsBox.checked = settings.has("only");
  if (searchBox.value || onlyProblemsBox.checked) applyFilters();
  openRun(location.hash);

  const run = view.runs.find((candidate) => candidate.element.id === settings.get("run"));
  const place = run && findPlace(run, settings.get("row"), settings.get("item"));
  if (!place) return;
  // The user may have searched since, for something that hides the selection.
  if (matchingRows(run).includes(place.row)) select(place);
  else view.selection = { run, rowKey: place.row.key, itemKey: place.item.key };
}
