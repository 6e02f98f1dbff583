// Findings as a CSV file, in the form that `--reviewed` and `oddrows fix` read.

const csvField = (text) => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

const LIKE_FORMULA = new RegExp(data.formula_pattern);
const signedNumbers = new Set(data.signed_numbers);

/** An apostrophe keeps a spreadsheet from running the text as a formula. */
const guarded = (text) => (LIKE_FORMULA.test(text) && !signedNumbers.has(text) ? `'${text}` : text);

// A cell that was shortened would match no row of the user's table.
const wholeOnly = (cells) => cells.filter((_, place) => data.columns[place].is_whole);

function csvLine(finding) {
  const { row } = finding;
  const { verdict, value, column } = markOf(finding);
  const kind = finding.kind === "unflagged" ? "" : finding.kind;
  const results = [
    String(isFlagged(row)),
    finding.reason,
    ...row.method_cells,
    kind,
    data.columns[column]?.name ?? "",
    value,
    verdict,
  ];
  const score = String(row.score ?? "");
  return [String(row.position), ...wholeOnly(row.cells).map(guarded), score, ...results.map(guarded)];
}

function download(chosen, name) {
  const [position, ...results] = data.result_names;
  const header = [position, ...wholeOnly(data.columns.map(({ name }) => guarded(name))), ...results];
  const text = [header, ...chosen.map(csvLine)].map((cells) => `${cells.map(csvField).join(",")}\n`).join("");
  // Without this mark, Excel reads anything but ASCII in the local encoding.
  const byteOrderMark = /\P{ASCII}/u.test(text) ? "\ufeff" : "";
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([byteOrderMark, text], { type: "text/csv" }));
  link.download = name;
  link.click();
}
