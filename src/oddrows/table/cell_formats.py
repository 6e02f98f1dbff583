"""Inferring each text column's `CellFormat` from the cells that can be read only one way."""

from dataclasses import replace
from typing import NamedTuple

import polars as pl

from oddrows.arrays import Ints
from oddrows.errors import InputError
from oddrows.parsing import dates, numbers
from oddrows.parsing.formats import CellFormat, are_too_few
from oddrows.table.options import ReadOptions
from oddrows.table.table import Table
from oddrows.text import quoted

# A sample has this many cells, unless that would give it too few rows or too many.
_SAMPLED_CELLS, _FEWEST_SAMPLED, _MOST_SAMPLED = 50_000, 30, 1_000


class _MarkCounts(NamedTuple):
    """How many of a column's cells have each decimal mark, and how many are like 1,234."""

    points: int
    commas: int
    unclear_points: int
    unclear_commas: int

    @property
    def decimal(self) -> str | None:
        if are_too_few(self.points + self.commas, self.unclear_points + self.unclear_commas):
            return None
        return "," if self.commas > self.points else "."


def column_format(text: pl.Series) -> CellFormat:
    """For a frame's column. A file's columns get theirs from `with_formats`."""
    frame = text.to_frame()
    return _date_orders(frame, None)[text.name]._replace(
        decimal=_count_marks(frame)[text.name].decimal
    )


def with_formats(table: Table, options: ReadOptions, earlier: Table | None) -> Table:
    """A file's table with the format of each text column. An `earlier` batch's are kept."""
    formats = (
        _date_orders(table.cells, options.day_first) if earlier is None else dict(earlier.formats)
    )
    if undecided := [name for name, cell_format in formats.items() if not cell_format.decimal]:
        marks = _decimal_marks(table, undecided, options.decimal)
        formats |= {name: marks[name].otherwise(formats[name]) for name in undecided}
    # Numbers turn into text in a batch where their column holds a word.
    formats = dict.fromkeys(table.names, CellFormat(".")) | formats
    if not table.style or table.style.from_workbook:
        return replace(table, formats=formats)
    decimal = earlier.style.decimal if earlier is not None and earlier.style else None
    separator = table.style.usual_separator
    decimal = decimal or _usual_mark({s.decimal for s in formats.values()}, separator)
    style = table.style._replace(decimal=decimal or ("," if separator == ";" else "."))
    return replace(table, formats=formats, style=style)


def _date_orders(frame: pl.DataFrame, day_first: bool | None) -> dict[str, CellFormat]:
    text = frame.select(pl.col(pl.String))
    orders, usual = {}, CellFormat(day_first=day_first)
    if day_first is None:
        (counts,) = _count_matches(_sampled_rows(text), [dates.EITHER_ORDER]).T
        orders = {c.name: dates.find_order(c) for c, n in zip(text, counts, strict=True) if n}
        known = [order for order in orders.values() if order.day_first is not None]
        if len({order.day_first for order in known}) == 1:
            orders, usual = {}, min(known, key=lambda order: order.guesses_order)
    return {name: orders.get(name, usual) for name in text.columns}


def _decimal_marks(table: Table, names: list[str], given: str | None) -> dict[str, CellFormat]:
    """Each column's own mark, or else that of the file. None while no cell has needed one."""
    if given:
        return dict.fromkeys(names, CellFormat(given))
    text = table.cells[:, names].cast(pl.String)
    separator = table.style.usual_separator if table.style else ","
    seen = _count_marks(text)
    if not table.is_delimited:
        # Cells that had a numeric type were turned into text with a decimal point.
        seen = {n: s._replace(points=s.points + s.unclear_points) for n, s in seen.items()}
    usual = _usual_mark({found.decimal for found in seen.values()}, separator)
    if not usual and separator != ",":
        seen = {column.name: _count_all_marks(column) for column in text}
        usual = _usual_mark({found.decimal for found in seen.values()}, separator)
        if not usual:
            _refuse_unclear(text, seen, separator)
    if any(found.unclear_points for found in seen.values()):
        usual = usual or "."
    if not usual and separator == ",":
        return dict.fromkeys(names, CellFormat(".", guesses_decimal=True))
    return {name: CellFormat(found.decimal or usual) for name, found in seen.items()}


def _usual_mark(marks: set[str | None], separator: str) -> str | None:
    return next((mark for mark in (",." if separator == ";" else ".,") if mark in marks), None)


def _refuse_unclear(text: pl.DataFrame, seen: dict[str, _MarkCounts], separator: str) -> None:
    for name, found in seen.items():
        if found.unclear_commas or (separator == ";" and found.unclear_points):
            example = text[name].filter(text[name].str.contains(numbers.unclear_pattern(".,")))[0]
            raise InputError(
                f"in column {name!r}, {quoted(example)} could have decimals or thousands. "
                "Say which mark is the decimal one, with --decimal '.' or --decimal ','."
            )


def _sampled_rows(text: pl.DataFrame) -> pl.DataFrame:
    size = max(_FEWEST_SAMPLED, min(_MOST_SAMPLED, _SAMPLED_CELLS // max(text.width, 1)))
    return text if len(text) <= size else text.sample(size, seed=0)


def _count_marks(text: pl.DataFrame) -> dict[str, _MarkCounts]:
    """From a sample, but from the whole of any column that the sample leaves in doubt."""
    sample = _sampled_rows(text)
    seen = _mark_counts(sample)
    for name, found in seen.items() if len(sample) < len(text) else ():
        is_sparse = text[name].count() < len(text) / 10
        if not found.decimal and (found.unclear_points or found.unclear_commas or is_sparse):
            seen[name] = _count_all_marks(text[name])
    return seen


def _count_all_marks(text: pl.Series) -> _MarkCounts:
    marked = text.filter(text.str.contains_any([".", ","]))
    return _mark_counts(marked.to_frame())[text.name] if len(marked) else _MarkCounts(0, 0, 0, 0)


def _mark_counts(text: pl.DataFrame) -> dict[str, _MarkCounts]:
    patterns = [*map(numbers.decimal_pattern, ".,"), *map(numbers.unclear_pattern, ".,")]
    counts = _count_matches(text, patterns)
    counts[:, :2] -= counts[:, 2:]
    return {
        name: _MarkCounts(*row) for name, row in zip(text.columns, counts.tolist(), strict=True)
    }


def _count_matches(text: pl.DataFrame, patterns: list[str]) -> Ints:
    """Columns x patterns. As one long column, so that each pattern is compiled only once."""
    cells = pl.concat([pl.Series(dtype=pl.String), *text], rechunk=True).str.strip_chars()
    found = cells.to_frame().select(
        pl.first().str.contains(pattern).fill_null(False).alias(pattern) for pattern in patterns
    )
    return found.to_numpy().reshape(text.width, len(text), len(patterns)).sum(axis=1)
