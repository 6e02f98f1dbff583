"""The cells of a table as the values that a workbook holds: numbers, dates and text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from oddrows.io.write.flattening import flattened
from oddrows.io.write.number_types import are_dotted_codes, text_columns
from oddrows.parsing.numbers import exact_pattern, mixes_codes
from oddrows.table.far_dates import python_rows
from oddrows.table.table import Table

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{3})?)?")
_ERRORS = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
_LAST_ZERO = re.compile(r"[.,]([0-9]{1,14}0)$")
_DURATION = re.compile(r"([0-9]{2,6}):([0-5][0-9]):([0-5][0-9])")


class ErrorCell(str):
    """One of `_ERRORS`, which are the only formulas that we write."""


class PaddedNumber(NamedTuple):
    """A number such as 250.00, which may be a code, and so is shown with its zeros."""

    number: float
    pattern: str


def typed_rows(table: Table) -> Iterator[list[Any]]:
    patterns = _number_patterns(table)
    has_errors = bool(table.style and table.style.from_workbook)
    for row in python_rows(flattened(table.frame, keep_times=True)):
        cells = list(row)
        for j, pattern in patterns.items():
            cells[j] = cells[j] and _value(cells[j], pattern, has_errors)
        yield cells


def _number_patterns(table: Table) -> dict[int, re.Pattern[str] | None]:
    """For each column that was read as text, the cells that are numbers; None if it holds codes."""
    patterns = {}
    for text in text_columns(table):
        number = re.compile(exact_pattern(table.formats[text.name].decimal))
        patterns[table.find_position(text.name)] = (
            None if mixes_codes(text) or are_dotted_codes(text) else number
        )
    return patterns


def _value(text: str, number: re.Pattern[str] | None, has_errors: bool) -> object:
    """What a cell that was read as text stands for, where that changes nothing in it."""
    if has_errors and text in _ERRORS:
        return ErrorCell(text)
    if number and number.fullmatch(text):
        value, zeros = float(text.replace(",", ".")), _LAST_ZERO.search(text)
        return PaddedNumber(value, "0." + "0" * len(zeros[1])) if zeros else value
    if found := _ISO_DATE.fullmatch(text):
        with suppress(ValueError):
            return (datetime if found[1] else date).fromisoformat(text)
    if found := _DURATION.fullmatch(text):
        return timedelta(hours=int(found[1]), minutes=int(found[2]), seconds=int(found[3]))
    return {"TRUE": True, "FALSE": False}.get(text, text)
