"""The range of an axis, laid out so that a few extreme values do not flatten the rest."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.subsets import present
from oddrows.preprocess.columns import Column

MARGIN = 0.06
# In lengths of the bulk of the values: a longer tail is squeezed, from about this far out.
_LONGEST_PLAIN_TAIL = 4.0
_PLAIN_PART_OF_TAIL = 1.5
# The room that a squeezed tail gets, as a share of the linear part.
_TAIL_ROOM = 0.4
# Beyond this, matplotlib's own arithmetic overflows.
_LARGEST = 1e300
# Values closer than this share of their size differ only by rounding.
_FINEST = 1e-12


class Span(NamedTuple):
    """An axis from `low` to `high`: linear from `start` to `stop`, logarithmic outside."""

    low: float
    start: float
    stop: float
    high: float

    @classmethod
    def of(cls, values: Floats, ordinary: Floats, threshold: float = np.nan) -> Span:
        """Room for all the values and the threshold, with most of it for the ordinary values."""
        values = np.append(values, threshold).clip(-_LARGEST, _LARGEST)
        if np.isnan(values).all():
            return cls(0.0, 0.0, 1.0, 1.0)
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        first, last = _bulk(ordinary.clip(low, high)) or (low, high)
        if last < threshold <= last + _LONGEST_PLAIN_TAIL * (last - first):
            last = threshold
        bulk = last - first
        if bulk <= _FINEST * max(abs(first), abs(last), 1e-200):
            is_wide = high - low > _FINEST * max(abs(low), abs(high), 1e-200)
            pad = 0.0 if is_wide else max(0.5, abs(low) / 100)
            return cls(low - pad, low - pad, high + pad, high + pad)
        start = -_linear_end(-values, -first, bulk)
        stop = _linear_end(values, last, bulk)
        return cls(low, start, stop, high)

    @classmethod
    def of_column(cls, column: Column, values: Floats, ordinary: Floats) -> Span:
        if not column.is_categorical:
            return cls.of(values, ordinary)
        low, high = np.nanmin(np.append(values, 0)) - 0.4, len(column.categories) - 0.6
        return cls(low, low, high, high)

    @property
    def is_squeezed(self) -> bool:
        return self.low < self.start or self.stop < self.high

    @property
    def ends(self) -> Floats:
        return self.forward(np.array([self.low, self.high]))

    @property
    def length(self) -> float:
        """How long the whole axis looks, in the units of its linear part."""
        return float(np.ptp(self.ends)) * (self.stop - self.start)

    def forward(self, values: Any) -> Floats:
        """Where values fall along the axis: from 0 to 1 over its linear part."""
        with np.errstate(over="ignore"):
            along = np.subtract(values, self.start) / (self.stop - self.start)
        return self._bend_tails(along.clip(-_LARGEST, _LARGEST), np.log1p)

    def fraction(self, values: Any) -> Floats:
        """Where values fall along the axis: from 0 to 1 over all of it."""
        return (self.forward(values) - self.ends[0]) / np.ptp(self.ends)

    def inverse(self, places: Any) -> Floats:
        with np.errstate(over="ignore"):
            along = self._bend_tails(np.asarray(places, dtype=float), np.expm1)
            return (self.start + along * (self.stop - self.start)).clip(-_LARGEST, _LARGEST)

    def evenly(self, count: int, margin: float = MARGIN) -> Floats:
        """Values that look evenly spaced, from one end of the axis to the other."""
        first, last = self.ends
        pad = margin * (last - first)
        return self.inverse(np.linspace(first - pad, last + pad, count))

    def histogram(
        self, values: Floats, weights: Floats, edge: float, width: float
    ) -> tuple[Floats, Floats]:
        """The edges and weights of bars that look equally wide. Each holds its right-hand edge."""
        (first, last), anchor = self.ends, self.forward(edge)
        step = width / (self.stop - self.start)
        steps = np.arange((first - anchor) // step - 1, (last - anchor) // step + 2)
        edges = np.where(steps == 0, edge, self.inverse(anchor + step * steps))
        known = ~np.isnan(values)
        bars = np.searchsorted(edges[1:-1], values[known])
        return edges, np.bincount(bars, weights[known], len(edges) - 1).astype(float)

    def _bend_tails(self, along: Floats, bend: np.ufunc) -> Floats:
        bent = along
        for side, edge, tail in ((-1, 0, self.start - self.low), (1, 1, self.high - self.stop)):
            if tail:
                softness = _softness(tail / (self.stop - self.start))
                beyond = np.maximum(side * (along - edge), 0)
                bent = np.where(beyond > 0, edge + side * softness * bend(beyond / softness), bent)
        return bent


def whole_bars(values: Floats, edge: float, width: float) -> tuple[float, float]:
    """A bar's edge and width. For whole numbers both are moved, so that each bar spans as many."""
    if np.nan_to_num(values % 1).any():
        return edge, width
    return edge // 1 - 0.5, max(1, round(width))


def _bulk(values: Floats) -> tuple[float, float] | None:
    """The range of all but the outermost few; of the distinct values, if nearly all are equal."""
    values = np.sort(present(values))
    for ordered in (values, np.unique(values)):
        few, tenth = 1 + len(ordered) // 50, 1 + len(ordered) // 10
        if len(ordered) > 2 * few and ordered[few] < ordered[-1 - few]:
            # A heavy tail holds more than a few values, so the middle four fifths have a say too.
            low, high = ordered[tenth], ordered[-1 - tenth]
            fence = _PLAIN_PART_OF_TAIL * (high - low) or np.inf
            first, last = max(ordered[few], low - fence), min(ordered[-1 - few], high + fence)
            return float(first), float(last)
    return None


def _linear_end(values: Floats, last: float, bulk: float) -> float:
    """Where the linear part ends, above a bulk that ends at `last`."""
    if (high := np.nanmax(values)) - last <= _LONGEST_PLAIN_TAIL * bulk:
        return float(high)
    near = values[values <= last + _PLAIN_PART_OF_TAIL * bulk]
    return float(near.max() + bulk / 8)


def _softness(tail: float) -> float:
    """The s for which s ln(1 + tail / s) fills the tail's room, so that the scale has no kink."""
    softness = _TAIL_ROOM
    for _ in range(4):
        softness = _TAIL_ROOM / np.log1p(min(tail, _LARGEST) / softness)
    return softness
