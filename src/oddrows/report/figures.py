"""Plots as images that a page holds within itself."""

from base64 import b64encode
from collections.abc import Callable
from io import BytesIO
from typing import NamedTuple

from matplotlib.axes import Axes

from oddrows import plots
from oddrows.plots.best import plot_of_rows
from oddrows.plots.drawing.frame import blank_axes, root_figure
from oddrows.plots.saving import QUICK_PNG
from oddrows.results import Results

_INCHES, _DPI = (5.8, 3.9), 175
_CAPTIONS: dict[Callable[..., Axes], tuple[str, str]] = {
    plots.score_by_row: ("Score by row", "Each row's score against its position."),
    plots.score_distribution: ("Distribution of scores", "A histogram of the scores."),
    plots.column_fit: ("The scored column", "A histogram of it, with the flagged rows marked."),
    plots.score_contours: ("The two columns", "The rows over contours of the score."),
    plots.target_fit: ("The target", "Each row's target against its expected value."),
    plots.row_map: ("Map of the rows", "The rows on a plane, on which similar rows lie together."),
    plots.bandwidth_criterion: ("Choice of bandwidth", "The LSCV criterion of each one tried."),
}


class Figure(NamedTuple):
    title: str
    #: What the picture shows, for readers who cannot see it.
    alt: str
    url: str


def scan_figures(results: Results) -> list[Figure]:
    chosen: list[Callable[..., Axes]] = [plots.score_by_row, plots.score_distribution]
    chosen.append(plot_of_rows(results))
    if results.detector.pictures.bandwidths(results.detector):
        chosen.append(plots.bandwidth_criterion)
    return [
        Figure(*_CAPTIONS[plot], data_url(plot(results, ax=blank_axes(_INCHES)))) for plot in chosen
    ]


def data_url(ax: Axes) -> str:
    """The plot as a PNG, without its title, which the page gives it."""
    ax.set_title("", loc="left", pad=0)
    figure, image = root_figure(ax), BytesIO()
    # Left to itself, `savefig` would draw everything twice to settle the layout.
    figure.set_dpi(_DPI)
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    figure.set_layout_engine(None)
    figure.savefig(image, format="png", dpi=_DPI, pil_kwargs=QUICK_PNG)
    return f"data:image/png;base64,{b64encode(image.getvalue()).decode()}"
