"""A row's leading cells beside those of similar rows, as text and as marks on a strip."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from oddrows.arrays import Ints
from oddrows.explain.explanation import CellExplanation, Explanation
from oddrows.explain.findings import Finding
from oddrows.explain.value_text import encoded_value, expected_text, value_text
from oddrows.parsing.words import cell_text
from oddrows.preprocess.columns import Column
from oddrows.results import Results
from oddrows.text import printable

_MOST_CELLS = 6
# Each is an ordinary row, of which the page should give away little.
_MOST_SIMILAR_ROWS = 5
_LONGEST_TEXT = 200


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
    strip: list[int] | None


@dataclass(frozen=True)
class Comparison:
    cells: list[ComparedCell]
    #: Of the similar rows.
    positions: list[int]
    #: The row's own label and then theirs, if they are rows of this table and it has labels.
    labels: list[str] | None
    has_shares: bool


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
        held = (cell for cell in explanation.cells if cell.column in self._places)
        cells = [self._cell(cell, explanation.findings) for cell in held]
        return Comparison(cells, positions, labels, explanation.is_rare)

    def _cell(self, cell: CellExplanation, findings: Sequence[Finding]) -> ComparedCell:
        column, similar = self._columns[cell.column], cell.similar[:_MOST_SIMILAR_ROWS]
        return ComparedCell(
            self._places[cell.column],
            printable(expected_text(column, cell, findings), _LONGEST_TEXT),
            round(100 * cell.share),
            [printable(value_text(column, value), _LONGEST_TEXT) for value in similar],
            None if column.is_categorical else _strip(column, cell),
        )


def _strip(column: Column, cell: CellExplanation) -> list[int] | None:
    # Halves, so that no difference overflows.
    value, expected, *similar = (
        encoded_value(column, each) / 2 for each in (cell.value, cell.expected, *cell.similar)
    )
    similar = [other for other in similar if not math.isnan(other)]
    if math.isnan(value + expected) or not similar:
        return None
    marks = [value, expected, min(similar), max(similar)]
    low, length = min(marks), max(marks) - min(marks)
    return [round(100 * ((mark - low) / length)) if length else 50 for mark in marks]
