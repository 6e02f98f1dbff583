"""Dates and times as people write them, as microseconds since 1970 in UTC."""

import re
import unicodedata
from datetime import date, datetime, timedelta, timezone, tzinfo

import numpy as np
import polars as pl

from oddrows.arrays import Floats
from oddrows.conventions.calendar import (
    MICROSECONDS_IN_A_DAY,
    MONTH_NUMBERS,
    SERIAL_OF_1970,
    SERIALS,
)
from oddrows.errors import InputError
from oddrows.methods.subsets import present
from oddrows.parsing.formats import CellFormat, are_few, are_too_few

WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_FILLER = re.compile(rf"^{WEEKDAY}|(?<=\d)(st|nd|rd|th)\b|\b(of|de)\b")
_YEAR_FIRST = re.compile(r"(\d{4}) ?([-/.年]) ?(\d\d?)(?: ?(?:\2|月) ?(\d\d?)[.日]?|月)?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
# From 1989 to 2099. Earlier counts are too like other numbers.
_UNIX_SPAN = (6e14, 4.1e15)
_DAY_AND_TIME = (
    r"(?i)^(?<day>.+?)(?:(?:T|,? +(?:at )?)(?<h>[01]?[0-9]|2[0-3]):(?<m>[0-5][0-9])"
    r"(?::(?<s>[0-5][0-9])(?:[.,](?<fraction>[0-9]+))?)? ?(?:(?<half>[ap])\.?m\.?)?"
    r" ?(?:Z|UTC|GMT)?(?:(?<east>[-+])(?<zone_h>[0-9]{2}):?(?<zone_m>[0-9]{2})?)?)?$"
)
_OFFSET = re.compile(r":\d\d[.,\d]* ?(?:Z|UTC|GMT|([-+])([01]\d):?([0-5]\d)?)\s*$")
#: The start of a date whose day and month could be either way round.
EITHER_ORDER = r"^\s*([0-9]{1,2})[-/.] ?([0-9]{1,2})[-/.] ?[0-9]{2}"
_DOTTED = r"^\s*[0-9]{1,2}\. ?[0-9]{1,2}\. ?[0-9]{2}"
_ISO_FORMATS = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}
# Two-digit years from here on are in the 1900s, as in POSIX.
_PIVOT_YEAR = 69
# New rows may reach a little further back than those that set a pivot.
_SPARE_YEARS = 5
_FEWEST_YEARS = 3
_BIRTH = re.compile(r"birth|geburt|(?<![a-z])(dob|born)(?![a-z])", re.IGNORECASE)


def plain_dates(text: pl.Series) -> pl.Series:
    """The quick pass: null wherever a cell is neither in the usual ISO form nor a number."""
    length = len(text[0] or "") if len(text) else 0
    form = _ISO_FORMATS.get(length, "%Y-%m-%dT%H:%M:%S%.f")
    cell = pl.first()
    moment = cell.str.to_datetime(form, time_unit="us", strict=False).to_physical()
    # The parser would take 01-02-24 for the year 1.
    iso = text.to_frame().select(pl.when(cell.str.slice(4, 1) == "-").then(moment)).to_series()
    return iso if iso.null_count() == text.null_count() else iso.fill_null(from_numbers(text))


def zone_of(cell: object) -> tzinfo | None:
    """The zone of a moment, or the offset with which its text ends.

    Examples
    --------
    >>> str(zone_of("2024-05-06T10:00+05:30")), zone_of("2024-05-06")
    ('UTC+05:30', None)
    """
    if isinstance(cell, datetime):
        return cell.tzinfo
    found = _OFFSET.search(cell) if isinstance(cell, str) else None
    if not found:
        return None
    minutes = 60 * int(found[2] or 0) + int(found[3] or 0)
    return timezone(timedelta(minutes=-minutes if found[1] == "-" else minutes))


def from_numbers(cells: pl.Series) -> pl.Series:
    """Its size tells whether a number is 20240131, a spreadsheet's day or Unix time in any unit."""
    count = pl.first().cast(pl.Float64, strict=False)
    readings = (count * 10**6, count * 1_000, count, count / 1_000)
    unix = (pl.when(moment.is_between(*_UNIX_SPAN)).then(moment) for moment in readings)
    whole = pl.when(count % 1 == 0).then(count.cast(pl.Int32, strict=False))
    serial = pl.when(whole.is_between(*SERIALS)).then(whole - SERIAL_OF_1970)
    digits = pl.when(whole.is_between(1900_00_00, 2099_99_99)).then(whole).cast(pl.String)
    day = pl.coalesce(serial, digits.str.to_date("%Y%m%d", strict=False).to_physical())
    moment = pl.coalesce(
        pl.coalesce(unix).round().cast(pl.Int64), day.cast(pl.Int64) * MICROSECONDS_IN_A_DAY
    )
    return cells.to_frame().select(moment).to_series()


