"""The step to which a column is rounded, and its preference for round numbers."""

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.ordered import nearest_quantile
from oddrows.methods.subsets import spaced
from oddrows.text import IN_A_DAY

#: A minute and a second, in hours, which is how a time or a duration is encoded.
SIXTIETHS = 1 / 60, 1 / 3600
_STEPS = np.append(10.0 ** np.arange(6, -9, -1), SIXTIETHS)
#: A day, an hour, a minute and a second, in days.
CLOCK_STEPS = 1 / np.array(list(IN_A_DAY.values()))
_NEARLY_ALL = 0.97
# The share of all values on a grid that end in no, one, two, and three or more zeros.
_CHANCE_SHARES = np.array([0.9, 0.09, 0.009, 0.001])
#: Each count of other rows is lowered by this, as in Kneser and Ney's smoothing.
DISCOUNT = 0.75


def is_multiple(values: Floats, steps: Floats | float) -> Bools:
    """Allows for numbers that were once held in single precision."""
    ratios = values / steps
    return np.abs(ratios - np.rint(ratios)) <= np.minimum(1e-7 * np.abs(ratios) + 1e-9, 2e-3)


def step_of(ordered: Floats) -> float:
    """The largest power of ten that divides nearly all values; else one of `SIXTIETHS`, or 0.

    >>> step_of(np.array([1.25, 3.5, 7.0, 7.01])), 60 * step_of(np.arange(500, 600) / 60)
    (0.01, 1.0)
    """
    some = spaced(ordered, 400)
    some = some[some != 0]
    if not len(some):
        return 1.0
    size, gaps = np.abs(some[len(some) // 2]), np.diff(some)
    usual_gap = nearest_quantile(gaps[gaps > 0], 0.5) if gaps.any() else size
    usable = _STEPS[(size < 1e10 * _STEPS) & (1.01 * usual_gap > _STEPS)]
    fitting = usable[is_multiple(some, usable[:, None]).mean(axis=1) >= _NEARLY_ALL]
    return float(fitting[0]) if len(fitting) else 0.0


def clock_step(days: Floats) -> float:
    """The largest of a day, an hour and a minute to which moments are rounded; else a second."""
    ticks = spaced(days, 400) / CLOCK_STEPS[:-1, None]
    is_whole = (np.abs(ticks - np.rint(ticks)) < 1e-6).mean(axis=1) >= _NEARLY_ALL
    return float(CLOCK_STEPS[np.append(is_whole, True).argmax()])


def step_or_one(steps: Floats) -> Floats:
    """Steps that can be divided by, since a column that is not rounded has 0."""
    return steps + (steps == 0)


def roundness(values: Floats, steps: Floats | float) -> Ints:
    """0 for a value off the grid, and otherwise 1 and its number of trailing zeros, up to 3."""
    return is_multiple(values, steps * 10.0 ** np.arange(4)[:, None]).sum(axis=0)


def fit_heaping(values: Floats, counts: Ints, step: float) -> Floats:
    """How much more often than by chance a value has each `roundness`."""
    # A value that is common for its own sake says little of round numbers at large.
    seen = np.bincount(roundness(values, step), np.sqrt(counts), 5)
    possible = np.maximum(_CHANCE_SHARES, min(1 / ((values[-1] - values[0]) / step + 1), 0.1))
    on_grid = (seen[1:] + 10 * possible) / (seen[1:].sum() + 10) / possible
    return np.append(max(seen[0] - DISCOUNT, 0.3) / seen.sum(), on_grid)


def resolution_of(values: Floats, counts: Ints, step: float) -> float:
    """The step, or the least gap between common values if those are nearly all that there are."""
    is_common = counts >= max(3, 0.02 * counts.sum())
    if is_common.sum() < 2 or counts[is_common].sum() < 0.9 * counts.sum():
        return max(step, 1e-100)
    return float(max(step, np.diff(values[is_common]).min()))
