"""From the verdicts that say fix to the cells that change."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddrows.errors import InputError
from oddrows.explain.findings import BLANK, SWAPPED
from oddrows.parsing import numbers
from oddrows.parsing.formats import CellFormat
from oddrows.parsing.words import cell_text
from oddrows.review.matching import match_rows
from oddrows.review.retyping import NewCell, Retyper
from oddrows.review.verdicts import FINE, FIX, Review
from oddrows.table.table import Table
from oddrows.text import quoted


class Change(NamedTuple):
    row: int
    column: str
    old: str
    new: NewCell


def accepted_changes(
    review: Review, table: Table, every_copy: bool = False
) -> tuple[list[Change], list[str]]:
    """The changes in row order, and a sentence for each verdict that cannot be placed."""
    shared = review.shared_columns(table)
    of_review, of_table = match_rows(review.table, table, shared)
    copies = defaultdict(list)
    for row in np.flatnonzero(of_table >= 0).tolist():
        copies[of_table[row]].append(row)
    positions, is_fix = review.positions(len(table)), review.marked(FIX)
    columns, values = review.text("suspect_column"), review.text("suggested_value")
    requests = list(zip(of_review.tolist(), columns, values, is_fix.tolist(), strict=True))
    n_alike, verdicts = Counter(requests), review.text("verdict")
    reasons, judged = review.text("reason"), {request[:2] for request in requests}

    @cache
    def retyper(name: str) -> Retyper:
        return Retyper(table.series(table.names.index(name)), table.formats.get(name))

    def changes_for(i: int) -> list[Change]:
        group, column, value, _ = requests[i]
        if not is_fix[i]:
            raise InputError(f"the verdict is {quoted(verdicts[i])}, which is not fine or fix")
        if not (rows := copies[group]):
            raise InputError("no row of the table has these cells")
        if not column or not value:
            lack = f"suggested_value (type one, or {BLANK})" if column else "suspect_column"
            raise InputError(f"it has no {lack}")
        if (name := table.find(column)) not in shared:
            raise InputError(f"the review lacks the column {name!r}")
        if not every_copy and n_alike[requests[i]] < len(rows):
            if positions[i] < 0 or of_table[positions[i]] != group:
                raise InputError(f"{len(rows):,} rows have these cells, and it is for only some")
            rows = [int(positions[i])]
        new = retyper(name).new_cell(rows[0], value, _format_of(value, review))
        copies_done.add(requests[i] if len(rows) > 1 else None)
        cells = {name: new}
        other = _swapped_with(name, reasons[i], shared)
        if other and (group, other) not in judged:
            # Half a swap would lose a value. But a value of the reviewer's own is no swap.
            here, there = (retyper(each).plain(rows[0]) for each in (name, other))
            if retyper(name).new_cell(rows[0], there, CellFormat(".")).value == new.value:
                cells[other] = retyper(other).new_cell(rows[0], here, CellFormat("."))
        return [
            Change(row, column, cell_text(table.cell(row, column)), cell)
            for row in rows
            for column, cell in cells.items()
        ]

    by_cell: dict[tuple[int, str], dict[Change, int]] = defaultdict(dict)
    unplaced: dict[int, str] = {}
    copies_done: set[Any] = set()
    for i in np.flatnonzero(~review.marked(FINE)).tolist():
        try:
            for change in () if requests[i] in copies_done else changes_for(i):
                by_cell[change.row, change.column][change] = i
        except InputError as error:
            unplaced[i] = str(error).rstrip(".")
    for rivals in by_cell.values():
        if len(rivals) > 1:
            unplaced |= dict.fromkeys(
                rivals.values(), "another verdict gives the cell another value"
            )
    changes = [next(iter(rivals)) for _, rivals in sorted(by_cell.items()) if len(rivals) == 1]
    return (
        [change for change in changes if change.new.text != change.old],
        [f"Not applied, at {review.place(i)}: {why}." for i, why in sorted(unplaced.items())],
    )


def _swapped_with(name: str, reason: str, names: list[str]) -> str | None:
    """An output has one line a row, so only its reason names the second cell of a swap."""
    for other in names if SWAPPED in reason else ():
        for pair in ((name, other), (other, name)):
            first, second = map(re.escape, pair)
            if re.search(rf"(^|\. ){first} is [^,]*? and {second} is [^,]*?{SWAPPED}", reason):
                return other
    return None


def _format_of(value: str, review: Review) -> CellFormat:
    """We suggest numbers with a point, but a reviewer may type them in the file's own way."""
    style, name = review.table.style, review.name("suggested_value") or ""
    day_first = review.table.formats.get(name, CellFormat()).day_first
    if "," in value:
        return CellFormat(day_first=day_first)
    is_unclear = pl.Series([value]).str.contains(numbers.unclear_pattern("."))[0]
    if is_unclear and style and style.separator == ";" and not style.from_workbook:
        raise InputError(f"{quoted(value)} could have decimals or thousands. Type it with a comma")
    return CellFormat(".", day_first)


def with_changes(table: Table, changes: list[Change]) -> Table:
    """The table, in which a changed column keeps its type if that can hold the new values."""
    by_column = defaultdict(list)
    for change in changes:
        by_column[change.column].append(change)
    mended = [_mended(table.frame[name], own) for name, own in by_column.items()]
    return replace(table, cells=table.frame.with_columns(mended), native=None)


def _mended(series: pl.Series, changes: list[Change]) -> pl.Series:
    rows, dtype = [change.row for change in changes], series.dtype
    if isinstance(dtype, pl.String | pl.Categorical | pl.Enum | pl.Null):
        texts = pl.Series([change.new.text or None for change in changes], dtype=pl.String)
        text = series.cast(pl.String).clone().scatter(rows, texts)
        same = text.cast(dtype, strict=False) if dtype != pl.Null else text
        return same if same.null_count() == text.null_count() else text
    values = pl.Series([change.new.value for change in changes], strict=False)
    narrowed = values.cast(dtype, strict=False)
    if dtype.is_float() or narrowed.cast(values.dtype, strict=False).equals(values):
        return series.clone().scatter(rows, narrowed)
    wider = pl.Datetime if dtype.is_temporal() else values.dtype
    return series.cast(wider).scatter(rows, values)
