"""What a number says when it is held against its own column alone.

A missing cell is NaN, and says nothing.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.kernels.pool import map_blocks
from oddrows.methods.ordered import between
from oddrows.methods.rarity.gaps import N_GAPS, Gaps, column_gaps
from oddrows.methods.scaling import SPREAD_TO_SD, Scaler, sorted_median_and_spread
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


class Margins(NamedTuple):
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
    gaps: Gaps | None

    def validate(self) -> None:
        require((self.runners_up <= self.limits).all(), "no runner-up is beyond its limit")

    @classmethod
    def fit(cls, numbers: Floats, n_jobs: int | None) -> tuple[Margins, Bools]:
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
            centre[j], spread = sorted_median_and_spread(ordered)
            n_off = len(ordered) - len(between(ordered, centre[j], centre[j]))
            if _FEWEST_OFF_MEDIAN <= n_off <= _MOST_OFF_MEDIAN * len(ordered):
                is_sparse[j], spread = True, spread * len(ordered) / n_off
            scale[j] = SPREAD_TO_SD * spread or 1.0
            scaled = Scaler(centre[j], scale[j]).apply(ordered)
            ends[:, j, 0], ends[:, j, 1] = _end(-scaled[::-1]), _end(scaled)
            gaps[:, j] = column_gaps(scaled)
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
        margins = cls(scaler, limits, runners_up, tail_scales, rarities, depths, Gaps(*gaps))
        return margins, is_sparse

    def at_limits(self, scaled: Floats, new: bool) -> tuple[Floats, Floats]:
        """For each row: the summed rarity of the tied limits that it is at, and its top overshoot.

        An overshoot is the log of 1 + how far a cell is beyond all others, in tail scales.
        Unless it is `new`, a cell at the limit is the one that set it, and is held to the next.
        """
        masses, overshoots = np.zeros((2, len(scaled)))
        for side, (sign, is_at) in enumerate([(-1, np.less_equal), (1, np.greater_equal)]):
            reached = np.flatnonzero(is_at(scaled, sign * self.limits[:, side]))
            rows, columns = np.divmod(reached, scaled.shape[1])
            values, limits = sign * scaled.take(reached), self.limits[:, side][columns]
            if not new:
                limits = np.where(values == limits, self.runners_up[:, side][columns], limits)
            masses += np.bincount(rows, self.boundary_rarities[:, side][columns], len(scaled))
            np.maximum.at(overshoots, rows, (values - limits) / self.tail_scales[:, side][columns])
        return masses, np.log1p(overshoots)

    def in_dips(self, drawn_in: Floats) -> Floats:
        """The depth of the dip that each cell lies in, from the asinh of its scaled value."""
        # fmax sends a missing cell to the first bin, which has no dip.
        places = drawn_in / _BIN_WIDTH
        places += N_BINS / 2
        bins = np.fmax(places, 0, out=places).astype(np.int64).clip(0, N_BINS - 1)
        bins += N_BINS * np.arange(drawn_in.shape[1])
        return self.dip_depths.take(bins, mode="clip")  # quicker than checking each index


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
