"""An encoder as JSON, and the checks on JSON that claims to be one."""

from __future__ import annotations

import math
from typing import Any, get_args

from oddrows.errors import InputError
from oddrows.parsing.booleans import TRUTH
from oddrows.parsing.formats import CellFormat
from oddrows.preprocess.columns import Column, Kind, Notation
from oddrows.preprocess.future import MOST_SEEN, Future
from oddrows.table.limits import MOST_CATEGORIES, MOST_COLUMNS


def column_to_json(column: Column) -> dict[str, Any]:
    saved: dict[str, Any] = {"name": column.name, "kind": column.kind.value}
    if column.is_categorical:
        return saved | {"categories": list(column.categories), "counts": list(column.counts)}
    if column.future:
        saved["future"] = [column.future.after, *column.future.seen, column.future.until]
    saved |= column.cell_format._asdict() | {"placeholders": list(column.cell_format.placeholders)}
    return saved | {"digits": column.digits, "notation": column.notation}


def checked_fields(saved: Any) -> tuple[tuple[Column, ...], dict[str, str], tuple[str, ...], bool]:
    """The fields of an `Encoder`, in order."""
    _require(isinstance(saved, dict), "the encoder is an object")
    names = _items(saved, "names", str, MOST_COLUMNS)
    _require(len(set(names)) == len(names), "the column names differ")
    left_out, has_names = saved.get("left_out"), saved.get("has_names")
    _require(isinstance(has_names, bool), "has_names is true or false")
    has_reasons = isinstance(left_out, dict) and all(type(r) is str for r in left_out.values())
    _require(has_reasons and set(left_out) <= set(names), "left_out gives columns their reasons")
    columns = tuple(map(_column, _items(saved, "columns", dict, MOST_COLUMNS)))
    scored = [name for name in names if name not in left_out]
    _require([c.name for c in columns] == scored, "each column is either scored or left out")
    return columns, left_out, names, has_names


def _column(saved: dict[str, Any]) -> Column:
    name: Any = saved.get("name")
    _require(
        isinstance(name, str) and saved.get("kind") in list(Kind), "a column has a name and a kind"
    )
    kind = Kind(saved["kind"])
    if kind in (Kind.NUMBER, Kind.DATE):
        notation: Any = saved.get("notation", "plain")
        _require(notation in get_args(Notation), "notation is one that is known")
        digits: Any = saved.get("digits")
        _require(type(digits) is int and 1 <= digits <= 17, "digits is from 1 to 17")
        future = _future(saved) if kind == Kind.DATE and "future" in saved else None
        return Column(
            name,
            kind,
            cell_format=_spelling(saved),
            digits=digits,
            future=future,
            notation=notation,
        )
    categories = _items(saved, "categories", str, MOST_CATEGORIES)
    counts = _items(saved, "counts", int, MOST_CATEGORIES)
    _require(len(set(categories)) == len(categories) == len(counts), "each category has one count")
    _require(min(counts) >= 1 and max(counts) < 2**53, "counts are positive")
    are_truths = all(category.lower() in TRUTH for category in categories)
    _require(kind == Kind.CATEGORY or are_truths, "booleans are true or false")
    return Column(name, kind, categories, counts)


def _spelling(saved: dict[str, Any]) -> CellFormat:
    decimal, day_first, unit = saved.get("decimal"), saved.get("day_first"), saved.get("unit", "")
    _require(decimal in (None, ".", ","), "decimal is a point or a comma")
    _require(isinstance(day_first, bool | None), "day_first is true or false")
    _require(isinstance(unit, str), "unit is text")
    pivot = saved.get("pivot_year")
    _require(pivot is None or (type(pivot) is int and 0 < pivot < 100), "pivot_year has two digits")
    words = _items(saved, "placeholders", str, MOST_CATEGORIES) if saved.get("placeholders") else ()
    return CellFormat(decimal, day_first, unit, pivot, words)


def _future(saved: dict[str, Any]) -> Future:
    days = _items(saved, "future", float, MOST_SEEN + 2)
    _require(len(days) > 1 and all(map(math.isfinite, days)), "future has a first and a last day")
    return Future(days[0], days[-1], days[1:-1])


def _items(saved: dict[str, Any], key: str, kind: type, most: int) -> tuple[Any, ...]:
    items: Any = saved.get(key)
    is_list = isinstance(items, list) and 1 <= len(items) <= most
    claim = f"{key} is a list of 1 to {most:,} items of type {kind.__name__}"
    _require(is_list and all(type(item) is kind for item in items), claim)
    return tuple(items)


def _require(holds: object, claim: str) -> None:
    if not holds:
        raise InputError(f"it is not true that {claim}")
