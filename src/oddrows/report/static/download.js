// The selection as a CSV file.

const csvField = (text) => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

/** A line's cells as a CSV file holds them: as typed, with formulas guarded. */
const csvCells = (line) => line.cells.map((shown, place) => line.in_csv[place] ?? shown);

function downloadRows(rows, isFlagged) {
  const lines = [
    csvCells(data.header),
    ...rows.map((row) => csvCells(row).with(data.places.flag, String(isFlagged(row)))),
  ];
  const text = lines.map((cells) => `${cells.map(csvField).join(",")}\n`).join("");
  // Without this mark, Excel reads anything but ASCII in the local encoding.
  const byteOrderMark = /\P{ASCII}/u.test(text) ? "\ufeff" : "";
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([byteOrderMark, text], { type: "text/csv" }));
  link.download = data.download_name;
  link.click();
}
