"""Pictures as files and as bytes. Neither needs pyplot or a display."""

from __future__ import annotations

import os
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from oddrows.errors import InputError
from oddrows.findings import Findings
from oddrows.plots.choice import best_plot
from oddrows.plots.scores import score_by_row, score_distribution
from oddrows.plots.source import Source, as_findings
from oddrows.plots.style import INCHES
from oddrows.tables.atomic import atomic_path
from oddrows.text import score_text

_EXTENSIONS = (".png", ".svg", ".pdf", ".gif")
_DPI = 150
_REPORT_INCHES = (6.4, 4.2)


class Picture(NamedTuple):
    title: str
    #: What the picture shows, for readers who cannot see it.
    alt: str
    image: bytes
    media_type: str = "image/png"


def check_plot_path(path: str | os.PathLike[str]) -> None:
    """Refuse a path whose extension names no format that `save_plot` writes."""
    if Path(path).suffix.lower() not in _EXTENSIONS:
        raise InputError(
            f"Cannot save a picture as {Path(path).name!r}. "
            "End the name in .png, .svg or .pdf, or in .gif for the EM iterations."
        )


def save_plot(
    source: Source,
    path: str | os.PathLike[str],
    X: Any = None,
    y: Any = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Save `best_plot` as PNG, SVG or PDF, by the path's extension."""
    check_plot_path(path)
    findings, path = as_findings(source, X, y), Path(path)
    with atomic_path(path) as temporary:
        ax = best_plot(findings, ax=ax or _blank_axes(INCHES))
        ax.get_figure(root=True).savefig(temporary, format=path.suffix[1:].lower(), dpi=_DPI)
    return ax


def report_figures(findings: Findings) -> list[Picture]:
    """The report's pictures, each without a title of its own."""
    cut = f"the cut at {score_text(findings.threshold)}"
    plans = [
        (score_by_row, "Score by row", f"Each row's score against its position, with {cut}."),
        (score_distribution, "Distribution of scores", f"A histogram of the scores, with {cut}."),
    ]
    pictures = []
    for plot, title, alt in plans:
        ax = plot(findings, ax=_blank_axes(_REPORT_INCHES))
        ax.set_title("", loc="left")
        ax.get_figure(root=True).savefig(image := BytesIO(), format="png", dpi=_DPI)
        pictures.append(Picture(title, f"{alt} {findings.headline}", image.getvalue()))
    return pictures


def _blank_axes(inches: tuple[float, float]) -> Axes:
    return Figure(figsize=inches, layout="constrained").add_subplot()
