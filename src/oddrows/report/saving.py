"""A page, saved as a file."""

from collections.abc import Sequence
from pathlib import Path

from oddrows.errors import InputError
from oddrows.io.atomic import atomic_path, check_destination


def check_page_path(path: Path, inputs: Sequence[Path] = ()) -> None:
    """Refuse a path that is one of `inputs`, cannot be written, or does not name a web page."""
    check_destination(path, inputs)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page, so name it like {path.stem}.html, not {path}.")


def save_page(page: str, path: Path, inputs: Sequence[Path] = ()) -> None:
    """Write a page whole or not at all, and never over one of `inputs`."""
    check_page_path(path, inputs)
    with atomic_path(path) as temporary:
        temporary.write_bytes(page.encode())
