"""A sheet is read as a person sees it."""

import io
import zipfile
from datetime import date, timedelta

import openpyxl
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
import xlwt

from oddrows.errors import TooLargeError
from oddrows.io.read.reading import read_table
from oddrows.io.write.writing import TableWriter
from oddrows.preprocess.encoder import Encoder

BODY = [["north", "a", 1.5 + i, 2.5 * i, 3.5 + i, 4.5 * i] for i in range(8)]
NAMES = ("site", "plot", "Before length", "Before mass", "After length", "After mass")


def sheet(rows, merges=(), formats=None):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        book.add_worksheet("empty")
        page = book.add_worksheet()
        for merge in merges:
            page.merge_range(merge, "")
        styles = {j: book.add_format({"num_format": f}) for j, f in (formats or {}).items()}
        for i, row in enumerate(rows):
            for j, cell in enumerate(row):
                if str(cell).startswith("#"):
                    page.write_formula(i, j, "=1/0", None, cell)
                else:
                    page.write(i, j, cell, styles.get(j))
    return content.getvalue()


def open_document(rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="One">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return content.getvalue()


def ods_cell(shown, value=None, extra=""):
    kind = '"string"' if value is None else f'"float" office:value="{value}"'
    text = f"<text:p>{shown}</text:p>"
    return f"<table:table-cell office:value-type={kind} {extra}>{text}</table:table-cell>"


def ods_row(*cells, repeated=1):
    start = f'<table:table-row table:number-rows-repeated="{repeated}">'
    return f"{start}{''.join(cells)}</table:table-row>"


def test_merged_cells_give_each_row_their_value(saved):
    frame = pd.DataFrame({"kind": list("aaabbb"), "k": list("xyzxyz"), "mass": range(6)})
    frame.set_index(["kind", "k"]).to_excel(content := io.BytesIO())
    assert read_table(saved(content.getvalue())).cells.equals(pl.DataFrame(frame))


@pytest.mark.parametrize(
    ("head", "merges"),
    [
        (
            [["site", "plot", "Before", None, "After"], [None, None, *["length", "mass"] * 2]],
            ["A2:A3", "B2:B3"],
        ),
        ([[None, None, "Before", None, "After"], ["site", "plot", *["length", "mass"] * 2]], []),
    ],
)
def test_a_header_of_two_rows_keeps_both(head, merges, saved):
    rows = [["Field trial"], *head, *BODY]
    table = read_table(saved(sheet(rows, ["A1:F1", *merges, "C2:D2", "E2:F2"])))
    assert (table.names, len(table), table.lines[0]) == (NAMES, 8, 4)
    as_text = pd.DataFrame(rows).to_csv(index=False, header=False)
    assert read_table(saved(as_text)).names == NAMES


def test_years_under_a_merged_heading_are_names(saved):
    rows = [
        ["shop", "Sales"],
        [None, 2023, 2024],
        *(["abc"[i % 3], 5.5 * i, 7.5 * i] for i in range(9)),
    ]
    table = read_table(saved(sheet(rows, ["A1:A2", "B1:C1"])))
    assert (table.names, len(table)) == (("shop", "Sales 2023", "Sales 2024"), 9)


def test_cells_keep_their_types_and_places_under_a_total(saved):
    rows = [
        [],
        [None, "on", "n"],
        *([None, date(2024, 1, d), d] for d in range(1, 7)),
        [],
        [None, "Total", 21],
    ]
    table = read_table(saved(sheet(rows, formats={1: "dd/mm/yy"})))
    assert table.cells.schema == {"on": pl.Date, "n": pl.Int64}
    assert (table.lines.tolist(), table.fields) == ([3, 4, 5, 6, 7, 8], {"on": 1, "n": 2})


def test_dates_among_a_placeholder_stay_dates_and_long_times_are_durations(saved):
    rows = [["closed", "span"], *([1, 0.5 * i] for i in range(6)), [45_292, 3]]
    cells = read_table(saved(sheet(rows, formats={0: "yyyy-mm-dd", 1: "h:mm"}))).cells
    assert cells["closed"].to_list() == [date(1900, 1, 1)] * 6 + [date(2024, 1, 1)]
    assert cells["span"].to_list() == [timedelta(hours=12 * i) for i in range(7)]


def test_padded_codes_and_errors_are_written_as_they_were_shown(saved, tmp_path):
    rows = [
        ["zip", "plus", "rate"],
        [2134, 21340001, "#DIV/0!"],
        *([90210, 902101234, i / 4] for i in range(6)),
    ]
    table = read_table(saved(sheet(rows, formats={0: "00000", 1: "00000\\-0000"})))
    assert table.text_rows([0]) == [["02134", "02134-0001", "#DIV/0!"]]
    assert Encoder.fit(table)[1].invalid is None
    with TableWriter(path := tmp_path / "out.xlsx") as writer:
        writer.write(table)
    page = openpyxl.load_workbook(path, data_only=True).active
    assert [(c.value, c.data_type) for c in page[2]] == [
        ("02134", "s"),
        ("02134-0001", "s"),
        ("#DIV/0!", "e"),
    ]
    assert [c.value for c in page[4]] == ["90210", "90210-1234", 0.25]


def test_the_old_format_keeps_padded_codes_too(saved):
    page = (book := xlwt.Workbook()).add_sheet("One")
    for i, row in enumerate([["zip", "n"], [2134, 1], [90210, 2]]):
        page.write(i, 0, row[0], xlwt.easyxf(num_format_str="00000"))
        page.write(i, 1, row[1])
    book.save(content := io.BytesIO())
    table = read_table(saved(content.getvalue()))
    assert (table.cells.rows(), table.notes) == ([("02134", 1), ("90210", 2)], ())


def test_a_workbook_shows_the_last_zeros_that_were_typed(saved, tmp_path):
    with TableWriter(tmp_path / "out.xlsx") as writer:
        writer.write(read_table(saved(b"group,n\n250.00,1\n401.90,2\n428.22,3\n")))
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    shown = [(250, "0.00"), (401.9, "0.00"), (428.22, "General")]
    assert [(cell.value, cell.number_format) for cell in cells] == shown


def test_an_open_document_sheet(saved):
    rows = [
        ods_row(ods_cell("kind"), ods_cell("zip"), ods_cell("size")),
        ods_row(
            ods_cell("a", extra='table:number-rows-spanned="3"'),
            ods_cell("02134", 2134),
            ods_cell("1,5", 1.5),
        ),
        ods_row(
            "<table:covered-table-cell/>", ods_cell("90210", 90210), ods_cell("2", 2), repeated=2
        ),
        ods_row('<table:table-cell table:number-columns-repeated="1024"/>', repeated=1_048_000),
    ]
    table = read_table(saved(open_document("".join(rows))))
    assert table.cells.rows() == [("a", "02134", 1.5), ("a", "90210", 2), ("a", "90210", 2)]


def test_an_open_document_sheet_of_repeats_has_a_limit(saved):
    cell = ods_cell("1", 1, 'table:number-columns-repeated="1000"')
    with pytest.raises(TooLargeError, match="50,000,000 cells"):
        read_table(saved(open_document(ods_row(cell, repeated=10**6))))
