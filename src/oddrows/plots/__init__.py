"""Pictures of what a scan or a detector found."""

from oddrows.plots.choice import best_plot
from oddrows.plots.files import check_plot_path, report_figures, save_plot
from oddrows.plots.scores import score_by_row, score_distribution

__all__ = [
    "best_plot",
    "check_plot_path",
    "report_figures",
    "save_plot",
    "score_by_row",
    "score_distribution",
]
