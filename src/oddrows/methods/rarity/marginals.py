"""Each number compared with its own column alone.

A missing cell is NaN, and is skipped.
"""

from __future__ import annotations

import math
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.kernels.asinh import asinh
from oddrows.kernels.pool import map_blocks
from oddrows.kernels.rarity.marginals import look_up_bins, measure_ends
from oddrows.methods.ordered import between
from oddrows.methods.rarity.threshold import MOST_RARE_SHARE
from oddrows.methods.scaling import Scaler, sorted_median_and_scale
from oddrows.methods.subsets import spaced
from oddrows.schema import Range, Shape, require

#: Histogram bins, evenly spaced in asinh of the scaled value, with the median in the middle one.
N_BINS = 129
_BIN_WIDTH = 0.05
_BIN_EDGES = np.sinh(_BIN_WIDTH * (np.arange(1, N_BINS) - N_BINS / 2))
# A dip counts in full with this share of the rows on its emptier side.
_FULL_SIDE_SHARE = 0.2
# A column is sparse if at most this share of its cells are off its median, and at least so many.
_MOST_OFF_MEDIAN, _FEWEST_OFF_MEDIAN = 0.25, 5
_TAIL_VALUES = 10
# Even where the last values tie, a step this small, relative to their size, is no overshoot.
_FINEST_TAIL_SCALE = 0.002
N_GAPS = 6
_VALUES_FOR_USUAL_STEP = 4096


class MarginalMeasures(NamedTuple):
    """For each of n rows, from its numbers one at a time."""

    #: The largest size of the asinh of a scaled cell.
    extremity: Floats
    #: The summed `boundary_rarities` of the limits that the row is at.
    boundary_mass: Floats
    #: The log of 1 + the most tail scales by which a cell is beyond all others.
    overshoot: Floats
    #: The widest gap that a cell is across, or its way into one.
    gap: Floats
    #: n x M: the depth of the dip that each cell lies in.
    dip_depths: Floats


class Gaps(NamedTuple):
    """The empty stretches that part a few cells from the rest of their column, in asinh units.

    For each column's low and high end, measured outwards, these are the gaps wider than all before.
    """

    #: Where each starts to count, ascending. The last is past the column's last value.
    starts: Annotated[Floats, Shape("width", 2, N_GAPS)]
    #: The last is not read, since that gap has no end.
    widths: Annotated[Floats, Shape("width", 2, N_GAPS), Range(0)]


