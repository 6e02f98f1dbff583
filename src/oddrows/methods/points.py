"""Preparing rows for distances: merging copies, and whitening."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels.pool import map_blocks, one_blas_thread
from oddrows.kernels.rows import add_product, group_copies
from oddrows.methods.ordered import find_sorted
from oddrows.methods.sampling import row_hashes
from oddrows.methods.scaling import LARGEST_SCALED
from oddrows.schema import Range, Shape

# An axis is taken to spread at least this much, as a share of one column's standard deviation.
_THINNEST_AXIS = 1e-8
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


class Whitening(NamedTuple):
    """Coordinates in which Euclidean distance is Mahalanobis distance."""

    origin: Annotated[Floats, Shape("features"), Range(-LARGEST_SCALED, LARGEST_SCALED)]
    #: Scaled values times this, and their sums, stay finite.
    matrix: Annotated[Floats, Shape("features", "features"), Range(-1e200, 1e200)]

    @classmethod
    def fit(cls, rows: Floats) -> Whitening:
        """Use the population covariance.

        Where that is singular, a direction without spread adds nothing to distances among these
        rows, and puts a row that leaves it very far away.
        """
        origin = np.median(rows, axis=0)  # unlike the mean, it stays near the bulk, to keep digits
        centred = rows - origin
        centred -= centred.mean(axis=0)
        spreads = centred.std(axis=0)
        spreads[spreads == 0] = 1
        with one_blas_thread():  # factoring the rows keeps twice the digits that a covariance would
            triangle = np.linalg.qr(centred / (spreads * np.sqrt(len(rows))), mode="r")
            _, lengths, axes = np.linalg.svd(triangle)
        lengths = np.pad(lengths, (0, len(axes) - len(lengths))).clip(min=_THINNEST_AXIS)
        return cls(origin, np.ascontiguousarray(axes.T / lengths / spreads[:, None]))

    def apply(self, rows: Floats, n_jobs: int | None) -> Floats:
        whitened = np.zeros(rows.shape)

        def whiten_block(start: int, stop: int) -> None:
            add_product(rows[start:stop] - self.origin, self.matrix, whitened[start:stop])

        block = 1 + 4_000_000 // (self.matrix.size + 64)
        map_blocks(whiten_block, len(rows), block, n_jobs, "Whitening")
        return whitened.clip(-LARGEST_SCALED, LARGEST_SCALED, out=whitened)


def is_covariance(matrix: Floats) -> bool:
    """Whether an array is a finite, symmetric, positive definite matrix."""
    if matrix.ndim != 2 or matrix.shape != matrix.T.shape or not np.isfinite(matrix).all():
        return False
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    sds = np.sqrt(matrix.diagonal())
    return bool((np.abs(matrix - matrix.T) <= 1e-8 * np.outer(sds, sds)).all())
