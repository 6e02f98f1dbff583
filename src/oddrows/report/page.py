"""A summary, as one page that holds its own styles, script, pictures and data."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from oddrows.errors import InputError
from oddrows.io.atomic import atomic_path, check_destination
from oddrows.report.listing import MOST_ROWS, as_json
from oddrows.report.summary import summarise
from oddrows.results import Results

# A notebook keeps its outputs, and may hold many.
_MOST_ROWS_IN_NOTEBOOK = 200

_STYLES = ("page.css", "listing.css", "explanation.css")
_SCRIPTS = ("common.js", "download.js", "explanation.js", "listing.js")


def render(results: Results, most_rows: int = MOST_ROWS) -> str:
    """The report, as one HTML page that works offline."""
    summary = summarise(results, most_rows)
    script = _joined(_SCRIPTS)
    page = _templates().get_template("page.html")
    return page.render(
        summary=summary,
        data=as_json(summary.listing),
        style=_joined(_STYLES),
        script=script,
        # The page's security policy lets no other script run.
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def render_for_notebook(results: Results) -> str:
    """The report in a frame, to be placed in another page."""
    frame = _templates().get_template("notebook.html")
    return frame.render(headline=results.headline, page=render(results, _MOST_ROWS_IN_NOTEBOOK))


def check_page_path(path: Path, inputs: Sequence[Path] = ()) -> None:
    check_destination(path, inputs)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page, so name it like {path.stem}.html, not {path}.")


def save_page(page: str, path: Path, inputs: Sequence[Path] = ()) -> None:
    """Write a page whole or not at all, and never over one of `inputs`."""
    check_page_path(path, inputs)
    with atomic_path(path) as temporary:
        temporary.write_bytes(page.encode())


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("oddrows.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["thousands"] = "{:,}".format
    return environment


def _joined(names: Sequence[str]) -> Markup:
    folder = files("oddrows.report") / "static"
    return Markup("\n".join((folder / name).read_text(encoding="utf-8") for name in names))
