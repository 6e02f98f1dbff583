"""Two columns: the score's contours under the points, with the marks that the detector declares."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from oddrows.arrays import Floats
from oddrows.detectors.core.pictures import Boundary, Ellipse, MarkedPoints, ScoreCircles
from oddrows.errors import InputError
from oddrows.methods.subsets import spaced
from oddrows.plots.drawing.axis import number_text, rounded, set_axis
from oddrows.plots.drawing.frame import finish, prepare
from oddrows.plots.drawing.span import Span
from oddrows.plots.drawing.style import GREEN, GREY, INK, Style, colour_of
from oddrows.plots.points import Points
from oddrows.plots.scores import SCORE, threshold_style
from oddrows.plots.source import Source, as_results
from oddrows.results import Results
from oddrows.text import score_text

_GRID = 130
# Wide, since the boundary lies outside the rows.
_MARGIN = 0.12
_BANDS_EACH_SIDE = 4
_MOST_CIRCLES = 150
_MOST_MARKED_POINTS = 500


def score_contours(source: Source, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The rows over the contours of a new row's score, for any detector of two columns."""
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

    # Rows of one category are jittered, or they would hide each other.
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, points.values.shape)
    places = points.values + jitter * [column.is_categorical for column in columns]
    handles = points.draw(ax, *places.T)
    handles += _outline(ax, mesh, scores, results.threshold, threshold_style(results.threshold))
    for mark in results.detector.pictures.marks(results.detector):
        match mark:
            case Boundary(label, level) if level != results.threshold:
                style: Style = {"color": GREEN, "linewidth": 1.5, "label": label}
                handles += _outline(ax, mesh, scores, level, style)
            case ScoreCircles(label):
                handles += _circles(ax, label, points.scores[:_MOST_CIRCLES], places)
            case Ellipse():
                handles += _ellipse(ax, mark)
            case MarkedPoints(label, values):
                handles += _boxes(ax, label, spaced(values, _MOST_MARKED_POINTS))
    return finish(ax, results.headline, handles, _note(points))


def _note(points: Points) -> str:
    lines, results = [points.note_on_missing(*points.values.T)], points.results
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


def _fill_bands(ax: Axes, mesh: tuple[Floats, ...], scores: Floats, threshold: float) -> None:
    """Blue inside the threshold and orange outside, in bands of equal area."""
    lowest, highest = scores.min(), scores.max()
    sides = scores[scores <= threshold], scores[scores > threshold]
    shares = np.arange(1, _BANDS_EACH_SIDE) / _BANDS_EACH_SIDE
    steps = [
        rounded(q, threshold) for side in sides if len(side) for q in np.quantile(side, shares)
    ]
    levels = np.unique([level for level in (*steps, threshold) if lowest < level < highest])
    if not len(levels):
        return
    n_inside = int((levels <= threshold).sum()) + (highest <= threshold)
    blues = colormaps["Blues"](np.linspace(0.1, 0.34, n_inside)[::-1])
    oranges = colormaps["Oranges"](np.linspace(0, 0.2, len(levels) + 1 - n_inside))
    bands = ax.contourf(
        *mesh, scores, [lowest, *levels, highest], colors=[*blues, *oranges], zorder=0
    )
    bar = ax.figure.colorbar(bands, ax=ax, label=SCORE, ticks=levels, pad=0.02, aspect=30)
    bar.set_ticklabels(
        [score_text(threshold) if level == threshold else number_text(level) for level in levels]
    )
    bar.ax.tick_params(color=GREY, labelsize=9)
    bar.ax.spines[:].set_color(GREY)


def _outline(
    ax: Axes, mesh: tuple[Floats, ...], scores: Floats, level: float, style: Style
) -> list[Artist]:
    if not scores.min() <= level < scores.max():
        return []
    handle = Line2D([], [], **style)
    lines: Style = {"linestyles": handle.get_linestyle(), "linewidths": handle.get_linewidth()}
    ax.contour(*mesh, scores, [level], colors=style["color"], zorder=2, **lines)
    return [handle]


def _circles(ax: Axes, label: str, scores: Floats, places: Floats) -> list[Artist]:
    # The diameter runs from 7 to 34 points, with the logarithm of the score.
    growth = np.log(np.maximum(scores, 1))
    diameters = 7 + 27 * growth / growth.max(initial=np.log(2))
    style: Style = {"facecolors": "none", "edgecolors": GREY, "linewidths": 0.7, "zorder": 2}
    ax.scatter(places[: len(scores), 0], places[: len(scores), 1], s=diameters**2, **style)
    handle: Style = {
        "marker": "o",
        "ms": 10,
        "mew": 0.7,
        "fillstyle": "none",
        "color": GREY,
        "ls": "",
    }
    return [Line2D([], [], label=label, **handle)]


def _ellipse(ax: Axes, mark: Ellipse) -> list[Artist]:
    angles, (x, y), colour = np.linspace(0, 2 * np.pi, 120), mark.mean, colour_of(mark.component)
    with np.errstate(all="ignore"):  # variances in extreme units are out of range
        sd_x, sd_y = np.sqrt(mark.covariance.diagonal())
        lag = np.arccos(np.clip(mark.covariance[0, 1] / sd_x / sd_y, -1, 1))
        outline = x + 2 * sd_x * np.cos(angles), y + 2 * sd_y * np.cos(angles - lag)
    ax.plot(*outline, color=colour, linewidth=1.6, zorder=4)
    style: Style = {
        "marker": "XP"[mark.component % 2],
        "ms": 10,
        "mec": INK,
        "mew": 0.6,
        "zorder": 5,
    }
    return [*ax.plot(x, y, color=colour, label=mark.label, **style)]


def _boxes(ax: Axes, label: str, values: Floats) -> list[Artist]:
    size = 10 if len(values) < 60 else 5
    style: Style = {
        "marker": "s",
        "ms": size,
        "mew": size / 10,
        "fillstyle": "none",
        "color": GREEN,
    }
    return [*ax.plot(*values.T, ls="", label=label, zorder=4, **style)]
