// The table's columns. Each draws a finding's cell, and may have a key to sort by: null for a blank.

function rowCell(finding) {
  const { row } = finding;
  const opener = element("button", "link", String(row.position));
  opener.ariaLabel = `Open row ${row.position}`;
  const line = row.line === null ? "" : element("small", "", `${data.line_word} ${row.line}`);
  return element("td", "position", opener, line);
}

function changeCell(finding) {
  if (finding.column === null && finding.kind !== "label") return element("td", "change");
  const name = element("small");
  followMarks(name, () => (name.textContent = printable(data.columns[markOf(finding).column]?.name ?? "label")));
  const arrow = element("span", "arrow", "→");
  return element("td", "change", name, element("div", "", currentValue(finding), arrow, valueField([finding], `row ${finding.row.position}`)));
}

/** One of the user's columns. */
function cellColumn(place) {
  const { name, ranks, is_identifier } = data.columns[place];
  const isPlainNumber = data.rows.every((row) => !Number.isNaN(Number(row.cells[place])));
  const column = {
    name,
    isNumber: !is_identifier && (Boolean(ranks) || isPlainNumber),
    key({ row }) {
      if (ranks) return ranks[row.index];
      const text = row.cells[place];
      return text === "" ? null : isPlainNumber ? Number(text) : text;
    },
    draw(finding) {
      const classes = classesIf({ cell: true, number: column.isNumber, "identifier": is_identifier });
      const text = element("span", "", shownCell(finding.row, place));
      text.title = printable(finding.row.cells[place]);
      const cell = element("td", `${classes} ${suspectClasses([finding], place)}`, text);
      cell.dataset.column = printable(name);
      return cell;
    },
  };
  return column;
}

function scoreCell({ row }) {
  const cell = element("td", "cell number", row.score_text || "none");
  cell.dataset.column = "Score";
  return cell;
}

const shownPlaces = [...data.columns.keys()]
  .filter((place) => data.columns[place].order !== null)
  .sort((a, b) => data.columns[a].order - data.columns[b].order);
const identifierPlaces = shownPlaces.filter((place) => data.columns[place].is_identifier);
const priority = new Map(findings.map((finding, rank) => [finding, rank]));

const findingColumn = {
  name: "Finding",
  option: "worst first",
  key: (finding) => priority.get(finding),
  draw: (finding) => element("td", "finding", kindTag(finding), " ", element("span", "reason", finding.reason)),
};

const columns = [
  { name: "Row", key: ({ row }) => row.position, draw: rowCell },
  ...identifierPlaces.map(cellColumn),
  findingColumn,
  { name: "Cell and new value", draw: changeCell },
  {
    name: "Verdict",
    draw: (finding) => element("td", "decide", verdictButtons([finding], `row ${finding.row.position}`)),
  },
  ...shownPlaces.filter((place) => !identifierPlaces.includes(place)).map(cellColumn),
  { name: "Score", isNumber: true, key: ({ row }) => row.score, draw: scoreCell },
];
