"""One column in the history and in the new file, as a picture."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from oddrows.arrays import Bools
from oddrows.methods.subsets import present
from oddrows.monitoring.column import ComparedColumn
from oddrows.plots.drawing.axis import ROUND, set_axis
from oddrows.plots.drawing.frame import finish, prepare
from oddrows.plots.drawing.span import Span, whole_bars
from oddrows.plots.drawing.style import BLUE, PALE, RED
from oddrows.plots.drawing.text import literal

_MOST_BINS, _MOST_BARS = 40, 7
# A histogram says little once this many more of the cells have no value.
_LOST_SHARE = 0.05


def before_and_after(column: ComparedColumn, is_faulty: bool, ax: Axes) -> Axes:
    """A histogram of numbers or dates; otherwise bars for the kinds of cell that changed most."""
    ax, colour = prepare(ax), RED if is_faulty else BLUE
    has_values = len(present(column.before)) and len(present(column.after))
    has_numbers = column.is_measured and has_values and column.share_lost < _LOST_SHARE
    draw = _histograms if has_numbers else _bars
    return finish(ax, "", draw(column, colour, ax))


def against_partner(column: ComparedColumn, partner: ComparedColumn, ax: Axes) -> Axes:
    """Two columns that no longer go together as they did."""
    ax = prepare(ax)
    for which, each in (("x", partner), ("y", column)):
        assert each.fitted is not None
        span = Span.of_column(each.fitted, np.r_[each.before, each.after], each.before)
        set_axis(ax, which, span, each.fitted)  # type: ignore[arg-type]
    handles = [
        ax.scatter(partner.before, column.before, 9, PALE, linewidths=0, label="History"),
        ax.scatter(partner.after, column.after, 7, RED, alpha=0.6, linewidths=0, label="This file"),
    ]
    return finish(ax, "", handles)


def _histograms(column: ComparedColumn, colour: str, ax: Axes) -> list[Artist]:
    assert column.fitted is not None
    before, after = present(column.before), present(column.after)
    span = Span.of(np.r_[before, after], before)
    set_axis(ax, "x", span, column.fitted)
    n_bins = int(np.clip(2 * np.sqrt(len(after)), 12, _MOST_BINS))
    edge, width = whole_bars(before, span.start, span.length / n_bins)
    (edges, then), (_, now) = (
        span.histogram(side, np.full(len(side), 1 / len(side)), edge, width)
        for side in (before, after)
    )
    ax.yaxis.set_major_locator(MaxNLocator(4, steps=ROUND))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_ylabel("Share of rows")
    return [
        ax.stairs(then, edges, fill=True, color=PALE, label="History"),
        ax.stairs(now, edges, color=colour, linewidth=1.8, label="This file"),
    ]


def _bars(column: ComparedColumn, colour: str, ax: Axes) -> list[Artist]:
    shares = {name: sides for name, sides in _shares(column).items() if any(sides)}
    changed = sorted(shares, key=lambda name: -abs(shares[name][1] - shares[name][0]))[:_MOST_BARS]
    names = [name for name in shares if name in changed]
    places, (then, now) = -np.arange(len(names)), np.array([shares[name] for name in names]).T
    handles: list = [
        ax.barh(places + 0.2, then, 0.38, color=PALE, label="History"),
        ax.barh(places - 0.2, now, 0.38, color=colour, label="This file"),
    ]
    ax.set_yticks(places, [literal(name, 20) for name in names])
    ax.set(xlabel="Share of rows", ylim=(min(-len(names), -3) + 0.4, 0.6))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return handles


def _shares(column: ComparedColumn) -> dict[str, tuple[float, float]]:
    """The share of each kind of cell, before and after."""

    def of(before: Bools, after: Bools) -> tuple[float, float]:
        return float(before.mean()), float(after.mean())

    filled = of(~np.isnan(column.before), ~np.isnan(column.after))
    shares = {"(a value)": filled}
    if column.constant:
        others = float(column.differs_from_constant.mean())
        shares = {"(usual value)": (filled[0], filled[1] - others), "(another value)": (0, others)}
    elif column.fitted and column.is_categorical:
        names = ["(a new category)", *column.fitted.categories]
        n_before, n_after = column.category_counts
        before, after = n_before / len(column.before), n_after / len(column.after)
        shares = dict(zip(names, zip(before, after, strict=True), strict=True))
    unread = of(column.invalid_before, column.invalid_after)
    return shares | {"(blank)": of(*column.blanks), "(unreadable)": unread}
