"""Rows parted into numbers and categories."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints


class SplitRows(NamedTuple):
    """Rows parted into numbers and category codes. Missing cells are filled, and marked."""

    numbers: Floats
    missing_numbers: Bools
    codes: Ints
    missing_codes: Bools

    @classmethod
    def of(cls, values: Floats, missing: Bools | None, categorical: Bools) -> SplitRows:
        missing = np.zeros(values.shape, bool) if missing is None else missing
        codes = values.compress(categorical, axis=1).astype(np.int64)
        missing_codes = missing.compress(categorical, axis=1)
        if categorical.any():
            values, missing = (part.compress(~categorical, axis=1) for part in (values, missing))
        return cls(values, missing, codes, missing_codes)

    def take(self, rows: Ints) -> SplitRows:
        return SplitRows._make(part.take(rows, axis=0) for part in self)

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
