// An opened row beside the rows most like it.

/** Where a cell lies against the range of similar rows. Marks run from 0 to 100. */
function drawStrip([value, expected, low, high]) {
  const at = (kind, place) => {
    const made = element("i", kind);
    made.style.left = `${place}%`;
    return made;
  };
  const band = at("band", low);
  band.style.width = `${high - low}%`;
  return element("div", "strip", band, at("tick", expected), at("dot", value));
}

const valueCell = (tag, text, classes = "") => element(tag, `number ${classes}`, element("span", "whole", text));

const ownCell = (row, place) => valueCell("td", shownCell(row, place) || "(blank)", suspectClasses(row.findings, place));

const labelCell = (finding) => valueCell("td", finding.value || "(blank)", "suspect label");

function comparedLine(name, own, expected, range = "", share = "") {
  const others = [valueCell("td", expected), element("td", "range", range), element("td", "number share", share)];
  return element("tr", "", element("th", "", name), own, ...others);
}

function showComparedCells(row, { cells, has_shares }) {
  const label = row.findings.find(({ kind }) => kind === "label");
  const lines = cells.map(({ column, expected, strip, percent }) =>
    comparedLine(data.columns[column].name, ownCell(row, column), expected, strip ? drawStrip(strip) : "", `${percent}%`),
  );
  if (label) lines.unshift(comparedLine(data.columns[label.column]?.name ?? "label", labelCell(label), label.suggested));
  find("#comparison tbody").replaceChildren(...lines);
  find("#comparison").classList.toggle("without-shares", !has_shares);
}

function showSimilarRows(row, { cells, positions, labels }) {
  const texts = (tag, values) => values.map((text) => valueCell(tag, text));
  const line = (tag, first, others) => element("tr", "", element(tag, "", first), ...others);
  const label = row.findings.find(({ kind }) => kind === "label");
  const names = cells.map(({ column }) => data.columns[column].name);
  const ownLabel = labels && (label ? labelCell(label) : valueCell("td", labels[0]));
  find("#similar thead").replaceChildren(line("th", "Row", texts("th", labels ? ["Label", ...names] : names)));
  find("#similar tbody").replaceChildren(
    line("td", "This row", [...(labels ? [ownLabel] : []), ...cells.map(({ column }) => ownCell(row, column))]),
    ...positions.map((position, i) => {
      const values = cells.map(({ similar }) => similar[i]);
      return line("td", String(position), texts("td", labels ? [labels[i + 1], ...values] : values));
    }),
  );
}

function showComparison(row) {
  const { comparison } = row;
  find("#not-compared").hidden = Boolean(comparison);
  find("#comparison").hidden = !comparison?.cells.length;
  find("#similar").hidden = !comparison?.positions.length;
  if (!comparison) return;
  showComparedCells(row, comparison);
  showSimilarRows(row, comparison);
}
