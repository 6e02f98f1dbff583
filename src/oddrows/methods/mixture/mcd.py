"""The minimum covariance determinant: a start for one normal that outliers cannot distort."""

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.methods.mixture.model import Mixture
from oddrows.methods.mixture.robust import Start
from oddrows.methods.mixture.starts import filled_by_medians
from oddrows.methods.mixture.updates import (
    ROUNDING,
    ComponentMoments,
    VarianceFloor,
    likeliest,
    rounding_variance,
)
from oddrows.methods.points import distinct_rows

_FEWEST_START_ROWS, _START_ROWS_FOR_EACH_COLUMN = 2_000, 5
_MOST_STEPS = 30
# Half the log determinant falls by less than this once the subset has settled.
_SETTLED = 1e-3
# A variance in scaled units that is only rounding.
_FLAT = 1e-10
#: Up to this share of the rows can be outliers by being off a plane.
MOST_OFF_PLANE = 0.03
_FEW_ROWS = 4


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
    floor = VarianceFloor(ridge, np.array([rounding_variance(column) for column in points]))
    # A cluster of outliers widens a column's spread, but not its median deviation.
    sizes = np.abs(points - np.median(points, axis=1, keepdims=True))
    deviations = np.median(sizes, axis=1, keepdims=True)
    relative = sizes / np.where(deviations > 0, deviations, 1)
    starts = (np.square(relative).sum(axis=0), relative.max(axis=0))
    fits = (_concentrate(points, distances, n_kept, floor) for distances in starts)
    best = max(fits, key=lambda normal: normal.log_peaks[0])
    consistency = (1 - trim) / chdtr(width + 2, chdtri(width, trim))
    return Start(None, best.means, consistency * best.covariances)


def _concentrate(points: Floats, distances: Floats, n_kept: int, floor: VarianceFloor) -> Mixture:
    last_log_peak = -np.inf
    for _ in range(_MOST_STEPS):
        kept = points[:, distances <= np.partition(distances, n_kept - 1)[n_kept - 1]]
        covariance = np.atleast_2d(np.cov(kept, bias=True)) * (1 + ROUNDING * np.eye(len(kept)))
        moments = ComponentMoments(np.ones(1), kept.mean(axis=1)[None], covariance[None])
        normal = likeliest(moments, floor)
        if normal.log_peaks[0] < last_log_peak + _SETTLED:
            break
        last_log_peak = normal.log_peaks[0]
        distances = normal.posterior(points).losses
    return normal


def is_exact_fit(sample: Floats, is_kept: Bools) -> bool:
    """Whether many rows of a scaled M x n sample were left out for being off the others' plane.

    Such a plane is a column that is mostly 0, or two that are mostly equal. Rows off it seem
    infinitely far, though they are a part of the table.
    """
    is_complete = ~np.isnan(sample).any(axis=0)
    points, is_kept = sample[:, is_complete], is_kept[is_complete]
    if is_kept.sum() < 2 * len(points):
        return False
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(points[:, is_kept])))
    along = np.vstack([points, axes[:, variances < _FLAT].T @ points])
    is_off = np.square(along - np.median(along[:, is_kept], axis=1, keepdims=True)) > 1e3 * _FLAT
    kept_off, others_off = is_off[:, is_kept].mean(axis=1), is_off[:, ~is_kept].sum(axis=1)
    is_why_left_out = others_off > 3 * kept_off * np.count_nonzero(~is_kept)
    return bool(
        (is_why_left_out & (others_off > max(MOST_OFF_PLANE * len(is_kept), _FEW_ROWS))).any()
    )
