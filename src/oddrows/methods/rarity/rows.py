"""Rows parted into numbers and categories, and sums that do not depend on the batch."""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.rows import add_product


class SplitRows(NamedTuple):
    """Rows parted into numbers and category codes. Missing cells are filled, and marked."""

    numbers: Floats
    missing_numbers: Bools
    codes: Ints
    missing_codes: Bools

    @classmethod
    def part(cls, values: Floats, missing: Bools | None, categorical: Bools) -> SplitRows:
        missing = np.zeros(values.shape, bool) if missing is None else missing
        codes = values.compress(categorical, axis=1).astype(np.int64)
        missing_codes = missing.compress(categorical, axis=1)
        if categorical.any():
            values, missing = (part.compress(~categorical, axis=1) for part in (values, missing))
        return cls(values, missing, codes, missing_codes)

    def take(self, rows: Ints | slice) -> SplitRows:
        return SplitRows._make(part[rows] for part in self)

    def blanked(self, numbers: Floats) -> Floats:
        """`numbers`, with NaN for each cell that was missing."""
        missing = self.missing_numbers
        return np.where(missing, np.nan, numbers) if missing.any() else numbers

    def observed(self) -> Floats:
        """The numbers and then the codes, as one matrix, with NaN where missing."""
        numbers = self.blanked(self.numbers)
        if not self.codes.size:
            return numbers
        return np.hstack([numbers, np.where(self.missing_codes, np.nan, self.codes)])


def ordered_mean(lines: Floats) -> Floats:
    """The mean of k x n down its first axis. `mean` would round differently where n is 1."""
    return reduce(np.add, lines) / len(lines)


def product(matrix: Floats, columns: Floats) -> Floats:
    """`matrix @ columns`. Unlike BLAS, it rounds each of the n points alike in any batch."""
    found = np.zeros((len(matrix), columns.shape[1]))
    add_product(np.ascontiguousarray(matrix), np.ascontiguousarray(columns), found)
    return found


def row_maxima(values: Floats) -> Floats:
    # NumPy is slow along a short last axis.
    return (values if values.shape[1] > 64 else np.asfortranarray(values)).max(axis=1, initial=0)
