"""Recognising a training row when it is scored again."""

from __future__ import annotations

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.points import row_hashes

# Leaves room for every class code, and for the negative ones that stand for no class.
_LABEL_RANGE = 2**31
_FEWEST_DISTINCT, _ENOUGH_DISTINCT = 100, 1_000
_MOST_CHANCE_COPIES = 0.01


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

    def repeats(self) -> Bools:
        """The rows that only repeat an earlier one, label and all, as after a join.

        Where rows could be equal by chance, or equal rows differ in label, each is evidence.
        """
        repeats = np.zeros(len(self._order), bool)
        is_first = np.append(True, self._hashes[1:] != self._hashes[:-1])
        firsts = np.flatnonzero(is_first)
        if not _FEWEST_DISTINCT <= len(firsts) < len(repeats):
            return repeats
        distinct = self._values[self._order[firsts[:_ENOUGH_DISTINCT]]]
        shares = (np.unique(column, return_counts=True)[1] / len(column) for column in distinct.T)
        chance_of_equal = np.prod([each @ each for each in shares])
        if chance_of_equal * len(firsts) < _MOST_CHANCE_COPIES:
            is_unanimous = self._keys[firsts] == self._keys[np.append(firsts[1:], 0) - 1]
            repeats[self._order] = ~is_first & is_unanimous[is_first.cumsum() - 1]
        return repeats
