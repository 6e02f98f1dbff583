"""The distinct values of each column in the training sample."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels.cells.lookup import find_values
from oddrows.kernels.jit import as_input
from oddrows.methods.cells.records import by_model
from oddrows.schema import Allow, Range, Shape, require


class DistinctValues(NamedTuple):
    """Sorted runs of values, one column after another."""

    lengths: Annotated[Ints, Shape("runs"), Range(0, 2**31), Allow.EMPTY]
    values: Annotated[Floats, Shape(None), Allow.EMPTY]

    def validate(self) -> None:
        require(self.lengths.sum() == len(self.values), "the runs of values have their lengths")

    @classmethod
    def of(cls, values: Floats) -> DistinctValues:
        """One run."""
        return cls(np.array([len(values)]), values)

    def find(self, values: Floats, runs: Ints | int) -> Ints:
        """Each value's position in `self.values`, or -1. `runs` is as for `by_model`."""
        starts = np.concatenate([[0], np.cumsum(self.lengths)])
        runs, sought = by_model(runs, as_input(values))
        found = np.empty(sought.shape, np.int64)
        find_values(self.values, starts, runs, sought, found)
        return found.reshape(values.shape)
