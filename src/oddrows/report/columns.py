"""Which of the user's columns the page holds, and how it shows and sorts each."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddrows.arrays import Floats, Ints
from oddrows.errors import InputError
from oddrows.preprocess.inference import infer_column_at
from oddrows.preprocess.left_out import IGNORED
from oddrows.report.rows import ListedRow, longest_cell
from oddrows.results import Results
from oddrows.table.table import Table
from oddrows.text import shortened

_MOST_COLUMNS, _MOST_SHOWN_COLUMNS = 2_000, 200
# Beyond this many, the table scrolls sideways, so the columns that matter should come first.
_COLUMNS_IN_SIGHT = 8
# The listed rows alone might not show whether the day or the month comes first.
_ROWS_THAT_SHOW_FORMATS = 500


@dataclass(frozen=True)
class ListedColumn:
    name: str
    #: Its place in the page's table; None if only an opened row shows it.
    order: int | None
    #: Whether it is the column by which people know a row.
    is_identifier: bool
    #: Whether its name and every cell are kept at full length.
    is_whole: bool
    #: Significant digits enough to tell its values apart, if it is scored.
    digits: int | None
    #: For numbers and dates in text, however they are written: each row's rank, None if missing.
    ranks: list[int | None] | None


def included_columns(results: Results) -> Table:
    """The table without the columns that the user said to ignore, which never reach the page."""
    table = results.shown_rows
    ignored = {table.position(n) for n, why in results.detector.left_out_.items() if why == IGNORED}
    needed = {results.name_column, results.label}
    needed |= {cause.worst.column for cause in results.tally.causes[:_MOST_COLUMNS]}
    included = [j for j, name in enumerate(table.names) if j < _MOST_COLUMNS or name in needed]
    included = [j for j in included if j not in ignored]
    return table if len(included) == len(table.names) else table.select(included)


def list_columns(
    results: Results, table: Table, indices: Ints, rows: list[ListedRow]
) -> list[ListedColumn]:
    """`rows` are those of `table` at `indices`."""
    places, longest = list(range(len(table.names))), longest_cell(len(table.names))
    if len(places) > _COLUMNS_IN_SIGHT:
        found = [finding for row in rows if row.is_flagged for finding in row.findings]
        faults = Counter(finding.column for finding in found if finding.kind != "rare")
        every = Counter(finding.column for finding in found)
        places.sort(key=lambda j: (table.names[j] != results.name_column, -faults[j], -every[j]))
    order = {place: i for i, place in enumerate(places[:_MOST_SHOWN_COLUMNS])}
    too_long = {place for row in rows for place in row.shortened}
    digits = {column.name: column.digits for column in results.detector.columns_}
    values = _values(results, table, indices, list(order))
    return [
        ListedColumn(
            name=shortened(name, longest),
            order=order.get(j),
            is_identifier=name == results.name_column,
            is_whole=j not in too_long and len(name) <= longest,
            digits=digits.get(name),
            ranks=_ranks(values[j]) if j in values else None,
        )
        for j, name in enumerate(table.names)
    ]


def _values(results: Results, table: Table, indices: Ints, places: list[int]) -> dict[int, Floats]:
    """By place, the numbers and dates that the page's script could not read for itself."""
    if table.is_array or not len(indices):
        return {}
    encoded = results.detector.encode(results.rows.take(indices))
    scored = {
        c.name: v
        for c, v in zip(results.detector.columns_, encoded.T, strict=True)
        if not c.is_categorical
    }
    sample = table.take(np.append(indices, np.arange(min(len(table), _ROWS_THAT_SHOW_FORMATS))))
    values = {}
    for j in places:
        name, series = table.names[j], sample.series(j)
        if series.dtype.is_numeric() or series.dtype == pl.Boolean:
            continue
        if name in scored and not np.isnan(scored[name]).any():
            values[j] = scored[name]
            continue
        if name in scored:
            values[j] = scored[name]
        with suppress(InputError):  # a column that cannot be read, and need not be, sorts as text
            read = infer_column_at(sample, j, keep_identifiers=True)
            if not read.column.is_categorical:
                values[j] = read.cells.values[: len(indices)]
    return values


def _ranks(values: Floats) -> list[int | None]:
    ranks = np.sort(values).searchsorted(values).astype(object)
    ranks[np.isnan(values)] = None
    return ranks.tolist()
