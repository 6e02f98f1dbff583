"""Support vector data description: the smallest ball, in a kernel's space, around most rows.

The centre is a weighted mean of the rows, in which no row weighs more than `1/(nu N)`. It is
optimal when no point that could gain weight is farther from it than one that could lose some. The
solver picks the points that break this rule most, balances their weights by SMO on a small matrix,
and brings every point's distance up to date in one tiled pass. So it needs no cache of kernel rows,
and is never long out of Python.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.smo import shift_weights
from oddrows.methods.points import bulk_radius
from oddrows.methods.rbf.weighted_points import WeightedPoints
from oddrows.methods.subsets import spaced
from oddrows.progress import progress
from oddrows.schema import Range, Shape, require

_WORKING_SET = 512
_STEPS_A_ROUND = 10_000
# A working set that lacks some points is left once its gap is this share of the whole problem's.
_ROUND_GAIN = 0.1
# The first guess weights the points that are farthest from about this many others.
_FIRST_GUESS_POINTS = 128


@dataclass(frozen=True)
class Centre:
    """`b = sum_n weight_n phi(x_n)`, for the RBF kernel, or the linear one if `gamma` is None."""

    points: Annotated[Floats, Shape("points", "features")]
    weights: Annotated[Floats, Shape("points"), Range(above=0)]
    gamma: Annotated[float | None, Range(above=0)]

    def validate(self) -> None:
        require(np.isclose(self.weights.sum(), 1), "the weights sum to 1")

    @cached_property
    def _weighted(self) -> WeightedPoints:
        return WeightedPoints(self.points, self.weights)

    @cached_property
    def _mean(self) -> tuple[Floats, Floats]:
        """In two parts, so that an offset in the data costs no digits."""
        rough = (self.weights[:, None] * self.points).sum(axis=0)
        return rough, (self.weights[:, None] * (self.points - rough)).sum(axis=0)

    def distances(self, points: Floats, n_jobs: int | None) -> Floats:
        """`|phi(x) - b|^2` for each point, but for the part that is the same for all."""
        if self.gamma is None:
            return np.square(points - self._mean[0] - self._mean[1]).sum(axis=1)
        return -2 * self._weighted.sums(points, self.gamma, n_jobs)

    def common_part(self, n_jobs: int | None) -> float:
        """What `distances` leaves out."""
        if self.gamma is None:
            return 0.0
        return 1 + float(self.weights @ self._weighted.sums(self.points, self.gamma, n_jobs))


class Solution(NamedTuple):
    centre: Centre
    #: Each point's dual coefficient, from 0 to its count. Only those at their count are outside.
    alphas: Floats
    n_steps: int
    converged: bool


def solve(
    points: Floats,
    counts: Floats,
    nu: float,
    gamma: float | None,
    tol: float,
    most_steps: int,
    n_jobs: int | None,
) -> Solution:
    """The centre for distinct `points`, each of which stands for `counts` rows."""
    alpha_sum = max(1.0, round(nu * counts.sum(), 9))

    def centre_of(alphas: Floats) -> Centre:
        held = np.flatnonzero(alphas)
        return Centre(points[held], alphas[held] / alpha_sum, gamma)

    alphas = _first_guess(points, counts, alpha_sum, gamma, n_jobs)
    distances = centre_of(alphas).distances(points, n_jobs)
    # The second term keeps the tolerance above rounding when a far row inflates a linear ball.
    size = float(_kernel_distances(np.square(bulk_radius(points, counts)), gamma))
    size += 1e-4 * np.median(np.abs(distances))
    tolerance = tol * size / alpha_sum
    n_steps, chosen = 0, np.empty(0, np.int64)
    gap = least_gap = _gap(distances, alphas, counts)
    with progress("Fitting", _halvings(gap, tolerance)) as advance:
        while gap > tolerance and n_steps < most_steps:
            chosen = _working_set(distances, alphas, counts, chosen)
            squares = WeightedPoints(points[chosen], alphas[chosen]).squared_distances()
            between = _kernel_distances(squares, gamma) / alpha_sum
            balanced, before = alphas[chosen], alphas.copy()
            target = max(tolerance, _ROUND_GAIN * gap * (len(chosen) < len(points)))
            steps = min(_STEPS_A_ROUND, most_steps - n_steps)
            n_steps += shift_weights(
                between, counts[chosen], balanced, distances[chosen], target, steps
            )
            alphas[chosen] = balanced
            if (alphas == before).all():  # the steps have become too small for floats
                break
            if gamma is None:
                distances = centre_of(alphas).distances(points, n_jobs)
            else:
                distances += centre_of(alphas - before).distances(points, n_jobs)
            gap = _gap(distances, alphas, counts)
            advance(_halvings(least_gap, max(gap, tolerance)))
            least_gap = min(least_gap, gap)
    return Solution(centre_of(alphas), alphas, n_steps, gap <= tolerance)


def boundary(distances: Floats, alphas: Floats, counts: Floats) -> float:
    """`Centre.distances` on the ball's surface, set so that every point on it counts as inside.

    Where no point lies on it, it is halfway between those inside and those outside.
    """
    nearest_held = distances[alphas > 0].min()
    if (alphas == counts).all():
        return float(nearest_held)
    farthest_inside = distances[alphas < counts].max()
    return float(max(farthest_inside, farthest_inside / 2 + nearest_held / 2))


def _kernel_distances(squares: Floats, gamma: float | None) -> Floats:
    """Squared distances in the kernel's space."""
    with np.errstate(over="ignore"):
        return squares if gamma is None else -2 * np.expm1(-gamma * squares)


def _first_guess(
    points: Floats, counts: Floats, alpha_sum: float, gamma: float | None, n_jobs: int | None
) -> Floats:
    some = spaced(np.arange(len(points)), _FIRST_GUESS_POINTS)
    rough = Centre(points[some], counts[some] / counts[some].sum(), gamma)
    order = np.argsort(-rough.distances(points, n_jobs), kind="stable")
    alphas = np.empty(len(points))
    alphas[order] = (alpha_sum - (counts[order].cumsum() - counts[order])).clip(0, counts[order])
    return alphas


def _gap(distances: Floats, alphas: Floats, counts: Floats) -> float:
    return float(distances[alphas < counts].max(initial=-np.inf) - distances[alphas > 0].min())


def _halvings(gap: float, target: float) -> float:
    """The measure of progress: the gap falls at a roughly steady rate."""
    return math.log2(gap) - math.log2(target) if gap > target > 0 else 0.0


def _working_set(distances: Floats, alphas: Floats, counts: Floats, previous: Ints) -> Ints:
    """The worst points of each side, and those of the last set that are still on the surface."""
    if len(alphas) <= _WORKING_SET:
        return np.arange(len(alphas))
    kept = previous[(alphas[previous] > 0) & (alphas[previous] < counts[previous])]
    kept = spaced(kept, _WORKING_SET // 2)
    n_each_side = (_WORKING_SET - len(kept)) // 2
    gainers = _highest(distances, alphas < counts, n_each_side)
    losers = _highest(-distances, alphas > 0, n_each_side)
    return np.unique(np.concatenate([kept, gainers, losers]))


def _highest(values: Floats, eligible: Bools, most: int) -> Ints:
    among = np.flatnonzero(eligible)
    return among if len(among) <= most else among[np.argpartition(values[among], -most)[-most:]]
