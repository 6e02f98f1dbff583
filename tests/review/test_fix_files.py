import gzip
import io
import sys
import zipfile
from datetime import datetime, time
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from openpyxl.chart import BarChart, Reference

import oddrows
from oddrows.cli import main
from oddrows.io.read.reading import read_table

LEDGER = (
    "Parcels, März\r\n\r\n"
    "id;note;sent;kg\r\n"
    '001;"two\r\nlines; and ""quotes""";23.01.2024;3,50\r\n'
    "002;=SUM(A1);11.05.2014;41840,0\r\n"
    "\r\n"
    '003;"Pallett";14.02.2024;7,25\r\n'
)
REVIEW = (
    "id,note,sent,kg,suspect_column,suggested_value,verdict\n"
    "3,Pallett,2024-02-14,7.25,note,Pallet,fix\n"
    "2,'=SUM(A1),2014-05-11,41840,kg,41.84,fix\n"
    "2,'=SUM(A1),2014-05-11,41840,sent,2024-05-11,fix\n"
    "9,gone,2024-02-14,1,kg,2,fix\n"
)


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_review(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "review.csv").write_text(REVIEW)


def fix(source, output, *more):
    return main(["fix", str(source), "--reviewed", "review.csv", "-o", output, *more])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_only_the_accepted_cells_of_a_text_file_differ(encoding, saved, tmp_path, capsys):
    assert fix(saved(LEDGER.encode(encoding)), "out.csv", "--log", "log.csv") == 0
    expected = LEDGER.replace("Pallett", "Pallet").replace("2014;41840,0", "2024;41,84")
    assert (tmp_path / "out.csv").read_bytes() == expected.encode(encoding)
    assert pl.read_csv("log.csv")["line"].to_list() == [6, 6, 8]
    printed = capsys.readouterr().out
    assert 'row 1 (line 6): kg was "41840,0", now "41,84"' in printed
    assert "Not applied, at line 5 of the review: no row of the table has these cells." in printed


def test_a_workbook_keeps_its_other_sheets_styles_and_charts():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["Parcels"])
    sheet.append([None, "id", "note", "sent", "kg"])
    sheet.append([None, 1, "plain", datetime(2024, 1, 23), 3.5])
    sheet.append([None, 2, "=SUM(A1)", datetime(2014, 5, 11), 41840])
    sheet.append([None, 3, "Pallett", datetime(2024, 2, 14), 7.25])
    sheet["C4"].data_type, sheet["E4"].number_format = "s", "0.000"
    chart = BarChart()
    chart.add_data(Reference(sheet, 5, 3, 5, 5))
    book.create_sheet("Chart").add_chart(chart)
    book.save("in.xlsx")

    assert fix("in.xlsx", "out.xlsx") == 0
    mended = openpyxl.load_workbook("out.xlsx").worksheets[0]
    assert [mended[at].value for at in ("A1", "D4", "E4", "C5")] == [
        "Parcels",
        datetime(2024, 5, 11),
        41.84,
        "Pallet",
    ]
    assert mended["E4"].number_format == "0.000"
    with zipfile.ZipFile("in.xlsx") as before, zipfile.ZipFile("out.xlsx") as after:
        changed = {name for name in before.namelist() if before.read(name) != after.read(name)}
    assert changed <= {"xl/worksheets/sheet1.xml", "xl/workbook.xml"}


def test_another_format_is_written_afresh(saved):
    assert fix(saved(LEDGER), "out.parquet") == 0
    assert pl.read_parquet("out.parquet")["note"].to_list()[1:] == ["=SUM(A1)", "Pallet"]


@pytest.mark.parametrize("output", ["table.csv", "review.csv"])
def test_neither_input_is_written_over(output, saved, capsys):
    source = saved(LEDGER)
    assert fix(source, output) == 2
    assert "is an input" in capsys.readouterr().err
    assert source.read_bytes() == LEDGER.encode()


def mended(text):
    return text.replace("Pallett", "Pallet").replace("2014-", "2024-").replace("41840", "41.84")


