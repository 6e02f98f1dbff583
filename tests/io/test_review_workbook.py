import numpy as np
import openpyxl
import polars as pl
import pytest

import oddrows
from oddrows.scanning.scoring import Scorer
from oddrows.table.adapters import as_table


@pytest.fixture
def frame(rng):
    sizes, days = [f"{x:.2f}" for x in rng.normal(50, 3, 400)], ["2024-01-05", "2024-01-09"] * 200
    sizes[7] = sizes[300] = "=twelve"
    days[7] = "soon"
    ages = rng.normal(40, 2, 400).round(1)
    ages[20] = 900
    return pl.DataFrame({"size": sizes, "day": days, "age": ages, "verdict": ["guilty"] * 400})


def marked(sheet):
    cells = (cell for row in sheet.iter_rows(min_row=2) for cell in row)
    return {(c.row, sheet.cell(1, c.column).value) for c in cells if c.fill.fill_type}


def test_the_first_sheet_has_every_row_with_filters_marks_and_a_drop_down(frame, tmp_path):
    scan = oddrows.scan(frame, method="knn", top=1)
    scan.write(tmp_path / "x.xlsx")
    rows = openpyxl.load_workbook(tmp_path / "x.xlsx").worksheets[0]
    assert [cell.value for cell in rows[1]] == [*scan.table.columns, "verdict_2"]
    assert [cell.value for cell in rows["C"][1:]] == frame["age"].to_list()
    assert (rows["A9"].value, rows["A9"].data_type) == ("=twelve", "s")
    assert (rows.freeze_panes, rows.auto_filter.ref) == ("A2", "A1:K401")
    (drop_down,) = rows.data_validations.dataValidation
    assert (drop_down.formula1, str(drop_down.sqref)) == ('"fine,fix"', "K2:K401")
    suspects = {(9, "size"), (9, "day"), (302, "size"), (22, "age")}
    assert marked(rows) == suspects | {(row, "verdict_2") for row, _ in suspects}


def test_the_causes_are_counted_over_every_batch_of_a_stream(frame, tmp_path):
    scan = oddrows.scan(frame, method="knn", top=1)
    Scorer(scan.detector).stream(map(as_table, frame.iter_slices(150)), str(tmp_path / "x.xlsx"))
    rows, _, causes = openpyxl.load_workbook(tmp_path / "x.xlsx").worksheets
    header, *lines = causes.values
    assert header == ("cause", "kind", "n_rows", "column", "sheet_row", "reason")
    assert {line[:3] for line in lines} == set(scan.causes["cause", "kind", "n_rows"].rows())
    assert [line[1:4] for line in lines] == [
        ("error", 2, "size"),
        ("error", 1, "day"),
        ("rare", 1, "age"),
    ]
    assert causes["E4"].hyperlink.location == "rows!A22"
    assert (302, "size") in marked(rows)


def test_each_error_in_a_row_can_have_its_own_verdict(frame, tmp_path):
    oddrows.scan(frame, method="knn", top=1).write(path := tmp_path / "x.xlsx")
    book = openpyxl.load_workbook(path)
    rows, more = book["rows"], book["more findings"]
    assert (more.max_row, more["A2"].value) == (2, 7)
    more[2][-1].value = "fine"
    book.save(path)
    assert oddrows.scan(frame, method="knn", top=1, reviewed=path).is_outlier[7]
    new = {"size": "12", "day": "2024-01-09"}
    for *_, column, suggested, verdict in (rows[9], more[2]):
        suggested.value, verdict.value = new[column.value], "fix"
    book.save(path)
    mended, log = oddrows.fix(frame, path)
    assert (mended.row(7)[:2], len(log)) == (("12.00", "2024-01-09"), 2)


def test_a_clean_table_has_no_marks_and_no_causes(rng, tmp_path):
    oddrows.scan(np.round(rng.normal(size=(50, 2)), 2), method="knn", threshold=1e9).write(
        tmp_path / "x.xlsx"
    )
    rows, causes = openpyxl.load_workbook(tmp_path / "x.xlsx").worksheets
    assert (marked(rows), rows.max_row, causes.max_row) == (set(), 51, 1)
