"""Choosing a kernel's bandwidth by least-squares cross-validation (LSCV).

The criterion estimates the integrated squared error, but for a constant:
`(1/N^2) sum_{n,m} N(x_n | x_m, 2H) - (2/N) sum_n p_without_n(x_n)`.
"""

import math
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.ordered import finest_step
from oddrows.methods.points import bulk_radius, is_almost_constant
from oddrows.methods.rbf.density import NARROWEST, Bandwidth, GaussianKernel
from oddrows.methods.rbf.weighted_points import WeightedPoints

_GRID_SIZE = 30
_LOG_PRECISION = 1e-6


class Selection(NamedTuple):
    bandwidth: Bandwidth
    #: Numbers, or a stack of matrices.
    candidates: Floats
    criterion: Floats
    #: Whether repeated rows were counted once, because they left the criterion no minimum.
    ignored_copies: bool = False


class _CriterionValues(NamedTuple):
    """Values of the criterion, as `factors * exp(logs)`: many columns take it out of range."""

    factors: Floats
    logs: Floats

    def as_floats(self) -> Floats:
        with np.errstate(over="ignore"):
            return self.factors * np.exp(self.logs)

    def compressed(self, log_unit: float) -> Floats:
        """In the same order, and finite: `sign(v) ln(1 + |v| / unit)`."""
        with np.errstate(divide="ignore"):
            log_sizes = np.log(np.abs(self.factors)) + self.logs
        return np.sign(self.factors) * np.logaddexp(0, log_sizes - log_unit)

    def best(self) -> int:
        return int(self.compressed(self.logs.min()).argmin())


class _Criterion:
    """The criterion for round kernels on one set of points."""

    def __init__(self, points: Floats, counts: Floats, n_jobs: int | None) -> None:
        self._weighted, self._n_jobs = WeightedPoints(points, counts), n_jobs
        self.nearest_squares = self._weighted.nearest_squares(n_jobs)

    def of_widths(self, widths: Floats) -> _CriterionValues:
        return self.of_kernels([GaussianKernel.of(float(h), self._weighted.points) for h in widths])

    def of_kernels(self, kernels: list[GaussianKernel]) -> _CriterionValues:
        counts, n_columns = self._weighted.weights, self._weighted.points.shape[1]
        n_rows, own_pairs = counts.sum(), np.square(counts).sum()
        half_gammas = np.array([kernel.gamma / 2 for kernel in kernels])
        shift = self.nearest_squares.min()
        totals = self._weighted.pair_totals(half_gammas, shift, self._n_jobs)
        with np.errstate(divide="ignore", over="ignore"):
            wide, narrow = np.log(2 * totals) - np.outer([1, 2], half_gammas * shift)
            narrow = np.logaddexp(narrow, np.log(own_pairs - n_rows))
        wide = np.logaddexp(wide, np.log(own_pairs))
        square = wide - 2 * math.log(n_rows) - n_columns * math.log(2) / 2
        left_out = narrow + math.log(2 / n_rows / (n_rows - 1))
        larger = np.maximum(square, left_out)
        factors = np.exp(square - larger) - np.exp(left_out - larger)
        return _CriterionValues(factors, larger + [kernel.log_peak for kernel in kernels])


def choose_bandwidth(
    points: Floats, counts: Floats, candidates: Floats, n_jobs: int | None
) -> Selection:
    """The candidate with the smallest criterion."""
    if candidates.ndim == 1:
        values = _Criterion(points, counts, n_jobs).of_widths(candidates)
        return Selection(float(candidates[values.best()]), candidates, values.as_floats())
    kernels = (GaussianKernel.of(matrix, points) for matrix in candidates)
    each = [_Criterion(k.whiten(points, n_jobs), counts, n_jobs).of_kernels([k]) for k in kernels]
    values = _CriterionValues(*np.hstack(each))
    return Selection(candidates[values.best()], candidates, values.as_floats())


def search_bandwidth(points: Floats, counts: Floats, n_jobs: int | None) -> Selection:
    """The best point of a grid that suits the data, refined to the criterion's minimum."""
    criterion, n_columns = _Criterion(points, counts, n_jobs), points.shape[1]
    # Narrower kernels than this would suit only a few rows that are nearly copies.
    spacing = math.sqrt(np.quantile(criterion.nearest_squares, 0.5, method="lower") / n_columns) / 2
    # A lattice of many columns holds few rows in each cell, so the kernel must span more cells.
    step = float(min(filter(None, map(finest_step, points.T)), default=0.0))
    lattice = step * min(math.cbrt(n_columns), 2)
    grid = _grid(points, counts, max(spacing, lattice))
    values = criterion.of_widths(grid)
    # Copies pull the criterion to minus infinity as h shrinks. Where rounding made them, the
    # lattice is a fair place to stop; otherwise only the distinct rows say anything about h.
    ignores_copies = bool(values.best() == 0 and counts.max() > 1 and 0 < lattice < spacing)
    if ignores_copies:
        criterion = _Criterion(points, np.ones(len(points)), n_jobs)
        values = criterion.of_widths(grid)
    best, plain = values.best(), values.as_floats()
    if best in (0, len(grid) - 1):
        return Selection(float(grid[best]), grid, plain, ignores_copies)

    width = _refine(criterion, grid[best - 1], grid[best + 1], values.logs[best])
    place = np.searchsorted(grid, width)
    plain = np.insert(plain, place, criterion.of_widths(np.array([width])).as_floats())
    return Selection(width, np.insert(grid, place, width), plain, ignores_copies)


def draw_rows(points: Floats, counts: Floats, size: int, seed: int | None) -> tuple[Floats, Floats]:
    """The points and counts of a sample of the rows."""
    order = np.square(points).sum(axis=1).argsort(kind="stable")  # the same in any units
    drawn = np.random.default_rng(seed).multivariate_hypergeometric(counts[order].astype(int), size)
    return points[order[drawn > 0]], drawn[drawn > 0].astype(np.float64)


def _refine(criterion: _Criterion, low: float, high: float, log_unit: float) -> float:
    from scipy.optimize import minimize_scalar

    def value(log_ratio: float) -> float:
        return criterion.of_widths(low * np.exp([log_ratio])).compressed(log_unit)[0]

    bounds, options = (0, math.log(high / low)), {"xatol": _LOG_PRECISION}
    return float(low * math.exp(minimize_scalar(value, bounds=bounds, options=options).x))


def _grid(points: Floats, counts: Floats, finest: float) -> Floats:
    """From the finest width that the data can resolve, to one that blurs its bulk into one peak."""
    # One far value in an otherwise constant table is no sign of a coarse resolution.
    deviations = points - np.average(points, axis=0, weights=counts)
    sd = math.sqrt(np.average(np.square(deviations).sum(axis=1), weights=counts)) or 1.0
    finest = max(min(finest, sd if is_almost_constant(counts) else 3 * sd), NARROWEST)
    return np.geomspace(finest, 3 * max(bulk_radius(points, counts), finest), _GRID_SIZE)
