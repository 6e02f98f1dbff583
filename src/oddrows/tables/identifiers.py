"""Telling whole numbers that name a row or a thing from those that measure it."""

from __future__ import annotations

import re

import numpy as np

from oddrows.arrays import Floats

IDENTIFIER, FREE_TEXT = "an identifier", "free text"

# A name's last word. The first kind is never a measurement; the second may be one.
_CODE_WORDS = frozenset(
    {"id", "uid", "uuid", "guid", "sku", "zip", "zipcode", "postcode", "phone", "isbn", "ean"}
)
_SERIAL_WORDS = frozenset({"no", "nr", "num", "number", "#", "key", "code", "ref", "serial"})
_SERIAL_NAME = re.compile(r"index|idx|row|rowid|rownames|unnamed: \d+|(order|user|customer)id")
_DATE_NAME = re.compile(r"date|datum|day", re.IGNORECASE)
_FEWEST_COUNTED = 10
_GLANCE = 64


def is_code_name(name: str) -> bool:
    """Whether a column is named like `store_id`, so that its numbers are categories at best."""
    words = _words(name)
    return words[-1] in _CODE_WORDS or words[0] == "id" or words[-2:] == ["zip", "code"]


def is_serial(name: str, values: Floats) -> bool:
    """Whether whole numbers count the rows, or all differ under a name like `order_no`."""
    known = values[~np.isnan(values)]
    is_named = _words(name)[-1] in _SERIAL_WORDS or _SERIAL_NAME.fullmatch(name.lower())
    if len(known) < (2 if is_named else _FEWEST_COUNTED):
        return False
    counts_rows = known.min() in (0, 1) and np.ptp(known) == len(known) - 1
    return bool(is_named or counts_rows) and len(np.unique(known)) == len(known)


def is_date_name(name: str) -> bool:
    """Whether a column is named so that 20241231 in it would be a date."""
    return bool(_DATE_NAME.search(name))


def may_name_things(name: str, values: Floats) -> bool:
    """Whether a column of numbers needs a closer look before it counts as a measurement."""
    is_named = is_code_name(name) or is_date_name(name)
    return are_whole(values) and (is_named or is_serial(name, values))


def are_whole(values: Floats) -> bool:
    return not any(
        (part != np.rint(part))[part == part].any() for part in (values[:_GLANCE], values)
    )


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W_]+|#", spaced.lower()) or [""]
