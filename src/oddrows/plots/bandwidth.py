"""How cross-validation chose a kernel density's bandwidth."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from oddrows.errors import InputError
from oddrows.plots.drawing.axis import number_text, set_axis
from oddrows.plots.drawing.frame import finish, prepare
from oddrows.plots.drawing.span import Span
from oddrows.plots.drawing.style import BLUE, RED
from oddrows.plots.source import Source
from oddrows.results import Results


def bandwidth_criterion(source: Source, *, ax: Axes | None = None) -> Axes:
    """The LSCV criterion of each bandwidth that the detector tried. It needs no table."""
    detector = source.detector if isinstance(source, Results) else source
    search = detector.pictures.bandwidths(detector) if hasattr(detector, "threshold_") else None
    if search is None:
        raise InputError("This needs a fitted detector that chose its bandwidth by 'lscv'.")
    order = np.argsort(search.widths)
    widths, criterion, chosen = search.widths[order], search.criterion[order], search.chosen
    criterion = np.where(np.isfinite(criterion), criterion, np.nan)

    ax = prepare(ax)
    # Narrow kernels send the criterion far up, which must not flatten the dip.
    set_axis(ax, "y", Span.of(criterion, criterion[criterion < 0]), "LSCV criterion")
    ax.set(xscale="log", xlabel=f"Bandwidth, in {search.units}")
    decades = np.log10(widths[-1] / widths[0])
    multiples = range(1, 10) if decades < 1 else (1, 2, 5) if decades < 3 else (1,)
    ax.xaxis.set_major_locator(LogLocator(subs=tuple(multiples)))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(lambda width, _: number_text(width))
    handles = ax.plot(widths, criterion, "o-", color=BLUE, ms=4, label="tried")
    least = criterion[np.abs(widths - chosen).argmin()]
    handles += ax.plot(chosen, least, "D", color=RED, ms=8, label=f"chosen ({chosen:.3g})")
    return finish(ax, "Least-squares cross-validation of the bandwidth", handles)
