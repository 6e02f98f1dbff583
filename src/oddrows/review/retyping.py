"""An accepted value, written as its column writes its other cells."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import permutations
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrows.errors import InputError
from oddrows.parsing.booleans import TRUTH_OR_BIT
from oddrows.parsing.formats import CellFormat
from oddrows.parsing.words import cell_text
from oddrows.preprocess import cells
from oddrows.preprocess.columns import Column, Kind
from oddrows.preprocess.inference import infer_column
from oddrows.text import quoted

#: What a reviewer types to empty a cell.
BLANK = "(blank)"

_DIGITS = re.compile(r"[-+(]?\d(?:[\d.,' ]*\d)?\)?")
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DATE_PART = re.compile(rf"\d+|(?:{_MONTH})[a-z]*", re.IGNORECASE)


class NewCell(NamedTuple):
    #: For a file of text, and for the log.
    text: str
    #: For a frame or a workbook, whose cells have types.
    value: object


class Retyper:
    """Gives new cells for one column. `InputError` says why a value does not suit it."""

    def __init__(self, series: pl.Series, cell_format: CellFormat | None) -> None:
        self._series = series
        found = infer_column(series, cell_format, insist=False)
        self._column = found[0] if isinstance(found, tuple) else Column(series.name, Kind.CATEGORY)
        self._values = found[1].values if isinstance(found, tuple) else np.empty(0)
        if cells.is_quantity(series):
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
            return NewCell(typed, typed)
        wanted = self._read(typed, typed_format.otherwise(column.cell_format))
        if math.isnan(wanted):
            raise InputError(f"{quoted(typed)} is not a {column.kind}")
        value = column.decode(wanted)
        if isinstance(dtype, pl.Duration | pl.Time):
            span = timedelta(hours=wanted)
            return NewCell(typed, span if dtype == pl.Duration else (datetime.min + span).time())
        if dtype != pl.String:
            return NewCell(cell_text(value), value)
        example = self._series[row if self._is_readable(row) else self._first_readable()]
        texts = (
            _dates_like(example, value)
            if isinstance(value, datetime)
            else self._numbers_like(example, wanted)
        )
        same = (t for t in texts if math.isclose(self._read(t, column.cell_format), wanted))
        return NewCell(next(same, typed), value)

    def _read(self, text: str, cell_format: CellFormat) -> float:
        return float(cells.read_column(pl.Series([text]), self._column, cell_format).values[0])

    def _is_readable(self, row: int) -> bool:
        return not math.isnan(self._values[row])

    def _first_readable(self) -> int:
        return int(np.isnan(self._values).argmin())

    def _numbers_like(self, example: str, number: float) -> Iterator[str]:
        """With the example's unit or currency, and the column's decimal mark."""
        mark = self._column.cell_format.decimal or "."
        exact = Decimal(f"{number:.15g}")
        plain, percent = (
            f"{size.normalize():f}".replace(".", mark) for size in (exact, 100 * exact)
        )
        if ":" not in example:
            yield _DIGITS.sub(percent if "%" in example else plain, example.strip(), count=1)
            yield plain


def _dates_like(example: str, moment: datetime) -> Iterator[str]:
    """The example with the moment's parts in its places, in each order that they could have."""
    is_padded = not re.search(r"(?<!\d)\d(?!\d)", example)
    for order in permutations("Ymd"):
        codes = iter([*order, "H", "M", "S"])

        def written(part: re.Match[str], codes: Iterator[str] = codes) -> str:
            old, code = part[0], next(codes, None)
            if code is None:
                return old
            if not old.isdigit():
                return moment.strftime("%b" if len(old) == 3 else "%B")
            text = moment.strftime("%y" if code == "Y" and len(old) == 2 else f"%{code}")
            return text if is_padded or code in "YMS" else str(int(text))

        if _has_shape_of(candidate := _DATE_PART.sub(written, example), example):
            yield candidate
    yield cell_text(moment)


def _has_shape_of(candidate: str, example: str) -> bool:
    """Whether the year stands where it stood."""
    first, second = (
        [len(part) == 4 for part in re.findall(r"\d+", t)] for t in (candidate, example)
    )
    return first == second
