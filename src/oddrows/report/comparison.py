"""A row's leading cells beside those of similar rows, as text and as places on a strip."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

from oddrows.explain.explanation import CellExplanation
from oddrows.preprocess.columns import Column, Kind, days_since_1970
from oddrows.text import printable

_LONGEST_TEXT = 60


@dataclass(frozen=True)
class ComparedCell:
    column: str
    value: str
    expected: str
    #: This column's share of the row's oddness.
    percent: int
    suspect: bool
    #: The similar rows' values.
    similar: list[str]
    #: From 0 to 100: the value, the expected value, and the least and greatest of similar rows.
    places: list[int] | None


class Comparer:
    """Words the cells of one column."""

    def __init__(self, column: Column) -> None:
        self._column = column
        self._name = printable(column.name, _LONGEST_TEXT)
        # The same few rows are similar to many others.
        self._text = cache(self._uncached_text)

    def compare(self, cell: CellExplanation) -> ComparedCell:
        expected = cell.expected
        if isinstance(expected, datetime) and _are_whole_days(cell.similar):
            expected = expected.replace(hour=0, minute=0, second=0, microsecond=0)
        return ComparedCell(
            self._name,
            self._text(cell.value),
            self._text(expected),
            round(100 * cell.share),
            cell.suspect,
            list(map(self._text, cell.similar)),
            _places(cell),
        )

    def _uncached_text(self, value: object) -> str:
        if value is None:
            return ""
        if isinstance(value, bool) and self._column.kind == Kind.BOOLEAN:
            value = self._column.format(self._column.code(str(value)))
        elif (number := _number(value)) is not None and not self._column.is_categorical:
            return self._column.format(number)
        return printable(str(value)[: _LONGEST_TEXT + 1], _LONGEST_TEXT)


def _are_whole_days(moments: Sequence[object]) -> bool:
    return all((_number(moment) or 0.0).is_integer() for moment in moments)


def _number(value: object) -> float | None:
    """A number or a date, encoded again; None for anything else."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, datetime):
        return days_since_1970(value)
    return None


def _places(cell: CellExplanation) -> list[int] | None:
    value, expected = _number(cell.value), _number(cell.expected)
    similar: list[Any] = [other for other in cell.similar if other is not None]
    if value is None or expected is None or not similar:
        return None
    marks = [value, expected, _number(min(similar)), _number(max(similar))]
    # Halves, so that no difference overflows.
    halves = [mark / 2 for mark in marks if mark is not None]
    low, span = min(halves), max(halves) - min(halves)
    return [round(100 * ((half - low) / span)) if span else 50 for half in halves]
