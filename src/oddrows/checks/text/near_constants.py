"""A different value in a column that is all but constant."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple, Self

import numpy as np

from oddrows.arrays import Floats
from oddrows.checks.check import Diagnosis, SuspectCells
from oddrows.checks.named_cells import NamedCells, shown
from oddrows.methods.ordered import find_sorted
from oddrows.methods.subsets import present
from oddrows.preprocess.columns import Column, Kind
from oddrows.schema import Allow, Range, Shape

FEWEST_ROWS = 100
# Shares of the rows: of a near constant; of one among scattered values; of a valid other value.
_NEARLY_ALL, _MOST, _RAREST = 0.99, 0.7, 0.0025
# Many other values are errors only if they are scattered: none has over this share of the rows.
_SCATTERED, _FEWEST_SCATTERED = 0.05, 10
_FEW_VALUES = 5
# Whole numbers this large are codes, one of which may rightly be in most rows.
_ACCOUNT_NUMBER = 1e6
LOG_ODDS = 0.7
_PREVIEW_ROWS = 256


class NearConstant(NamedTuple):
    name: str
    value: float
    n_equal: Annotated[int, Range(1)]
    n_rows: Annotated[int, Range(1)]
    #: Other values that are too common to be errors, in order.
    accepted: Annotated[Floats, Shape("accepted"), Allow.EMPTY]

    @classmethod
    def fit_all(cls, cells: NamedCells) -> Iterator[Self]:
        values = cells.encoded.values
        rows = np.random.default_rng(0).integers(len(values), size=_PREVIEW_ROWS)
        preview = np.sort(values[rows], axis=0)
        counts = np.count_nonzero(preview == preview, axis=0)
        middles = np.take_along_axis(preview, counts[None] // 2, axis=0)
        for j in np.flatnonzero(2 * (preview == middles).sum(axis=0) >= counts):
            column = cells.encoder.columns[j]
            may_be_constant = column.is_categorical or middles[0, j] not in (0, 1)
            if may_be_constant and (found := cls._fit(column, values[:, j])):
                yield found

    @classmethod
    def _fit(cls, column: Column, cells: Floats) -> Self | None:
        distinct, counts = np.unique(present(cells), return_counts=True)
        n_rows = int(counts.sum())
        if n_rows < FEWEST_ROWS or column.kind == Kind.BOOLEAN:
            return None
        top = int(counts.argmax())
        value, n_equal = float(distinct[top]), int(counts[top])
        # Counts and flags are mostly 0 or 1, and amounts gather at a floor or a cap.
        if not column.is_categorical and value in (0, 1):
            return None
        is_inside = 0 < top < len(distinct) - 1
        if not (column.is_categorical or is_inside or len(distinct) <= _FEW_VALUES):
            return None
        # Several other categories, of which some recur, are rare but valid.
        if column.is_categorical and len(counts) > 2 and n_rows - n_equal >= len(counts):
            return None
        if n_equal >= min(_NEARLY_ALL * n_rows, n_rows - 1):
            accepted = distinct[counts > max(2, _RAREST * n_rows)]
            return cls(column.name, value, n_equal, n_rows, accepted)
        is_scattered = (
            column.kind == Kind.NUMBER
            and n_equal >= _MOST * n_rows
            and len(distinct) > _FEWEST_SCATTERED
            and np.delete(counts, top).max() <= _SCATTERED * n_equal
            and is_inside
            and abs(value) < _ACCOUNT_NUMBER
            and (distinct == distinct.round()).all()
            and not _cluster_around(distinct, counts, top)
        )
        return cls(column.name, value, n_equal, n_rows, distinct[[top]]) if is_scattered else None

    def find(self, cells: NamedCells) -> Iterator[SuspectCells]:
        values, column = cells.values(self.name), cells.column(self.name)
        rows = np.flatnonzero((values != self.value) & (values == values))
        if column is None or not len(rows):
            return
        usual = shown(column, self.value)

        def diagnose(row: int) -> Diagnosis:
            return Diagnosis(
                f"{self.name} is not {usual}",
                f"{self.name} is {cells.shown(self.name, row)}, but it is {usual} in "
                f"{self.n_equal:,} of {self.n_rows:,} rows",
                column.format_as_copy(self.value),
            )

        rows = rows[find_sorted(self.accepted, values[rows]) < 0]
        yield SuspectCells(self.name, rows, LOG_ODDS, diagnose)


def _cluster_around(distinct: Floats, counts: np.ndarray, top: int) -> bool:
    """Valid departures, as from a week of 40 hours, grow rarer with distance. Errors do not."""
    others = np.delete(counts, top)[np.argsort(np.abs(np.delete(distinct, top) - distinct[top]))]
    third = len(others) // 3
    return bool(others[:third].sum() > 3 * others[-third:].sum())
