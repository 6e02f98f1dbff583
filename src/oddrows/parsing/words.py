"""The ways in which people spell the text of a cell."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from datetime import datetime, time, timedelta
from numbers import Real

_WHOLE_NUMBER = re.compile(r"(\d+)(?:[.,]0)?")
_LONGEST_SYMBOL = 2


def cell_text(cell: object) -> str:
    """A cell as a person would type it."""
    if type(cell) is float and cell == cell:  # the usual case, which the checks below would slow
        return repr(cell).removesuffix(".0")
    if cell is None or (isinstance(cell, Real | datetime) and cell != cell):
        return ""
    if isinstance(cell, datetime) and cell.time() == time() and cell.tzinfo is None:
        return str(cell.date())
    if isinstance(cell, timedelta):
        hours, rest = divmod(abs(cell), timedelta(hours=1))
        return f"{'-' if cell.days < 0 else ''}{hours:02}{str(rest).removeprefix('0 days 0')[1:]}"
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def tidy(text: str) -> str:
    """Text without the differences that cannot be seen."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\u200b", "")
    return " ".join(text.split())


def category_key(text: str) -> str:
    """What all spellings of one category share. Case counts only in symbols, such as Aa and AA."""
    text = tidy(text if text.isascii() else unicodedata.normalize("NFKC", text))
    if whole := _WHOLE_NUMBER.fullmatch(text):
        return whole[1].lstrip("0") or "0"
    return text.casefold() if len(text) > _LONGEST_SYMBOL else text


def usual_spellings(counts: Counter[str], key: Callable[[str], str]) -> dict[str, str]:
    """For each text, the commonest of those that share its key, so that Red and red are one."""
    usual: dict[str, str] = {}
    ranked = sorted(counts, key=lambda text: (-counts[text], text))
    return {text: usual.setdefault(key(text), text) for text in ranked}