RECORDS = [
    '{"id": 1, "note": "a \\"kg\\": 5}", "sent": "2024-01-23", "kg": "heavy", "more": {"b": 1.10}}',
    '{"id":2, "note": "=SUM(A1)", "sent": "2014-05-11", "more": {"kg": [1]}, "kg": 41840}',
    '{"id": 3, "note": "Pallett", "sent": "2024-02-14", "kg": 7.250}',
    *(
        f'{{"id": {i}, "note": "\\u00e9", "sent": "2024-02-15", "kg": {i}.5}}'
        for i in range(10, 40)
    ),
]
ESCAPED = (
    'id,note,sent,kg\n1,"5\\" pipe, \\\\",2024-01-23,3.5\n'
    '2,"=SUM(A1)",2014-05-11,41840\n3,"Pallett",2024-02-14,7.25\n'
)
PADDED = ESCAPED.replace('5\\" pipe, \\\\', "pipe").replace(",", ", ")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("in.jsonl", "\n\n".join(RECORDS) + "\n"),
        ("in.json", "[\n " + ",\n ".join(RECORDS) + "\n]"),
        ("in.csv", ESCAPED),
        ("in.csv", PADDED),
        ("in.csv.gz", f"Parcels\n\n{ESCAPED}"),
    ],
    ids=["lines", "array", "escaped", "padded", "packed"],
)
def test_every_other_byte_stays(name, text, tmp_path):
    pack, unpack = (gzip.compress, gzip.decompress) if name.endswith(".gz") else (bytes, bytes)
    (tmp_path / name).write_bytes(pack(text.encode()))
    assert fix(name, f"out-{name}") == 0
    assert unpack((tmp_path / f"out-{name}").read_bytes()).decode() == mended(text)


@pytest.mark.parametrize(
    ("text", "output"), [(f"Parcels\n\n{ESCAPED}", "out.csv"), ("\n".join(RECORDS), "out.jsonl")]
)
def test_a_pipe_keeps_its_other_bytes_too(text, output, monkeypatch, capsys):
    for target in (output, "-"):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        capsys.readouterr()
        assert fix("-", target) == 0
    assert capsys.readouterr().out == Path(output).read_text() == mended(text)


def test_a_folder_holds_several_reviews(saved):
    header, *lines = REVIEW.splitlines()
    Path("reviews").mkdir()
    for i, line in enumerate(lines):
        Path("reviews", f"{i}.csv").write_text(f"{header}\n{line}\n")
    with pytest.warns(oddrows.OddrowsWarning, match="line 2 of 3.csv: no row"):
        fixed = oddrows.fix(saved(ESCAPED), "reviews")
    assert fixed.log["new"].to_list() == ["41.84", "2024-05-11", "Pallet"]
    with pytest.raises(oddrows.InputError, match="is an input"):
        fixed.write("reviews/0.csv")


@pytest.mark.parametrize("is_merged", [False, True])
def test_a_formula_is_replaced_and_a_merged_cell_changes_one_row(is_merged):
    with xlsxwriter.Workbook("in.xlsx") as book:
        sheet = book.add_worksheet()
        book.add_worksheet("notes")
        sheet.write_column("A1", ["id", *range(6)])
        sheet.write_column("B1", ["kg", *range(10, 16)])
        if is_merged:
            sheet.merge_range("B2:B3", 10)
        else:
            sheet.write_formula("B2", "=2*5", None, 10)
    review = {"id": 0, "kg": 10, "suspect_column": "kg", "suggested_value": 9, "verdict": "fix"}
    notes = oddrows.fix("in.xlsx", review).write("out.xlsx")
    cells = openpyxl.load_workbook("out.xlsx").worksheets[0]["B"]
    assert [cell.value for cell in cells[1:3]] == [9, 10 if is_merged else 11]
    assert bool(notes) == is_merged