def written_dates(text: pl.Series, day_first: bool | None, pivot_year: int | None) -> pl.Series:
    """Each cell's moment, or null. With no `day_first`, a cell that needs it is refused."""
    parts = text.str.strip_chars().str.extract_groups(_DAY_AND_TIME).struct.unnest()
    distinct = parts["day"].drop_nulls().unique(maintain_order=True)
    pivot = pivot_year or _PIVOT_YEAR
    days = pl.Series([_day(day, day_first, pivot, text.name) for day in distinct], dtype=pl.Int64)

    def whole(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(whole("h")).otherwise(whole("h") % 12 + 12 * (half == "p"))
    zone = (60 * whole("zone_h") + whole("zone_m")) * (1 - 2 * pl.col("east").eq_missing("-"))
    seconds = 60 * (60 * hour + whole("m") - zone) + whole("s")
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    day = pl.col("day").replace_strict(distinct, days, default=None, return_dtype=pl.Int64)
    return parts.select(MICROSECONDS_IN_A_DAY * day + 1_000_000 * seconds + fraction).to_series()


def find_order(text: pl.Series) -> CellFormat:
    """The order of most of the dates that fit only one; not known if too few do."""
    fields = text.str.extract_groups(EITHER_ORDER).struct.unnest().cast(pl.Int8)
    days_first, months_first = fields.select((pl.all() > 12).sum()).row(0)
    n_unclear = fields.select(((pl.nth(0) <= 12) & (pl.nth(1) <= 12)).sum()).item()
    if not are_too_few(n_clear := days_first + months_first, n_unclear):
        is_guess = are_few(n_clear, n_unclear)
        return CellFormat(day_first=days_first >= months_first, guesses_order=is_guess)
    return CellFormat(day_first=True if text.str.contains(_DOTTED).any() else None)


def find_pivot_year(name: str, days: Floats) -> int | None:
    """Another pivot, if the usual one puts births in the future or cuts a run of years in two."""
    if _BIRTH.search(name):
        return date.today().year % 100 + 1
    years = np.unique(present(days).astype("M8[D]").astype("M8[Y]").astype(np.int64)) + 1970
    first, last = 1900 + _PIVOT_YEAR, 1999 + _PIVOT_YEAR
    decades = years[years < first + 10], years[years > last - 10]
    if min(map(len, decades)) < _FEWEST_YEARS or years[0] < first or years[-1] > last:
        return None
    later = np.append(1999, years[years >= 2000]) - 2000
    widest = np.diff(later).argmax()
    return int(later[widest + 1] - min(_SPARE_YEARS, np.diff(later)[widest] // 2)) or None


def is_date_text(text: str) -> bool:
    """Whether one cell is a date in either order."""
    parts = re.match(_DAY_AND_TIME.replace("(?<", "(?P<"), text.strip())
    day = parts["day"] if parts else ""
    return any(_day(day, order, _PIVOT_YEAR, "") is not None for order in (True, False))


def _day(text: str, day_first: bool | None, pivot: int, column: str) -> int | None:
    text = unicodedata.normalize("NFKC", text).lower()
    if found := _YEAR_FIRST.fullmatch(text):
        is_decimal = found[2] == "." and not found[4]
        return None if is_decimal else _days(found[1], found[3], found[4] or "1")
    if found := _COMPACT.fullmatch(text):
        return _days(*found.groups())
    if not (found := _YEAR_LAST.fullmatch(text)):
        return _day_with_month_name(text, pivot)
    first, mark, second, year = *found.groups()[:3], _full_year(found[4], pivot)
    readings = {True: _days(year, second, first), False: _days(year, first, second)}
    if day_first is not None:
        return readings[day_first]
    possible = [day for day in readings.values() if day is not None]
    # No country that writes dates with dots puts the month first.
    if len(set(possible)) > 1 and mark != ".":
        raise InputError(
            f"In column {column!r}, {text} could have the day or the month first. "
            "Say which with --day-first or --no-day-first, or write the dates as 2024-12-31."
        )
    return possible[0] if possible else None


def _day_with_month_name(text: str, pivot: int) -> int | None:
    words = re.findall(r"\d+|[^\d\s,./-]+", _FILLER.sub(" ", text))
    months = [str(MONTH_NUMBERS[word]) for word in words if word in MONTH_NUMBERS]
    numbers = [word for word in words if word.isdecimal() and len(word) <= 4]
    if len(months) != 1 or len(numbers) != len(words) - 1:
        return None
    if len(numbers) == 1 and len(numbers[0]) == 4:
        return _days(numbers[0], months[0], "1")
    if len(numbers) != 2:
        return None
    day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
    return _days(_full_year(year, pivot), months[0], day)


def _full_year(year: str, pivot: int) -> str:
    return year if len(year) != 2 else f"{19 if int(year) >= pivot else 20}{year}"


def _days(year: str, month: str, day: str) -> int | None:
    try:
        found = date(int(year), int(month), int(day))
    except ValueError:
        return None
    return (found - date(1970, 1, 1)).days
