"""A review: some rows of a scan's output, each with a verdict."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddrows.arrays import Bools, Ints
from oddrows.errors import InputError
from oddrows.io.read.folders import is_path
from oddrows.io.read.reading import read_table
from oddrows.parsing.formats import CellFormat
from oddrows.parsing.words import name_key
from oddrows.preprocess import cells
from oddrows.preprocess.earlier_results import holds_only_verdicts, result_columns, stem
from oddrows.review.matching import unguarded
from oddrows.table.adapters import positional_names, snapshot
from oddrows.table.inputs import is_pandas
from oddrows.table.options import ReadOptions
from oddrows.table.table import Table
from oddrows.text import listed, printable

FINE, FIX = "fine", "fix"

_OURS = ("verdict", "outlier_row", "outlier_kind", "suspect_column", "suggested_value")


@dataclass(frozen=True, eq=False)
class Review:
    #: Only the rows that have a verdict.
    table: Table
    #: Where each of those stands among all the review's rows, and how many those are.
    places: Ints
    n_rows: int
    path: Path | None

    @classmethod
    def read(cls, source: Any, decimal: str | None = None) -> Review:
        """From a path, a frame or a `Table`."""
        options = ReadOptions(header=True, decimal=decimal)
        table = read_table(source, options) if is_path(source) else _from_frame(source)
        if (verdicts := verdicts_in(table)) is None:
            raise _no_verdicts(table, "no column named verdict")
        is_kept = verdicts != ""
        if name := _last_named(table, "outlier_row"):
            # A row stands once for each finding, and is not fine while one awaits its verdict.
            rows = cells.as_text(table.frame[name])
            is_open = rows.is_in(rows.filter(~is_kept).implode()).fill_null(False)
            is_kept &= ~is_open | (verdicts != FINE)
        places = np.flatnonzero(is_kept.to_numpy())
        return cls(
            table.take(places), places, len(table), Path(source) if is_path(source) else None
        )

    def marked(self, verdict: str) -> Bools:
        return (self.text("verdict").str.to_lowercase() == verdict).to_numpy()

    def name(self, meant: str) -> str | None:
        """What one of our columns is called here."""
        return _last_named(self.table, meant)

    def text(self, meant: str) -> pl.Series:
        """One of our columns, with a blank for each empty cell."""
        if (name := self.name(meant)) is None:
            return pl.repeat("", len(self.table), eager=True)
        return unguarded(cells.as_text(self.table.frame[name]).fill_null("")).str.strip_chars()

    def positions(self, n_rows: int) -> Ints:
        """Where each row probably stood in a table of so many rows, or -1."""
        if self.name("outlier_row"):
            given = cells.read_numbers(self.text("outlier_row"), CellFormat()).values
            return np.where((given >= 0) & (given < n_rows), given, -1).astype(np.int64)
        return self.places if self.n_rows == n_rows else np.full(len(self.places), -1)

    def place(self, index: int) -> str:
        """Where a reviewer would look for one of these rows."""
        if self.table.lines is None:
            return f"row {self.places[index]} of the review"
        return f"{self.table.line_word} {self.table.lines[index]} of the review"

    def shared_columns(self, table: Table) -> list[str]:
        """The user's columns that both have."""
        ours = {*result_columns(self.table), *map(self.name, _OURS)}
        theirs = set(result_columns(table))
        own = table.position(verdict := self.name("verdict") or "")
        if own is not None and verdict not in theirs and not holds_only_verdicts(table, own):
            raise _no_verdicts(self.table, f"no verdicts, since {verdict!r} is the table's column")
        places = ((name, self.table.position(name)) for name in table.names if name not in theirs)
        shared = [name for name, j in places if j is not None and self.table.names[j] not in ours]
        if not shared:
            raise InputError(
                f"The review {printable(self.table.source)} has none of the table's columns "
                f"({listed(table.names)}), so it is not a review of this table."
            )
        return shared


def read_reviews(reviewed: Any, reading: ReadOptions) -> tuple[Review, ...]:
    """From None, a path, a frame, or a list of those."""
    is_many = isinstance(reviewed, list | tuple) and not any(isinstance(r, dict) for r in reviewed)
    sources = reviewed if is_many else [] if reviewed is None else [reviewed]
    return tuple(Review.read(source, reading.decimal) for source in sources)


def paths_of(reviews: Sequence[Review]) -> tuple[Path, ...]:
    return tuple(review.path for review in reviews if review.path)


def verdicts_in(table: Table) -> pl.Series | None:
    """Each row's verdict in lower case, or blank; None if there is no such column."""
    if (name := _last_named(table, "verdict")) is None:
        return None
    return cells.as_words(cells.as_text(table.frame[name]).fill_null(""))


def _no_verdicts(review: Table, lack: str) -> InputError:
    return InputError(
        f"The review {printable(review.source)} has {lack}. Add a last column named verdict to a "
        "scan's output, with fine or fix beside each row that you have looked at."
    )


def _from_frame(frame: Any) -> Table:
    """Pandas columns 0, 1, ... are x0, x1, ... to us, with results beside them too."""
    if is_pandas(frame) and "outlier_score" in (names := frame.columns.tolist()):
        width = names.index("outlier_score")
        if names[:width] == list(range(width)):
            frame = frame.set_axis([*positional_names(width), *names[width:]], axis=1)
    return snapshot(frame)


def _last_named(table: Table, meant: str) -> str | None:
    """Where the user has a column of the same name, ours is the later one."""
    return next(
        (name for name in reversed(table.names) if name_key(stem(name)) == name_key(meant)), None
    )
