"""The scores themselves: row by row, and as a distribution."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, NullLocator

from oddrows.plots.points import Points
from oddrows.plots.scales import LARGEST, Span, number_text, set_axis
from oddrows.plots.source import Source, as_findings
from oddrows.plots.style import BLUE, INK, RED, finish, prepare
from oddrows.text import score_text

SCORE = "Outlier score"
_BARS = 50


def score_by_row(source: Source, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each row's score against its position, with the cut, the classes and the worst rows named."""
    findings = as_findings(source, X, y)
    points, ax = Points(findings), prepare(ax)
    last = max(1, findings.n_rows - 1)
    set_axis(ax, "x", Span(0, 0, last, last), "Row, counted from 0", margin=0.02)
    ax.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10], integer=True))
    set_axis(ax, "y", score_span(points), SCORE)
    keys = points.draw(ax, findings.positions[points.rows].astype(float), points.scores)
    keys.append(ax.axhline(findings.threshold, **cut_style(findings.threshold)))
    return finish(ax, findings.headline, keys, points.note)


def score_distribution(
    source: Source, X: Any = None, y: Any = None, *, ax: Axes | None = None
) -> Axes:
    """A histogram of the scores, with the cut. Counts are on a log scale, so one row shows."""
    findings = as_findings(source, X, y)
    span, ax = score_span(Points(findings)), prepare(ax)
    set_axis(ax, "x", span, SCORE)
    first, last, cut = span.forward(np.array([span.low, span.high, findings.threshold]))
    # The cut is an edge, so that no bar straddles it.
    step = (last - first) / _BARS
    edges = cut + step * np.arange((first - cut) // step - 1, (last - cut) // step + 2)
    scored = ~np.isnan(findings.scores)
    bars = np.ceil((span.forward(findings.scores[scored]) - cut) / step) - 1
    bars = (bars - round((edges[0] - cut) / step)).astype(np.int64).clip(0, len(edges) - 2)
    weights, flagged = findings.weights[scored], findings.is_outlier[scored]
    total = np.bincount(bars, weights, len(edges) - 1)
    ordinary = total - np.bincount(bars[flagged], weights[flagged], len(edges) - 1)

    keys: list[Artist] = []
    layers = ((total, RED, f"flagged ({findings.n_flagged:,})"), (ordinary, BLUE, "ordinary"))
    for counts, colour, name in layers[0 if flagged.any() else 1 :]:
        shown = np.where((colour == BLUE) | (total > ordinary), counts, 0)
        ax.stairs(shown, span.inverse(edges).clip(-LARGEST, LARGEST), fill=True, color=colour)
        keys.insert(0, Patch(color=colour, label=name))
    keys.append(ax.axvline(findings.threshold, **cut_style(findings.threshold)))
    ax.set(yscale="log", ylim=(0.6, max(10, 1.5 * total.max())), ylabel="Rows (log scale)")
    ax.yaxis.set_major_formatter(lambda count, _: number_text(count))
    ax.yaxis.set_minor_locator(NullLocator())
    return finish(ax, findings.headline, keys)


def score_span(points: Points) -> Span:
    return Span.of(points.scores, points.scores[points.ordinary], points.findings.threshold)


def cut_style(threshold: float) -> dict[str, Any]:
    label = f"cut ({score_text(threshold)})"
    return {"color": INK, "linestyle": "--", "linewidth": 1.1, "zorder": 5, "label": label}
