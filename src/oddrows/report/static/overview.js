// The counts that filter the table, marking a whole cause, and the review's progress.

const groupButtons = findAll("[data-group]");
const reviewName = `${data.stem}-review.csv`;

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

function drawProgress() {
  const marked = findings.filter((finding) => markOf(finding).verdict);
  const fixes = marked.map(markOf).filter(({ verdict }) => verdict === "fix");
  const total = findings.filter((finding) => finding.row.is_flagged || markOf(finding).verdict).length;
  const parts = [`${thousands(marked.length)} of ${thousands(total)} marked`];
  if (marked.length) parts.push(`${thousands(marked.length - fixes.length)} fine`, `${thousands(fixes.length)} to fix`);
  const nEmpty = fixes.filter(({ value }) => !value).length;
  if (nEmpty) parts.push(`${thousands(nEmpty)} with no new value yet`);
  find("#progress").textContent = parts.join(" · ");
  find("#review").classList.toggle("is-begun", marked.length > 0);
  find("#download-review").disabled = !marked.length;
  const kept = areMarksKept ? "This browser keeps your marks." : "Marks are not kept here, so download them before you leave.";
  const step = marked.length
    ? ["Then run ", element("code", "", `oddrows fix FILE --reviewed ${reviewName} -o OUT`)]
    : ["Mark a finding fine if the row is right, or fix to accept the new value."];
  find("#next-step").replaceChildren(`${kept} `, ...step);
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
find("#download-review").addEventListener("click", () => {
  // A row's unmarked findings go too, so that a fine beside them does not pass the whole row.
  const reviewed = findings.filter(({ row }) => row.findings.some((finding) => markOf(finding).verdict));
  download(reviewed, reviewName);
});
document.addEventListener("marks", drawProgress);
drawProgress();