def test_parquet_keeps_its_types_and_its_index():
    frame = pd.DataFrame(
        {
            "note": pd.Categorical(["a", "b", "c"]),
            "kg": pd.array([3.3, 418.4, 7.1], "Float32"),
            "count": pd.array([1, 2, None], "Int8"),
            "tags": [[1], [2, 3], []],
        },
        index=pd.Index([7, 8, 10], name="id"),
    )
    frame.to_parquet("in.parquet")
    Path("review.csv").write_text(
        "id,note,kg,count,tags,suspect_column,suggested_value,verdict\n"
        '8,b,418.4,2,"[2, 3]",kg,41.84,fix\n'
    )
    assert fix("in.parquet", "out.parquet") == 0
    assert pq.read_schema("out.parquet").equals(pq.read_schema("in.parquet"), check_metadata=True)
    frame = pd.read_parquet("in.parquet")
    frame.loc[8, "kg"] = 41.84
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), frame)


def test_a_workbooks_new_cell_has_the_type_of_its_column():
    book = openpyxl.Workbook()
    book.active.append(["id", "sent", "at", "paid", "load", "kg"])
    for i in range(30):
        book.active.append([i, datetime(2024, 1, 1 + i), time(9, i), i % 2 == 0, f"{i} kg", i / 4])
    book.active["B2"], book.active["F2"] = "soon", None
    book.create_sheet("notes")
    book.save("in.xlsx")
    new = {"sent": "2024-02-03", "at": "10:15", "paid": "false", "load": "7", "kg": "0.5"}
    lines = (f"0,soon,09:00:00,TRUE,0 kg,,{name},{value},fix\n" for name, value in new.items())
    header = "id,sent,at,paid,load,kg,Suspect Column,Suggested Value,Verdict\n"
    Path("review.csv").write_text(header + "".join(lines))
    assert fix("in.xlsx", "out.xlsx") == 0
    book = openpyxl.load_workbook("out.xlsx")
    assert book.sheetnames == ["Sheet", "notes"]
    cells = [cell.value for cell in book.active[2]]
    assert cells == [0, datetime(2024, 2, 3), time(10, 15), False, "7 kg", 0.5]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("note", ["a", '"a\rb"', '"a\r\nb"', '"a\nb"'])
def test_the_marked_row_changes_however_lines_end(ending, note, saved, tmp_path):
    lines = ["id,note,kg", f"1,{note},10", *(f"{k},x,-999" for k in range(2, 9)), ""]
    (tmp_path / "review.csv").write_text(
        "id,note,kg,suspect_column,suggested_value,verdict\n4,x,-999,kg,11,fix\n"
    )
    text = ending.join(lines)
    assert fix(saved(text.encode()), "out.csv") == 0
    assert (tmp_path / "out.csv").read_bytes() == text.replace("4,x,-999", "4,x,11").encode()


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet", "jsonl"])
def test_a_file_with_decimal_commas_is_matched_by_a_review_in_any_format(ending):
    weights = [f"{k % 7 + 2},{k % 8 + 1}25" for k in range(200)]
    weights[5] = "4125,5"
    lines = [f"{k % 9},5;{weight}" for k, weight in enumerate(weights)]
    lines[9] = "1.002,5;unknown"
    Path("in.csv").write_text("\n".join(["size;kg", *lines]))
    assert main(["scan", "in.csv", "-o", f"out.{ending}"]) == 0
    review = read_table(f"out.{ending}")
    marks = {"verdict": "fix", "suspect_column": "size", "suggested_value": "77"}
    frame = review.frame.with_columns(**{k: pl.lit(v) for k, v in marks.items()})
    _, log = oddrows.fix("in.csv", frame)
    assert len(log) == 200


def test_a_fraction_is_not_written_among_commas_that_may_be_decimal(saved, capsys):
    source = saved('id,kg\na,"2,125"\nb,"20,150"\nc,"1,875"\n')
    Path("review.csv").write_text(
        'kg,suspect_column,suggested_value,verdict\n"20,150",kg,2.0150,fix\n'
    )
    fix(source, "out.csv")
    assert "could mark decimals or thousands" in "".join(capsys.readouterr())
    assert fix(source, "mended.csv", "--decimal", ",") == 0
    assert 'b,"2,015"' in Path("mended.csv").read_text()
