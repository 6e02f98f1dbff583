"""A k-d tree that lists the points that may be a row's neighbours."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels.lanes import LANES, aligned_empty
from oddrows.kernels.neighbours.tree import (
    Coordinates,
    KDTree,
    find_positions,
    fit_boxes,
    split_nodes,
    to_float32,
)
from oddrows.kernels.neighbours.walk import CandidatePoints, Scratch, SearchBounds, find_candidates
from oddrows.methods.ordered import TIE

_LEAF_SIZE = 48
_SAMPLED_FOR_RESCALING = 255
_MOST_COARSE_LEAVES = 3


class Rescaling(NamedTuple):
    """Coordinates that make the most of float32: centred, and of a size near 1."""

    centre: Floats
    #: A typical point's distance from the centre.
    size: float

    @classmethod
    def fit(cls, points: Floats) -> Rescaling:
        """`points` are in random order, so the first ones are a sample."""
        sample = points[:_SAMPLED_FOR_RESCALING]
        centre = np.median(sample, axis=0)
        return cls(centre, float(np.median(np.linalg.norm(sample - centre, axis=1))) or 1.0)

    def apply(self, points: Floats) -> Coordinates:
        rescaled = np.empty(points.shape, np.float32)
        to_float32(points, self.centre, 1 / self.size, rescaled)
        return rescaled


class TreeIndex:
    """A tree over rescaled float32 coordinates or, if `precise`, over the points as they are.

    `order` gives the point at each position in the tree. Candidates are such positions.
    """

    def __init__(
        self, points: Floats, counts: Floats, rescaling: Rescaling, manhattan: bool, precise: bool
    ) -> None:
        self._rescaling, self._manhattan, self._precise = rescaling, manhattan, precise
        coordinates = self._coordinates(points)
        n_points, n_columns = points.shape
        self.order = np.arange(n_points, dtype=np.int32)
        nodes, thresholds = np.zeros((2 * n_points, 4), np.int32), np.zeros(2 * n_points)
        sums = np.empty((2, n_columns))
        leaf_size = _LEAF_SIZE + n_columns // 4  # boxes seldom prune a wide table, but still cost
        n_nodes, self._depth = split_nodes(
            coordinates, leaf_size, self.order, nodes, thresholds, sums
        )
        self.tree = KDTree(
            coordinates.take(self.order, axis=0),
            nodes[:n_nodes].copy(),
            thresholds[:n_nodes].copy(),
            np.full((n_nodes, n_columns), np.inf, coordinates.dtype),
            np.full((n_nodes, n_columns), -np.inf, coordinates.dtype),
            np.zeros(n_nodes, coordinates.dtype),
            np.empty(n_points, np.int32),
            np.append(0, counts[self.order].cumsum()).astype(np.int64),
        )
        fit_boxes(self.tree)

    def locate(self, rows: Floats) -> tuple[Coordinates, Ints]:
        """The rows' coordinates, and for each a position in the tree that is near it."""
        coordinates, positions = self._coordinates(rows), np.empty(len(rows), np.int64)
        find_positions(self.tree, coordinates, positions)
        return coordinates, positions

    def candidates(
        self, queries: Coordinates, positions: Ints, k: int, radius: float
    ) -> Iterator[tuple[slice, CandidatePoints]]:
        """Candidates for runs of queries, whose `positions` ascend. Many ties shorten a run."""
        limits = self._bounds(k, radius)
        done, room = 0, 1
        while done < len(queries):
            n_left, n_pending = len(queries) - done, room * (1024 + 192 * k)
            found = CandidatePoints(
                np.zeros(n_left + 1, np.int64),
                np.empty(n_left * (k + 8) + n_pending, np.int32),
                np.zeros(n_left, np.int64),
                np.zeros(n_left, bool),
            )
            scratch = self._scratch(k, n_pending)
            left, manhattan = (queries[done:], positions[done:]), self._manhattan or None
            count = find_candidates(self.tree, *left, limits, manhattan, scratch, found)
            if not count:
                room *= 4
                continue
            starts, candidates, surely_within, coarse = found
            lists = starts[: count + 1], candidates[: starts[count]]
            run = slice(done, done + count)
            yield run, CandidatePoints(*lists, surely_within[:count], coarse[:count])
            done += count

    def _coordinates(self, rows: Floats) -> Coordinates:
        return rows if self._precise else self._rescaling.apply(rows)

    def _bounds(self, k: int, radius: float) -> SearchBounds:
        """With margins for rounding, which errs once in the k-th distance and once in a rival's.

        Each coordinate is off by at most eps / 2 of itself, and a point at distance d from a query
        of length q has a length of at most q + d. So d is off by at most eps (q + d / 2), and by
        eps d / 2 for each term of its sum.
        """
        n_points, n_columns = self.tree.points.shape
        precision = np.finfo(self.tree.points.dtype)
        unit = 1.0 if self._precise else self._rescaling.size
        return SearchBounds(
            min(k, n_points),
            radius / unit,
            relative_error=float(precision.eps) * (n_columns + 16),
            position_error=0.0 if self._precise else 2.5 * float(precision.eps),
            smallest=4 * (n_columns * float(precision.tiny)) ** 0.5,
            tie=2 * TIE,
            widest_tie=2 * TIE * self._rescaling.size / unit,
            most_coarse=n_points if self._precise else _MOST_COARSE_LEAVES,
        )

    def _scratch(self, k: int, n_pending: int) -> Scratch:
        n_points, n_columns = self.tree.points.shape
        n_stacked = self._depth + 2 + min(LANES * k, len(self.tree.nodes))

        def lanes(n_rows: int) -> Coordinates:
            return aligned_empty((n_rows, LANES), self.tree.points.dtype)

        return Scratch(
            lanes(n_columns),
            lanes(min(k, n_points) or 1),
            np.empty(n_stacked, np.int32),
            lanes(n_stacked),
            np.empty(n_pending, np.int32),
            lanes(n_pending),
            np.empty(n_pending, np.int32),
            np.zeros(len(self.tree.nodes), np.int32),
        )
