"""The scored cells of a table, as one matrix."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.preprocess.blanking import blank_systematic_errors
from oddrows.preprocess.columns import Column
from oddrows.table.table import Table

if TYPE_CHECKING:
    from oddrows.preprocess.cells import ParsedColumn

_ROWS_IN_CACHE = 4_096


class Encoded(NamedTuple):
    #: C-ordered, one column for each scored column, NaN where a cell is missing or invalid.
    #: May be the user's own array: never write to it.
    values: Floats
    #: Which cells held a word among values or an infinity; None if none did.
    invalid: Bools | None
    #: The values before their systematic errors were blanked; None if there were none.
    unblanked: Floats | None = None

    @classmethod
    def of_array(cls, table: Table, positions: list[int]) -> Encoded:
        is_whole_table = positions == list(range(len(table.names)))
        cells = table.cells if is_whole_table else table.cells.take(positions, axis=1)
        values = np.ascontiguousarray(cells, dtype=np.float64)
        infinite = np.isinf(values)
        if not infinite.any():
            return cls(values, None)
        return cls(np.where(infinite, np.nan, values), infinite)

    @classmethod
    def of_columns(cls, read: list[ParsedColumn], n_rows: int) -> Encoded:
        values = np.empty((n_rows, len(read)))
        for start in range(0, n_rows if read else 0, _ROWS_IN_CACHE):
            block = slice(start, start + _ROWS_IN_CACHE)
            values[block] = np.array([cells.values[block] for cells in read]).T
        masks = {j: cells.invalid for j, cells in enumerate(read) if cells.invalid is not None}
        if not masks:
            return cls(values, None)
        invalid = np.zeros(values.shape, dtype=bool)
        invalid[:, list(masks)] = np.column_stack(list(masks.values()))
        return cls(values, invalid)

    @property
    def invalid_mask(self) -> Bools:
        """`invalid`, as an array even if no cell is."""
        return np.zeros(self.values.shape, bool) if self.invalid is None else self.invalid

    def without_systematic_errors(self, columns: Iterable[tuple[int, Column]]) -> Encoded:
        values = blank_systematic_errors(self.values, columns)
        return self if values is self.values else Encoded(values, self.invalid, self.values)

    def select(self, columns: list[int]) -> Encoded:
        if columns == list(range(self.values.shape[1])):
            return self
        invalid = None if self.invalid is None else self.invalid.take(columns, axis=1)
        has_invalid = invalid is not None and invalid.any()
        return Encoded(self.values.take(columns, axis=1), invalid if has_invalid else None)
