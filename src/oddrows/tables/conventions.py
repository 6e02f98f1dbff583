"""Settling how text spells its numbers and dates, from the cells that can be read only one way."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import NamedTuple, TypeVar

import polars as pl

from oddrows.errors import InputError
from oddrows.tables import dates, numbers
from oddrows.tables.options import ReadOptions
from oddrows.tables.spelling import Spelling, quoted
from oddrows.tables.table import Table

Choice = TypeVar("Choice")

_SAMPLE = 1_000
_SAMPLED_CELLS = 50_000
_FEWEST_SAMPLED = 30


class _Signs(NamedTuple):
    """How many of a column's cells show each thing."""

    points: int
    commas: int
    unclear_points: int
    unclear_commas: int
    dates: int

    @property
    def decimal(self) -> str | None:
        if self.points == self.commas == 0:
            return None
        return "," if self.commas > self.points else "."


def sample_of(series: pl.Series) -> pl.Series:
    """Cells from all along a column."""
    present = series.drop_nulls()
    return present if len(present) <= _SAMPLE else present.sample(_SAMPLE, seed=0)


def column_spelling(text: pl.Series) -> Spelling:
    (signs,) = _signs(text.to_frame()).values()
    return Spelling(signs.decimal, dates.find_day_first(text) if signs.dates else None)


def with_spellings(table: Table, options: ReadOptions, earlier: Table | None) -> Table:
    """Settle each text column of a file. What an `earlier` batch settled stands."""
    if earlier is not None:
        style = (
            table.style and earlier.style and table.style._replace(decimal=earlier.style.decimal)
        )
        return replace(table, spellings=earlier.spellings, style=style)
    text = table.cells.select(pl.col(pl.String))
    signs = _signs(text)
    if table.style and table.style.from_workbook:
        signs = {n: s._replace(points=s.points + s.unclear_points) for n, s in signs.items()}
    orders = {name: dates.find_day_first(text[name]) for name in signs if signs[name].dates}
    decimal = options.decimal or _commonest([found.decimal for found in signs.values()])
    decimal = decimal or _decimal_by_separator(table, signs)
    usual = Spelling(decimal, _commonest(list(orders.values())))
    given = Spelling(options.decimal, options.day_first)
    spellings = {
        name: given.otherwise(Spelling(found.decimal, orders.get(name))).otherwise(usual)
        for name, found in signs.items()
    }
    style = table.style and table.style._replace(decimal=decimal or ".")
    return replace(table, spellings=spellings, style=style)


def _commonest(choices: list[Choice | None]) -> Choice | None:
    counts = Counter(choice for choice in choices if choice is not None)
    return counts.most_common(1)[0][0] if counts else None


def _decimal_by_separator(table: Table, signs: dict[str, _Signs]) -> str | None:
    """Where no cell shows the decimal mark: a point, unless the separator hints at a comma."""
    separator = table.style.separator if table.style else ","
    for name, found in signs.items():
        has_doubt = found.unclear_commas or (separator == ";" and found.unclear_points)
        if separator != "," and has_doubt:
            column = table.cells[name]
            example = column.filter(column.str.contains(numbers.unclear_pattern(".,")))[0]
            raise InputError(
                f"in column {name!r}, {quoted(example)} could have decimals or thousands. "
                "Say which mark is the decimal one, with --decimal . or --decimal ,"
            )
    has_marks = any(found.unclear_points or found.unclear_commas for found in signs.values())
    return "." if has_marks else "," if separator == ";" else None


def _signs(text: pl.DataFrame) -> dict[str, _Signs]:
    """From a sample, but from the whole of any column that the sample leaves in doubt."""
    size = max(_FEWEST_SAMPLED, min(_SAMPLE, _SAMPLED_CELLS // max(text.width, 1)))
    if len(text) <= size:
        return _count_signs(text)
    signs = _count_signs(text.sample(size, seed=0))
    for name, found in signs.items():
        is_sparse = text[name].count() < len(text) / 10
        if not found.decimal and (found.unclear_points or found.unclear_commas or is_sparse):
            signs |= _count_signs(text[name].drop_nulls().to_frame())
    return signs


def _count_signs(text: pl.DataFrame) -> dict[str, _Signs]:
    if not text.width:
        return {}
    # One long column, so that each pattern is compiled once however wide the table is.
    cells = pl.concat(text.get_columns(), rechunk=True).str.strip_chars()
    patterns = [
        numbers.decimal_pattern("."),
        numbers.decimal_pattern(","),
        numbers.unclear_pattern("."),
        numbers.unclear_pattern(","),
        dates.EITHER_ORDER,
    ]
    found = cells.to_frame().select(
        pl.first().str.contains(pattern).fill_null(False).alias(pattern) for pattern in patterns
    )
    counts = found.to_numpy().reshape(text.width, len(text), len(patterns)).sum(axis=1)
    counts[:, :2] -= counts[:, 2:4]
    return {name: _Signs(*row) for name, row in zip(text.columns, counts.tolist(), strict=True)}
