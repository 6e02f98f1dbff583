"""Rows as points: each distinct row once, and equal rows recognised."""

from __future__ import annotations

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels.rows import group_copies
from oddrows.methods.ordered import find_sorted
from oddrows.methods.sampling import row_hashes

# Leaves room for every class code, and for the negative ones that stand for no class.
_LABEL_RANGE = 2**31


def distinct_rows(rows: Floats) -> tuple[Floats, Ints]:
    """Each distinct row once, in the order of their hashes; and each row's place among them."""
    rows = np.require(rows, np.float64, ["C", "W"])
    hashes = row_hashes(rows)
    order = hashes.argsort()
    firsts, places = np.empty_like(order), np.empty_like(order)
    count = group_copies(rows, hashes[order], order, firsts, places)
    return rows.take(firsts[:count], axis=0), places


def merge_copies(rows: Floats, counts: Floats | None = None) -> tuple[Floats, Floats, Ints]:
    """The distinct rows, how many rows each stands for, and each row's place among them."""
    points, places = distinct_rows(rows)
    return points, np.bincount(places, counts).astype(np.float64), places


class RowLookup:
    """Recognises training rows when they are scored again."""

    def __init__(self, rows: Floats, labels: Ints | None = None) -> None:
        self._distinct, places = distinct_rows(rows)
        self._hashes = row_hashes(self._distinct)
        self._first_copies = np.unique(places, return_index=True)[1]
        keys = places * _LABEL_RANGE + (0 if labels is None else labels)
        self._keys, self._first_with_key = np.unique(keys, return_index=True)

    def distinct(self) -> Ints:
        """The first of each group of equal rows with one label."""
        return np.sort(self._first_with_key)

    def find(self, rows: Floats, labels: Ints | int = 0) -> Ints:
        """For each row, the first equal training row, with the same label if possible; or -1."""
        places = self._places(rows)
        keyed = find_sorted(self._keys, places * _LABEL_RANGE + labels)
        found = np.where(keyed >= 0, self._first_with_key[keyed], self._first_copies[places])
        return np.where(places >= 0, found, -1)

    def _places(self, rows: Floats) -> Ints:
        """Among the distinct rows, or -1. Very rarely, several of them share a hash."""
        hashes, places = row_hashes(rows), np.full(len(rows), -1)
        starts, stops = (self._hashes.searchsorted(hashes, side) for side in ("left", "right"))
        for offset in range((stops - starts).max(initial=0)):
            candidates = np.minimum(starts + offset, stops - 1)
            known = self._distinct[candidates]
            is_equal = ((known == rows) | (np.isnan(known) & np.isnan(rows))).all(axis=1)
            places[is_equal] = candidates[is_equal]
        return places
