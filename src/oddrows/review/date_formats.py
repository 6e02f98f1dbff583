"""A moment, written like another cell of its column."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import permutations

from oddrows.parsing.dates import SERIAL_OF_1970, WEEKDAY
from oddrows.parsing.words import cell_text
from oddrows.preprocess.columns import days_since_1970

_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DATE_PART = re.compile(rf"\d+|(?:{_MONTH})[a-z]*", re.IGNORECASE)
_WEEKDAY = re.compile(rf"\b{WEEKDAY}", re.IGNORECASE)
_HALF_OF_DAY = re.compile(r"(?<![a-z])[ap](?=\.?m\b)", re.IGNORECASE)


def dates_like(example: str, moment: datetime) -> Iterator[str]:
    """The moment in each format that the example may have. The caller checks by parsing it."""
    if example.isdecimal():
        yield from sorted(_as_numbers(moment), key=lambda text: abs(len(text) - len(example)))
        return
    half = "p" if moment.hour >= 12 else "a"
    example, has_halves = _HALF_OF_DAY.subn(
        lambda m: half.upper() if m[0].isupper() else half, example
    )
    example = _WEEKDAY.sub(lambda m: moment.strftime("%a" if len(m[0]) == 3 else "%A"), example)
    is_padded = not re.search(r"(?<!\d)\d(?!\d)", example)
    for order in permutations("Ymd"):
        codes = iter([*order, "I" if has_halves else "H", "M", "S"])

        def written(part: re.Match[str], codes: Iterator[str] = codes) -> str:
            old, code = part[0], next(codes, None)
            if code is None:
                return old
            if not old.isdigit():
                return moment.strftime("%b" if len(old) == 3 else "%B")
            text = moment.strftime("%y" if code == "Y" and len(old) == 2 else f"%{code}")
            return text if is_padded or code in "YMS" else str(int(text))

        if _years_at(candidate := _DATE_PART.sub(written, example)) == _years_at(example):
            yield candidate
    yield cell_text(moment)


def _as_numbers(moment: datetime) -> list[str]:
    """20240131, a spreadsheet's day, and Unix time in each unit."""
    days = days_since_1970(moment)
    milliseconds = round(days * 86_400_000)
    unix = (milliseconds * 10**power // 1_000 for power in (0, 3, 6, 9))
    return [moment.strftime("%Y%m%d"), *map(str, (int(days) + SERIAL_OF_1970, *unix))]


def _years_at(text: str) -> list[bool]:
    return [len(part) == 4 for part in re.findall(r"\d+", text)]
