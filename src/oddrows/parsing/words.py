"""The ways in which people spell the text of a cell."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, time, timedelta
from numbers import Real

SPREADSHEET_ERRORS = frozenset(
    {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#wert!"}
    | {"#spill!", "#calc!", "#field!", "#blocked!", "#connect!", "#unknown!"}
)
#: What stands for a missing cell in any column, in lower case.
MISSING = SPREADSHEET_ERRORS | {"", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "\\n", "?"}
_DASHES = {"-", "--", "'-", "\u2013", "\u2014"}
#: Among numbers and dates these do too, though each could be the name of a category.
MISSING_VALUE = MISSING | _DASHES | {"none", "nil", "missing", "-nan", ".", ".."}

#: A word, a limit like <0.5 or 90+, or a date of zeros. Any other cell with digits is invalid.
MAY_BE_PLACEHOLDER = re.compile(r"\D+|[<>≤≥].*|.*\+|[0\W]+")
#: Placeholders so plain that they may fill most of a column, and it still holds values.
PLAIN_PLACEHOLDER = re.compile(
    r"unknown|pending|-?infinity|tb[acd]|n\.?d\.?|not \D+|[<>≤≥].*|0{4}[-0: ]+"
)

UNIT = re.compile(
    r"[(\[].*[)\]]|\D{0,6}[/%°$€£¥µ²³]\D{0,6}|[kmcdn]?[gmlsvawjn]|[km]?(pa|hz|wh|b)|gb|lbs?|oz|ft|"
    r"in|h|min|sec|(hour|day|week|month|year|yr|unit)s?|pcs|count|usd|eur|gbp|ppm|bar|psi|rpm|mph",
    re.IGNORECASE,
)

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


def name_key(name: str) -> str:
    """What all spellings of one column's name share."""
    return re.sub(r"[\s_]", "", tidy(name).casefold()).removeprefix("'")


def distinct_names(names: Sequence[str], taken: Iterable[str] = ()) -> tuple[str, ...]:
    """Names with x0, x1, ... for blank ones, and _2, _3, ... after those that repeat."""
    used = set(taken)
    reserved = used | set(names)
    last_copy: dict[str, int] = {}
    result = []
    for position, given in enumerate(names):
        # Polars would take * or ^a$ for a pattern that selects columns.
        is_pattern = given == "*" or (given.startswith("^") and given.endswith("$"))
        name = stem = f"{given} " if is_pattern else given or f"x{position}"
        while name in used or (name != given and name in reserved):
            last_copy[stem] = last_copy.get(stem, 1) + 1
            name = f"{stem}_{last_copy[stem]}"
        used.add(name)
        result.append(name)
    return tuple(result)
