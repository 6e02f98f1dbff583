"""The pieces of a message, as a person should read them."""

import re
from collections.abc import Sequence

IN_A_DAY = {"day": 1, "hour": 24, "minute": 1_440, "second": 86_400}

# Control characters, which terminals obey, and the marks that reverse the text around them.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object, longest: int | None = None) -> str:
    """`text` on one line, with control characters spelt out, cut to `longest` characters."""
    shown = _INVISIBLE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))
    return shown if longest is None else shortened(shown, longest)


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """Never 0% or 100% unless it is exactly so."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.0%}" if 0.1 <= share <= 0.99 or share in (0, 1) else f"{share:.1%}"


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


def joined(parts: Sequence[str], conjunction: str) -> str:
    """Such as "a, b and c"."""
    *others, last = parts
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def times(factor: float) -> str:
    """Such as "1000 times" or "1/12 of", to three digits."""
    size = f"{float(f'{max(factor, 1 / factor):.3g}'):.15g}"
    return f"{size} times" if factor > 1 else f"1/{size} of"


def times_too(factor: float) -> str:
    """Such as "1000 times too large"."""
    return f"{times(max(factor, 1 / factor))} too {'large' if factor > 1 else 'small'}"


def duration(days: float) -> str:
    """In the largest unit that fits, such as "36 minutes"."""
    fitting = (unit for unit, size in IN_A_DAY.items() if days * size >= 1 - 1e-6 or days == 0)
    unit = next(fitting, "second")
    number = days * IN_A_DAY[unit]
    count = f"{number:.0f}" if number >= 100 else f"{number:.3g}"
    return f"{count} {unit}{'' if count == '1' else 's'}"
