"""Pictures of what a scan or a detector found.

Every plot has these parameters, and returns the axes that it drew on.

Parameters
----------
source
    A scan, or a fitted detector.
X, y
    With a detector: the table to draw, and its labels if it has any.
ax
    Where to draw. None is a new pyplot figure.

Examples
--------
>>> import oddrows
>>> scan = oddrows.scan("examples/davis.csv", columns=["weight", "height"], method="knn")
>>> best_plot(scan).get_xlabel()
'weight'
"""

from oddrows.detectors.core.pictures import (
    Boundary,
    Curve,
    Ellipse,
    MarkedPoints,
    Pictures,
    ScoreCircles,
)
from oddrows.plots.bandwidth import bandwidth_criterion
from oddrows.plots.best import best_plot
from oddrows.plots.explanation import explain_row
from oddrows.plots.iterations import em_iterations
from oddrows.plots.maps import row_map
from oddrows.plots.one_column import column_fit
from oddrows.plots.saving import save_plot
from oddrows.plots.scores import score_by_row, score_distribution
from oddrows.plots.target import target_fit
from oddrows.plots.two_columns import score_contours

__all__ = [
    "Boundary",
    "Curve",
    "Ellipse",
    "MarkedPoints",
    "Pictures",
    "ScoreCircles",
    "bandwidth_criterion",
    "best_plot",
    "column_fit",
    "em_iterations",
    "explain_row",
    "row_map",
    "save_plot",
    "score_by_row",
    "score_contours",
    "score_distribution",
    "target_fit",
]
