"""The values in an explanation or a finding, as the text that a user sees."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import Any

from oddrows.explain.explanation import CellExplanation
from oddrows.explain.findings import Finding, probably
from oddrows.parsing.words import cell_text
from oddrows.preprocess.columns import Column, days_since_1970, is_typed

_MOMENT = re.compile(r"[12]\d{3}-\d\d-\d\d( \d\d:\d\d:\d\d[.\d]*)?")


def encoded_value(column: Column, value: Any) -> float:
    """The reverse of `Column.decode`. It is NaN for a missing or invalid cell."""
    if isinstance(value, datetime):
        return days_since_1970(value)
    if column.is_categorical and value is not None:
        return column.code(str(value))
    return value if isinstance(value, float) and math.isfinite(value) else math.nan


def value_text(column: Column, value: object) -> str:
    """A value in the user's units. One that was typed keeps every digit."""
    encoded = encoded_value(column, value)
    if math.isnan(encoded) or isinstance(value, str):
        return cell_text(value)
    is_in_full = column.is_plain_number and is_typed(encoded)
    return cell_text(value) if is_in_full else column.format(encoded)


def expected_text(column: Column, cell: CellExplanation, findings: Iterable[Finding]) -> str:
    """What the row's reason expects of the cell, or else the explanation's value, rounded."""
    for finding in findings:
        if finding.column == cell.column and (stated := finding.expected or finding.suggested):
            return stated
    return value_text(column, _rounded_like(column, cell.expected, cell.similar or [cell.value]))


def suggests_moment(finding: Finding) -> bool:
    return bool(finding.suggested and _MOMENT.fullmatch(finding.suggested))


def in_zone(finding: Finding, zone: tzinfo | None) -> Finding:
    """Detectors work in UTC, but a suggested moment is read beside its cell."""
    if zone is None or finding.suggested is None:
        return finding
    local = str(datetime.fromisoformat(finding.suggested).replace(tzinfo=UTC).astimezone(zone))
    reason = finding.reason.replace(probably(finding.suggested), probably(local))
    return finding._replace(suggested=local, reason=reason)


def _rounded_like(column: Column, expected: object, values: Sequence[object]) -> object:
    """An expected value with no more decimals than the real ones, so 7 where all are whole."""
    numbers = [x for value in values if not math.isnan(x := encoded_value(column, value))]
    if isinstance(expected, datetime) and all(number.is_integer() for number in numbers):
        return expected.replace(hour=0, minute=0, second=0, microsecond=0)
    decimals: list[Any] = list(map(_decimals, numbers))
    if isinstance(expected, float) and decimals and None not in decimals:
        return round(expected, max(decimals)) + 0.0
    return expected


# The same few rows are similar to many others.
@lru_cache(maxsize=4096)
def _decimals(number: float) -> int | None:
    """How many decimals a number was typed with; None if it was computed."""
    exponent = Decimal(repr(number)).normalize().as_tuple().exponent
    return max(0, -int(exponent)) if is_typed(number) else None
