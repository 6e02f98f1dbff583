from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import oddrows
from oddrows.explain.findings import Finding
from oddrows.parsing.formats import CellFormat
from oddrows.review.formatting import CellFormatter


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_accepted_values_are_applied_and_nothing_else_changes(convert, parcels, review_of):
    parcels["size"] = parcels["size"].astype("category")
    parcels.loc[7, "insured"] = False
    review = review_of(
        parcels,
        (3, "fix", "kg", "31.25"),
        (5, "fix", "sent", "2023-05-06"),
        (6, "Fix", "size", "medium"),
        (7, "fix", "insured", "TRUE"),
        (8, "fix", "count", "7"),
        (9, "fix", "kg", "(blank)"),
        (20, "fine", "kg", "90.05"),
        (41, "", "kg", "25"),
    )
    given = convert(parcels)
    mended, log = oddrows.fix(given, review[::-1])
    assert type(mended) is type(log) is type(given)
    assert pl.DataFrame(given).equals(pl.from_pandas(parcels))
    assert pl.DataFrame(mended).schema == pl.DataFrame(given).schema
    expected = pl.from_pandas(parcels).to_dicts()
    for row, column, value in [
        (3, "kg", 31.25),
        (5, "sent", datetime(2023, 5, 6)),
        (6, "size", "medium"),
        (7, "insured", True),
        (8, "count", 7),
        (9, "kg", None),
    ]:
        expected[row][column] = value
    assert pl.DataFrame(mended).to_dicts() == expected
    assert pl.DataFrame(log)["row"].to_list() == [3, 5, 6, 7, 8, 9]
    assert pl.DataFrame(log).row(0) == (3, "kg", "31250", "31.25")


def test_a_column_of_whole_numbers_widens_for_a_fraction(parcels, review_of):
    mended, _ = oddrows.fix(parcels, review_of(parcels, (0, "fix", "count", "2.5")))
    assert mended["count"].tolist() == [2.5, *parcels["count"][1:]]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([(3, "fix", "kg", None)], "no suggested_value"),
        ([(3, "fix", None, "3")], "no suspect_column"),
        ([(3, "fix", "mass", "3")], "no column 'mass'"),
        ([(3, "fix", "kg", "heavy")], '"heavy" is not a number'),
        ([(3, "perhaps", "kg", "3")], 'the verdict is "perhaps"'),
        ([(3, "fix", "kg", "3"), (3, "fix", "kg", "4")], "another value"),
        ([(199, "fix", "kg", "3")], "no row of the table has these cells"),
    ],
)
def test_a_verdict_that_cannot_be_placed_is_named(lines, cause, parcels, review_of):
    with pytest.warns(oddrows.OddrowsWarning, match=cause):
        fixed = oddrows.fix(parcels[:199], review_of(parcels, *lines))
    pd.testing.assert_frame_equal(fixed.table, parcels[:199])
    assert "row 0 of the review" in fixed.unplaced[0]


def test_of_equal_rows_only_the_marked_ones_change(review_of):
    table = pd.DataFrame({"kg": [900.0, 1.0, 900.0, 2.0]})
    one = review_of(table, (2, "fix", "kg", "9"))
    with pytest.warns(oddrows.OddrowsWarning, match="2 rows have these cells"):
        assert oddrows.fix(table, one).log.empty
    assert oddrows.fix(table, one.assign(outlier_row=2)).table["kg"].tolist() == [900, 1, 9, 2]
    both = review_of(table, (2, "fix", "kg", "9"), (0, "fix", "kg", "9"))
    assert oddrows.fix(table, both).table["kg"].tolist() == [9, 1, 9, 2]


