"""Two columns: the score's contours under the points, with what each method adds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from oddrows.arrays import Floats
from oddrows.errors import InputError
from oddrows.plots.axis import number_text, rounded, set_axis
from oddrows.plots.curves import component_colour, component_label
from oddrows.plots.points import Points
from oddrows.plots.scores import SCORE, cut_style
from oddrows.plots.source import Source, as_results
from oddrows.plots.span import Span
from oddrows.plots.style import GREEN, GREY, INK, Look, finish, prepare
from oddrows.results import Results
from oddrows.text import counted, score_text

_GRID = 130
# Wide, since the boundary lies outside the rows.
_MARGIN = 0.12
_BANDS_EACH_SIDE = 4
_MOST_CIRCLES = 150
_MOST_SUPPORT_VECTORS = 500


def score_contours(source: Source, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The rows over the contours of a new row's score, for any detector of two columns.

    LOF adds a circle that grows with each score; a mixture, its components and their centres;
    SVDD, its ball and support vectors.
    """
    results = as_results(source, X, y)
    columns = results.detector.columns_
    if len(columns) != 2:
        raise InputError(
            f"Contours need two scored columns, and there {'is' if len(columns) == 1 else 'are'} "
            f"{len(columns):,}. Fit with columns=[...] naming two, or use row_map."
        )
    points, ax = Points(results), prepare(ax)
    spans = points.span(0), points.span(1)
    margins = [0.015 if column.is_categorical else _MARGIN for column in columns]
    set_axis(ax, "x", spans[0], columns[0], margins[0])
    set_axis(ax, "y", spans[1], columns[1], margins[1])
    mesh = np.meshgrid(*map(Span.evenly, spans, (_GRID, _GRID), margins))
    scores = _grid_scores(results, mesh)
    _fill_bands(ax, mesh, scores, results.threshold)

    # Rows of one category are shaken apart, or they would hide each other.
    shake = np.random.default_rng(0).uniform(-0.25, 0.25, points.values.shape)
    places = points.values + shake * [column.is_categorical for column in columns]
    keys = points.draw(ax, *places.T)
    keys += _outline(ax, mesh, scores, results.threshold, cut_style(results.threshold))
    if results.method == "svdd" and results.threshold != 0:
        keys += _outline(ax, mesh, scores, 0, {"color": GREEN, "linewidth": 1.5, "label": "ball"})
    if decorate := _DECORATIONS.get(results.method):
        keys += decorate(ax, results.detector, points, places)

    return finish(ax, results.headline, keys, _note(points))


def _note(points: Points) -> str:
    lines, results = [points.note], points.results
    if lost := int(np.isnan(points.values).any(axis=1).sum()):
        lines.append(f"Not drawn, for a missing cell: {counted(lost, 'row')}.")
    flagged = points.values[points.scores > results.threshold]
    if len(flagged) and (results.detector.score_encoded(flagged) <= results.threshold).any():
        lines.append("Contours are for new rows. A drawn row is scored as if it were not there.")
    return "\n".join(lines).strip()


def _grid_scores(results: Results, mesh: tuple[Floats, ...]) -> Floats:
    cells = [
        along.round().clip(-1, len(column.categories) - 1) if column.is_categorical else along
        for along, column in zip(mesh, results.detector.columns_, strict=True)
    ]
    return results.detector.score_encoded(np.dstack(cells).reshape(-1, 2)).reshape(_GRID, _GRID)


