"""Cells come back as they went in, from every format that we both read and write."""

import csv
import io
from datetime import date, datetime, time, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oddrows
from oddrows.io.read.reading import read_table
from oddrows.io.write.result_frames import to_native
from oddrows.io.write.writing import TableWriter
from oddrows.table.adapters import as_table
from oddrows.table.options import ReadOptions

TEXT_FORMATS = ["csv", "csv.gz", "tsv", "tsv.gz"]
FORMATS = [*TEXT_FORMATS, "xlsx", "parquet", "jsonl"]
PLAIN = ReadOptions(header=True, skip_rows=0, decimal=".")

# Text that starts like a formula gains an apostrophe in CSV, which has a test of its own.
WORDS = st.text("ab1 ,;\t\n\"'\\é東😀<&", max_size=8).map("w{}".format)
CODES = st.sampled_from(["007", "1.10", "250.00", "12E3", "1234567890123456789", "1/2", "NA"])
MOMENTS = st.datetimes(datetime(1905, 1, 1)).map(lambda moment: moment.replace(microsecond=0))
EVERYWHERE = {
    "text": WORDS | CODES,
    "whole": st.integers(-(10**14), 10**14),
    "real": st.floats(-1e30, 1e30).map(lambda x: float(f"{x:.15g}")),
    "truth": st.booleans(),
    "day": st.dates(date(1905, 1, 1)),
    "moment": MOMENTS,
    "clock": MOMENTS.map(datetime.time),
}
EXACT = {
    "real": st.floats(allow_nan=False, allow_infinity=False),
    "whole": st.integers(-(2**63) + 1, 2**63 - 1),
    "day": st.dates(),
    "moment": st.datetimes(),
}
SPAN = {"span": st.integers(0, 10**7).map(lambda n: timedelta(seconds=n))}
ONLY_PARQUET = {"bytes": st.binary(), "money": st.decimals(-(10**20), 10**20, places=4)}


def frames(columns):
    rows = st.fixed_dictionaries({name: st.none() | cells for name, cells in columns.items()})
    # The last row is whole, since empty rows at the end of a sheet are no data.
    last = st.fixed_dictionaries(columns)
    return st.builds(
        lambda some, one: pl.DataFrame([*some, one]).with_columns(end=pl.lit("end")),
        st.lists(rows, max_size=5),
        last,
    )


def round_trip(table, extension):
    with TemporaryDirectory() as folder:
        with TableWriter(path := Path(folder, f"t.{extension}")) as writer:
            writer.write(table)
        return read_table(path, PLAIN)


def from_text(cell, kind):
    if kind in (date, datetime, time):
        return kind.fromisoformat(cell)
    return cell == "true" if kind is bool else kind(cell)


@pytest.mark.parametrize("extension", FORMATS)
@settings(max_examples=20)
@given(data=st.data())
def test_typed_cells_come_back(extension, data):
    more = {"xlsx": SPAN, "parquet": EXACT | SPAN | ONLY_PARQUET}.get(extension, EXACT)
    frame = data.draw(
        frames(EVERYWHERE | more | {"text": WORDS if extension == "xlsx" else WORDS | CODES})
    )
    found = round_trip(as_table(frame), extension).cells
    assert found.shape == frame.shape
    for name in frame.columns:
        for given_cell, cell in zip(frame[name], found[name], strict=True):
            if isinstance(cell, str) and extension not in ("xlsx", "parquet"):
                cell = from_text(cell, type(given_cell))
            if type(given_cell) is datetime and type(cell) is date:
                cell = datetime.combine(cell, time())
            assert cell == given_cell


@pytest.mark.parametrize("extension", FORMATS)
@settings(max_examples=20)
@given(rows=st.lists(st.tuples(WORDS, WORDS | CODES, CODES), min_size=1, max_size=6))
def test_a_text_files_cells_come_back_as_typed(extension, rows):
    rows = [(*row, "end") for row in [*rows, ("w", "V45.1", "007")]]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([("a", "b", "c", "d"), *rows])
    table = read_table(
        io.StringIO(text.getvalue()), ReadOptions(separator=",", header=True, skip_rows=0)
    )
    assert round_trip(table, extension).cells.rows() == rows


@pytest.mark.parametrize("extension", ["xlsx", "parquet", "jsonl"])
@pytest.mark.parametrize(
    ("name", "cells", "are_codes"),
    [
        ("build", ["1.10", "1.8", "1.9", "2.10"] * 5, True),
        ("cause", ["250.00", "401.9", "272.4"] * 5, True),
        ("icd9 code", ["250.00", "401.10"] * 5, True),
        ("price", ["250.00", "4", "1.10", "12.99"] * 5, False),
        ("length", ["1.50", "2.3", "4", "5.125", "7.0"], False),
        ("store_id", ["1.0", "2.0"] * 5, False),
    ],
)
def test_a_last_zero_is_kept_in_codes_and_not_in_amounts(extension, name, cells, are_codes):
    table = read_table(io.StringIO("\n".join([name, *cells])))
    expected = cells if are_codes else list(map(float, cells))
    assert round_trip(table, extension).cells[name].to_list() == expected
    assert to_native(table)[name].to_list() == expected


@pytest.mark.parametrize(
    ("dtype", "usual", "far", "text"),
    [
        (pl.Datetime("ms"), 17 * 10**11, 17 * 10**14, "55840-11-08 22:13:20"),
        (pl.Datetime("us", "UTC"), 17 * 10**14, 2**63 - 1, "infinity"),
        (pl.Date, 19_000, -(2**31) + 1, "-infinity"),
    ],
)
def test_a_far_date_is_flagged_and_written(dtype, usual, far, text, rng, tmp_path):
    counts = usual + rng.integers(0, usual // 100, 60)
    counts[9] = far
    frame = pl.DataFrame({"at": pl.Series(counts).cast(dtype), "x": np.arange(60) % 7})
    scan = oddrows.scan(frame, method="knn")
    assert scan.is_outlier[9]
    assert text in scan.table["reason"][9]
    assert text in scan.to_html()
    for extension in FORMATS:
        scan.write(path := tmp_path / f"out.{extension}")
        assert read_table(path).cell(9, "at").lstrip("'") == text
    assert pl.read_parquet(tmp_path / "out.parquet")["at"].to_physical()[9] == far


def test_an_infinity_is_not_lost_in_json():
    assert round_trip(as_table({"a": [1.5, np.inf]}), "jsonl").cells["a"].to_list() == [
        "1.5",
        "inf",
    ]
