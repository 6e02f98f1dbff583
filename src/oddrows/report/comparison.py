"""A row's leading cells beside those of similar rows, as text and as places on a strip."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from oddrows.arrays import Ints
from oddrows.explain.explanation import CellExplanation, Explanation
from oddrows.parsing.words import cell_text
from oddrows.preprocess.columns import Column, Kind, days_since_1970
from oddrows.results import Results
from oddrows.text import printable

_MOST_CELLS = 6
# Each is an ordinary row, of which the page should give away little.
_MOST_SIMILAR_ROWS = 5
_LONGEST_TEXT = 200
# A number with more digits than these was computed, not typed.
_MOST_TYPED_DIGITS = 14


@dataclass(frozen=True)
class ComparedCell:
    #: Its place among the row's cells.
    column: int
    expected: str
    #: This column's share of the row's oddness.
    percent: int
    #: The similar rows' values.
    similar: list[str]
    #: From 0 to 100: the value, the expected value, and the least and greatest of similar rows.
    places: list[int] | None


@dataclass(frozen=True)
class Comparison:
    cells: list[ComparedCell]
    #: Of the similar rows.
    positions: list[int]
    #: The row's own label and then theirs, if they are rows of this table and it has labels.
    labels: list[str] | None


class Comparer:
    """Holds rows against similar ones, in those of the scored columns that are among `names`."""

    def __init__(self, results: Results, names: Sequence[str]) -> None:
        self._results = results
        self._places = {name: place for place, name in enumerate(names)}
        self._columns = {column.name: column for column in results.detector.columns_}
        self.is_training_table = results.assessment.scores is results.detector.outlier_scores_

    def compare(self, indices: Ints) -> Iterator[Comparison]:
        if len(indices):
            explanations = self._results.explanations(indices, _MOST_CELLS)
            yield from map(self._comparison, indices.tolist(), explanations)

    def _comparison(self, index: int, explanation: Explanation) -> Comparison:
        positions = list(explanation.similar_rows[:_MOST_SIMILAR_ROWS])
        labels = None
        if self.is_training_table and (known := self._results.labels) is not None:
            labels = [
                printable(cell_text(known[row]), _LONGEST_TEXT) for row in (index, *positions)
            ]
        cells = [self._cell(cell) for cell in explanation.cells if cell.column in self._places]
        return Comparison(cells, positions, labels)

    def _cell(self, cell: CellExplanation) -> ComparedCell:
        column = self._columns[cell.column]
        return ComparedCell(
            self._places[cell.column],
            value_text(column, _as_precise_as(cell.expected, cell.similar or [cell.value])),
            round(100 * cell.share),
            [value_text(column, value) for value in cell.similar[:_MOST_SIMILAR_ROWS]],
            _places(cell),
        )


def value_text(column: Column, value: object) -> str:
    """A value in the user's units. One that was typed keeps every digit."""
    if isinstance(value, bool) and column.kind == Kind.BOOLEAN:
        value = column.format(column.code(str(value)))
    elif (number := _number(value)) is not None and not column.is_categorical:
        is_plain = column.kind == Kind.NUMBER and column.notation == "plain"
        if not is_plain or _decimals(number) is None:
            return column.format(number)
    return printable(cell_text(value), _LONGEST_TEXT)


def _as_precise_as(expected: object, values: Sequence[object]) -> object:
    """An expected value with no more decimals than the real ones, so 7 where all are whole."""
    numbers = [number for value in values if (number := _number(value)) is not None]
    if isinstance(expected, datetime) and all(number.is_integer() for number in numbers):
        return expected.replace(hour=0, minute=0, second=0, microsecond=0)
    decimals: list[Any] = list(map(_decimals, numbers))
    if isinstance(expected, float) and decimals and None not in decimals:
        return round(expected, max(decimals)) + 0.0
    return expected


# The same few rows are similar to many others.
@lru_cache(maxsize=4096)
def _decimals(number: float) -> int | None:
    """How many decimals a number was typed with; None if it was computed."""
    _, digits, exponent = Decimal(repr(number)).normalize().as_tuple()
    return max(0, -int(exponent)) if len(digits) <= _MOST_TYPED_DIGITS else None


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
