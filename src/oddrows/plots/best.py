"""The plot that suits the method and the table."""

from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes

from oddrows.plots.maps import row_map
from oddrows.plots.one_column import column_fit
from oddrows.plots.scores import score_by_row
from oddrows.plots.source import Source, as_results
from oddrows.plots.target import target_fit
from oddrows.plots.two_columns import score_contours
from oddrows.results import Results


def best_plot(source: Source, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The rows themselves where one or two columns show them, and otherwise score by row."""
    results = as_results(source, X, y)
    plot = plot_of_rows(results)
    return (score_by_row if plot is row_map else plot)(results, ax=ax)


def plot_of_rows(results: Results) -> Callable[..., Axes]:
    """The plot that shows where the rows lie.

    No single boundary can show a method that judges each row against its class.
    """
    columns = results.detector.columns_
    if results.target_place is not None:
        return target_fit
    if len(columns) > 2 or results.detector.uses_labels:
        return row_map
    return column_fit if len(columns) == 1 else score_contours
