"""Users' text, made safe to show, and numbers worded for people."""

import re
from collections.abc import Sequence

# Control characters, which terminals obey, and the marks that reverse the text around them.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object, longest: int | None = None) -> str:
    """`text` on one line, with control characters spelt out, cut to `longest` characters."""
    shown = _INVISIBLE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))
    return shown if longest is None or len(shown) <= longest else shown[: longest - 1] + "…"


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def score_text(score: float) -> str:
    if score != score:
        return ""
    return f"{score:,.2f}" if 0.1 <= abs(score) < 1e6 or score == 0 else f"{score:.3g}"


def quoted(cell: object) -> str:
    """One of the user's cells, to cite in a message. Only text gets quotation marks."""
    return f'"{printable(cell, 40)}"' if isinstance(cell, str) else str(cell)


def listed(names: Sequence[str], most: int = 20) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(printable(name, 60) for name in names[:most]) + rest
