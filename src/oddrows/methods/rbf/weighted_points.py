"""Weighted points, and the passes over their distances that kernel density and SVDD share."""

import math
from collections.abc import Callable

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels import gaussian_sums
from oddrows.kernels.lanes import LANES, aligned_empty
from oddrows.kernels.pool import map_blocks
from oddrows.progress import progress

_FEWEST_PANELS, _MOST_PANELS = 4, 24
_TILE_CELLS = 4096
# Work is counted in the time that one column adds to one distance. A block takes milliseconds.
_EXP_WORK = 12
_BLOCK_WORK = 100_000_000
# With fewer, the time would go on fetching each tile from memory.
_FEWEST_BLOCK_ROWS = 64
# Each block of a pass over pairs keeps its own sums, so only this many are held at once.
_BLOCKS_AT_ONCE = 64


class WeightedPoints:
    """Points with weights. Its kernel is `exp(-gamma * squared distance)`."""

    def __init__(self, points: Floats, weights: Floats) -> None:
        self.points, self.weights = points, weights
        n_points, n_columns = points.shape
        most_panels = min(max(_TILE_CELLS // (LANES * n_columns), _FEWEST_PANELS), _MOST_PANELS)
        n_tiles = math.ceil(n_points / LANES / most_panels)
        n_panels = math.ceil(n_points / LANES / n_tiles)
        spare = n_tiles * n_panels * LANES - n_points
        padded = np.vstack([points, np.full((spare, n_columns), np.inf)])
        self._tiles = _aligned(padded.reshape(n_tiles, n_panels, LANES, n_columns).swapaxes(2, 3))
        self._tiled_weights = _aligned(np.append(weights, np.zeros(spare)).reshape(n_tiles, -1))

    def squared_distances(self) -> Floats:
        """The matrix of all pairs: for a few points only."""
        n_points = len(self.points)
        matrix = np.empty((n_points, *self._tiled_weights.shape))
        gaussian_sums.squared_distances(self.points, self._tiles, matrix)
        return np.ascontiguousarray(matrix.reshape(n_points, -1)[:, :n_points])

    def sums(self, rows: Floats, gamma: float, n_jobs: int | None) -> Floats:
        """Each row's weighted sum of kernels."""
        nearest, sums = self._shifted_sums(rows, np.full(len(rows), -1), gamma, n_jobs)
        return sums * np.exp(-_exponents(gamma, nearest))

    def log_sums(
        self, rows: Floats, gamma: float, n_jobs: int | None, left_out: Ints | None = None
    ) -> Floats:
        """The logarithms of `sums`, however far out, each without the point `left_out`."""
        left_out = np.full(len(rows), -1) if left_out is None else left_out
        nearest, sums = self._shifted_sums(rows, left_out, gamma, n_jobs)
        return np.log(sums) - _exponents(gamma, nearest)

    def nearest_squares(self, n_jobs: int | None) -> Floats:
        """Each point's squared distance to the nearest other point."""
        return self._shifted_sums(self.points, np.arange(len(self.points)), 1.0, n_jobs)[0]

    def mutual_sums(self, gamma: float, n_jobs: int | None) -> Floats:
        """Each point's sum over the other points, at half the cost of `sums`. It can underflow."""

        def add_up(start: int, stop: int) -> Floats:
            sums = np.zeros_like(self._tiled_weights)
            gaussian_sums.mutual_sums(
                self.points, start, stop, self._tiles, self._tiled_weights, gamma, sums
            )
            return sums

        return self._over_pairs(add_up, 1, n_jobs, "Scoring").ravel()[: len(self.points)]

    def pair_totals(self, gammas: Floats, shift: float, n_jobs: int | None) -> Floats:
        """Weighted totals over unordered pairs: a row for `gammas`, and a row for twice `gammas`.

        `shift`, the smallest squared distance, is first taken off each, so that none underflows.
        """

        def add_up(start: int, stop: int) -> Floats:
            totals = np.zeros((2, len(gammas)))
            gaussian_sums.pair_totals(
                self.points, start, stop, self._tiles, self._tiled_weights, gammas, shift, totals
            )
            return totals

        return self._over_pairs(add_up, len(gammas), n_jobs, "Choosing a bandwidth")

    def _shifted_sums(
        self, rows: Floats, left_out: Ints, gamma: float, n_jobs: int | None
    ) -> tuple[Floats, Floats]:
        nearest, sums = np.empty(len(rows)), np.empty(len(rows))
        tiles, weights = self._tiles, self._tiled_weights

        def add_up(start: int, stop: int) -> None:
            part = slice(start, stop)
            gaussian_sums.shifted_sums(
                rows[part], left_out[part], tiles, weights, gamma, nearest[part], sums[part]
            )

        map_blocks(add_up, len(rows), self._block_rows(1), n_jobs)
        return nearest, sums

    def _over_pairs(
        self, add_up: Callable[[int, int], Floats], n_gammas: int, n_jobs: int | None, task: str
    ) -> Floats:
        """The total of `add_up(start, stop)`, which pairs those points with all later ones."""
        n_points, block = len(self.points), self._block_rows(n_gammas)

        def add_up_stretch(first: int) -> Floats:
            def add_up_block(start: int, stop: int) -> Floats:
                part = add_up(first + start, first + stop)
                advance((stop - start) * (2 * (n_points - first) - start - stop))
                return part

            length = min(block * _BLOCKS_AT_ONCE, n_points - first)
            return np.sum(map_blocks(add_up_block, length, block, n_jobs, task), axis=0)

        with progress(task, n_points**2) as advance:
            first, *others = range(0, n_points, block * _BLOCKS_AT_ONCE)
            return sum(map(add_up_stretch, others), start=add_up_stretch(first))

    def _block_rows(self, n_gammas: int) -> int:
        row_work = self._tiled_weights.size * (self.points.shape[1] + _EXP_WORK * n_gammas)
        return max(_FEWEST_BLOCK_ROWS, _BLOCK_WORK // row_work)


def _exponents(gamma: float, squares: Floats) -> Floats:
    """`gamma * squares`, held where scores made from it can still be added up."""
    return gamma * np.minimum(squares, 1e300 / gamma)


def _aligned(values: Floats) -> Floats:
    copy = aligned_empty(values.shape, values.dtype)
    copy[...] = values
    return copy