@pytest.mark.parametrize(
    ("cells", "cell_format", "typed", "written"),
    [
        (["418,4", "3,5", "7,25"], CellFormat(","), "41.84", "41,84"),
        (["$1,200.00", "$3.50", "$7.25"], CellFormat("."), "12.5", "$12.50"),
        (["$1,200.00", "$3.50", "$7.25"], CellFormat("."), "7120.555", "$7,120.555"),
        (["1.200,5", "3,25", "7"], CellFormat(","), "-7120", "-7.120"),
        (["2.0", "1.0", "0.0"], CellFormat("."), "0", "0.0"),
        (["1", "20", "300"], CellFormat("."), "12345678901234567", "12345678901234567"),
        (
            ["2014-05-11T09:30:00+05:30", "2024-01-23T08:00:00+05:30"],
            CellFormat(),
            "2024-05-11 09:30",
            "2024-05-11T09:30:00+05:30",
        ),
        (["418 kg", "3 kg", "7 kg"], CellFormat("."), "41.8", "41.8 kg"),
        (["twelve", "3 kg", "7 kg", "8 kg"], CellFormat("."), "12", "12 kg"),
        (["70%", "3%", "5%"], CellFormat("."), "0.07", "7%"),
        (["70%", "3%", "5%"], CellFormat("."), "7%", "7%"),
        (["11/05/2014", "23/01/2024"], CellFormat(day_first=True), "2024-05-11", "11/05/2024"),
        (
            ["5/11/14 9:30", "1/23/24 8:00"],
            CellFormat(day_first=False),
            "2024-05-11 09:30",
            "5/11/24 9:30",
        ),
        (["11 May 2014", "23 Jan 2024"], CellFormat(), "2024-06-11", "11 Jun 2024"),
        (["2014-05-11", "2024-01-23"], CellFormat(), "2024-05-11", "2024-05-11"),
        (
            ["01/13/2024 12:00 AM"] * 2,
            CellFormat(day_first=False),
            "2024-11-03 15:00",
            "11/03/2024 03:00 PM",
        ),
        (["Sat, 13 Jan 2024", "Sun, 14 Jan 2024"], CellFormat(), "2024-11-04", "Mon, 04 Nov 2024"),
        (["02143", "02134", "02134", "02134"], CellFormat("."), "02134", "02134"),
    ],
)
def test_a_new_value_is_written_like_its_column(cells, cell_format, typed, written):
    formatter = CellFormatter(pl.Series("x", cells), cell_format)
    assert formatter.new_cell(0, typed, CellFormat(".")).text == written


SWAP = "kg is 900.5, but 30 is expected. count is 12 and kg is 31.5, as if they were swapped"


@pytest.mark.parametrize(
    ("lines", "mended"),
    [
        ([(0, "fix", "count", "31.5")], [31.5, 12]),
        ([(0, "fix", "kg", "12"), (0, "fix", "count", "31.5")], [31.5, 12]),
        ([(0, "fix", "count", "40")], [40, 31.5]),
        ([(0, "fix", "count", "31.5"), (0, "fine", "kg", "12")], [31.5, 31.5]),
    ],
)
def test_accepting_a_swap_mends_both_cells(lines, mended, parcels, review_of, tmp_path):
    parcels.loc[0, ["count", "kg"]] = [12, 31.5]
    parcels.to_csv(tmp_path / "parcels.csv", index=False)
    review = review_of(parcels, *lines).assign(reason=SWAP)
    for table in (parcels, tmp_path / "parcels.csv"):
        fixed = pl.DataFrame(oddrows.fix(table, review).table)
        assert list(fixed["count", "kg"].row(0)) == mended


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
@pytest.mark.parametrize("typed", ["2024-05-06 10:00", "2024-05-06 04:30:00+00:00"])
def test_a_typed_time_is_on_the_columns_clock(backend, typed, parcels, review_of):
    parcels["sent"] = parcels["sent"].dt.tz_localize("Asia/Kolkata")
    parcels = parcels.convert_dtypes(dtype_backend=backend)
    mended, _ = oddrows.fix(parcels, review_of(parcels, (5, "fix", "sent", typed)))
    assert mended["sent"][5] == pd.Timestamp("2024-05-06 10:00", tz="Asia/Kolkata")
    assert mended.dtypes.equals(parcels.dtypes)


def test_a_suggested_time_is_on_the_columns_clock(parcels):
    parcels["sent"] = parcels["sent"].dt.tz_localize("Asia/Kolkata")
    scan = oddrows.scan(parcels, method="knn")
    found = Finding(0, "error", "sent", 1.0, "", "probably 2024-05-06", "2024-05-06")
    assert scan._placed([found], 5)[0].suggested == "2024-05-06 05:30:00+05:30"


def test_pandas_columns_without_names_are_found_again(parcels):
    table = pd.DataFrame(parcels[["count", "kg"]].to_numpy())
    review = oddrows.scan(table, method="knn", top=1).outliers
    mended, _ = oddrows.fix(table, review.assign(suggested_value="31.25", verdict="fix"))
    assert mended.loc[3, 1] == 31.25


