"""A point's nearest reference in each of a few small samples.

Each pair has a key: the squared distance, with the reference's place in its sample as the last
bits. So a sample's least key tells both which is nearest and how near. Coordinates are first
rounded to whole numbers of a tiny step, which makes every sum exact.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.methods.batch_invariant import mean_down
from oddrows.schema import Range, Shape, require

#: Keys are exact only if no coordinate is larger.
LARGEST_COORDINATE = 16.0


@dataclass(frozen=True)
class References:
    #: References in a sample (at least two) x samples x coordinates.
    points: Annotated[
        Floats, Shape(None, None, None), Range(-LARGEST_COORDINATE, LARGEST_COORDINATE)
    ]

    def nearest(self, columns: Floats, new: bool) -> tuple[Floats, Ints]:
        """Distances, and the references' flat indices, each samples x n, from coordinates x n.

        Unless the points are `new`, one reference that equals a point is passed over.
        """
        from oddrows.kernels.lanes import LANES, aligned_empty
        from oddrows.kernels.rarity.nearest import find_nearest

        shape = self.points.shape[1], columns.shape[1]
        found = np.empty(shape), np.empty(shape, np.int64)
        packet = aligned_empty((len(columns) + 2 * shape[0], LANES), np.float64)
        packet[:] = 0
        columns = np.ascontiguousarray(columns)
        find_nearest(self._terms, self._place_bits, self._step, columns, new, packet, *found)
        return found

    @cached_property
    def _place_bits(self) -> int:
        return (len(self.points) - 1).bit_length()

    @cached_property
    def _step(self) -> float:
        """As fine as keeps every key, and every partial sum, a whole number below 2^53."""
        spare_bits = 53 - self._place_bits - self.points.shape[2].bit_length()
        return 2 * LARGEST_COORDINATE / 2 ** (spare_bits // 2)

    @cached_property
    def _terms(self) -> Floats:
        grid = np.rint(self.points.swapaxes(0, 1) / self._step)
        terms = np.dstack([-2 * grid, (grid**2).sum(axis=2)]) * 2**self._place_bits
        terms[:, :, -1] += np.arange(len(self.points))
        return np.ascontiguousarray(terms)


class NearestReferences(NamedTuple):
    """What each of n points finds in its nearest reference of every sample."""

    mean_distance: Floats
    least_distance: Floats
    #: Those references' mean spacing, and their flat indices, as samples x n.
    spacing: Floats
    chosen: Ints


class Neighbourhoods(NamedTuple):
    references: References
    #: Each reference's own mean distance to its nearest references.
    spacings: Annotated[Floats, Shape(None), Range(0)]
    #: The least distance between references that differ. A copy counts as no nearer, or on a
    #: lattice a row's score would turn on how many copies of it chance has supplied.
    finest: Annotated[float, Range(0)]

    def validate(self) -> None:
        size, n_samples, _ = self.references.points.shape
        require(
            size >= 2 and size * n_samples == len(self.spacings) > 0, "references have spacings"
        )

    @classmethod
    def fit(cls, points: Floats, size: int, n_samples: int) -> Neighbourhoods:
        """Split the first points into `n_samples` samples of this size."""
        points = points[: size * n_samples].copy()
        references = References(points.reshape(size, n_samples, -1))
        distances = references.nearest(points.T, new=False)[0]
        finest = float(distances.min(where=distances > 0, initial=distances.max()))
        return cls(references, mean_down(np.maximum(distances, finest)), finest)

    def search(self, columns: Floats, new: bool) -> NearestReferences:
        distances, chosen = self.references.nearest(columns, new)
        np.maximum(distances, self.finest, out=distances)
        spacing = mean_down(self.spacings.take(chosen))
        return NearestReferences(mean_down(distances), distances.min(axis=0), spacing, chosen)
