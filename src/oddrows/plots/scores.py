"""The scores themselves: row by row, and as a distribution."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from oddrows.plots.drawing.axis import ROUND, number_text, set_axis
from oddrows.plots.drawing.frame import finish, prepare
from oddrows.plots.drawing.span import Span
from oddrows.plots.drawing.style import BLUE, INK, RED, Style
from oddrows.plots.points import Points, flagged_label
from oddrows.plots.source import Source, as_results
from oddrows.text import score_text

SCORE = "Outlier score"
_BARS = 50


def score_by_row(source: Source, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each row's score against its position, with the threshold, classes and worst rows."""
    results = as_results(source, X, y)
    points, ax = Points(results), prepare(ax)
    last = max(1, results.n_rows - 1)
    set_axis(ax, "x", Span(0, 0, last, last), "Row, counted from 0", margin=0.02)
    ax.xaxis.set_major_locator(MaxNLocator(8 if last < 100_000 else 5, steps=ROUND, integer=True))
    set_axis(ax, "y", _score_span(points), SCORE)
    positions = results.positions[points.rows].astype(float)
    handles = points.draw(ax, positions, points.scores, results.threshold)
    handles.append(ax.axhline(results.threshold, **threshold_style(results.threshold)))
    return finish(ax, results.headline, handles, points.note)


def score_distribution(
    source: Source, X: Any = None, y: Any = None, *, ax: Axes | None = None
) -> Axes:
    """A histogram of the scores, with the threshold. On its log scale, one row shows."""
    results = as_results(source, X, y)
    span, ax = _score_span(Points(results)), prepare(ax)
    set_axis(ax, "x", span, SCORE)
    # The threshold is an edge, so that no bar straddles it.
    bars = {"edge": float(np.clip(results.threshold, span.low, span.high))}
    bars["width"] = span.length / _BARS
    flagged = results.is_outlier
    edges, total = span.histogram(results.scores, results.weights, **bars)
    _, above = span.histogram(results.scores[flagged], results.weights[flagged], **bars)
    handles: list[Artist] = [
        ax.stairs(total - above, edges, fill=True, color=BLUE, label="ordinary")
    ]
    if flagged.any():
        style: Style = {"fill": True, "color": RED, "label": flagged_label(results)}
        handles.append(ax.stairs(total, edges, baseline=total - above, linewidth=0, **style))
    handles.append(ax.axvline(results.threshold, **threshold_style(results.threshold)))
    ax.set_ylim(0.6, max(10, 1.5 * total.max()))
    ax.set(yscale="log", ylabel="Rows (log scale)")
    ax.yaxis.set_major_formatter(lambda count, _: number_text(count))
    ax.yaxis.set_minor_locator(NullLocator())
    return finish(ax, results.headline, handles)


def _score_span(points: Points) -> Span:
    return Span.of(points.scores, points.scores[points.ordinary], points.results.threshold)


def threshold_style(threshold: float) -> Style:
    label = f"threshold (score {score_text(threshold)})"
    return {"color": INK, "linestyle": "--", "linewidth": 1.1, "zorder": 5, "label": label}
