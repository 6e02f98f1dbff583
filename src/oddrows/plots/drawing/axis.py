"""Axes in the user's units: numbers, dates or categories, with ticks that never collide."""

from datetime import datetime
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, date2num
from matplotlib.ticker import Locator, MaxNLocator, NullLocator

from oddrows.methods.subsets import spaced
from oddrows.plots.drawing.span import MARGIN, Span
from oddrows.plots.drawing.text import literal, width
from oddrows.preprocess.columns import Column, Kind

#: The leading digits that ticks step by.
ROUND = (1, 2, 5, 10)
_MOST_CATEGORIES_NAMED = 40
# From here on, a round number is written with an exponent.
_LARGE = 1e10
# In points, for a tick label.
_LETTER_WIDTH, _LINE_HEIGHT = 6.0, 11.0


def set_axis(
    ax: Axes, which: Literal["x", "y"], span: Span, label: str | Column, margin: float = MARGIN
) -> None:
    """Give an axis its range, label and ticks. A squeezed tail is shaded, and the label says so."""
    axis = ax.xaxis if which == "x" else ax.yaxis
    column = label if isinstance(label, Column) else Column(label, Kind.NUMBER)
    low, high = span.evenly(2, margin)
    text = literal(column.name, 48)
    if span.is_squeezed:
        set_scale, shade = (
            (ax.set_xscale, ax.axvspan) if which == "x" else (ax.set_yscale, ax.axhspan)
        )
        set_scale("function", functions=(span.forward, span.inverse))
        for edge, end, limit in ((span.start, span.low, low), (span.stop, span.high, high)):
            if edge != end:
                shade(edge, limit, color="black", alpha=0.05, linewidth=0, zorder=1)
        text += " (log scale where shaded)" if which == "x" else "\n(log scale where shaded)"
    ax.set(**{f"{which}lim": (low, high), f"{which}label": text})
    axis.set_minor_locator(NullLocator())

    if column.kind == Kind.NUMBER and not span.is_squeezed:
        is_crowded = which == "x" and len(number_text(rounded(span.stop, span.start))) > 5
        axis.set_major_locator(MaxNLocator(5 if is_crowded else "auto", steps=ROUND))
        axis.set_major_formatter(lambda value, _: _tick_text(column, value))
    else:
        labels = (
            _category_ticks(column, span, which)
            if column.is_categorical
            else _value_ticks(column, span)
        )
        axis.set_major_locator(_SpacedTicks(labels))
        axis.set_major_formatter(
            lambda value, _: labels.get(value) or literal(column.format(value))
        )


def number_text(value: float) -> str:
    """A tick's value in full, with no offset or power of ten set aside in a corner."""
    text = f"{value + 0.0:,.13g}"
    if abs(value) >= _LARGE:
        text = min(
            text, np.format_float_scientific(value, 12, trim="-").replace(".e", "e"), key=len
        )
    return text.replace("-", "\N{MINUS SIGN}")


def _tick_text(column: Column, value: float) -> str:
    return number_text(value) if column.is_plain_number else column.format(value)


def rounded(value: float, origin: float) -> float:
    """`value`, keeping two significant digits of its distance from `origin`."""
    if value == origin:
        return value
    return round(float(value), 1 - int(np.log10(abs(value - origin)) // 1))


class _SpacedTicks(Locator):
    """Of labelled ticks in order of preference, those that have room at the size being drawn."""

    def __init__(self, labels: dict[float, str]) -> None:
        self._labels = labels

    def __call__(self) -> list[float]:
        axis: Any = self.axis
        is_x = axis.axis_name == "x"
        low, high, *places = axis.get_transform().transform(
            np.array([*axis.get_view_interval(), *self._labels])
        )
        length = 72 * axis.axes.bbox.size[0 if is_x else 1] / axis.axes.figure.dpi
        kept: dict[float, tuple[float, float]] = {}
        for (tick, label), place in zip(self._labels.items(), places, strict=True):
            lines, centre = label.split("\n"), length * (place - low) / (high - low)
            size = (
                _LETTER_WIDTH * (max(map(width, lines)) + 1)
                if is_x
                else _LINE_HEIGHT * (len(lines) + 0.2)
            )
            if all(abs(centre - other) >= (size + its) / 2 for other, its in kept.values()):
                kept[tick] = centre, size
        return sorted(kept)


def _value_ticks(column: Column, span: Span) -> dict[float, str]:
    """A tick at the end of each squeezed tail, those of the linear part, then one in each tail."""
    tails = [(edge, end) for edge, end in (span[1::-1], span[2:]) if edge != end]
    middles = [(edge, span.inverse(span.forward([edge, end]).mean())) for edge, end in tails]
    if column.kind == Kind.DATE:
        first, last = column.decode(span.start), column.decode(span.stop)
        dates = AutoDateLocator(minticks=3, maxticks=7).tick_values(first, last)
        linear = np.asarray(dates) - date2num(datetime(1970, 1, 1))
        ends, inner = ([float(np.floor(day)) for _, day in part] for part in (tails, middles))
    else:
        linear = MaxNLocator(6, steps=ROUND).tick_values(span.start, span.stop)
        ends, inner = ([rounded(float(v), edge) for edge, v in part] for part in (tails, middles))
    ticks = [*ends, *linear[(linear >= span.start) & (linear <= span.stop)].tolist(), *inner]
    return {tick: _tick_text(column, tick).replace(" ", "\n") for tick in ticks}


def _category_ticks(column: Column, span: Span, which: str) -> dict[float, str]:
    codes = range(round(span.low), len(column.categories))
    widest = 24 if which == "y" else int(np.clip(60 // len(codes), 10, 24))
    return {
        code: literal(column.format(code), widest) if code >= 0 else "(unseen)"
        for code in spaced(codes, _MOST_CATEGORIES_NAMED)
    }
