from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddrows.errors import InputError
from oddrows.parsing.formats import CellFormat
from oddrows.preprocess.cells import read_dates, read_numbers
from oddrows.preprocess.columns import UNSEEN, Column, Kind


def numbers(cells, decimal=None):
    return read_numbers(pl.Series(cells), CellFormat(decimal))


def moments(cells, day_first=None):
    values = read_dates(pl.Series("when", cells), CellFormat(day_first=day_first)).values
    return [Column("when", Kind.DATE).decode(value) for value in values]


@pytest.mark.parametrize("decimal", [".", ","])
def test_a_number_that_can_be_read_in_one_way_ignores_the_decimal_mark(decimal):
    cases = {
        **dict.fromkeys(["1234.5", "1234,5", "1,234.5", "1.234,5", "1'234.5"], 1234.5),
        **dict.fromkeys(["1\u00a0234,5", "$1,234.50", "1.234,50 €", " +1.2345E3 "], 1234.5),
        **dict.fromkeys(["-3", "(3)", "\u22123", "3-", "-$3", "$-3", "-\uff13"], -3),
        **dict.fromkeys(["12.3%", "12,3 %", "0.123", "0,123", ".123"], 0.123),
        **dict.fromkeys(["1,234,567", "1.234.567", "12,34,567"], 1_234_567),
        **dict.fromkeys(["1:30", "1:30 AM", "01:30:00 a.m."], 1.5),
        "1:30 PM": 13.5,
        "12:30am": 0.5,
        "12:30 pm": 12.5,
        "-02:30:00": -2.5,
    }
    assert numbers(list(cases), decimal).values.tolist() == list(cases.values())


def test_the_decimal_mark_decides_between_decimals_and_thousands():
    assert numbers(["1.234", "1,234"], ".").values.tolist() == [1.234, 1234]
    assert numbers(["1.234", "1,234"], ",").values.tolist() == [1234, 1.234]


def test_markers_are_missing_and_anything_else_is_invalid():
    missing = [None, "", " ", "NA", "n/a", "NaN", "#DIV/0!", "-", "?"]
    invalid = ["abc", "inf", "1e999", "1.2.3", "1,23,4", "--1", "(1", "<5", "12 34", "2024-01-01"]
    read = numbers(missing + invalid)
    assert np.isnan(read.values).all()
    assert read.invalid.tolist() == [False] * len(missing) + [True] * len(invalid)


@given(st.lists(st.floats(-1e12, 1e12), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_numbers_agree_with_python(values, marks):
    cells = [f"{value:,.3f}".translate(str.maketrans(",.", marks)) for value in values]
    assert numbers(cells, marks[1]).values.tolist() == [float(f"{v:.3f}") for v in values]


@given(st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)))
def test_each_spelling_of_a_moment_gives_the_typed_value(moment):
    moment = moment.replace(second=0, microsecond=0)
    days = [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%d.%m.%y",
        "%d-%b-%y",
        "%A, %B %d, %Y",
        "%Y年%m月%d日",
    ]
    times = [" %H:%M", " %H:%M:%S", "T%H:%M:%S.000Z", " %I:%M %p"]
    cells = [moment.strftime(day + time) for day in days for time in times]
    typed = read_dates(pl.Series([moment.replace(tzinfo=UTC)]), CellFormat()).values
    assert set(read_dates(pl.Series(cells), CellFormat(day_first=True)).values) == set(typed)


def test_zones_month_names_and_spreadsheet_serials():
    cells = ["2024-03-01T01:00:00+01:00", "1st of March 2024", "1. März 2024", "Mar 2024", "45352"]
    assert set(moments(cells)) == {datetime(2024, 3, 1)}


def test_a_date_that_could_be_either_way_round_needs_the_order():
    assert moments(["01-02-24"], True) == moments(["2/1/2024"], False) == [datetime(2024, 2, 1)]
    with pytest.raises(InputError, match=r"'when', 01/02/2024 .* --day-first"):
        moments(["01/02/2024"])


def test_impossible_dates_are_invalid():
    cells = ["2024-02-30", "01/25/2024", "soon", "2024-01-01 25:00", "May 5"]
    assert read_dates(pl.Series(cells), CellFormat(day_first=True)).invalid.all()


def test_values_read_as_people_write_them():
    number, day = Column("x", Kind.NUMBER), Column("x", Kind.DATE)
    values = [166.0, 0.1 + 0.2, 1_700_000_003.0, -0.0, 1e-9, 1e20, np.nan]
    expected = ["166", "0.3", "1700000003", "0", "1e-09", "1e+20", "missing"]
    assert [number.format(value) for value in values] == expected
    assert [day.format(v) for v in (19_723, 19_723.5)] == ["2024-01-01", "2024-01-01 12:00:00"]
    assert day.decode(1e300).year == 9999
    boolean = Column("x", Kind.BOOLEAN, ("No", "Yes"), (2, 1))
    assert [boolean.decode(code) for code in (0, 1, UNSEEN)] == [False, True, None]
