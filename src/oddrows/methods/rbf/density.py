"""The Gaussian kernel density estimate, exact however far into the tails."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.points import RowLookup
from oddrows.methods.rbf.weighted_points import WeightedPoints
from oddrows.methods.whitening import Whitening, is_covariance
from oddrows.schema import Range, Shape, require

#: A number h, for the covariance h^2 I, or a covariance matrix.
Bandwidth = float | Floats
#: A bandwidth lies between this and its inverse, so that its square is a float.
NARROWEST = 1e-150
# A smaller sum may have lost terms to underflow.
_SMALLEST_SUM = 1e-230
# More equal rows than this are a cluster.
_MOST_DISCOUNTED_COPIES = 20


class GaussianKernel(NamedTuple):
    """`N(x | y, H) = exp(log_peak - gamma * |whiten(x) - whiten(y)|^2)`."""

    gamma: float
    log_peak: float
    whitening: Whitening | None = None

    @classmethod
    def of(cls, bandwidth: Bandwidth, points: Floats) -> GaussianKernel:
        log_unit_peak = -points.shape[1] * math.log(2 * math.pi) / 2
        if isinstance(bandwidth, float):
            return cls(0.5 / bandwidth**2, log_unit_peak - points.shape[1] * math.log(bandwidth))
        root = np.linalg.cholesky(bandwidth)
        log_peak = log_unit_peak - np.log(root.diagonal()).sum()
        whitening = Whitening(np.median(points, axis=0), np.linalg.inv(root).T.copy())
        return cls(0.5, log_peak, whitening)

    def whiten(self, points: Floats, n_jobs: int | None) -> Floats:
        """The points in coordinates where the kernel is round."""
        return points if self.whitening is None else self.whitening.apply(points, n_jobs)


@dataclass(frozen=True)
class Density:
    """The estimate from distinct `points`, each of which stands for `counts` rows."""

    points: Annotated[Floats, Shape("points", "features")]
    counts: Annotated[Floats, Shape("points"), Range(1)]
    bandwidth: (
        Annotated[float, Range(NARROWEST, 1 / NARROWEST)]
        | Annotated[Floats, Shape("features", "features")]
    )

    def validate(self) -> None:
        is_valid = isinstance(self.bandwidth, float) or is_covariance(self.bandwidth)
        require(is_valid and self.counts.sum() > 1, "the bandwidth and counts make a density")

    @cached_property
    def kernel(self) -> GaussianKernel:
        return GaussianKernel.of(self.bandwidth, self.points)

    @cached_property
    def lookup(self) -> RowLookup:
        return RowLookup(self.points)

    @cached_property
    def _weighted(self) -> WeightedPoints:
        return WeightedPoints(self.kernel.whiten(self.points, n_jobs=1), self.counts)

    def scores(self, points: Floats, n_jobs: int | None) -> Floats:
        """`-ln p` of fresh points."""
        whitened = self.kernel.whiten(points, n_jobs)
        log_sums = self._weighted.log_sums(whitened, self.kernel.gamma, n_jobs)
        return math.log(self.counts.sum()) - self.kernel.log_peak - log_sums

    def own_scores(self, n_jobs: int | None, discount_copies: bool = False) -> Floats:
        """`-ln p` of each of the estimate's own points, with one of its rows left out.

        With `discount_copies`, a row's few copies add no more than all the other rows do, so that
        an outlier cannot hide by being entered twice.
        """
        weighted, gamma = self._weighted, self.kernel.gamma
        sums = weighted.mutual_sums(gamma, n_jobs)
        log_sums = np.log(np.maximum(sums, _SMALLEST_SUM))
        isolated = np.flatnonzero((sums < _SMALLEST_SUM) & (len(sums) > 1))
        log_sums[isolated] = weighted.log_sums(
            weighted.points[isolated], gamma, n_jobs, left_out=isolated
        )
        with np.errstate(divide="ignore"):
            log_copies = np.log(self.counts - 1)
        if discount_copies:
            are_few = self.counts <= min(_MOST_DISCOUNTED_COPIES, self.counts.sum() / 10)
            log_copies[are_few] = np.minimum(log_copies, log_sums)[are_few]
        log_sums = np.logaddexp(log_sums, log_copies)
        return math.log(self.counts.sum() - 1) - self.kernel.log_peak - log_sums
