"""Counts over all rows of a new file, for what a sample cannot show. Batches can be merged."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Bools, Ints
from oddrows.checks.named_cells import NamedCells
from oddrows.checks.rules.rule import Rule
from oddrows.errors import InputError
from oddrows.monitoring.history import count_hashes
from oddrows.monitoring.repeats import HashCounts
from oddrows.preprocess.columns import Kind
from oddrows.preprocess.encoder import Encoder, read_cells
from oddrows.table.table import Table
from oddrows.text import counted

_LATEST_KEPT = 10


class WidthError(InputError):
    """A table has another number of columns than the model, and no names to match them by."""


class BrokenRule(NamedTuple):
    columns: tuple[str, ...]
    n_rows: int
    #: The first row that breaks it, and that row's cells in words.
    row: int
    cells: str


class FileSummary(NamedTuple):
    #: The model's columns that the file lacks.
    absent: tuple[str, ...]
    hashes: dict[str, HashCounts]
    #: By the rule's text.
    broken: dict[str, BrokenRule]
    #: For each column of dates, its latest few, each with its row.
    latest: dict[str, list[tuple[float, int]]]

    @classmethod
    def merge(cls, parts: Sequence[FileSummary]) -> FileSummary:
        """Of consecutive parts of a file."""
        hashes, broken, latest = (
            _grouped(getattr(part, field) for part in parts) for field in cls._fields[1:]
        )
        return cls(
            tuple(dict.fromkeys(name for part in parts for name in part.absent)),
            {name: HashCounts.merge(found) for name, found in hashes.items()},
            {
                text: found[0]._replace(n_rows=sum(part.n_rows for part in found))
                for text, found in broken.items()
            },
            {
                name: _latest(day for days in found for day in days)
                for name, found in latest.items()
            },
        )


class FileSummariser(NamedTuple):
    """How to summarise each batch of a file for one model."""

    encoder: Encoder
    #: The model's rules, and the text of any more.
    rules: tuple[Rule, ...]
    more_rules: tuple[str, ...] = ()

    def completed(self, batch: Table) -> Table:
        """With a blank column for each one that is absent, so that the others can be checked."""
        encoder = self.encoder
        if encoder.has_wrong_width(batch):
            raise WidthError(
                f"The file has {counted(len(batch.names), 'column')}, and the history had "
                f"{len(encoder.names):,}. With no header, they can be matched only by position."
            )
        return with_blank_columns(batch, self._absent(batch))

    def summary(
        self, batch: Table, completed: Table, places: Ints, fine: Bools | None
    ) -> FileSummary:
        """`places` are the rows' positions in the file. The `fine` ones count in nothing."""
        if fine is not None:
            kept = np.flatnonzero(~fine)
            batch, completed, places = batch.take(kept), completed.take(kept), places[kept]
        cells = NamedCells(completed, self.encoder)
        more = (Rule.of(text, cells) for text in self.more_rules)
        broken = {}
        for rule in (*self.rules, *more):
            if len(rows := rule.broken_rows(cells)):
                words = rule.describe_row(completed, rows[0])
                broken[rule.text] = BrokenRule(rule.names, len(rows), int(places[rows[0]]), words)
        latest = {}
        positions = self.encoder.positions_in(completed)
        for column, position in zip(self.encoder.columns, positions, strict=True):
            if column.kind == Kind.DATE and column.later_range:
                days = read_cells(completed, position, column).values
                rows = np.flatnonzero(column.later_range.holds(days))
                rows = rows[np.argsort(-days[rows], kind="stable")[:_LATEST_KEPT]]
                latest[column.name] = [(float(days[row]), int(places[row])) for row in rows]
        return FileSummary(self._absent(batch), count_hashes(batch, self.encoder), broken, latest)

    def _absent(self, batch: Table) -> tuple[str, ...]:
        encoder = self.encoder
        return tuple(name for name in encoder.names if encoder.position_in(batch, name) is None)


def with_blank_columns(table: Table, names: Sequence[str]) -> Table:
    """These columns are emptied, or added."""
    if not names:
        return table
    import polars as pl

    frame = table.frame.with_columns(pl.lit(None, pl.String).alias(name) for name in names)
    return replace(table, cells=frame, names=tuple(frame.columns), native=None)


def _grouped(parts: Iterable[dict]) -> dict[str, list]:
    groups: dict[str, list] = {}
    for part in parts:
        for key, value in part.items():
            groups.setdefault(key, []).append(value)
    return groups


def _latest(days: Iterable[tuple[float, int]]) -> list[tuple[float, int]]:
    return sorted(days, key=lambda day: (-day[0], day[1]))[:_LATEST_KEPT]
