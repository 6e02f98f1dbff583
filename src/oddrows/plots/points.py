"""Rows as points: which are drawn, how classes and flags are marked, and which are named."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from oddrows.arrays import Bools, Floats, Ints
from oddrows.plots.drawing.point_labels import name_points
from oddrows.plots.drawing.span import Span
from oddrows.plots.drawing.style import BLUE, COLOURS, INK, PALE, RED, Style
from oddrows.plots.drawing.text import literal
from oddrows.results import Results
from oddrows.text import counted

# All flagged rows are drawn, within these bounds; and so many of the others.
_FEWEST_WORST_ROWS, _MOST_WORST_ROWS = 2_000, 10_000
_MOST_OTHER_ROWS = 8_000
_MOST_NAMED, _NAMED_UNFLAGGED = 8, 3
# With 7 colours, these make 56 different pairs.
_MARKERS = "o^sDvPX<"
_MOST_CLASSES = 28
# Of more classes than can be told apart, those with the worst rows are.
_CLASSES_SINGLED_OUT = 10
# More points than this are stored as pixels in SVG and PDF files.
_MOST_VECTOR_POINTS = 3_000


class Points:
    """The scored rows that are drawn, worst first: all of them, or the worst and a sample."""

    def __init__(self, results: Results) -> None:
        self.results = results
        rows = results.ranking
        if results.n_unscored:
            rows = rows[~np.isnan(results.scores[rows])]
        n_flagged = np.count_nonzero(results.is_outlier)
        worst, others = np.split(rows, [np.clip(n_flagged, _FEWEST_WORST_ROWS, _MOST_WORST_ROWS)])
        thinning = max(1.0, len(others) / _MOST_OTHER_ROWS)
        if thinning > 1:
            # Even steps through the ranking keep the shape of the scores' distribution.
            others = others[np.linspace(0, len(others) - 1, _MOST_OTHER_ROWS).astype(np.int64)]
        self.rows: Ints = np.concatenate([worst, others])
        #: How many rows of the table each stands for.
        self.weights: Floats = results.weights[self.rows]
        self.weights[len(worst) :] *= thinning
        self.scores: Floats = results.scores[self.rows]
        self.flagged: Bools = results.is_outlier[self.rows]
        #: The rows that set the scale of an axis.
        self.ordinary: Bools = ~self.flagged
        if self._is_sample and len(others):
            self.ordinary[: len(worst)] = False

    @property
    def _is_sample(self) -> bool:
        return len(self.rows) < self.results.n_rows - self.results.n_unscored

    @property
    def note(self) -> str:
        if not self._is_sample:
            return ""
        drawn, total = len(self.rows), self.results.n_rows
        return f"Drawn: {drawn:,} of {total:,} rows (the worst, and a sample)."

    def note_on_missing(self, *coordinates: Floats) -> str:
        """`note`, and how many rows lack one of the coordinates at which they would be drawn."""
        lost = int(np.isnan(coordinates).any(axis=0).sum())
        line = f"Not drawn, for a missing cell: {counted(lost, 'row')}." if lost else ""
        return f"{self.note}\n{line}".strip()

    @cached_property
    def values(self) -> Floats:
        """The rows, encoded."""
        return self.results.detector.encode(self.results.rows.take(self.rows))

    def span(self, j: int, also: ArrayLike = ()) -> Span:
        """The axis for a scored column, with room for these values too."""
        column, values = self.results.detector.columns_[j], self.values[:, j]
        return Span.of_column(column, np.append(values, also), values[self.ordinary])

    def draw(self, ax: Axes, x: Floats, y: Floats, threshold: float = np.nan) -> list[Artist]:
        """Mark and name the rows at these places, and give the handles for a legend."""
        size = float(np.interp(np.log10(len(x) + 1), [2, 4], [5.5, 2.2]))
        flagged_size = float(np.interp(np.log10(self.flagged.sum() + 1), [1.5, 3.7], [6, 2.2]))
        handles: list[Artist] = []

        def mark(rows: Bools, name: str | None, **style: Any) -> None:
            if rows.any():
                style = {"label": name, "linestyle": "", "mew": 0} | style
                ax.plot(x[rows], y[rows], rasterized=len(x) > _MOST_VECTOR_POINTS, **style)
                if name is not None:
                    style.update(ms=6, alpha=1)
                    handles.append(Line2D([], [], **style))

        flagged = flagged_label(self.results)
        if self.results.labels is None:
            mark(~self.flagged, "ordinary", color=BLUE, marker="o", ms=size, alpha=0.6, zorder=3)
            mark(self.flagged, flagged, color=RED, marker="D", ms=flagged_size, zorder=4)
        else:
            for rows, name, style in _classes(self.results.labels[self.rows]):
                layer = 3.5 - rows.sum() / (len(rows) + 1)  # a small class lies over a large one
                mark(rows, name, ms=size, alpha=0.85, zorder=layer, **style)
                mark(rows & self.flagged, None, ms=flagged_size, zorder=4, **style)
            ring = {"marker": "o", "fillstyle": "none", "mew": flagged_size / 7}
            mark(self.flagged, flagged, color=INK, ms=1.8 * flagged_size, zorder=4, **ring)
        self.name_worst(ax, x, y, threshold)
        return handles

    def name_worst(self, ax: Axes, x: Floats, y: Floats, threshold: float = np.nan) -> None:
        """Name the worst flagged rows that have a place; or the very worst, if none is flagged.

        Names keep off a line drawn across at the height `threshold`.
        """
        places = np.column_stack([x, y])
        is_drawn = ~np.isnan(places).any(axis=1)
        named = np.flatnonzero(self.flagged & is_drawn)[:_MOST_NAMED]
        if not self.flagged.any():
            named = np.flatnonzero(is_drawn)[:_NAMED_UNFLAGGED]
        line = np.linspace((ax.viewLim.x0, threshold), (ax.viewLim.x1, threshold), 100)
        obstacles = np.vstack([places, line])
        name_points(ax, places[named], row_names(self.results, self.rows[named]), obstacles)


def flagged_label(results: Results) -> str:
    return f"flagged ({results.n_flagged:,})"


def row_names(results: Results, rows: Ints) -> list[str]:
    """Each row's identifier, or else its position."""
    column = results.name_column

    def name(row: int) -> str:
        cell = results.shown_rows.cell(row, column) if column else None
        if cell in (None, ""):
            return f"row {results.positions[row]}"
        # A bare number would be taken for the position.
        return (
            f"{literal(column, 10)} {literal(cell, 18)}"
            if str(cell).isdigit()
            else literal(cell, 18)
        )

    return list(map(name, rows.tolist()))


def _classes(labels: Any) -> Iterator[tuple[Bools, str, Style]]:
    """Each class's rows, name and style. The labels come worst row first."""
    classes = [label for label in dict.fromkeys(labels.tolist()) if label is not None]
    told_apart = classes if len(classes) <= _MOST_CLASSES else classes[:_CLASSES_SINGLED_OUT]
    rest = np.ones(len(labels), bool)
    told_apart.sort(key=lambda label: (isinstance(label, str), label))
    for i, label in enumerate(told_apart):
        rows = labels == label
        rest &= ~rows
        style = {"color": COLOURS[i % len(COLOURS)], "marker": _MARKERS[i % len(_MARKERS)]}
        yield rows, literal(label, 24 if len(told_apart) < 15 else 14), style
    hidden = len(classes) - len(told_apart)
    name = f"{hidden:,} other classes" if hidden else "no label"
    yield rest, name, {"color": PALE, "marker": "o"}
