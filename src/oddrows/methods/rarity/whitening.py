"""A robust whitening: coordinates in which the table's central rows are uncorrelated."""

import numpy as np

from oddrows.arrays import Floats
from oddrows.kernels.asinh import asinh
from oddrows.methods.ordered import sorted_median
from oddrows.methods.rarity.references import LARGEST_COORDINATE

_CENTRAL_SHARE = 0.8
# A step this long between neighbouring values counts in full, and a tiny one by this share.
_FULL_STEP, _DENSE_STEP = 0.07, 0.3
_MOST_WHITENED_COLUMNS = 200
_LEAST_RIDGE = 1e-5
# Farther cells would swamp the covariance, and cost the others their digits when mixed with them.
_FARTHEST = 1e3


def remoteness(scaled: Floats) -> Floats:
    """Each row's distance from the medians, with empty stretches counting more than full ones.

    So a group that lies across a gap is more remote than a long but unbroken tail.
    """
    columns = asinh(scaled.T)
    order = np.argsort(columns, axis=1)
    ordered = np.take_along_axis(columns, order, axis=1)
    steps = np.diff(ordered, axis=1, prepend=ordered[:, :1])
    along = np.cumsum(steps * np.interp(steps, [0, _FULL_STEP], [_DENSE_STEP, 1]), axis=1)
    np.put_along_axis(columns, order, along - sorted_median(along)[:, None], axis=1)
    return np.linalg.norm(columns, axis=0)


def central_rows(scaled: Floats, remote: Floats) -> Floats:
    # The margin keeps equally remote rows together, however their units round.
    central = scaled[remote <= np.quantile(remote, _CENTRAL_SHARE, method="higher") * (1 + 1e-6)]
    return central.clip(-_FARTHEST, _FARTHEST)


def whitening_matrix(central: Floats, added_variances: Floats) -> Floats | None:
    """The inverse square root of the rows' covariance; None for a very wide table.

    Trimming can leave a column constant, which without `added_variances` would put all its other
    values far out.
    """
    width = central.shape[1]
    if not 0 < width <= _MOST_WHITENED_COLUMNS:
        return None
    central = central - central.mean(axis=0)
    variances, axes = np.linalg.eigh(central.T @ central / len(central) + np.diag(added_variances))
    # The fewer rows there are for each column, the less a thin direction is to be believed.
    ridge = _LEAST_RIDGE + (2 * width / len(central)) ** 3
    return (axes * np.sqrt((1 + ridge) / (variances.clip(min=0) + ridge))) @ axes.T


def whiten(scaled: Floats, centre: Floats, whitening: Floats | None) -> Floats:
    """Whitened points, with far values compressed by asinh."""
    points = scaled.clip(-_FARTHEST, _FARTHEST)
    if whitening is not None:
        points -= centre
        points = np.vecmat(points, whitening)  # row by row: a matrix product rounds by the batch
    return asinh(points).clip(-LARGEST_COORDINATE, LARGEST_COORDINATE, out=points)
