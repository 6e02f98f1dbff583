"""One face for every kind of table that a user may bring."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from oddrows.arrays import Ints


@dataclass(frozen=True)
class Table:
    """Cells as the user gave them: a numeric array, or a Polars frame."""

    cells: Any
    #: Column names. Without a header they are x0, x1, ... and columns are matched by position.
    names: tuple[str, ...]
    has_names: bool
    #: What was done in reading, in sentences for the user.
    notes: tuple[str, ...] = field(default=())

    def __len__(self) -> int:
        return len(self.cells)

    def cell(self, row: int, name: str) -> object:
        """One cell, as typed."""
        return self.cells[row, self.names.index(name)]

    def take(self, rows: Ints) -> Table:
        return replace(self, cells=self.cells[rows])


def as_table(data: Any) -> Table:
    """Wrap an array or a frame, without copying where that is possible."""
    if isinstance(data, Table):
        return data
    cells = np.asarray(data, dtype=np.float64)
    return Table(cells, tuple(f"x{j}" for j in range(cells.shape[1])), has_names=False)
