// The table of findings: its tools, its pages, and moving among its lines.

const PAGE_LENGTH = 20;

const body = find("#listing tbody");
const sortable = columns.filter((column) => column.key);
let page = 0;
/** The place in the selection of the finding that the panel shows. */
let opened = 0;

// Drawing

function drawTable() {
  find("#notice").textContent = select();
  find("#threshold-text").textContent = slider.ariaValueText = currentStop().text;
  find("#reset").style.visibility = currentStop().is_original ? "hidden" : "";
  find("#sort").value = sortable.indexOf(view.sortedBy);
  const direction = view.isDescending ? "descending" : "ascending";
  find("#reverse").textContent = view.isDescending ? "↓" : "↑";
  find("#reverse").ariaLabel = `Sorted ${direction}. Reverse`;
  for (const column of sortable) column.heading.ariaSort = column === view.sortedBy ? direction : null;
  find("#download-rows").textContent = `Download this list (${counted(view.selection.length, "line")}) as CSV`;
  find("#download-rows").disabled = !view.selection.length;
  drawPage(0);
}

function drawLine(finding) {
  const cells = columns.map((column) => column.draw(finding));
  cells[columns.indexOf(view.sortedBy)].classList.add("sorted");
  const line = element("tr", "", ...cells);
  return followMarks(line, () => (line.dataset.verdict = markOf(finding).verdict));
}

function drawPage(wanted) {
  const total = view.selection.length;
  const lastPage = Math.max(0, Math.ceil(total / PAGE_LENGTH) - 1);
  page = Math.min(Math.max(wanted, 0), lastPage);
  const start = page * PAGE_LENGTH;
  const shown = view.selection.slice(start, start + PAGE_LENGTH);
  body.replaceChildren(...shown.map(drawLine));
  find(".pager nav").hidden = !lastPage;
  find("#page-text").textContent = `${thousands(start + 1)}–${thousands(start + shown.length)} of ${thousands(total)}`;
  setAvailable(find("#previous-page"), page > 0);
  setAvailable(find("#next-page"), page < lastPage);
}

function turnPage(step) {
  drawPage(page + step);
  if (find("#explorer").getBoundingClientRect().top < 0) find("#explorer").scrollIntoView();
}

function sortBy(column, isDescending) {
  Object.assign(view, { sortedBy: column, isDescending });
  drawTable();
}

// Moving among findings, by their places in the selection

const placeOf = (target) => page * PAGE_LENGTH + target.closest("tr").sectionRowIndex;

function turnTo(place) {
  const wanted = Math.floor(place / PAGE_LENGTH);
  if (wanted !== page) drawPage(wanted);
}

function focusLine(place) {
  if (!view.selection[place]) return;
  turnTo(place);
  body.rows[place % PAGE_LENGTH].querySelector("button").focus();
}

function openLine(place) {
  if (!view.selection[place]) return;
  opened = place;
  turnTo(place);
  setAvailable(find("#previous-row"), place > 0);
  setAvailable(find("#next-row"), place < view.selection.length - 1);
  showRow(view.selection[place].row);
}

// Start

for (const column of columns) {
  let title = element("span", "", column.name);
  if (column.key) {
    title = button("", column.name, () => sortBy(column, column === view.sortedBy && !view.isDescending));
    title.tabIndex = -1; // The keyboard sorts by the list, and need not pass through every heading.
    find("#sort").append(new Option(printable(column.option ?? column.name), sortable.indexOf(column)));
  }
  column.heading = element("th", classesIf({ number: column.isNumber }), title);
  find("#listing thead tr").append(column.heading);
}

for (const control of ["#threshold", "#search", "#show"]) find(control).addEventListener("input", drawTable);
find("#sort").addEventListener("input", (event) => sortBy(sortable[event.target.value], false));
find("#reverse").addEventListener("click", () => sortBy(view.sortedBy, !view.isDescending));
find("#reset").addEventListener("click", () => {
  resetSlider();
  drawTable();
  slider.focus();
});
find("#download-rows").addEventListener("click", () => download(view.selection, `${data.stem}-odd-rows.csv`));
find("#previous-page").addEventListener("click", () => turnPage(-1));
find("#next-page").addEventListener("click", () => turnPage(1));
find("#previous-row").addEventListener("click", () => openLine(opened - 1));
find("#next-row").addEventListener("click", () => openLine(opened + 1));
panel.addEventListener("close", () => focusLine(opened));
panel.addEventListener("keydown", (event) => markByKey(event, view.selection[opened]));
body.addEventListener("click", (event) => {
  const isOpener = event.target.matches(".position button");
  const isCopyingText = getSelection().type === "Range" && event.detail < 2;
  if (isOpener || !(isCopyingText || event.target.closest("input, .decide"))) openLine(placeOf(event.target));
});
body.addEventListener("keydown", (event) => {
  const place = placeOf(event.target);
  markByKey(event, view.selection[place]);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  focusLine(place + step);
});

drawTable();
