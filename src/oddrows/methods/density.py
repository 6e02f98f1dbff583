"""The Gaussian kernel density estimate, exact however far into the tails."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.cloud import Cloud
from oddrows.methods.points import RowLookup, Whitening

#: A number h, for the covariance h^2 I, or a covariance matrix.
Bandwidth = float | Floats
#: A bandwidth lies between this and its inverse, so that its square is a float.
NARROWEST = 1e-150
# A smaller sum may have lost terms to underflow.
_SMALLEST_SUM = 1e-230


class GaussianKernel(NamedTuple):
    """`N(x | y, H) = exp(log_peak - rate * |sphere(x) - sphere(y)|^2)`."""

    rate: float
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

    def sphere(self, points: Floats, n_jobs: int | None) -> Floats:
        """The points in coordinates where the kernel is round."""
        return points if self.whitening is None else self.whitening.apply(points, n_jobs)


class Density:
    """The estimate from distinct `points`, each of which stands for `counts` rows."""

    def __init__(self, points: Floats, counts: Floats, bandwidth: Bandwidth) -> None:
        self.points, self.counts = points, counts
        self.kernel = GaussianKernel.of(bandwidth, points)
        self._cloud = Cloud(self.kernel.sphere(points, n_jobs=1), counts)
        self._n_rows = counts.sum()
        self.find = RowLookup(points).find

    def scores(self, points: Floats, n_jobs: int | None) -> Floats:
        """`-ln p` of fresh points."""
        sphered = self.kernel.sphere(points, n_jobs)
        log_sums = self._cloud.log_sums(sphered, self.kernel.rate, n_jobs)
        return math.log(self._n_rows) - self.kernel.log_peak - log_sums

    def own_scores(self, n_jobs: int | None) -> Floats:
        """`-ln p` of each of the estimate's own points, with one of its rows left out."""
        cloud, rate = self._cloud, self.kernel.rate
        sums = cloud.mutual_sums(rate, n_jobs) + (self.counts - 1)
        log_sums = np.log(np.maximum(sums, _SMALLEST_SUM))
        lonely = np.flatnonzero(sums < _SMALLEST_SUM)
        log_sums[lonely] = cloud.log_sums(cloud.points[lonely], rate, n_jobs, left_out=lonely)
        return math.log(self._n_rows - 1) - self.kernel.log_peak - log_sums
