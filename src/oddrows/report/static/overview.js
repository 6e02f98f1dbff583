// The counts that filter the table, each with buttons that mark all of its findings.

const groupButtons = findAll("[data-group]");

function drawFilter(group) {
  const { name, count } = group.dataset;
  const chosen = findingsOf(group);
  find("#filter strong").textContent = `${name}: ${counted(Number(count), "finding")}`;
  // Cells that share a cause and hold one value, such as -999, want one new value.
  const areAlike = chosen.every(({ column, value }) => column === chosen[0].column && value === chosen[0].value);
  const field = areAlike && chosen.length > 1 && chosen[0].column !== null ? valueField(chosen, name) : "";
  const controls = chosen.length > 1 ? [`All ${thousands(chosen.length)}`, field, verdictButtons(chosen, name)] : [];
  find("#for-all").replaceChildren(...controls);
}

function filterBy(group) {
  view.group = group;
  for (const other of groupButtons) other.ariaPressed = other === group;
  find("#filter").hidden = !group;
  if (group) drawFilter(group);
  drawTable();
}

function chooseGroup(group) {
  if (group === view.group) return filterBy(null);
  // The table must then hold what the count promised.
  find("#search").value = "";
  find("#show").value = "flagged";
  resetSlider();
  filterBy(group);
  find("#clear-filter").focus({ preventScroll: true });
  find("#findings").scrollIntoView();
}

for (const group of groupButtons) {
  group.ariaPressed = false;
  group.addEventListener("click", () => chooseGroup(group));
}
for (const cause of findAll("#causes [data-group]")) {
  cause.after(verdictButtons(findingsOf(cause), cause.dataset.name));
}
find("#clear-filter").addEventListener("click", () => {
  const { group } = view;
  filterBy(null);
  group.focus();
});
find("#look-anyway")?.addEventListener("click", (event) => {
  event.target.hidden = true;
  find("#explorer").hidden = false;
  find("#show").value = "all";
  drawTable();
  focusLine(0);
});
