"""What a value should be, going by its neighbours in time."""

from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints

#: Neighbours on each side. A fault may last for this many rows; a longer one is a level shift.
HALF_WINDOW = 3

_INFLATION_AT_ENDS = 1.5
_ROWS_AT_ONCE = 65_536


class RollingMedians(NamedTuple):
    """For each value, from its neighbours; NaN where its series is too short."""

    medians: Floats
    #: How much the neighbours disagree. At a level shift, this is half of its height.
    spreads: Floats
    #: By how much to widen the spread: at an end, a spike cannot be told from a level shift.
    inflation: Floats


def rolling_medians(values: Floats, groups: Ints) -> RollingMedians:
    """For values without NaN, in order of group and then of time.

    >>> rolling_medians(np.array([5.0, 5, 5, 90, 5, 5, 5, 5]), np.zeros(8, int)).medians
    array([5., 5., 5., 5., 5., 5., 5., 5.])
    """
    places = np.arange(len(values))
    first, stop = groups.searchsorted(groups), groups.searchsorted(groups, "right")
    found = RollingMedians(*np.full((3, len(values)), np.nan))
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
        found.inflation[rows] = np.where(starts == rows - HALF_WINDOW, 1, _INFLATION_AT_ENDS)
    return found
