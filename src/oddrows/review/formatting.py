"""An accepted value, written as its column writes its other cells."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddrows.conventions.calendar import Months, months_of
from oddrows.errors import InputError
from oddrows.explain.findings import BLANK
from oddrows.parsing.booleans import TRUTH_OR_BIT
from oddrows.parsing.dates import zone_of
from oddrows.parsing.formats import CellFormat
from oddrows.parsing.numbers import NO_CENTS
from oddrows.parsing.words import cell_text
from oddrows.preprocess import cells
from oddrows.preprocess.columns import Column, Kind, days_since_1970
from oddrows.preprocess.inference import infer_column
from oddrows.review.date_formats import dates_like, with_half_of_day
from oddrows.table.far_dates import python_cells
from oddrows.text import quoted

_DIGITS = re.compile(r"\d(?:[\d.,' ]*\d)?")
_SIGNS = re.compile(r"[()\N{MINUS SIGN}]|(?<![eE.,])-")
_PREVIEW_ROWS = 200
_CLEARLY_NEARER = 4


class NewCell(NamedTuple):
    #: For a file of text, and for the log.
    text: str
    #: For a frame or a workbook, whose cells have types.
    value: object


class CellFormatter:
    """Gives new cells for one column. `InputError` says why a value does not suit it."""

    def __init__(self, series: pl.Series, cell_format: CellFormat | None) -> None:
        self._series = series
        self._guesses_decimal = bool(cell_format and cell_format.guesses_decimal)
        found = infer_column(series, cell_format, keep_identifiers=False)
        self._column, self._values = found.column, found.cells.values
        if cells.is_quantity(series) and self._column.kind != Kind.DATE:
            self._column = Column(series.name, Kind.NUMBER)

    def new_cell(self, row: int, typed: str, typed_format: CellFormat) -> NewCell:
        """`typed` is in our plain form, in the review's format, or in the column's."""
        if typed.lower() == BLANK:
            return NewCell("", None)
        column, dtype = self._column, self._series.dtype
        if dtype == pl.Boolean:
            if typed.lower() not in TRUTH_OR_BIT:
                raise InputError(f"{quoted(typed)} is neither true nor false")
            return NewCell(typed, TRUTH_OR_BIT[typed.lower()])
        if column.is_categorical:
            is_truth = column.kind == Kind.BOOLEAN and typed.lower() in ("true", "false")
            return NewCell(typed, typed.lower() == "true" if is_truth else typed)
        wanted = self._read(typed, typed_format.otherwise(column.cell_format))
        if math.isnan(wanted):
            raise InputError(f"{quoted(typed)} is not a {column.kind}")
        if column.notation == "percent" and "%" not in typed:
            wanted = self._as_share(wanted)
        if isinstance(dtype, pl.Duration | pl.Time):
            span = timedelta(hours=wanted)
            return NewCell(typed, span if dtype == pl.Duration else (datetime.min + span).time())
        if wanted % 1 and column.kind == Kind.NUMBER and self._may_have_decimal_commas:
            raise InputError(
                "its column's commas could mark decimals or thousands. Say which mark is the "
                "decimal one, with --decimal '.' or --decimal ','"
            )
        value = column.decode(wanted)
        example = self._example(row)
        if isinstance(value, datetime) and (zone := zone_of(example)):
            # A time with no offset is on the column's own clock.
            on_clock = value.replace(tzinfo=UTC if zone_of(typed) else zone)
            value = on_clock.astimezone(zone)
            wanted = days_since_1970(value.astimezone(UTC).replace(tzinfo=None))
        elif column.kind == Kind.NUMBER and re.fullmatch(r"-?\d{16,}", typed):
            return NewCell(typed, int(typed))  # which a float would round
        elif column.notation.startswith("h:"):
            return NewCell(_time_like(cell_text(example), wanted) or typed, timedelta(hours=wanted))
        if dtype != pl.String and not (dtype.is_numeric() and column.kind == Kind.DATE):
            return NewCell(cell_text(value), value)
        texts = (
            dates_like(cell_text(example).strip(), value, self._months)
            if isinstance(value, datetime)
            else self._numbers_like(example, wanted)
        )
        own = column.cell_format
        same = (t for t in texts if math.isclose(self._read(t, own), wanted, rel_tol=1e-12))
        text = next(same, typed)
        if column.kind == Kind.DATE and text.isdecimal():
            return NewCell(text, int(text))
        if dtype != pl.String:
            raise InputError(f"{quoted(typed)} cannot be written like {cell_text(example)}")
        return NewCell(text, value)

    def plain(self, row: int) -> str:
        """A cell as we would suggest it."""
        is_text = self._series.dtype == pl.String and not self._column.is_categorical
        cell = self._column.decode(self._values[row]) if is_text else self._series[row]
        return cell_text(cell) or BLANK

    def _as_share(self, number: float) -> float:
        """Among percentages, a person may type 18.5 for 18.5%, and a spreadsheet saves 0.185."""
        sizes = np.abs(self._values[np.abs(self._values) > 0])
        if not (number and len(sizes)):
            return number
        low, high = np.quantile(sizes, [0.02, 0.98], method="nearest")
        # How many times each reading is outside the column's range.
        as_share, in_points = (max(low / x, x / high, 1) for x in (abs(number), abs(number) / 100))
        if max(as_share / in_points, in_points / as_share) < _CLEARLY_NEARER:
            raise InputError(
                f"{number:g} could be {number:g}% or {100 * number:g}%. Type the % too"
            )
        return number if as_share < in_points else number / 100

    def _negative(self, unsigned: str) -> str:
        """As the column's first negative cell is: -$5, $-5, ($5) or $5-."""
        other = next((cell for cell in self._readable.drop_nulls() if _SIGNS.search(cell)), "-1")
        if "(" in other:
            return f"({unsigned})"
        if other.rstrip().endswith("-"):
            return f"{unsigned}-"
        is_outside = _SIGNS.match(other.lstrip())
        return f"-{unsigned}" if is_outside else _DIGITS.sub(r"-\g<0>", unsigned, count=1)

    def _read(self, text: str, cell_format: CellFormat) -> float:
        return float(cells.read_column(pl.Series([text]), self._column, cell_format).values[0])

    def _example(self, row: int) -> Any:
        """The row's own cell if it can be read, or else the first that can."""
        is_readable = len(self._values) and not math.isnan(self._values[row])
        return python_cells(self._series.slice(row, 1) if is_readable else self._readable[:1])[0]

    @cached_property
    def _readable(self) -> pl.Series:
        rows = np.flatnonzero(~np.isnan(self._values))[:_PREVIEW_ROWS]
        return self._series.gather(rows) if len(rows) else self._series[:1]

    @cached_property
    def _may_have_decimal_commas(self) -> bool:
        return self._guesses_decimal and cells.as_text(self._readable).str.contains(",").any()

    @cached_property
    def _months(self) -> Months:
        return months_of(cells.as_text(self._readable).drop_nulls())

    @cached_property
    def _digit_style(self) -> _DigitStyle:
        mark = self._column.cell_format.decimal or "."
        written = (found[0] for cell in self._readable if (found := _DIGITS.search(cell or "")))
        parts = [text.partition(mark) for text in written]
        decimals = {len(fraction) for _, _, fraction in parts}
        padded = [len(whole) for whole, _, _ in parts if re.match(r"0\d", whole)]
        groupings = (re.search(r"\D", whole) for whole, _, _ in parts)
        return _DigitStyle(
            mark,
            decimals.pop() if len(decimals) == 1 else 0,
            min(padded, default=0),
            next((found[0] for found in groupings if found), ""),
        )

    def _numbers_like(self, example: str, number: float) -> Iterator[str]:
        """With the example's unit or currency, and the column's format for digits."""
        exact = Decimal(f"{number:.15g}")
        if ":" not in example:
            digits = self._digit_style.written(abs(100 * exact if "%" in example else exact))
            unsigned = _DIGITS.sub(
                digits, _SIGNS.sub("", re.sub(NO_CENTS, r"\1", example)).strip(" +"), count=1
            )
            yield self._negative(unsigned) if number < 0 else unsigned
            yield self._digit_style.written(exact)


def _time_like(example: str, hours: float) -> str | None:
    """On a clock of 12 hours, if the example is."""
    moment = datetime.min + timedelta(seconds=round(hours * 3600) % (24 * 3600))
    ending, has_halves = with_half_of_day(example.lstrip("0123456789:"), moment)
    if not (has_halves and 0 <= hours < 24):
        return None
    text = f"{moment:%I:%M:%S}" if moment.second or example.count(":") > 1 else f"{moment:%I:%M}"
    return (text if example.startswith("0") else text.removeprefix("0")) + ending


class _DigitStyle(NamedTuple):
    """How a column writes its digits."""

    mark: str
    #: The fewest digits after the mark, and before it.
    decimals: int
    width: int
    thousands: str

    def written(self, number: Decimal) -> str:
        whole, _, fraction = f"{abs(number).normalize():,f}".partition(".")
        whole = whole.replace(",", self.thousands).zfill(self.width)
        fraction = fraction.ljust(self.decimals, "0")
        return ("-" if number < 0 else "") + whole + (fraction and self.mark + fraction)
