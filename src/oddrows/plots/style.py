"""The look that all plots share. It is set on each axes, never in matplotlib's own settings."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from oddrows.plots.lettering import set_fonts, width

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, RED = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
)
INK, GREY, PALE = "#262626", "#6B6B6B", "#C3CCD4"
COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, RED, INK)

INCHES = (8.0, 4.8)
SMALL = 8.5

# In letters. A longer legend goes beside the axes.
_WIDEST_LEGEND_ROW = 84
_LEGEND_KEY_WIDTH = 6
_TALLEST_LEGEND = 15


def prepare(ax: Axes | None, inches: tuple[float, float] = INCHES) -> Axes:
    """The caller's axes, or new ones that show up in a notebook and on `pyplot.show()`."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=inches, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelsize=9)
    return ax


def finish(ax: Axes, title: str, keys: Sequence[Artist] = (), note: str = "") -> Axes:
    """Add the title, a legend that covers no data, and a footnote."""
    labels = [str(key.get_label()) for key in keys]
    in_one_row = sum(width(label) + _LEGEND_KEY_WIDTH for label in labels) <= _WIDEST_LEGEND_ROW
    if keys:
        ax.legend(
            keys,
            labels,
            loc="lower left" if in_one_row else "upper left",
            bbox_to_anchor=(0, 1) if in_one_row else (1, 1),
            ncols=len(keys) if in_one_row else ceil(len(keys) / _TALLEST_LEGEND),
            frameon=False,
            fontsize=9,
            borderaxespad=0.3,
            borderpad=0.1,
            columnspacing=1.2,
            handlelength=1.6,
            handletextpad=0.4,
        )
    above_legend = 24 if keys and in_one_row else 8
    ax.set_title(title, loc="left", fontsize=11, pad=above_legend, wrap=True)
    if note:
        ax.annotate(
            note,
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
