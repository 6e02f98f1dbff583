// The panel that explains one row.

const panel = find("#explanation");

/** Where a cell lies against the range of similar rows. Places run from 0 to 100. */
function strip([value, expected, low, high]) {
  const mark = (kind, place) => {
    const made = element("i", kind);
    made.style.left = `${place}%`;
    return made;
  };
  const band = mark("band", low);
  band.style.width = `${high - low}%`;
  return element("div", "strip", band, mark("tick", expected), mark("dot", value));
}

const valueCell = (cell) =>
  element("td", classesIf({ number: true, suspect: cell.suspect }), cell.value || "missing");

function comparisonLine(cell) {
  return element(
    "tr",
    "",
    element("th", "", cell.column),
    valueCell(cell),
    element("td", "number", cell.expected),
    element("td", "range", cell.places ? strip(cell.places) : ""),
    element("td", "number share", `${cell.percent}%`),
  );
}

function showSimilarRows(row) {
  const texts = (tag, classes, cells) => cells.map((text) => element(tag, classes, text));
  const line = (tag, names, values) => element("tr", "", ...texts(tag, "", names), ...values);
  const namesOf = (named) => data.places.in_similar.map((place) => named.cells[place]);
  const columns = row.compared.map((cell) => cell.column);
  find("#similar thead").replaceChildren(
    line("th", ["Row", ...namesOf(data.header)], texts("th", "number", columns)),
  );
  find("#similar tbody").replaceChildren(
    line("td", ["This row", ...namesOf(row)], row.compared.map(valueCell)),
    ...row.similar.map((names, i) =>
      line("td", names, texts("td", "number", row.compared.map((cell) => cell.similar[i]))),
    ),
  );
}

function explain(row, isFlagged) {
  const { name } = data.places;
  const names = name === null ? [] : [`${data.header.cells[name]} ${row.cells[name]}`];
  const score = row.score === null ? "not scored" : `score ${row.score_text}`;
  find("#explanation-title").textContent = `Row ${row.position}`;
  find("#verdict").textContent = [...names, score, isFlagged ? "flagged" : "below the cut"].join(" · ");
  find("#reason").textContent = row.reason;
  find("#comparison").hidden = !row.compared.length;
  find("#comparison tbody").replaceChildren(...row.compared.map(comparisonLine));
  find("#similar").hidden = !row.similar.length;
  showSimilarRows(row);
  find("#cells dl").replaceChildren(
    ...data.header.cells.flatMap((column, place) =>
      place === data.places.flag ? [] : [element("dt", "", column), element("dd", "", row.cells[place])],
    ),
  );
  if (panel.open) return;
  panel.showModal();
  find("#close").focus();
}

find("#close").addEventListener("click", () => panel.close());
panel.addEventListener("click", (event) => {
  const isOnBackdrop = event.target === panel;
  if (isOnBackdrop) panel.close();
});
