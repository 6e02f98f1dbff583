"""The isolation forest of Liu, Ting and Zhou (2008)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from oddrows.arrays import Floats, Floats32, Ints
from oddrows.kernels.forest.isolation import TILE, add_path_lengths, grow
from oddrows.kernels.jit import as_input
from oddrows.kernels.lanes import aligned_empty
from oddrows.kernels.pool import map_blocks
from oddrows.methods.ordered import extremes
from oddrows.methods.scaling import Scaler
from oddrows.schema import Allow, Index, Lengths, Range, Shape, require

_CELLS_IN_A_BLOCK = 100_000
_ROWS_FOR_SCALING = 255
# Leaves are numbered in float32, which counts exactly up to this.
MOST_SAMPLED_ROWS = 2**24


@dataclass(frozen=True, eq=False)
class IsolationForest:
    #: Splits are made in float32, which holds scaled values well whatever their units.
    scaler: Annotated[Scaler, Lengths(width="features")]
    #: Each feature's least and greatest training value.
    limits: Annotated[Floats, Shape(2, "features")]
    #: Each tree's splits, as `kernels.forest.isolation` lays them out.
    columns: Annotated[Ints, Shape("trees", "leaves"), Index("features")]
    thresholds: Annotated[Floats32, Shape("trees", "leaves"), Allow.INFINITY]
    #: The path length that each walk's end stands for.
    lengths: Annotated[Floats, Shape("trees", "leaves"), Range(0, 1e3)]
    sample_size: Annotated[int, Range(2, MOST_SAMPLED_ROWS)]

    def validate(self) -> None:
        require(self.columns.shape[1] == 2 ** _depth(self.sample_size), "the trees are full")

    @classmethod
    def fit(
        cls,
        points: Floats,
        pool: Ints,
        limits: Floats,
        n_trees: int,
        sample_size: int,
        seed: int | None,
    ) -> IsolationForest:
        """Grow each tree on its own sample of the points at `pool`, which is in random order."""
        rng, n_leaves = np.random.default_rng(seed), 2 ** _depth(sample_size)
        scaler, untried = Scaler.fit(points[pool[:_ROWS_FOR_SCALING]]), np.arange(points.shape[1])
        points = as_input(points)
        columns = np.zeros((n_trees, n_leaves), np.int64)
        thresholds = np.full((n_trees, n_leaves), np.inf, np.float32)
        starts, sizes = np.zeros((2, n_trees, 2 * n_leaves), np.int64)
        for tree in zip(columns, thresholds, starts, sizes, strict=True):
            grow(points, *scaler, rng.choice(pool, sample_size, replace=False), rng, untried, *tree)
        depths = np.zeros((n_trees, 1))
        while (first := depths.shape[1]) < n_leaves:
            depths = np.repeat(depths + (thresholds[:, first : 2 * first] < np.inf), 2, axis=1)
        lengths = depths + average_path_length(sizes[:, n_leaves:])
        return cls(scaler, limits, columns, thresholds, lengths, sample_size)

    def scores(
        self,
        rows: Floats,
        points_of: Callable[[Floats], Floats],
        unseen: Floats | None,
        n_jobs: int | None,
    ) -> Floats:
        """`2^(-mean path length / c(sample size))` of each row's point.

        `unseen` is the share of each row's cells that hold a category unlike any in training.
        None says that these are the training rows, so that none lies outside their range.
        """

        def block_lengths(start: int, stop: int) -> Floats:
            points = as_input(points_of(rows[start:stop]))
            lengths = self._mean_lengths(points)
            if unseen is None:
                return lengths
            return _shortened(lengths, np.maximum(self._share_outside(points), unseen[start:stop]))

        block = TILE * (1 + _CELLS_IN_A_BLOCK // (TILE * self.limits.shape[1]))
        lengths = np.concatenate(map_blocks(block_lengths, len(rows), block, n_jobs))
        return np.exp2(-lengths / average_path_length(self.sample_size))

    @cached_property
    def _splits(self) -> tuple[Ints, Ints, Floats32]:
        """The nodes that are split, as `add_path_lengths` takes them."""
        trees, nodes = np.nonzero(self.thresholds[:, 1:] < np.inf)
        nodes += 1
        n_leaves = self.columns.shape[1]
        n_under = n_leaves >> (np.frexp(nodes)[1] - 1)
        firsts = nodes * n_under - n_leaves
        splits = np.column_stack([firsts, firsts + n_under // 2, self.thresholds[trees, nodes]])
        ends = trees.searchsorted(np.arange(len(self.columns) + 1))
        return ends, self.columns[trees, nodes], splits.astype(np.float32)

    def _mean_lengths(self, points: Floats) -> Floats:
        tile = aligned_empty((points.shape[1], TILE), np.float32)
        tile[:] = 0
        leaves, totals = aligned_empty((TILE,), np.float32), np.zeros(len(points))
        (centre, scale), splits = self.scaler, self._splits
        add_path_lengths(points, centre, scale, *splits, self.lengths, tile, leaves, totals)
        return totals / len(self.lengths)

    def _share_outside(self, points: Floats) -> Floats:
        """The share of splits that would fall past twice the training range, out to each point."""
        low, high = self.limits / 4  # so that no difference overflows
        middle, span = (low + high) / 2, high - low
        shares, (least, greatest) = np.zeros(len(points)), extremes(points)
        for j in np.flatnonzero((least < self.limits[0]) | (greatest > self.limits[1])):
            excess = np.abs(points[:, j] / 4 - middle[j]) - span[j]
            shares[excess > 0] += excess[excess > 0] / (excess[excess > 0] + span[j])
        return shares / len(span)


def _shortened(lengths: Floats, shares: Floats) -> Floats:
    """Allow for the splits that would have cut off a point unlike any that the trees have seen.

    If each split does so with probability p, a path of length h is `(1 - (1-p)^h) / p` long.
    """
    p = shares[shares > 0].clip(max=1 - 1e-16)
    lengths[shares > 0] = -np.expm1(lengths[shares > 0] * np.log1p(-p)) / p
    return lengths


def average_path_length(n_rows: Ints | int) -> Floats:
    """c(n), the mean depth at which random splits would isolate one of so many rows."""
    n = np.maximum(n_rows, 2)
    return np.where(n > 2, 2 * (np.log(n - 1) + np.euler_gamma - 1 + 1 / n), n_rows == n)


def _depth(sample_size: int) -> int:
    return (sample_size - 1).bit_length()
