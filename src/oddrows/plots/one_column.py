"""One column's histogram, under what the detector fitted to it."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from oddrows.detectors.core.pictures import Curve
from oddrows.plots.drawing.axis import ROUND, number_text, set_axis
from oddrows.plots.drawing.frame import finish, prepare
from oddrows.plots.drawing.span import whole_bars
from oddrows.plots.drawing.style import PALE, RED, Style, colour_of
from oddrows.plots.drawing.text import literal
from oddrows.plots.points import Points, flagged_label
from oddrows.plots.scores import threshold_style
from oddrows.plots.source import Source, as_results, find_column
from oddrows.preprocess.columns import Kind
from oddrows.results import Results

_CURVE_POINTS = 500
_MOST_BARS = 100
# Past this many, the lines where the score crosses the threshold would hide the data.
_MOST_CROSSINGS = 8


class Histogram:
    """A scored column's bars, as a density, and a grid on which to draw curves over them."""

    def __init__(self, results: Results, column: str | int | None) -> None:
        self.j, self.points = find_column(results, column), Points(results)
        self.column = results.detector.columns_[self.j]
        self.values, self.span = self.points.values[:, self.j], self.points.span(self.j)
        self.grid = self.span.evenly(_CURVE_POINTS)
        self.edges, counts = self.span.histogram(self.values, self.points.weights, *self._bar())
        widths = np.diff(self.edges)
        self.heights = counts / max(1.0, counts.sum()) / np.where(widths > 0, widths, np.inf)

    def _bar(self) -> tuple[float, float]:
        """An edge and a round width."""
        if self.column.is_categorical:
            return 0.5, 1.0
        count = int(np.clip(3 * np.sqrt(len(self.values)), 12, _MOST_BARS))
        first, second, *_ = MaxNLocator(count, steps=ROUND).tick_values(0, self.span.length)
        width = second - first
        return whole_bars(self.values, self.span.start // width * width, width)

    def draw(self, ax: Axes, curves: list[Curve]) -> list[Artist]:
        """Draw the bars and these curves, and give the curves' handles for a legend."""
        set_axis(ax, "x", self.span, self.column)
        ax.stairs(self.heights, self.edges, fill=True, color=PALE, zorder=2)
        if self.column.is_categorical and len(self.edges) < _MOST_BARS:
            ax.vlines(self.edges, 0, self.heights.max(), color="white", linewidth=2, zorder=2)
        ax.yaxis.set_major_locator(MaxNLocator(4, steps=ROUND))
        ax.yaxis.set_major_formatter(lambda density, _: number_text(density))
        style: Style = {"linewidth": 2, "zorder": 3}
        return [
            ax.plot(self.grid, density(self.grid), label=label, color=colour_of(role), **style)[0]
            for label, density, role in curves
        ]

    def top(self, curves: list[Curve]) -> float:
        """Room for the bars, and for the curves unless they would flatten the bars."""
        tallest = self.heights.max() or 1.0
        peaks = (np.nan_to_num(curve.density(self.grid)).max() for curve in curves)
        return 1.08 * min(max(tallest, *peaks, 0.0), 2 * tallest)

    @property
    def height_label(self) -> str:
        if self.column.is_categorical:
            return "Share of rows"
        unit = (
            "day" if self.column.kind == Kind.DATE else f"unit of {literal(self.column.name, 16)}"
        )
        return f"Share of rows per {unit}"


def column_fit(
    source: Source,
    X: Any = None,
    y: Any = None,
    *,
    column: str | int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A column's histogram, with the densities that the detector fitted, and the flagged rows.

    Of several columns, the default is the one that marks out the worst row.
    """
    results = as_results(source, X, y)
    histogram, ax = Histogram(results, column), prepare(ax)
    points, detector = histogram.points, results.detector
    curves = detector.pictures.curves(detector, histogram.j)
    handles, top = histogram.draw(ax, curves), histogram.top(curves)
    ax.set(ylim=(0, top), ylabel=histogram.height_label)

    if points.flagged.any():
        flagged, rug = histogram.values[points.flagged], np.full(len(points.rows), 0.035 * top)
        style: Style = {"marker": "D", "ms": 6 if len(flagged) < 50 else 3, "mew": 0, "zorder": 4}
        label = flagged_label(results)
        handles += ax.plot(flagged, rug[points.flagged], ls="", color=RED, label=label, **style)
        points.name_worst(ax, histogram.values, rug)
    if len(detector.columns_) == 1 and not histogram.column.is_categorical:
        is_outside = detector.score_encoded(histogram.grid[:, None]) > results.threshold
        steps = np.flatnonzero(np.diff(is_outside))
        if 0 < len(steps) <= _MOST_CROSSINGS:
            crossings = (histogram.grid[steps] + histogram.grid[steps + 1]) / 2
            handles.append(ax.vlines(crossings, 0, top, **threshold_style(results.threshold)))
    return finish(ax, results.headline, handles, points.note)
