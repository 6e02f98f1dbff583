"""The axes of a plot, with their title, legend and footnote. No global setting is changed."""

from collections.abc import Sequence
from math import ceil
from typing import Any, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from oddrows.plots.drawing.style import GREY, INCHES, SMALL
from oddrows.plots.drawing.text import set_fonts, width, wrapped

_LETTERS_AN_INCH = 14.5
# In letters.
_LEGEND_HANDLE_WIDTH = 6
_TALLEST_LEGEND = 15


def blank_axes(inches: tuple[float, float] = INCHES, new_figure: Any = Figure) -> Axes:
    """Axes on a figure of their own, which pyplot knows nothing of unless it makes the figure."""
    layout = ConstrainedLayoutEngine(w_pad=0.12, h_pad=0.1)
    return new_figure(figsize=inches, layout=layout).add_subplot()


def prepare(ax: Axes | None, inches: tuple[float, float] = INCHES) -> Axes:
    """The caller's axes, or new ones that show up in a notebook and on `pyplot.show()`."""
    if ax is None:
        from matplotlib import pyplot

        ax = blank_axes(inches, pyplot.figure)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelsize=9)
    return ax


def finish(ax: Axes, title: str, handles: Sequence[Artist] = (), note: str = "") -> Axes:
    """Add the title, a legend that covers no data, and a footnote."""
    legend_lines = _add_legend(ax, handles) if handles else 0
    ax.set_title(title, loc="left", fontsize=11, pad=10 + 14 * legend_lines, wrap=True)
    if note:
        ax.annotate(
            wrapped(note, _room(ax)),
            (0, 0),
            xycoords=("axes fraction", ax.xaxis.label),
            xytext=(0, -4),
            textcoords="offset points",
            va="top",
            fontsize=SMALL,
            color=GREY,
        )
    set_fonts(ax)
    return ax


def _add_legend(ax: Axes, handles: Sequence[Artist]) -> int:
    """Put it above the axes and give its number of lines; or, if it needs over two, beside them."""
    labels = [str(handle.get_label()) for handle in handles]
    widths = np.array([width(label) + _LEGEND_HANDLE_WIDTH for label in labels])

    def fits(lines: int) -> bool:
        return sum(map(max, np.array_split(widths, ceil(len(handles) / lines)))) <= _room(ax)

    lines = next(filter(fits, (1, 2)), 0)
    ax.legend(
        handles,
        labels,
        loc="lower left" if lines else "upper left",
        bbox_to_anchor=(0, 1) if lines else (1, 1),
        ncols=ceil(len(handles) / (lines or _TALLEST_LEGEND)),
        frameon=False,
        fontsize=9,
        borderaxespad=0.4,
        borderpad=0.1,
        columnspacing=1.2,
        handlelength=1.6,
        handletextpad=0.4,
    )
    return lines


def _room(ax: Axes) -> int:
    """How many letters fit across the axes."""
    return int(_LETTERS_AN_INCH * ax.bbox.width / root_figure(ax).dpi)


def root_figure(ax: Axes) -> Figure:
    return cast(Figure, ax.get_figure(root=True))
