"""A moment, written like another cell of its column."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import permutations

from oddrows.conventions.calendar import (
    MILLISECONDS_IN_A_DAY,
    MONTH_NUMBERS,
    SERIAL_OF_1970,
    Months,
)
from oddrows.parsing.dates import WEEKDAY
from oddrows.parsing.words import cell_text
from oddrows.preprocess.columns import days_since_1970

_DATE_PART = re.compile(rf"\d+|(?<![^\W\d])(?:{'|'.join(MONTH_NUMBERS)})(?![^\W\d])", re.IGNORECASE)
_WEEKDAY = re.compile(rf"\b{WEEKDAY}", re.IGNORECASE)
_HALF_OF_DAY = re.compile(r"(?<![a-z])[ap](?=\.?m\b)", re.IGNORECASE)


def with_half_of_day(text: str, moment: datetime) -> tuple[str, int]:
    """The text with any AM or PM made to suit the moment, and how many it has."""
    half = "p" if moment.hour >= 12 else "a"
    return _HALF_OF_DAY.subn(lambda m: half.upper() if m[0].isupper() else half, text)


def dates_like(example: str, moment: datetime, months: Months) -> Iterator[str]:
    """The moment in each format that the example may have. The caller checks by parsing it."""
    if example.isdecimal():
        yield from sorted(_as_numbers(moment), key=lambda text: abs(len(text) - len(example)))
        return
    example, has_halves = with_half_of_day(example, moment)
    example = _WEEKDAY.sub(lambda m: moment.strftime("%a" if len(m[0]) == 3 else "%A"), example)
    is_padded = not re.search(r"(?<!\d)\d(?!\d)", example)
    for order in permutations("Ymd"):
        codes = iter([*order, "I" if has_halves else "H", "M", "S"])

        def written(part: re.Match[str], codes: Iterator[str] = codes) -> str:
            old, code = part[0], next(codes, None)
            if code is None:
                return old
            if not old.isdigit():
                return _month_like(old, moment.month, months)
            text = moment.strftime("%y" if code == "Y" and len(old) == 2 else f"%{code}")
            return text if is_padded or code in "YMS" else str(int(text))

        if _years_at(candidate := _DATE_PART.sub(written, example)) == _years_at(example):
            yield candidate
    yield cell_text(moment)


def _month_like(example: str, month: int, months: Months) -> str:
    """In full or cut short, and in the example's case."""
    own = MONTH_NUMBERS.get(example.lower(), month)
    if own == month:
        return example
    is_full = len(example) > 3 and example.lower() not in months[own - 1][1:]
    name = months[month - 1][0 if is_full else -1]
    return name.upper() if example.isupper() else name if example.islower() else name.title()


def _as_numbers(moment: datetime) -> list[str]:
    """20240131, a spreadsheet's day, and Unix time in each unit."""
    days = days_since_1970(moment)
    milliseconds = round(days * MILLISECONDS_IN_A_DAY)
    unix = (milliseconds * 10**power // 1_000 for power in (0, 3, 6, 9))
    return [moment.strftime("%Y%m%d"), *map(str, (int(days) + SERIAL_OF_1970, *unix))]


def _years_at(text: str) -> list[bool]:
    return [len(part) == 4 for part in re.findall(r"\d+", text)]
