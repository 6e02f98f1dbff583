"""Which picture fits the method and the data."""

from __future__ import annotations

from typing import Any

from matplotlib.axes import Axes

from oddrows.plots.scores import score_by_row
from oddrows.plots.source import Source, as_findings


def best_plot(source: Source, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw the picture that fits the method and the data."""
    return score_by_row(as_findings(source, X, y), ax=ax)