def test_a_verdict_column_of_the_users_own_is_no_review(parcels):
    parcels["verdict"] = ["fine", "prison"] * 100
    with pytest.raises(oddrows.InputError, match="'verdict' is the table's column"):
        oddrows.scan(parcels, method="knn", reviewed=oddrows.scan(parcels, method="knn").table)


@pytest.mark.parametrize("kind", [int, str])
@pytest.mark.parametrize(
    ("first", "mended"), [(20240101, 20240301), (45200, 45352), (1700000000, 1709251200)]
)
def test_dates_that_are_numbers_stay_numbers(kind, first, mended, review_of):
    table = pd.DataFrame({"sale_date": [kind(first + i) for i in range(20)]})
    fixed, _ = oddrows.fix(table, review_of(table, (3, "fix", "sale_date", "2024-03-01")))
    assert fixed["sale_date"][3] == kind(mended)


def test_two_findings_on_one_cell_do_not_mark_the_row_s_copy(parcels, review_of):
    table = pd.concat([parcels, parcels.iloc[[3]]], ignore_index=True)
    review = review_of(table, *[(3, "fix", "kg", "31.25")] * 2).assign(outlier_row=3)
    mended, _ = oddrows.fix(table, review)
    assert mended["kg"][[3, 200]].tolist() == [31.25, 31250]


def test_a_swap_is_applied_whole_in_a_row_that_breaks_three_rules():
    rng = np.random.default_rng(0)
    height = rng.normal(170, 9, 400).round()
    table = pd.DataFrame({"height": height, "kg": (0.4 * height + rng.normal(0, 2, 400)).round()})
    swapped = table.copy()
    swapped.loc[5] = table.loc[5].tolist()[::-1]
    scan = oddrows.scan(swapped, rules=["height > 100", "kg < 120", "height > kg"])
    mended, _ = oddrows.fix(swapped, scan.table.iloc[[5]].assign(verdict="fix"))
    assert mended.equals(table)


def test_two_findings_on_one_copy_do_not_change_the_other_in_a_longer_table():
    table = pd.DataFrame({"kg": [900, 900, 30, 31]})
    review = pd.DataFrame({"kg": [900, 900], "suspect_column": "kg", "suggested_value": "90"})
    review = review.assign(verdict="fix")
    assert oddrows.fix(table, review.assign(outlier_row=1)).table["kg"].tolist() == [
        900,
        90,
        30,
        31,
    ]
    with pytest.warns(UserWarning, match="for only some"):
        mended, _ = oddrows.fix(table, review.assign(outlier_row=7))
    assert mended.equals(table)


@pytest.mark.parametrize(
    ("cells", "typed", "written"),
    [
        (["85%", "20%", "18%"], "18.5", "18.5%"),
        (["85%", "20%", "18%"], "0.185", "18.5%"),
        (["0.5%", "0.2%", "0.8%"], "0.4", "0.4%"),
        (["($249.00)", "$10.00"], "249", "$249.00"),
        (["$249.00", "-$10.00"], "-249", "-$249.00"),
        (["$249.00", "$10.00"], "-249", "-$249.00"),
        (["-325.92 EUR", "10.00 USD"], "325.92", "325.92 EUR"),
        (["$249.00", "($10.00)"], "-249", "($249.00)"),
        (["$249.00", "$-10.00"], "-249", "$-249.00"),
        (["85%", "100%", "120%"], "1.3", "130%"),
        (["2%", "5%", "9%"], "1", "1%"),
        (["CHF 12.-", "CHF 15.-"], "14", "CHF 14"),
        (["1:30 a.m.", "2:15 p.m."], "13:30", "1:30 p.m."),
        (["-249.00", "-10.00"], "249", "249.00"),
        (["1:30 AM", "2:15 PM"], "13:30", "1:30 PM"),
    ],
)
def test_a_percentage_a_sign_and_a_time_are_written_like_their_columns(cells, typed, written):
    formatter = CellFormatter(pl.Series("v", cells), CellFormat("."))
    assert formatter.new_cell(0, typed, CellFormat(".")).text == written


def test_a_bare_number_that_could_be_either_percentage_is_refused():
    formatter = CellFormatter(pl.Series("v", ["2.0%", "1.5%", "2.5%"]), CellFormat("."))
    with pytest.raises(oddrows.InputError, match=r"could be 0\.25% or 25%"):
        formatter.new_cell(0, "0.25", CellFormat("."))
