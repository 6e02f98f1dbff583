"""A target column against what the other columns predict for it."""

from typing import Any

from matplotlib.axes import Axes

from oddrows.conventions.output_names import EXPECTED
from oddrows.errors import InputError
from oddrows.plots.drawing.axis import set_axis
from oddrows.plots.drawing.frame import finish, prepare
from oddrows.plots.drawing.style import GREY
from oddrows.plots.points import Points
from oddrows.plots.source import Source, as_results

_ALONG_THE_LINE = 200


def target_fit(source: Source, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each row's target against its expected value, for a detector that was given a `target`."""
    results = as_results(source, X, y)
    if (j := results.target_place) is None:
        raise InputError("This plot needs a target. Fit with target=..., or use row_map.")
    points, ax, column = Points(results), prepare(ax), results.detector.columns_[j]
    expected, actual = results.method_columns[EXPECTED][points.rows], points.values[:, j]
    span = points.span(j, also=expected)
    set_axis(ax, "x", span, f"Expected {column.name}")
    set_axis(ax, "y", span, column)
    handles = points.draw(ax, expected, actual)
    line = span.evenly(_ALONG_THE_LINE, 0)
    handles += ax.plot(line, line, color=GREY, linewidth=1, zorder=2, label="as expected")
    return finish(ax, results.headline, handles, points.note_on_missing(expected, actual))
