"""Pictures of what a scan or a detector found.

Each plot takes a scan, or a fitted detector followed by a table and its labels. It draws on `ax`,
or on a new pyplot figure, and returns the axes.
"""

from oddrows.plots.bandwidth import bandwidth_criterion
from oddrows.plots.choice import best_plot
from oddrows.plots.explanation import explain_row
from oddrows.plots.files import check_plot_path, report_figures, save_plot
from oddrows.plots.iterations import em_iterations
from oddrows.plots.maps import row_map
from oddrows.plots.one_column import column_fit
from oddrows.plots.scores import score_by_row, score_distribution
from oddrows.plots.two_columns import score_contours

__all__ = [
    "bandwidth_criterion",
    "best_plot",
    "check_plot_path",
    "column_fit",
    "em_iterations",
    "explain_row",
    "report_figures",
    "row_map",
    "save_plot",
    "score_by_row",
    "score_contours",
    "score_distribution",
]
