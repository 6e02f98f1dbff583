"""One normal distribution: a start that outliers cannot distort, and its principal components."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.mixture.model import Mixture
from oddrows.methods.mixture.robust import Start
from oddrows.methods.mixture.starts import filled_by_medians
from oddrows.methods.mixture.updates import ComponentMoments, Floor, likeliest, rounding_variance
from oddrows.methods.points import distinct_rows

_FEWEST_START_ROWS, _START_ROWS_FOR_EACH_COLUMN = 2_000, 5
_MOST_STEPS = 30
# Half the log determinant falls by less than this once the subset has settled.
_SETTLED = 1e-3


def concentrated_start(sample: Floats, trim: float, ridge: float) -> Start:
    """The mean and covariance of the tightest share `1 - trim` of a scaled M x n sample.

    This is the minimum covariance determinant, by Rousseeuw and Van Driessen's concentration steps
    from two fixed starts. The sample is in random order, and copies of a row count once.
    """
    from scipy.special import chdtr, chdtri

    width = len(sample)
    sample = sample[:, : max(_FEWEST_START_ROWS, _START_ROWS_FOR_EACH_COLUMN * width)]
    points = distinct_rows(filled_by_medians(sample).T.copy())[0]
    points = np.ascontiguousarray(points[np.lexsort(points.T)].T)
    n_kept = int(np.ceil((1 - trim) * points.shape[1]))
    if not trim or n_kept <= 1.5 * (width + 1):
        return Start(None, None, None)
    floor = Floor(ridge, np.array([rounding_variance(column) for column in points]))
    # A cluster of outliers widens a column's spread, but not its median deviation.
    gaps = np.abs(points - np.median(points, axis=1, keepdims=True))
    deviations = np.median(gaps, axis=1, keepdims=True)
    relative = gaps / np.where(deviations > 0, deviations, 1)
    starts = (np.square(relative).sum(axis=0), relative.max(axis=0))
    fits = (_concentrate(points, distances, n_kept, floor) for distances in starts)
    best = max(fits, key=lambda normal: normal.log_peaks[0])
    consistency = (1 - trim) / chdtr(width + 2, chdtri(width, trim))
    return Start(None, best.means, consistency * best.covariances)


def _concentrate(points: Floats, distances: Floats, n_kept: int, floor: Floor) -> Mixture:
    last_log_peak = -np.inf
    for _ in range(_MOST_STEPS):
        kept = points[:, distances <= np.partition(distances, n_kept - 1)[n_kept - 1]]
        covariance = np.atleast_2d(np.cov(kept, bias=True)) * (1 + 1e-12 * np.eye(len(kept)))
        moments = ComponentMoments(np.ones(1), kept.mean(axis=1)[None], covariance[None])
        normal = likeliest(moments, floor)
        if normal.log_peaks[0] < last_log_peak + _SETTLED:
            break
        last_log_peak = normal.log_peaks[0]
        distances = normal.posterior(points, fitting=True).surprises
    return normal


class PrincipalComponents(NamedTuple):
    """The eigenvectors of a correlation matrix, as rows, and their variances, largest first."""

    sds: Floats
    axes: Floats
    variances: Floats

    @classmethod
    def of(cls, covariance: Floats) -> PrincipalComponents:
        sds = np.sqrt(covariance.diagonal())
        variances, axes = np.linalg.eigh(covariance / sds / sds[:, None])
        axes = axes.T[::-1]
        signs = np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=1)[:, None], axis=1))
        return cls(sds, axes * signs, variances[::-1].clip(min=1e-13 * variances.max()))

    def flattened(self, n_components: int) -> Floats:
        """The covariance of probabilistic PCA: the later axes all have their mean variance."""
        variances = self.variances.copy()
        if n_components < len(variances):
            variances[n_components:] = variances[n_components:].mean()
        roots = self.axes * np.sqrt(variances)[:, None] * self.sds
        return roots.T @ roots

    def freedom(self, n_components: int) -> float:
        """Satterthwaite's degrees of freedom for the squared distance under `flattened`."""
        later = self.variances[n_components:]
        squares = n_components + (np.square(later / later.mean()).sum() if len(later) else 0)
        return len(self.variances) ** 2 / squares
