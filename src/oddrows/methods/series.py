"""What a value should be, going by its group or by its neighbours in time."""

from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.methods.grouping import group_quantiles

#: Neighbours on each side. So a fault may last for this many rows, and more make a step.
HALF_WINDOW = 3

# A group's spread is drawn towards that of all groups, as if by this many rows.
_PRIOR_ROWS = 8
# The absolute misses' 80% quantile, if they are normal. The median would often be 0.
_QUANTILE, _NORMAL_QUANTILE = 0.8, 1.2816
_STEADIEST = 0.01
_AT_AN_END = 1.5
_ROWS_AT_ONCE = 65_536


class Neighbourhood(NamedTuple):
    """For each value, from its neighbours; NaN where its series is too short."""

    medians: Floats
    #: How much the neighbours disagree. At a step, this is half of its height.
    spreads: Floats
    #: By how much to widen the spread: at an end, a spike cannot be told from the start of a step.
    inflation: Floats


def neighbourhood(values: Floats, groups: Ints) -> Neighbourhood:
    """For values without NaN, in order of group and then of time.

    >>> around = neighbourhood(np.array([5.0, 5, 5, 90, 5, 5, 5, 5]), np.zeros(8, int))
    >>> around.medians
    array([5., 5., 5., 5., 5., 5., 5., 5.])
    """
    places = np.arange(len(values))
    first, stop = groups.searchsorted(groups), groups.searchsorted(groups, "right")
    found = Neighbourhood(*np.full((3, len(values)), np.nan))
    usable = np.flatnonzero(stop - first > 2 * HALF_WINDOW)
    for start in range(0, len(usable), _ROWS_AT_ONCE):
        rows = usable[start : start + _ROWS_AT_ONCE]
        # Near an end, the window takes more rows from the other side.
        starts = np.clip(rows - HALF_WINDOW, first[rows], stop[rows] - 2 * HALF_WINDOW - 1)
        window = starts[:, None] + places[: 2 * HALF_WINDOW]
        near = np.sort(values[window + (window >= rows[:, None])], axis=1)
        below, low, high, above = near[:, HALF_WINDOW - 2 : HALF_WINDOW + 2].T
        # The tighter side, since another spike may be among the neighbours.
        scatter = np.minimum(above - low, high - below)
        found.medians[rows] = (low + high) / 2
        found.spreads[rows] = np.hypot((high - low) / 2, scatter / 2)
        found.inflation[rows] = np.where(starts == rows - HALF_WINDOW, 1, _AT_AN_END)
    return found


def group_spreads(misses: Floats, groups: Ints, n_groups: int) -> Floats:
    """The usual size of each group's misses, and last that of all groups together."""
    sizes = np.abs(misses)
    known = sizes[sizes == sizes]
    pooled = np.quantile(known, _QUANTILE) if len(known) else 0.0
    own, counts = group_quantiles(sizes, groups, n_groups, _QUANTILE)
    # A geometric mean, since one group may be a hundred times as steady as another.
    weights = counts / (counts + _PRIOR_ROWS)
    shrunk = np.fmax(own, _STEADIEST * pooled) ** weights * pooled ** (1 - weights)
    return np.append(shrunk, pooled) / _NORMAL_QUANTILE