class Marginals(NamedTuple):
    """Each column's two ends (M x 2: low then high, measured outwards), its dips and its gaps."""

    scaler: Scaler
    #: The most extreme value, and the next one, which is the same if they tie.
    limits: Annotated[Floats, Shape("width", 2)]
    runners_up: Annotated[Floats, Shape("width", 2)]
    #: The mean step by which the last few values go outwards.
    tail_scales: Annotated[Floats, Shape("width", 2), Range(above=0)]
    #: Minus the log of the share of rows at the limit; 0 if one row is there alone.
    boundary_rarities: Annotated[Floats, Shape("width", 2)]
    #: M x N_BINS: the log of how much fuller the column is on both sides of a bin than in it.
    dip_depths: Annotated[Floats, Shape("width", N_BINS)]
    gaps: Gaps

    def validate(self) -> None:
        require((self.runners_up <= self.limits).all(), "no runner-up is beyond its limit")

    @classmethod
    def fit(cls, numbers: Floats, n_jobs: int | None) -> tuple[Marginals, Bools]:
        """Measure the columns of an n x M matrix in the user's units, skipping NaN.

        Also gives the sparse columns, such as rainfall or a flag, in which most cells are at the
        median. They are scaled by the other cells alone, which would else all be far out.
        """
        n_rows, width = numbers.shape
        centre, scale = np.zeros(width), np.ones(width)
        ends, below = np.ones((4, width, 2)), np.zeros((width, N_BINS + 1))
        gaps = np.zeros((2, width, 2, N_GAPS))
        is_sparse = np.zeros(width, bool)

        def measure(j: int, ordered: Floats) -> None:
            centre[j], spread = sorted_median_and_scale(ordered)
            n_off = len(ordered) - len(between(ordered, centre[j], centre[j]))
            if _FEWEST_OFF_MEDIAN <= n_off <= _MOST_OFF_MEDIAN * len(ordered):
                is_sparse[j], spread = True, spread * len(ordered) / n_off
            scale[j] = spread or 1.0
            scaled = Scaler(centre[j], scale[j]).apply(ordered)
            ends[:, j, 0], ends[:, j, 1] = _end(-scaled[::-1]), _end(scaled)
            gaps[:, j] = _column_gaps(scaled)
            below[j, 1:-1], below[j, -1] = scaled.searchsorted(_BIN_EDGES), len(scaled)

        def measure_block(start: int, stop: int) -> None:
            columns = numbers[:, start:stop].T.copy()
            columns.sort()
            for j, column in enumerate(columns, start):
                if len(ordered := column[: column.searchsorted(np.nan)]):
                    measure(j, ordered)

        map_blocks(measure_block, width, 1 + 200_000 // n_rows, n_jobs, "Measuring columns")
        limits, runners_up, tail_scales, rarities = ends
        scaler, depths = Scaler(centre, scale), _dip_depths(np.diff(below))
        marginals = cls(scaler, limits, runners_up, tail_scales, rarities, depths, Gaps(*gaps))
        return marginals, is_sparse

    def measure(self, scaled: Floats, new: bool) -> MarginalMeasures:
        """Unless it is `new`, a cell at a limit set that limit, so the next value is used."""
        compressed, totals = asinh(scaled), np.empty((4, len(scaled)))
        ends = self.limits, self.limits if new else self.runners_up, self.tail_scales
        measure_ends(scaled, compressed, *ends, self.boundary_rarities, *self.gaps, totals)
        look_up_bins(self.dip_depths, _BIN_WIDTH, compressed)
        largest, masses, overshoots, gaps = totals
        return MarginalMeasures(largest, masses, np.log1p(overshoots), gaps, compressed)


def _end(ascending: Floats) -> tuple[float, float, float, float]:
    """The high end's limit, runner-up, tail scale and boundary rarity."""
    limit, others = ascending[-1], ascending[-2 - _TAIL_VALUES : -1]
    if not len(others):
        return limit, limit, 1.0, 0.0
    tail_scale = (others - others[0]).mean() + _FINEST_TAIL_SCALE * np.hypot(1, others[-1])
    n_tied = len(between(ascending, limit, limit))
    return limit, others[-1], tail_scale, np.log(len(ascending) / n_tied) if n_tied > 1 else 0.0


def _dip_depths(counts: Floats) -> Floats:
    padded = np.pad(counts, [(0, 0), (1, 1)])
    # The added rows keep chance dips in a thin histogram shallow.
    totals = counts.sum(axis=1, keepdims=True).clip(min=1)
    heights = padded[:, :-2] + counts + padded[:, 2:] + 1.5 + totals / 1000
    peak_below = np.maximum.accumulate(heights, axis=1)
    peak_above = np.maximum.accumulate(heights[:, ::-1], axis=1)[:, ::-1]
    # Between the bulk and a few far rows lies the bulk's own tail, which is no dip.
    below = (counts.cumsum(axis=1) - counts / 2) / totals
    balance = np.minimum(np.minimum(below, 1 - below) / _FULL_SIDE_SHARE, 1)
    return balance * np.log(np.minimum(peak_below, peak_above) / heights)


def _column_gaps(ascending: Floats) -> Floats:
    """A scaled column's `Gaps.starts` and `Gaps.widths`, stacked.

    The column's usual step is taken off each gap, so a count or a flag has none.
    """
    steps = np.diff(asinh(spaced(ascending, _VALUES_FOR_USUAL_STEP)))
    steps = np.sort(steps[steps > 0])
    usual = steps[(len(steps) - 1) // 2] if len(steps) else 0.0
    n_outer = 1 + math.ceil(MOST_RARE_SHARE * len(ascending))
    found = np.zeros((2, 2, N_GAPS))
    for side, outer in enumerate([-ascending[:n_outer][::-1], ascending[-n_outer:]]):
        outer = asinh(outer)
        widths = np.diff(outer) - usual
        before = np.maximum.accumulate(np.append(0, widths))[:-1]
        kept = np.flatnonzero(widths > before)[1 - N_GAPS :]
        found[0, side] = outer[-1] + usual
        found[:, side, : len(kept)] = outer[kept] + usual, widths[kept]
    return found
