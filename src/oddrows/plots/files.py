"""The picture that fits the data: on axes, as a file, or as bytes for the report."""

import os
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from oddrows.detectors.core.registry import detector_class
from oddrows.errors import InputError
from oddrows.io.atomic import atomic_path
from oddrows.plots.bandwidth import bandwidth_criterion
from oddrows.plots.drawing.style import blank_axes, root_figure
from oddrows.plots.iterations import check_has_iterations, save_animation
from oddrows.plots.maps import row_map
from oddrows.plots.one_column import column_fit
from oddrows.plots.scores import score_by_row, score_distribution
from oddrows.plots.source import Source, as_results
from oddrows.plots.target import target_fit
from oddrows.plots.two_columns import score_contours
from oddrows.results import Results

_EXTENSIONS = (".png", ".svg", ".pdf", ".gif")
_DPI, _REPORT_DPI = 150, 175
_QUICK_PNG = {"compress_level": 3}
_REPORT_INCHES = (5.8, 3.9)
_CAPTIONS: dict[Callable[..., Axes], tuple[str, str]] = {
    score_by_row: ("Score by row", "Each row's score against its position, with the cut."),
    score_distribution: ("Distribution of scores", "A histogram of the scores, with the cut."),
    column_fit: ("The scored column", "A histogram of the column, with flagged rows marked."),
    score_contours: ("The two columns", "The rows over contours of the score, with the cut."),
    target_fit: (
        "The target",
        "Each row's target against the value expected from its other cells.",
    ),
    row_map: ("Map of the rows", "The rows on a plane, on which similar rows lie together."),
    bandwidth_criterion: ("Choice of bandwidth", "The LSCV criterion of each bandwidth tried."),
}


class Picture(NamedTuple):
    title: str
    #: What the picture shows, for readers who cannot see it.
    alt: str
    image: bytes
    media_type: str = "image/png"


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


def check_plot_path(path: str | os.PathLike[str], method: str | None = None) -> None:
    """Refuse a path whose extension names no format that `save_plot` writes for this method."""
    extension = Path(path).suffix.lower()
    if extension not in _EXTENSIONS:
        raise InputError(
            f"Cannot save a picture as {Path(path).name!r}. "
            "End the name in .png, .svg or .pdf, or in .gif for the EM iterations."
        )
    if extension == ".gif" and method is not None:
        check_has_iterations(detector_class(method).pictures)


def save_plot(
    source: Source,
    path: str | os.PathLike[str],
    X: Any = None,
    y: Any = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Save `best_plot` as PNG, SVG or PDF, or the EM iterations as a GIF, by the extension."""
    results = as_results(source, X, y)
    check_plot_path(path)
    ax = ax or blank_axes()
    with atomic_path(Path(path)) as temporary:
        if temporary.suffix.lower() == ".gif":
            save_animation(results, ax, temporary)
        else:
            is_png = temporary.suffix.lower() == ".png"
            options: dict[str, Any] = {"pil_kwargs": _QUICK_PNG} if is_png else {}
            root_figure(best_plot(results, ax=ax)).savefig(temporary, dpi=_DPI, **options)
    return ax


def report_figures(results: Results) -> list[Picture]:
    """The report's pictures, each without a title of its own."""
    plots: list[Callable[..., Axes]] = [score_by_row, score_distribution, plot_of_rows(results)]
    if results.detector.pictures.bandwidths(results.detector):
        plots.append(bandwidth_criterion)
    drawn = {plot: plot(results, ax=blank_axes(_REPORT_INCHES)) for plot in plots}
    return [Picture(*_CAPTIONS[plot], png_of(ax)) for plot, ax in drawn.items()]


def png_of(ax: Axes) -> bytes:
    """A picture for a page, which gives it its title."""
    ax.set_title("", loc="left", pad=0)
    figure, image = root_figure(ax), BytesIO()
    # Left to itself, `savefig` would draw everything twice to settle the layout.
    figure.set_dpi(_REPORT_DPI)
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    figure.set_layout_engine(None)
    figure.savefig(image, format="png", dpi=_REPORT_DPI, pil_kwargs=_QUICK_PNG)
    return image.getvalue()
