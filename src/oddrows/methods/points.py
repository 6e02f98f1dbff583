"""Repeated rows: recognising them, and keeping them from counting too often."""

import math

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.hashing import group_copies
from oddrows.kernels.jit import as_input
from oddrows.methods.ordered import find_sorted, sorted_median
from oddrows.methods.sampling import row_hashes

# Leaves room for every class code, and for the negative ones that stand for no class.
_LABEL_RANGE = 2**31
_RARE_SHARE, _FEWEST_RARE_ROWS = 0.02, 5


def distinct_rows(rows: Floats) -> tuple[Floats, Ints]:
    """Each distinct row once, in the order of their hashes; and each row's place among them."""
    rows = as_input(rows)
    hashes = row_hashes(rows)
    order = hashes.argsort()
    firsts, places = np.empty_like(order), np.empty_like(order)
    count = group_copies(rows, hashes[order], order, firsts, places)
    return rows.take(firsts[:count], axis=0), places


def merge_copies(rows: Floats, counts: Floats | None = None) -> tuple[Floats, Floats, Ints]:
    """The distinct rows, how many rows each stands for, and each row's place among them."""
    points, places = distinct_rows(rows)
    return points, np.bincount(places, counts).astype(np.float64), places


def are_equal(first: Floats, second: Floats) -> Bools:
    """Whether the rows along the last axis are equal, with NaN equal to NaN."""
    return np.all((first == second) | (np.isnan(first) & np.isnan(second)), axis=-1)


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
            is_equal = are_equal(self._distinct[candidates], rows)
            places[is_equal] = candidates[is_equal]
        return places


def thin_ties(scores: Floats) -> Floats:
    """The scores without their surplus copies, if those are most of them; else `scores` itself.

    No score is kept more often than the rarest 2% of rows have theirs. So many copies of one row
    count once beside varied rows, while a few odd rows among nothing but copies stay a small share.
    """
    distinct, counts = np.unique(scores, return_counts=True)
    ascending = np.sort(counts)
    counts = counts.clip(max=ascending[ascending.cumsum().searchsorted(_rare_count(len(scores)))])
    return np.repeat(distinct, counts) if 2 * counts.sum() < len(scores) else scores


def is_almost_constant(counts: Floats) -> bool:
    """Whether all but a few rows are copies of one, given the count of each distinct row."""
    return bool(0 < counts.sum() - counts.max() < min(_rare_count(counts.sum()), counts.max() / 4))


def _rare_count(n_rows: float) -> float:
    """Fewer rows than this are exceptions to a table, and not a part of its shape."""
    return min(max(_FEWEST_RARE_ROWS, _RARE_SHARE * n_rows), n_rows)


def bulk_radius(points: Floats, counts: Floats) -> float:
    """How far from their median nine in ten of the distinct points lie. Far ones do not move it."""
    columns = np.repeat(points.T, counts.astype(np.int64), axis=1)
    columns.sort()  # quicker than np.median's partition
    squares = np.square(points - sorted_median(columns)).sum(axis=1)
    square = np.quantile(squares, 0.9, method="lower") or np.average(squares, weights=counts)
    return math.sqrt(square) or 1.0
