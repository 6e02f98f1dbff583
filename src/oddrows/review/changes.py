"""From the verdicts that say fix to the cells that change."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrows.conventions.output_names import (
    FINE,
    FIX,
    REASON,
    SUGGESTED_VALUE,
    SUSPECT_COLUMN,
    VERDICT,
)
from oddrows.errors import InputError
from oddrows.explain.findings import BLANK, SWAPPED
from oddrows.io.patch.change import Change
from oddrows.parsing import numbers
from oddrows.parsing.formats import CellFormat
from oddrows.parsing.words import cell_text
from oddrows.review.formatting import CellFormatter, NewCell
from oddrows.review.matching import NO_MATCH, match_rows
from oddrows.review.verdicts import Review
from oddrows.table.table import Table
from oddrows.text import printable, quoted


class _ReviewLine(NamedTuple):
    #: The same for all rows that have the same cells.
    group: int
    word: str
    column: str
    value: str


def accepted_changes(
    reviews: Sequence[Review], table: Table, every_copy: bool = False
) -> tuple[list[Change], list[str]]:
    """The changes in row order, and a sentence for each verdict that cannot be placed."""

    @cache
    def formatter(name: str) -> CellFormatter:
        return CellFormatter(table.series(table.find_position(name)), table.formats.get(name))

    # A verdict is known by the number of its review, and its place there.
    by_cell: dict[tuple[int, str], dict[Change, tuple[int, int]]] = defaultdict(dict)
    unplaced: dict[tuple[int, int], str] = {}
    for k, review in enumerate(reviews):
        matched = _MatchedReview(review, table, formatter, every_copy)
        for i in np.flatnonzero(~review.marked(FINE)).tolist():
            try:
                for change in matched.changes_for(i):
                    by_cell[change.row, change.column][change] = k, i
            except InputError as error:
                unplaced[k, i] = str(error).rstrip(".")
    changes = []
    for _, proposed in sorted(by_cell.items()):
        if len(proposed) == 1:
            changes += [change for change in proposed if change.text != change.old]
        else:
            cause = "another verdict gives the cell another value"
            unplaced |= dict.fromkeys(proposed.values(), cause)
    names = [printable(r.table.source) if reviews[1:] else "the review" for r in reviews]
    return changes, [
        f"Not applied, at {reviews[k].locations[i]} of {names[k]}: {cause}."
        for (k, i), cause in sorted(unplaced.items())
    ]


class _MatchedReview:
    """A review whose rows have been looked for in a table."""

    def __init__(
        self,
        review: Review,
        table: Table,
        formatter: Callable[[str], CellFormatter],
        every_copy: bool,
    ) -> None:
        self._review, self._table, self._formatter = review, table, formatter
        self._every_copy = every_copy
        self._shared = review.shared_columns(table)
        of_review, self._groups = match_rows(review.table, table, self._shared)
        self._copies = defaultdict(list)
        for row in np.flatnonzero(self._groups != NO_MATCH).tolist():
            self._copies[self._groups[row]].append(row)
        words = review.text(VERDICT).str.to_lowercase()
        cells = words, review.text(SUSPECT_COLUMN), review.text(SUGGESTED_VALUE)
        self._verdicts = list(map(_ReviewLine, of_review.tolist(), *cells))
        self._judged = {(verdict.group, verdict.column) for verdict in self._verdicts}
        self._reasons, self._positions = review.text(REASON), review.positions_in(len(table))
        # Two findings on one cell are one marked row, not two of its copies.
        rows = np.where(review.positions < 0, -1 - np.arange(len(review.table)), review.positions)
        marked = set(zip(self._verdicts, rows.tolist(), strict=True))
        self._n_alike = Counter(verdict for verdict, _ in marked)
        self._given_to_all: set[_ReviewLine] = set()

    def changes_for(self, i: int) -> list[Change]:
        """`InputError` says why this verdict cannot be applied."""
        verdict = group, word, column, value = self._verdicts[i]
        if verdict in self._given_to_all:
            return []
        if word != FIX:
            raise InputError(f"the verdict is {quoted(word)}, which is not fine or fix")
        if not self._copies[group]:
            raise InputError("no row of the table has these cells")
        if not column or not value:
            lack = f"suggested_value (type one, or {BLANK})" if column else SUSPECT_COLUMN
            raise InputError(f"it has no {lack}")
        if (name := self._table.find(column)) not in self._shared:
            raise InputError(f"the review lacks the column {name!r}")
        rows = self._rows_for(i)
        new = self._formatter(name).new_cell(rows[0], value, _format_of(value, self._review))
        cells = {name: new} | self._other_half_of_swap(i, rows[0], name, new)
        if len(rows) > 1:
            self._given_to_all.add(verdict)
        return [
            Change(row, name, cell_text(self._table.cell(row, name)), *cell)
            for row in rows
            for name, cell in cells.items()
        ]

    def _rows_for(self, i: int) -> list[int]:
        """Of equal rows: all if all are marked, and otherwise the one at the marked position."""
        verdict, position = self._verdicts[i], int(self._positions[i])
        rows = self._copies[verdict.group]
        if self._every_copy or self._n_alike[verdict] >= len(rows):
            return rows
        if position < 0 or self._groups[position] != verdict.group:
            raise InputError(f"{len(rows):,} rows have these cells, and it is for only some")
        return [position]

    def _other_half_of_swap(self, i: int, row: int, name: str, new: NewCell) -> dict[str, NewCell]:
        """The second cell of a swap, unless the reviewer has typed another value for the first."""
        other = _swapped_with(name, self._reasons[i], self._shared)
        if not other or (self._verdicts[i].group, other) in self._judged:
            return {}
        here, there, plain = self._formatter(name), self._formatter(other), CellFormat(".")
        if here.new_cell(row, there.plain(row), plain).value != new.value:
            return {}
        return {other: there.new_cell(row, here.plain(row), plain)}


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
    style, name = review.table.style, review.name(SUGGESTED_VALUE) or ""
    day_first = review.table.formats.get(name, CellFormat()).day_first
    if "," in value:
        return CellFormat(day_first=day_first)
    is_unclear = pl.Series([value]).str.contains(numbers.unclear_pattern("."))[0]
    if is_unclear and style and style.separator == ";":
        raise InputError(f"{quoted(value)} could have decimals or thousands. Type it with a comma")
    return CellFormat(".", day_first)
