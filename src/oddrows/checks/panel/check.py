"""Numbers that do not suit their own group, or their neighbours in time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Self
from weakref import WeakKeyDictionary

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.checks.check import Check, Diagnosis, SuspectCells
from oddrows.checks.named_cells import NamedCells
from oddrows.checks.panel.column import (
    FEWEST_IN_GROUP,
    ColumnResult,
    PanelColumn,
    RowPlaces,
    SuspectValue,
)
from oddrows.checks.panel.layout import PanelLayout, tells_time
from oddrows.explain.cells import cell_findings
from oddrows.explain.findings import probably
from oddrows.methods.cells.scales import LARGEST
from oddrows.methods.ordered import find_sorted
from oddrows.methods.sampling import row_hashes
from oddrows.methods.series import HALF_WINDOW
from oddrows.preprocess.columns import Kind
from oddrows.schema import Allow, Shape, require
from oddrows.table.table import Table
from oddrows.text import listed, printable

# Reasons are asked for a few rows at a time, but need results for the whole table. So we keep them.
_RESULTS: WeakKeyDictionary[Table, tuple[Check, list[ColumnResult]]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class PanelCheck(Check):
    layout: PanelLayout
    #: The hashes of the training groups, in order.
    keys: Annotated[Floats, Shape("panel groups"), Allow.EMPTY]
    columns: tuple[PanelColumn, ...]

    @classmethod
    def fit_to(cls, layout: PanelLayout, cells: NamedCells) -> Self:
        keys = np.unique(layout.group_hashes(cells))
        places = cls(layout, keys, ())._places(cells)
        numbers = [c for c in cells.encoder.columns if c.kind == Kind.NUMBER and not tells_time(c)]
        names = [column.name for column in numbers if column.name not in layout.names]
        columns = (
            PanelColumn.fit(name, _numbers(cells, name), places, len(keys), layout)
            for name in names
        )
        return cls(layout, keys, tuple(filter(None, columns)))

    def validate(self) -> None:
        n_levels = {len(column.medians) for column in self.columns}
        require(n_levels <= {len(self.keys) + 1}, "each group has a level")

    def find(self, cells: NamedCells) -> Iterator[SuspectCells]:
        results, places = self._results(cells)
        for fitted, (suspects, _) in zip(self.columns, results, strict=True):
            rows = np.flatnonzero(np.isin(places, list(suspects)))
            own = {row: suspects[places[row]] for row in rows.tolist()}
            log_odds = np.array([suspect.fault.log_odds for suspect in own.values()])
            diagnose = partial(self._diagnose, cells, fitted.name, own)
            yield SuspectCells(fitted.name, rows, log_odds, diagnose)

    def clear(self, cells: NamedCells) -> Bools | None:
        if self.layout.time is None:
            return None
        results, places = self._results(cells)
        cleared = np.zeros(cells.encoded.values.shape, bool)
        for fitted, column in zip(self.columns, results, strict=True):
            cleared[:, cells.encoder.places[fitted.name]] = column.agrees[places]
        return cleared

    def describe(self) -> list[str]:
        by = " and ".join(map(printable, self.layout.by))
        groups = f" for each {by}" if self.layout.by else ""
        by_time = [column.name for column in self.columns if column.by_neighbours]
        by_level = [column.name for column in self.columns if not column.by_neighbours]
        sentences = []
        if by_time and self.layout.time:
            where = printable(self.layout.time.name) + groups
            sentences.append(f"Judged against their neighbours in {where}: {listed(by_time)}.")
        if by_level:
            sentences.append(f"Judged against their own level{groups}: {listed(by_level)}.")
        return sentences or [
            f"No number could be judged by {listed(self.layout.names)}: that takes a measurement "
            f"that differs between groups of {FEWEST_IN_GROUP} rows, or that runs smoothly through "
            f"{2 * HALF_WINDOW + 1}."
        ]

    def _results(self, cells: NamedCells) -> tuple[list[ColumnResult], Ints]:
        """The results for the whole table that the rows are from, and their positions in it."""
        table, encoder = cells.table, cells.encoder
        whole, rows = (self.layout.time and table.excerpt_of) or (table, np.arange(len(table)))
        if whole not in _RESULTS or _RESULTS[whole][0] is not self:
            cells = cells if whole is table else NamedCells(whole, encoder)
            places = self._places(cells)
            _RESULTS[whole] = self, [c.judge(_numbers(cells, c.name), places) for c in self.columns]
        return _RESULTS[whole][1], rows

    def _places(self, cells: NamedCells) -> RowPlaces:
        return cells.cached("places", lambda: self._find_places(cells))

    def _find_places(self, cells: NamedCells) -> RowPlaces:
        hashes, times = self.layout.group_hashes(cells), self.layout.times(cells)
        rows = np.flatnonzero(times == times)
        # Rows of one moment are put in an order that does not depend on the table's.
        ties = row_hashes(cells.encoded.values[rows])
        order = rows[np.lexsort((ties, times[rows], hashes[rows]))]
        series = np.cumsum(np.diff(hashes[order], prepend=-1) != 0)
        return RowPlaces(find_sorted(self.keys, hashes), order, series)

    def _diagnose(
        self, cells: NamedCells, name: str, suspects: dict[int, SuspectValue], row: int
    ) -> Diagnosis:
        fault, value, is_by_neighbours = suspects[row]
        column = cells.encoder.columns[cells.encoder.places[name]]
        (finding,) = cell_findings([fault._replace(row=0)], np.array([[value]]), [column])
        group = " and ".join(_group_cell(cells, name, row) for name in self.layout.by)
        where = f"the rows with {group}" if group else "the rows"
        if is_by_neighbours and self.layout.time:
            where += f"{' that are' if group else ''} nearest in {self.layout.time.name}"
        stated = f"{column.name} is {column.format_in_full(value)}"
        reason = f"{stated}, but about {finding.expected} in {where}{probably(finding.suggested)}"
        return Diagnosis(finding.cause, reason, finding.suggested)


def _group_cell(cells: NamedCells, name: str, row: int) -> str:
    """The cells of an ignored column stay out of reasons, which a report shows."""
    if not (cells.column(name) or name in cells.high_cardinality):
        return f"the same {name}"
    return f"no {name}" if cells.text(name)[row] is None else f"{name} {cells.shown(name, row)}"


def _numbers(cells: NamedCells, name: str) -> Floats:
    return cells.values(name).clip(-LARGEST, LARGEST)
