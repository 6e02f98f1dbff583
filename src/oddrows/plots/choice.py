"""Which picture fits the method and the data."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes

from oddrows.plots.maps import row_map
from oddrows.plots.one_column import column_fit
from oddrows.plots.scores import score_by_row
from oddrows.plots.source import Source, as_results
from oddrows.plots.two_columns import score_contours
from oddrows.results import Results


def best_plot(source: Source, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The rows themselves where one or two columns show them, and otherwise score by row."""
    results = as_results(source, X, y)
    plot = plot_of_rows(results)
    return (score_by_row if plot is row_map else plot)(results, ax=ax)


def plot_of_rows(results: Results) -> Callable[..., Axes]:
    """The plot that shows where the rows lie.

    A forest judges a row against its class, which no single boundary can show.
    """
    columns = results.detector.columns_
    if len(columns) > 2 or results.detector.uses_labels:
        return row_map
    return column_fit if len(columns) == 1 else score_contours
