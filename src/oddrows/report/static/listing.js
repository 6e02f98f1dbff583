// The table of rows: the cut, search, sorting and pages.

const PAGE_LENGTH = 15;
const SHOWN_WHEN_NONE_FLAGGED = 10;

const slider = find("#cut");
const body = find("#listing tbody");
const collator = new Intl.Collator(undefined, { numeric: true });
const folded = (text) => text.normalize("NFKC").toLowerCase();

// Columns

/** One of the user's columns. Its sort key is a number or a string, and null for a blank. */
function cellColumn({ place, ranks, names_row }) {
  const name = data.header.cells[place];
  const isNumeric = data.rows.every((row) => !Number.isNaN(Number(row.cells[place])));
  const isNumber = Boolean(ranks) || isNumeric;
  return {
    name,
    isNumber,
    key(row) {
      const text = row.cells[place];
      if (ranks) return ranks[row.index];
      return text === "" ? null : isNumeric ? Number(text) : text;
    },
    draw(row) {
      const text = row.cells[place];
      const suspect = row.suspects.includes(place);
      const classes = classesIf({ cell: true, number: isNumber, suspect, "names-row": names_row });
      const cell = element("td", classes, brief(text));
      cell.title = suspect ? `Suspect: ${text}` : text;
      cell.dataset.column = name;
      return cell;
    },
  };
}

function positionCell(row) {
  const button = element("button", "link", row.position);
  button.ariaLabel = `Explain row ${row.position}`;
  return element("td", "position", button);
}

function scoreCell(row) {
  const cell = element("td", "score number", row.score_text || "none");
  cell.title = isFlagged(row) ? "Flagged" : "Below the cut";
  return cell;
}

const scoreColumn = { name: "Score", isNumber: true, key: (row) => row.score, draw: scoreCell };
const columns = [
  { name: "Row", key: (row) => row.position, draw: positionCell },
  scoreColumn,
  { name: "Reason", key: (row) => row.reason, draw: (row) => element("td", "reason", row.reason) },
  ...data.shown_columns.map(cellColumn),
];

// What is selected

const view = { sortedBy: scoreColumn, isDescending: true, selection: [], page: 0, opened: 0 };

const currentCut = () => data.cuts[slider.valueAsNumber];

function isFlagged(row) {
  return row.has_stray_cell || row.score > currentCut().score;
}

function inOrder(first, second) {
  const [a, b] = [view.sortedBy.key(first), view.sortedBy.key(second)];
  if (a === null || b === null) return (a === null) - (b === null);
  const order = typeof a === "string" ? collator.compare(a, b) : a - b;
  return view.isDescending ? -order : order;
}

function select() {
  const words = folded(find("#search").value).split(/\s+/);
  const matching = data.rows.filter((row) => words.every((word) => row.searched.includes(word)));
  const isInView = currentCut().count ? isFlagged : (row) => row.index < SHOWN_WHEN_NONE_FLAGGED;
  view.selection = matching.filter((row) => find("#below").checked || isInView(row)).sort(inOrder);
  find("#notice").textContent = notice(matching.length - view.selection.length);
  find("#download").textContent = `Download ${counted(view.selection.length, "row")} as CSV`;
  find("#download").disabled = !view.selection.length;
  drawCut();
  drawPage(0);
}

function resetCut() {
  slider.value = data.cuts.findIndex((cut) => cut.is_own);
  select();
}

/** What the reader must know so as not to misread the table. */
function notice(matchesOutOfView) {
  const { count } = currentCut();
  const held = data.rows.filter(isFlagged).length;
  const sentences = [];
  if (!count) sentences.push("No row passes the cut. These are the most unusual ones.");
  if (held < count) {
    sentences.push(`This file holds only ${thousands(held)} of the flagged rows, the highest-scoring.`);
  }
  if (find("#search").value.trim()) {
    if (!view.selection.length) sentences.push("None of them matches the search.");
    if (matchesOutOfView) {
      sentences.push(`Show rows below the cut to see ${counted(matchesOutOfView, "more matching row")}.`);
    }
  }
  return sentences.join(" ");
}

// Drawing

function drawCut() {
  find("#cut-text").textContent = slider.ariaValueText = currentCut().text;
  find("#reset").style.visibility = currentCut().is_own ? "hidden" : "";
}

function drawPage(page) {
  const total = view.selection.length;
  const lastPage = Math.max(0, Math.ceil(total / PAGE_LENGTH) - 1);
  view.page = Math.min(Math.max(page, 0), lastPage);
  const start = view.page * PAGE_LENGTH;
  const rows = view.selection.slice(start, start + PAGE_LENGTH);
  const line = (row) =>
    element("tr", isFlagged(row) ? "" : "ordinary", ...columns.map((column) => column.draw(row)));
  body.replaceChildren(...rows.map(line));
  find(".pager nav").hidden = !lastPage;
  find("#page-text").textContent =
    `${thousands(start + 1)}–${thousands(start + rows.length)} of ${thousands(total)}`;
  setAvailable(find("#previous-page"), view.page > 0);
  setAvailable(find("#next-page"), view.page < lastPage);
}

function sortBy(column) {
  view.isDescending = column === view.sortedBy ? !view.isDescending : column === scoreColumn;
  view.sortedBy = column;
  markSortedColumn();
  select();
}

function markSortedColumn() {
  const direction = view.isDescending ? "descending" : "ascending";
  for (const column of columns) column.heading.ariaSort = column === view.sortedBy ? direction : null;
}

// Moving among rows, by their places in the selection

const placeOf = (target) => view.page * PAGE_LENGTH + target.closest("tr").sectionRowIndex;

function turnTo(place) {
  const page = Math.floor(place / PAGE_LENGTH);
  if (page !== view.page) drawPage(page);
}

function focusRow(place) {
  if (!view.selection[place]) return;
  turnTo(place);
  body.rows[place % PAGE_LENGTH].querySelector("button").focus();
}

function openRow(place) {
  const row = view.selection[place];
  if (!row) return;
  view.opened = place;
  turnTo(place);
  setAvailable(find("#previous-row"), place > 0);
  setAvailable(find("#next-row"), place < view.selection.length - 1);
  explain(row, isFlagged(row));
}

// Start

data.rows.forEach((row, index) => {
  row.index = index;
  row.reason = row.cells[data.places.reason];
  row.searched = folded([...row.cells.slice(0, data.places.score), row.reason].join("\n"));
});

for (const column of columns) {
  const button = element("button", "", column.name);
  button.title = `Sort by ${column.name}`;
  button.addEventListener("click", () => sortBy(column));
  column.heading = element("th", classesIf({ number: column.isNumber }), button);
  find("#listing thead tr").append(column.heading);
}

for (const control of ["#cut", "#search", "#below"]) find(control).addEventListener("input", select);
find("#reset").addEventListener("click", () => {
  resetCut();
  slider.focus();
});
find("#download").addEventListener("click", () => downloadRows(view.selection, isFlagged));
find("#previous-page").addEventListener("click", () => drawPage(view.page - 1));
find("#next-page").addEventListener("click", () => drawPage(view.page + 1));
find("#previous-row").addEventListener("click", () => openRow(view.opened - 1));
find("#next-row").addEventListener("click", () => openRow(view.opened + 1));
panel.addEventListener("close", () => focusRow(view.opened));
body.addEventListener("click", (event) => {
  const isCopyingText = event.target.tagName !== "BUTTON" && getSelection().type === "Range";
  if (!isCopyingText) openRow(placeOf(event.target));
});
body.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  focusRow(placeOf(event.target) + step);
});

slider.max = data.cuts.length - 1;
markSortedColumn();
resetCut();
