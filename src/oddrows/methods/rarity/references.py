"""A point's nearest reference in each of a few small samples.

One matrix product gives a key for every pair: the squared distance, with the reference's place in
its sample as the last bits. So a sample's least key tells both which is nearest and how near.
Coordinates are first rounded to whole numbers of a tiny step, which makes every sum exact: no
result can depend on the batch or on the order in which BLAS works.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.schema import Range, Shape

#: Keys are exact only if no coordinate is larger.
LARGEST_COORDINATE = 16.0
_POINTS_AT_ONCE = 192


@dataclass(frozen=True)
class References:
    #: References in a sample (at least two) x samples x coordinates.
    points: Annotated[
        Floats, Shape(None, None, None), Range(-LARGEST_COORDINATE, LARGEST_COORDINATE)
    ]

    def nearest(self, points: Floats, new: bool) -> tuple[Floats, Ints]:
        """Distances, and the references' flat indices, each samples x n.

        Unless the points are `new`, one reference that equals a point is passed over.
        """
        grid = np.rint(points / self._step)
        terms = np.column_stack([grid, np.einsum("ij,ij->i", grid, grid), np.ones(len(grid))])
        squares, chosen = self._search(terms)
        if not new:
            rows = np.flatnonzero(squares.min(axis=0) == 0)
            equals = chosen[squares[:, rows].argmin(axis=0), rows]
            squares[:, rows], chosen[:, rows] = self._search(terms[rows], passed_over=equals)
        return np.sqrt(squares) * self._step, chosen

    def _search(self, terms: Floats, passed_over: Ints | None = None) -> tuple[Ints, Ints]:
        size, n_samples, _ = self.points.shape
        least = np.empty((n_samples, len(terms)), np.int64)
        for start in range(0, len(terms), _POINTS_AT_ONCE):
            batch = slice(start, start + _POINTS_AT_ONCE)
            keys = self._key_matrix @ terms[batch].T
            if passed_over is not None:
                keys[passed_over[batch], np.arange(keys.shape[1])] = np.inf
            least[:, batch] = keys.reshape(size, n_samples, -1).min(axis=0)
        places = least & (2**self._place_bits - 1)
        return least >> self._place_bits, places * n_samples + np.arange(n_samples)[:, None]

    @cached_property
    def _place_bits(self) -> int:
        return (len(self.points) - 1).bit_length()

    @cached_property
    def _step(self) -> float:
        """As fine as keeps every key, and every partial sum, a whole number below 2^53."""
        spare_bits = 53 - self._place_bits - self.points.shape[2].bit_length()
        return 2 * LARGEST_COORDINATE / 2 ** (spare_bits // 2)

    @cached_property
    def _key_matrix(self) -> Floats:
        """Takes (x, |x|^2, 1) to each reference's key."""
        _, n_samples, width = self.points.shape
        grid = np.rint(self.points.reshape(-1, width) / self._step)
        matrix = np.column_stack([-2 * grid, np.ones(len(grid)), (grid**2).sum(axis=1)])
        matrix *= 2**self._place_bits
        matrix[:, -1] += np.arange(len(grid)) // n_samples
        return matrix
