"""Recognising a training row when it is scored again."""

from __future__ import annotations

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.methods.points import row_hashes

# Leaves room for every class code, and for the negative ones that stand for no class.
_LABEL_RANGE = 2**31


class CopyFinder:
    def __init__(self, values: Floats, labels: Ints) -> None:
        hashes = row_hashes(values)
        self._values, self._order = values, np.lexsort((labels, hashes))
        self._hashes = hashes[self._order]
        self._keys = (
            np.searchsorted(self._hashes, self._hashes) * _LABEL_RANGE + labels[self._order]
        )

    def find(self, values: Floats, labels: Ints) -> Ints:
        """For each row, the first equal training row, with the same label if possible; or -1."""
        last = len(self._order) - 1
        first = np.minimum(np.searchsorted(self._hashes, row_hashes(values)), last)
        keys = first * _LABEL_RANGE + labels
        labelled = np.minimum(np.searchsorted(self._keys, keys), last)
        rows = self._order[np.where(self._keys[labelled] == keys, labelled, first)]
        found = self._values[rows]
        is_equal = ((found == values) | (np.isnan(found) & np.isnan(values))).all(axis=1)
        return np.where(is_equal, rows, -1)
