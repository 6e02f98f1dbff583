"""All the checks on text as one, since each has to know what the others found."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from oddrows.arrays import Bools, Ints
from oddrows.checks.check import Check, SuspectCells
from oddrows.checks.named_cells import NamedCells
from oddrows.checks.text import dependencies
from oddrows.checks.text.column import TextColumn
from oddrows.checks.text.constants import Constant
from oddrows.checks.text.departures import departures
from oddrows.checks.text.dependencies import Dependency
from oddrows.checks.text.keys import Key
from oddrows.checks.text.near_constants import NearConstant
from oddrows.checks.text.typos import Typos
from oddrows.preprocess.columns import Kind

_MOST_DESCRIBED = 6


@dataclass(frozen=True, eq=False)
class TextCheck(Check):
    """Typos, disguised blanks, broken patterns, repeated keys and broken dependencies."""

    columns: tuple[TextColumn, ...]
    constants: tuple[Constant, ...]
    near_constants: tuple[NearConstant, ...]
    keys: tuple[Key, ...]
    dependencies: tuple[Dependency, ...]

    @classmethod
    def fit(cls, cells: NamedCells) -> Self | None:
        categories = [column for column in cells.encoder.columns if column.kind == Kind.CATEGORY]
        typos = Typos.fit_all(categories)
        names = [*(column.name for column in categories), *cells.high_cardinality]
        columns = tuple(TextColumn.fit(name, cells, typos.get(name)) for name in names)
        wrong = _probably_wrong(_faulty_texts(columns, cells))
        parts = (
            columns,
            tuple(Constant.fit_all(cells)),
            tuple(NearConstant.fit_all(cells)),
            tuple(Key.fit_all(cells, wrong)),
            tuple(Dependency.fit_all(cells, wrong)),
        )
        return cls(*parts) if any(parts) else None

    def find(self, cells: NamedCells) -> Iterator[SuspectCells]:
        yield from _faulty_texts(self.columns, cells)
        for part in (self.constants, self.near_constants, self.keys):
            for each in part:
                yield from each.find(cells)
        yield from self._departures(cells)

    def clear(self, cells: NamedCells) -> Bools | None:
        """Where a key is wrong, its covariates are not at fault for disagreeing with it."""
        covariates = {each.determinant: each.covariates for each in self.dependencies}
        places = [
            (rows, cells.encoder.places[covariate.name])
            for name, rows in _probably_wrong(self._departures(cells)).items()
            for covariate in covariates.get(name, ())
            if len(rows)
        ]
        if not places:
            return None
        cleared = np.zeros(cells.encoded.values.shape, bool)
        for place in places:
            cleared[place] = True
        return cleared

    def describe(self) -> list[str]:
        clauses = dependencies.describe(self.dependencies)
        more = "; and more" if len(clauses) > _MOST_DESCRIBED else ""
        return [f"Dependencies: {'; '.join(clauses[:_MOST_DESCRIBED])}{more}."] if clauses else []

    def _departures(self, cells: NamedCells) -> list[SuspectCells]:
        def compute() -> list[SuspectCells]:
            wrong = _probably_wrong(_faulty_texts(self.columns, cells))
            return list(departures(self.dependencies, cells, wrong))

        return cells.cached("departures", compute) if self.dependencies else []


def _faulty_texts(columns: tuple[TextColumn, ...], cells: NamedCells) -> list[SuspectCells]:
    return cells.cached("faulty texts", lambda: [f for c in columns for f in c.find(cells)])


def _probably_wrong(suspects: Iterable[SuspectCells]) -> dict[str, Ints]:
    wrong: dict[str, Ints] = {}
    for cells in suspects:
        is_probable = np.broadcast_to(cells.log_odds, cells.rows.shape) > 0
        name, rows = str(cells.column), cells.rows[is_probable]
        wrong[name] = np.append(wrong.get(name, rows[:0]), rows)
    return wrong
