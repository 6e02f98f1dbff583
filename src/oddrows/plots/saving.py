"""The best plot, saved as a file."""

import os
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from oddrows.detectors.core.registry import detector_class
from oddrows.errors import InputError
from oddrows.io.atomic import atomic_path
from oddrows.plots.best import best_plot
from oddrows.plots.drawing.frame import blank_axes, root_figure
from oddrows.plots.iterations import check_has_iterations, save_animation
from oddrows.plots.source import Source, as_results

#: Pillow's options for a PNG that is a little larger, and written much sooner.
QUICK_PNG = {"compress_level": 3}
_EXTENSIONS = (".png", ".svg", ".pdf", ".gif")
_DPI = 150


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
            options: dict[str, Any] = {"pil_kwargs": QUICK_PNG} if is_png else {}
            root_figure(best_plot(results, ax=ax)).savefig(temporary, dpi=_DPI, **options)
    return ax
