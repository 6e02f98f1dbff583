"""A scored row as text: its cells, to show and to download, and its explanation."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import polars as pl

from oddrows.arrays import Ints
from oddrows.explain.explanation import Explanation
from oddrows.io.write.exporting import guard_formulas
from oddrows.io.write.writing import result_names
from oddrows.parsing.words import cell_text
from oddrows.report.comparison import ComparedCell, Comparer
from oddrows.report.labels import seems_of_another_class
from oddrows.results import Results
from oddrows.text import printable, score_text

_MOST_COLUMNS = 2_000
_MOST_COMPARED_CELLS = 6
_LONGEST_CELL = 2_000
_LONGEST_ROW = 100_000
_LONGEST_NAME = 40


@dataclass(frozen=True)
class Line:
    """A line of the download: the row's position, the user's cells, then the results."""

    #: Printable.
    cells: list[str]
    #: By place, the cells that a CSV file spells otherwise than they are shown.
    in_csv: dict[int, str]
    n_shortened: int


@dataclass(frozen=True)
class ListedRow(Line):
    position: int
    score: float | None
    score_text: str
    has_stray_cell: bool
    #: The places of the suspect cells.
    suspects: list[int]
    compared: list[ComparedCell]
    #: For each similar row: its position, then its cells at `Places.in_similar`.
    similar: list[list[str]]


@dataclass(frozen=True)
class Places:
    """Where certain cells are in a `Line`."""

    name: int | None
    label: int | None
    score: int
    flag: int
    reason: int
    suggested: int | None
    in_similar: list[int]

    @property
    def naming(self) -> list[int]:
        """The cells by which a person recognises a row."""
        return [place for place in (self.name, self.label, self.suggested) if place is not None]


class RowWriter:
    """Settles which cells a line holds, and writes rows in that form."""

    def __init__(self, results: Results) -> None:
        self._findings = results
        names, name, label = results.shown_rows.names, results.name_column, results.label
        self._held = [j for j, n in enumerate(names) if j < _MOST_COLUMNS or n in (name, label)]
        self.longest_cell = min(_LONGEST_CELL, _LONGEST_ROW // len(self._held))
        #: The place in a line of each of the user's columns.
        self.place_of = {names[j]: place for place, j in enumerate(self._held, start=1)}
        self.is_training_table = results.assessment is results.detector.assessment_

        self._results = ["outlier_score", "is_outlier", "reason"]
        if results.labels is not None and label is None:
            self._results.insert(0, "label")
        self._results += results.method_columns
        first, *last = result_names(results.shown_rows, ["row", *self._results])
        (self.header,) = self._lines([[first, *self.place_of, *last]])
        self.places = self._places()
        self._comparers = {column.name: Comparer(column) for column in results.detector.columns_}
        self._similar_row = cache(self._uncached_similar_row)

    def rows(self, indices: Ints) -> Iterator[ListedRow]:
        if len(indices):
            explanations = self._findings.explanations(indices, _MOST_COMPARED_CELLS)
            own_cells = self._findings.shown_rows.text_rows(indices)
            lines = self._lines(list(map(self._cells, indices.tolist(), own_cells, explanations)))
            doubted = seems_of_another_class(self._findings, indices)
            yield from map(self._row, indices.tolist(), lines, explanations, doubted)

    def _places(self) -> Places:
        added = {name: place for place, name in enumerate(self._results, len(self._held) + 1)}
        name = self.place_of.get(self._findings.name_column or "")
        label = self.place_of.get(self._findings.label or "", added.get("label"))
        return Places(
            name,
            label,
            added["outlier_score"],
            added["is_outlier"],
            added["reason"],
            added.get("suggested_label"),
            in_similar=[place for place in (name, label) if place and self.is_training_table],
        )

    def _cells(self, index: int, own_cells: list[str], explanation: Explanation) -> list[str]:
        results = self._findings
        ours = {
            "label": "" if results.labels is None else cell_text(results.labels[index]),
            "outlier_score": cell_text(float(results.scores[index])),
            "is_outlier": "",  # follows the slider
            "reason": explanation.reason,
        } | {name: cell_text(cells[int(index)]) for name, cells in results.method_columns.items()}
        own = [own_cells[j] for j in self._held]
        return [str(results.positions[index]), *own, *(ours[name] for name in self._results)]

    def _lines(self, rows: list[list[str]]) -> list[Line]:
        own = range(1, len(self._held) + 1)
        limits = [self.longest_cell if j in own else _LONGEST_CELL for j in range(len(rows[0]))]
        kept_rows = [list(map(_shortened, row, limits)) for row in rows]
        lines = []
        for whole, kept, guarded in zip(rows, kept_rows, _guarded(kept_rows), strict=True):
            shown = [text if text.isprintable() else printable(text) for text in kept]
            in_csv = {place: text for place, text in enumerate(guarded) if text != shown[place]}
            lines.append(Line(shown, in_csv, n_shortened=sum(map(str.__ne__, whole, kept))))
        return lines

    def _row(self, index: int, line: Line, explanation: Explanation, doubted: bool) -> ListedRow:
        results, score = self._findings, float(self._findings.scores[index])
        suspects = [self.place_of.get(cell.column) for cell in explanation.cells if cell.suspect]
        if doubted:
            suspects.append(self.places.label)
        return ListedRow(
            **vars(line),
            position=int(results.positions[index]),
            score=None if math.isnan(score) else score,
            score_text=score_text(score),
            has_stray_cell=bool(results.assessment.has_stray_cell[index]),
            suspects=[place for place in suspects if place is not None],
            compared=[self._comparers[cell.column].compare(cell) for cell in explanation.cells],
            similar=list(map(self._similar_row, explanation.similar_rows)),
        )

    def _uncached_similar_row(self, position: int) -> list[str]:
        results = self._findings
        cells: list[object] = [position]
        if self.is_training_table and results.name_column is not None:
            cells.append(results.shown_rows.cell(position, results.name_column))
        if self.is_training_table and results.labels is not None:
            cells.append(results.labels[position])
        return [printable(cell_text(cell), _LONGEST_NAME) for cell in cells]


def _shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def _guarded(rows: list[list[str]]) -> list[list[str]]:
    """The cells as a written CSV file would hold them. One long column is guarded fastest."""
    cells, _ = guard_formulas(pl.DataFrame({"cell": [text for row in rows for text in row]}))
    return cells.to_series().reshape((len(rows), -1)).to_list()
