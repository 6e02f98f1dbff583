"""The step to which a column was recorded. A new unit changes it, and drift does not."""

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.subsets import present, spaced

_FEWEST_GAPS, _GAPS_TRIED = 12, 24
# The most steps that the smallest gap may span: a quick search, and then a long one.
_STEPS_IN_A_GAP = (4, 400)
# In steps. A gap between values on no grid passes one time in fifty.
_TOLERANCE = 0.01
_LARGEST_SIMPLE_TERM = 4


def grid_step(values: Floats) -> float | None:
    """The largest number of which nearly every gap between values is a multiple, if there is one.

    >>> round(grid_step(0.25 * np.random.default_rng(0).integers(1_000, size=50)), 6)
    0.25
    """
    distinct = np.unique(present(values))
    gaps = np.sort(np.diff(distinct))
    # Rounding errors may part values that are equal.
    gaps = gaps[gaps > 1e-9 * np.abs(distinct).max(initial=0)]
    if len(gaps) < _FEWEST_GAPS:
        return None
    # The smallest few may come from an odd value, and the largest magnify any rounding error.
    gaps = gaps[len(gaps) // 10 : -len(gaps) // 10]
    gaps = spaced(gaps, _GAPS_TRIED)
    for most in _STEPS_IN_A_GAP:
        multiples = np.arange(1, most + 1)[:, None] * (gaps / gaps[0])
        fits = (np.abs(multiples - multiples.round()) < _TOLERANCE).mean(axis=1) >= 0.9
        if fits.any():
            return float(gaps[0] / (1 + fits.argmax()))
    return None


def conversion_factor(before: Floats, after: Floats) -> float | None:
    """The ratio of two grids' steps, unless rounding more or less finely would give it too.

    >>> miles = np.random.default_rng(0).integers(10, 500, (2, 60))
    >>> round(conversion_factor(miles[0], 1.609 * miles[1]), 6)
    1.609
    >>> conversion_factor(miles[0] / 4, miles[1] / 10)
    """
    if not ((old := grid_step(before)) and (new := grid_step(after))):
        return None
    multiples = max(new / old, old / new) * np.arange(1, _LARGEST_SIMPLE_TERM + 1)
    return None if (np.abs(multiples - multiples.round()) < _TOLERANCE).any() else new / old
