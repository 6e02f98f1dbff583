"""Users' text, drawn as it was typed: never as maths, and in a font that has its characters."""

import textwrap
from functools import cache
from unicodedata import east_asian_width

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.font_manager import get_font_names
from matplotlib.text import Text

from oddrows.text import printable

# Those of Linux, macOS and Windows.
_CJK_FONTS = (
    "Noto Sans CJK JP",
    "IPAexGothic",
    "WenQuanYi Zen Hei",
    "Hiragino Sans",
    "Arial Unicode MS",
    "Yu Gothic",
    "Microsoft YaHei",
    "Malgun Gothic",
)
# Comes with matplotlib and has a box for every character. Asked for by name, it does not warn.
_LAST_RESORT = "Last Resort High-Efficiency"


def literal(text: object, widest: int = 24) -> str:
    """`text`, abridged and with its dollar signs escaped."""
    return abridged(text, widest).replace("$", r"\$")


def abridged(text: object, widest: int) -> str:
    """`text` on one line. Past `widest` letters it loses its middle, as names differ at the end."""
    whole = shown = printable(text)
    kept = min(widest, len(whole))
    while width(shown) > widest:
        kept -= 1
        shown = f"{whole[: kept - kept // 3]}…{whole[len(whole) - kept // 3 :]}"
    return shown


def wrapped(text: str, widest: int) -> str:
    """`text` as `literal` lines, broken so that they are about `widest` Latin letters at most."""
    lines = []
    for paragraph in filter(None, text.split("\n")):
        lines += textwrap.wrap(paragraph, max(10, widest * len(paragraph) // width(paragraph)))
    return "\n".join(literal(line, width(line)) for line in lines)


def width(text: str) -> int:
    """The length of `text`, counting a wide character twice."""
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def set_fonts(ax: Axes) -> None:
    """Back the user's font with others, on these axes alone. Later ticks copy the first."""
    families = [*rcParams["font.family"], *_fallback_fonts()]
    for text in ax.findobj(Text):
        text.set_fontfamily(families)
        text.set_usetex(False)
        text.set_parse_math(True)  # which turns each escaped dollar sign back


@cache
def _fallback_fonts() -> list[str]:
    installed = set(get_font_names())
    return [name for name in ("DejaVu Sans", *_CJK_FONTS, _LAST_RESORT) if name in installed]
