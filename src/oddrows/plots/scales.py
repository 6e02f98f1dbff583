"""Axes in the user's units, on which a few extreme values do not flatten the rest."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, date2num
from matplotlib.ticker import MaxNLocator, NullLocator

from oddrows.arrays import Floats
from oddrows.plots.lettering import literal
from oddrows.tables.columns import Column, Kind

# A tail is squeezed once it is this many times as long as the bulk of the values.
_LONGEST_PLAIN_TAIL = 4.0
# The room that a squeezed tail gets, as a share of the linear part.
_TAIL_ROOM = 0.45
_MARGIN = 0.06
# Beyond this, matplotlib's own arithmetic overflows.
LARGEST = 1e150
_MOST_CATEGORIES_NAMED = {"x": 8, "y": 16}


class Span(NamedTuple):
    """An axis from `low` to `high`: linear from `start` to `stop`, logarithmic outside."""

    low: float
    start: float
    stop: float
    high: float

    @classmethod
    def of(cls, values: Floats, ordinary: Floats, cut: float = np.nan) -> Span:
        """Room for all the values and the cut, with most of it for the ordinary values."""
        values = np.append(values, cut).clip(-LARGEST, LARGEST)
        if np.isnan(values).all():
            return cls(0.0, 0.0, 1.0, 1.0)
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        first, last = _bulk(ordinary.clip(low, high)) or (low, high)
        if last < cut <= last + _LONGEST_PLAIN_TAIL * (last - first):
            last = cut
        bulk = last - first
        if not bulk:
            pad = 0.0 if high > low else max(0.5, abs(low) / 100)
            return cls(low - pad, low - pad, high + pad, high + pad)
        longest = _LONGEST_PLAIN_TAIL * bulk
        start = low if first - low <= longest else first - bulk / 4
        stop = high if high - last <= longest else last + bulk / 4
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

    def forward(self, values: Any) -> Floats:
        """Where values fall along the axis: from 0 to 1 over its linear part."""
        along = (np.clip(values, -LARGEST, LARGEST) - self.start) / (self.stop - self.start)
        return self._bend_tails(along, np.log1p)

    def inverse(self, places: Any) -> Floats:
        with np.errstate(over="ignore"):
            along = self._bend_tails(np.asarray(places, dtype=float), np.expm1)
            return (self.start + along * (self.stop - self.start)).clip(-LARGEST, LARGEST)

    def evenly(self, count: int, margin: float = _MARGIN) -> Floats:
        """Values that look evenly spaced, from one end of the axis to the other."""
        first, last = self.forward(np.array([self.low, self.high]))
        pad = margin * (last - first)
        return self.inverse(np.linspace(first - pad, last + pad, count))

    def _bend_tails(self, along: Floats, bend: np.ufunc) -> Floats:
        bent = along
        for side, edge, tail in ((-1, 0, self.start - self.low), (1, 1, self.high - self.stop)):
            if tail:
                softness = _softness(tail / (self.stop - self.start))
                beyond = np.maximum(side * (along - edge), 0)
                bent = np.where(beyond > 0, edge + side * softness * bend(beyond / softness), bent)
        return bent


def set_axis(
    ax: Axes, which: Literal["x", "y"], span: Span, label: str | Column, margin: float = _MARGIN
) -> None:
    """Give an axis its range, label and ticks. A squeezed tail is shaded, and the label says so."""
    axis = ax.xaxis if which == "x" else ax.yaxis
    column = label if isinstance(label, Column) else Column(label, Kind.NUMBER)
    low, high = span.evenly(2, margin)
    text = literal(column.name, 48)
    if span.is_squeezed:
        (ax.set_xscale if which == "x" else ax.set_yscale)(
            "function", functions=(span.forward, span.inverse)
        )
        shade = ax.axvspan if which == "x" else ax.axhspan
        for edge, end, limit in ((span.start, span.low, low), (span.stop, span.high, high)):
            if edge != end:
                shade(edge, limit, color="black", alpha=0.05, linewidth=0, zorder=1)
        text += " (log scale where shaded)" if which == "x" else "\n(log scale where shaded)"
    ax.set(**{f"{which}lim": (low, high), f"{which}label": text})
    axis.set_minor_locator(NullLocator())
    if column.is_categorical:
        _name_categories(axis, column, span, _MOST_CATEGORIES_NAMED[which])
    elif column.kind == Kind.DATE:
        ticks = _with_tail_ticks(_date_ticks(column, span), span, np.floor)
        axis.set_ticks(ticks, [column.format(tick).replace(" ", "\n") for tick in ticks])
    elif span.is_squeezed:
        ticks = _with_tail_ticks(MaxNLocator(5).tick_values(span.start, span.stop), span, _rounded)
        axis.set_ticks(ticks, [number_text(tick) for tick in ticks])
    else:
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda value, _: number_text(value))


def number_text(value: float) -> str:
    """A tick's value in full, with no offset or power of ten set aside in a corner."""
    text = f"{value + 0.0:,.11g}" if 1e-4 <= abs(value) < 1e11 else f"{value + 0.0:.11g}"
    return text.replace("-", "\N{MINUS SIGN}")


def _bulk(values: Floats) -> tuple[float, float] | None:
    """The range of all but the outermost few; of the distinct values, if nearly all are equal."""
    values = np.sort(values[~np.isnan(values)])
    for ordered in (values, np.unique(values)):
        outermost = 1 + len(ordered) // 50
        if len(ordered) > 2 * outermost and ordered[outermost] < ordered[-1 - outermost]:
            return float(ordered[outermost]), float(ordered[-1 - outermost])
    return None


def _softness(tail: float) -> float:
    """The s for which s ln(1 + tail / s) fills the tail's room, so that the scale has no kink."""
    softness = _TAIL_ROOM
    for _ in range(4):
        softness = _TAIL_ROOM / np.log1p(min(tail, LARGEST) / softness)
    return softness


def _with_tail_ticks(linear: Floats, span: Span, rounded: Any) -> Floats:
    """The linear part's ticks, and round ones in each squeezed tail that keep clear of them."""
    ticks = linear[(linear >= span.start) & (linear <= span.stop)].tolist()
    for edge, end in ((span.start, span.low), (span.stop, span.high)):
        if edge != end:
            halfway = span.inverse(span.forward(np.array([edge, end])).mean())
            for value in (end, float(halfway)):
                tick = edge + rounded(value - edge) if rounded is np.floor else rounded(value)
                if (np.abs(span.forward(np.array(ticks)) - span.forward(tick)) > 0.15).all():
                    ticks.append(tick)
    return np.sort(ticks)


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def _date_ticks(column: Column, span: Span) -> Floats:
    first, last = column.decode(span.start), column.decode(span.stop)
    ticks = AutoDateLocator(minticks=3, maxticks=6).tick_values(first, last)
    return np.asarray(ticks) - date2num(datetime(1970, 1, 1))


def _name_categories(axis: Axis, column: Column, span: Span, most: int) -> None:
    codes = range(round(span.low), len(column.categories))
    codes = codes[:: 1 + (len(codes) - 1) // most]
    widest = 24 if axis.axis_name == "y" else min(24, 64 // len(codes))
    names = [literal(column.format(code), widest) if code >= 0 else "(unseen)" for code in codes]
    axis.set_ticks(codes, names)
