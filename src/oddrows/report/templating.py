"""What every page shares: one offline file that holds its own styles and script."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from oddrows.text import counted, printable


def render_page(
    template: str, styles: Sequence[str] = (), scripts: Sequence[str] = (), **context: Any
) -> str:
    """Fill a template. Whatever it prints is escaped, and its control characters are spelt out.

    Parameters
    ----------
    template
        A file of `templates/`. A whole page extends `base.html`.
    styles, scripts
        Files of `static/`. The styles follow `base.css`; the scripts are joined into one module.
    **context
        The template's variables.

    Returns
    -------
    The page's HTML.

    Examples
    --------
    >>> render_page("base.html").splitlines()[0]
    '<!doctype html>'
    """
    script = _joined(scripts)
    # The page's security policy lets no other script run.
    script_hash = b64encode(sha256(script.encode()).digest()).decode()
    style = _joined(["base.css", *styles])
    page = _templates().get_template(template)
    return page.render(context, style=style, script=script, script_hash=script_hash)


def as_json(data: object) -> Markup:
    """Dataclasses as JSON that is safe inside a script element."""
    return htmlsafe_json_dumps(data, default=vars, ensure_ascii=False, separators=(",", ":"))


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("oddrows.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(thousands="{:,}".format, counted=counted)
    return environment


def _joined(names: Sequence[str]) -> Markup:
    folder = files("oddrows.report") / "static"
    return Markup("\n".join((folder / name).read_text(encoding="utf-8") for name in names))