def _fill_bands(ax: Axes, mesh: tuple[Floats, ...], scores: Floats, cut: float) -> None:
    """Blue inside the cut and orange outside, in bands of equal area, whatever the far rows."""
    lowest, highest = scores.min(), scores.max()
    sides = scores[scores <= cut], scores[scores > cut]
    shares = np.arange(1, _BANDS_EACH_SIDE) / _BANDS_EACH_SIDE
    steps = [rounded(q, cut) for side in sides if len(side) for q in np.quantile(side, shares)]
    levels = np.unique([level for level in (*steps, cut) if lowest < level < highest])
    if not len(levels):
        return
    n_inside = int((levels <= cut).sum()) + (highest <= cut)
    blues = colormaps["Blues"](np.linspace(0.1, 0.34, n_inside)[::-1])
    oranges = colormaps["Oranges"](np.linspace(0, 0.2, len(levels) + 1 - n_inside))
    bands = ax.contourf(
        *mesh, scores, [lowest, *levels, highest], colors=[*blues, *oranges], zorder=0
    )
    bar = ax.figure.colorbar(bands, ax=ax, label=SCORE, ticks=levels, pad=0.02, aspect=30)
    bar.set_ticklabels(
        [score_text(cut) if level == cut else number_text(level) for level in levels]
    )
    bar.ax.tick_params(color=GREY, labelsize=9)
    bar.ax.spines[:].set_color(GREY)


def _outline(
    ax: Axes, mesh: tuple[Floats, ...], scores: Floats, level: float, look: Look
) -> list[Artist]:
    if not scores.min() <= level < scores.max():
        return []
    key = Line2D([], [], **look)
    lines: Look = {"linestyles": key.get_linestyle(), "linewidths": key.get_linewidth()}
    ax.contour(*mesh, scores, [level], colors=look["color"], zorder=2, **lines)
    return [key]


def _circles(ax: Axes, detector: Any, points: Points, places: Floats) -> list[Artist]:
    scores = points.scores[:_MOST_CIRCLES]
    # The diameter runs from 7 to 34 points, with the logarithm of the factor.
    growth = np.log(np.maximum(scores, 1))
    diameters = 7 + 27 * growth / growth.max(initial=np.log(2))
    look: Look = {"facecolors": "none", "edgecolors": GREY, "linewidths": 0.7, "zorder": 2}
    ax.scatter(places[: len(scores), 0], places[: len(scores), 1], s=diameters**2, **look)
    key: Look = {"marker": "o", "ms": 10, "mew": 0.7, "fillstyle": "none", "color": GREY, "ls": ""}
    return [Line2D([], [], label="circle grows with LOF", **key)]


def _components(ax: Axes, detector: Any, points: Points, places: Floats) -> list[Artist]:
    """Each component's centre, and its ellipse at two standard deviations."""
    angles = np.linspace(0, 2 * np.pi, 120)
    look: Look = {"ms": 10, "mec": INK, "mew": 0.6, "zorder": 5}
    keys: list[Artist] = []
    for k, (x, y) in enumerate(detector.means_):
        covariance, colour = detector.covariances_[k], component_colour(k)
        with np.errstate(all="ignore"):  # variances in extreme units are out of range
            sd_x, sd_y = np.sqrt(covariance.diagonal())
            lag = np.arccos(np.clip(covariance[0, 1] / sd_x / sd_y, -1, 1))
            ellipse = x + 2 * sd_x * np.cos(angles), y + 2 * sd_y * np.cos(angles - lag)
        ax.plot(*ellipse, color=colour, linewidth=1.6, zorder=4)
        label = component_label(k, detector.weights_[k])
        keys += ax.plot(x, y, marker="XP"[k % 2], color=colour, label=label, **look)
    return keys


def _support_vectors(ax: Axes, detector: Any, points: Points, places: Floats) -> list[Artist]:
    vectors = detector.support_vectors_
    shown = vectors[:: 1 + len(vectors) // _MOST_SUPPORT_VECTORS]
    size = 10 if len(shown) < 60 else 5
    look: Look = {"marker": "s", "ms": size, "mew": size / 10, "fillstyle": "none", "color": GREEN}
    label = counted(len(vectors), "support vector")
    return [*ax.plot(*shown.T, ls="", label=label, zorder=4, **look)]


_DECORATIONS: dict[str, Callable[[Axes, Any, Points, Floats], list[Artist]]] = {
    "lof": _circles,
    "mixture": _components,
    "svdd": _support_vectors,
}
