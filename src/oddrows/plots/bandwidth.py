"""How cross-validation chose a kernel density's bandwidth."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from oddrows.arrays import Floats
from oddrows.errors import InputError
from oddrows.plots.axis import number_text, set_axis
from oddrows.plots.source import Source
from oddrows.plots.span import Span
from oddrows.plots.style import BLUE, RED, finish, prepare
from oddrows.results import Results


def bandwidth_criterion(source: Source, *, ax: Axes | None = None) -> Axes:
    """The LSCV criterion of each bandwidth that a `KDEDetector` tried. It needs no table."""
    detector: Any = source.detector if isinstance(source, Results) else source
    if not has_criterion(detector):
        raise InputError("This needs a fitted KDEDetector with bandwidth='lscv', the default.")
    widths = _widths(detector.candidates_)
    order = np.argsort(widths)
    widths, criterion = widths[order], detector.lscv_criterion_[order]
    criterion = np.where(np.isfinite(criterion), criterion, np.nan)
    (chosen,) = _widths(np.array([detector.bandwidth_]))

    ax = prepare(ax)
    # Narrow kernels send the criterion far up, which must not flatten the dip.
    set_axis(ax, "y", Span.of(criterion, criterion[criterion < 0]), "LSCV criterion")
    units = "the columns' units" if detector.scaling is None else "scaled units"
    ax.set(xscale="log", xlabel=f"Bandwidth, in {units}")
    decades = np.log10(widths[-1] / widths[0])
    multiples = range(1, 10) if decades < 1 else (1, 2, 5) if decades < 3 else (1,)
    ax.xaxis.set_major_locator(LogLocator(subs=tuple(multiples)))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(lambda width, _: number_text(width))
    keys = ax.plot(widths, criterion, "o-", color=BLUE, ms=4, label="tried")
    least = criterion[np.abs(widths - chosen).argmin()]
    keys += ax.plot(chosen, least, "D", color=RED, ms=8, label=f"chosen ({chosen:.3g})")
    return finish(ax, "Least-squares cross-validation of the bandwidth", keys)


def has_criterion(detector: Any) -> bool:
    return getattr(detector, "lscv_criterion_", None) is not None


def _widths(bandwidths: Floats) -> Floats:
    """A matrix counts as the round kernel of the same volume."""
    if bandwidths.ndim == 1:
        return bandwidths
    return np.exp(np.linalg.slogdet(bandwidths).logabsdet / (2 * bandwidths.shape[1]))
