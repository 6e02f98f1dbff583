"""EM closing in on a column's signal and noise: as small multiples, and as an animation."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.animation import PillowWriter
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from oddrows.detectors.core.pictures import Curve, Pictures
from oddrows.detectors.core.registry import METHODS, detector_class
from oddrows.errors import InputError
from oddrows.plots.drawing.frame import finish, prepare, root_figure
from oddrows.plots.one_column import Histogram
from oddrows.plots.source import Source, as_results
from oddrows.results import Results

_PANEL_ROWS, _PANEL_COLUMNS = 2, 3
_MOST_FRAMES = 15
_FRAMES_A_SECOND = 3
_FRAMES_HELD_AT_END = 5


def check_has_iterations(pictures: Pictures) -> Callable[[Any, int], list[list[Curve]]]:
    if pictures.iterations is None:
        able = " or ".join(repr(m) for m in METHODS if detector_class(m).pictures.iterations)
        raise InputError(
            f"Only the method {able} has EM iterations to draw. "
            "Use that method, or save a still picture as .png, .svg or .pdf."
        )
    return pictures.iterations


def em_iterations(
    source: Source,
    X: Any = None,
    y: Any = None,
    *,
    column: str | int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A column's fit at up to six iterations. The panels are `ax.child_axes`."""
    steps = _Steps(as_results(source, X, y), column)
    ax, shown = prepare(ax), steps.spread(_PANEL_ROWS * _PANEL_COLUMNS)
    n_rows = 1 if len(shown) <= _PANEL_COLUMNS else _PANEL_ROWS
    n_columns = -(-len(shown) // n_rows)
    ax.set_axis_off()
    for i, iteration in enumerate(shown):
        row, place = divmod(i, n_columns)
        box = (place / n_columns, 1 - (row + 1) / n_rows, 0.92 / n_columns, 0.84 / n_rows)
        panel = prepare(ax.inset_axes(box))
        handles = steps.draw(panel, iteration)
        panel.set_title(steps.name(iteration), loc="left", fontsize=9, pad=3)
        is_lowest = i + n_columns >= len(shown)
        panel.tick_params(labelleft=place == 0, labelbottom=is_lowest, labelsize=8)
        panel.set(ylabel="Density" if place == 0 else "")
        panel.xaxis.label.set_visible(i == (n_rows - 1) * n_columns + (n_columns - 1) // 2)
    return finish(ax, "EM closes in on the signal and the noise.", handles)


def save_animation(results: Results, ax: Axes, path: Path) -> None:
    """Write a GIF of the iterations, and leave the last one on the axes."""
    steps, figure = _Steps(results, None), root_figure(ax)
    writer, shown = PillowWriter(fps=_FRAMES_A_SECOND), steps.spread(_MOST_FRAMES)
    with writer.saving(figure, path, dpi=75):
        for iteration in shown:
            ax.clear()
            handles = steps.draw(prepare(ax), iteration)
            finish(ax, steps.name(iteration), handles)
            writer.grab_frame()
            figure.set_layout_engine("none")  # or the axes would shift as the legend changes
        for _ in range(_FRAMES_HELD_AT_END):
            writer.grab_frame()


class _Steps:
    def __init__(self, results: Results, column: str | int | None) -> None:
        iterations = check_has_iterations(results.detector.pictures)
        self._histogram = Histogram(results, column)
        self._curves = iterations(results.detector, self._histogram.j)
        self._last = len(self._curves) - 1

    def spread(self, most: int) -> list[int]:
        """The start, the end, and iterations between: more of the early ones, which move most."""
        if self._last < most:
            return list(range(self._last + 1))
        spaced = np.geomspace(1, self._last, most - 1).round()
        return [0, *np.maximum(spaced, np.arange(1, most)).astype(int).tolist()]

    def name(self, iteration: int) -> str:
        return f"Iteration {iteration} of {self._last}" if iteration else "Start"

    def draw(self, ax: Axes, iteration: int) -> list[Artist]:
        histogram = self._histogram
        handles = histogram.draw(ax, self._curves[iteration])
        ax.set(ylim=(0, histogram.top(self._curves[-1])), ylabel=histogram.height_label)
        return handles
