"""A slip that many values of a column share, which would otherwise pass for a long tail."""

from collections.abc import Sequence

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.methods.cells.prediction.regression import LARGE, Prediction
from oddrows.methods.cells.scales import Scales

_FEWEST_SHARING = 10


def shared_slip(
    values: Floats, prediction: Prediction, scale: Scales, factors: Sequence[float]
) -> tuple[float, Bools]:
    """The factor by which a group of one column's values is off, or 0; and that group.

    A tail thins out. So values that gather round a multiple of their predictions, with few in
    between, are no tail.
    """
    z = prediction.standardise(scale.forward(values, 0))
    rows, is_wrong = np.flatnonzero(np.abs(z) > 2), np.zeros(len(values), bool)
    is_large = np.abs(z[rows]) > LARGE
    if np.count_nonzero(is_large) < _FEWEST_SHARING:
        return 0.0, is_wrong
    # Each row's residual, positive away from the prediction, with a factor undone once and twice.
    divisors = np.array(factors)[:, None]
    undone = scale.forward(values[rows] / np.array([divisors, divisors**2]), 0)
    outwards, overdone = prediction.take(rows).standardise(undone) * np.sign(z[rows])
    # Undoing it twice must overshoot, or any large factor would fit a prediction near 0.
    fits = is_large & (np.abs(outwards) < 2) & (overdone < -LARGE)
    n_fitting, n_short = fits.sum(axis=1), (np.abs(outwards + 3) < 1).sum(axis=1)
    is_gathered = n_fitting >= np.maximum(4 * n_short, _FEWEST_SHARING)
    is_centred = np.abs((outwards * fits).sum(axis=1)) < 0.5 * n_fitting
    if not (counts := n_fitting * (is_gathered & is_centred)).any():
        return 0.0, is_wrong
    is_wrong[rows] = is_large & (np.abs(outwards[counts.argmax()]) < LARGE)
    return factors[counts.argmax()], is_wrong
