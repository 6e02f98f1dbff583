"""The empty stretches that part a few cells from the rest of their column, in asinh units."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.rarity.threshold import MOST_RARE_SHARE
from oddrows.schema import Range, Shape

N_GAPS = 6
_ENOUGH_VALUES = 4096


class Gaps(NamedTuple):
    """For each column's low and high end, measured outwards, the gaps wider than all before."""

    #: Where each starts to count, ascending. The last is past the column's last value.
    starts: Annotated[Floats, Shape("width", 2, N_GAPS)]
    #: The last is not read, since that gap has no end.
    widths: Annotated[Floats, Shape("width", 2, N_GAPS), Range(0)]

    def widest_passed(self, drawn_in: Floats) -> Floats:
        """For each row, the widest gap that one of its cells is across, or its way into one."""
        widest = np.zeros(len(drawn_in))
        for side, (sign, is_past) in enumerate([(-1, np.less), (1, np.greater)]):
            past = np.flatnonzero(is_past(drawn_in, sign * self.starts[:, side, 0]))
            rows, columns = np.divmod(past, drawn_in.shape[1])
            # Gaps run down the first axis, since NumPy is slow along a short last one.
            starts, widths = (part[:, side].T.take(columns, axis=1) for part in self)
            passed = sign * drawn_in.take(past) - starts
            np.minimum(passed[:-1], widths[:-1], out=passed[:-1])
            np.maximum.at(widest, rows, passed.max(axis=0))
        return widest


def column_gaps(ascending: Floats) -> Floats:
    """A scaled column's `Gaps.starts` and `Gaps.widths`, stacked.

    The column's usual step is taken off each gap, so a count or a flag has none.
    """
    steps = np.diff(np.arcsinh(ascending[:: 1 + len(ascending) // _ENOUGH_VALUES]))
    steps = np.sort(steps[steps > 0])
    usual = steps[(len(steps) - 1) // 2] if len(steps) else 0.0
    n_outer = 1 + math.ceil(MOST_RARE_SHARE * len(ascending))
    found = np.zeros((2, 2, N_GAPS))
    for side, outer in enumerate([-ascending[:n_outer][::-1], ascending[-n_outer:]]):
        outer = np.arcsinh(outer)
        widths = np.diff(outer) - usual
        before = np.maximum.accumulate(np.append(0, widths))[:-1]
        kept = np.flatnonzero(widths > before)[1 - N_GAPS :]
        found[0, side] = outer[-1] + usual
        found[:, side, : len(kept)] = outer[kept] + usual, widths[kept]
    return found
