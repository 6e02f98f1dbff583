"""A review: some rows of a scan's output, each with a verdict."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddrows.arrays import Bools, Ints
from oddrows.conventions.output_names import FINE, REVIEW_COLUMNS, ROW, SCORE, VERDICT
from oddrows.errors import InputError, NoRowsError
from oddrows.io.read.folders import Files, is_path
from oddrows.io.read.reading import read_table
from oddrows.io.storage import local_path
from oddrows.io.write.workbook.review import MORE_FINDINGS
from oddrows.parsing.formats import CellFormat
from oddrows.preprocess import cells
from oddrows.preprocess.earlier_results import holds_only_verdicts, last_named, result_columns
from oddrows.review.matching import match_rows, unguarded
from oddrows.table.adapters import positional_names, snapshot
from oddrows.table.inputs import is_pandas
from oddrows.table.options import ReadOptions
from oddrows.table.table import Table
from oddrows.text import listed, printable

_OURS = (ROW, *REVIEW_COLUMNS)


@dataclass(frozen=True, eq=False)
class Review:
    #: Only the rows that have a verdict.
    table: Table
    #: Where a reviewer would look for each of them, such as "line 5".
    locations: list[str]
    #: Where each probably stood in the scanned table, or -1.
    positions: Ints
    #: The positions are right only for a table of this length; None if the review states them.
    n_rows: int | None
    path: Path | None = None

    @classmethod
    def read(cls, source: Any, decimal: str | None) -> Review:
        """From one file, or from a frame."""
        if not is_path(source):
            return cls.of(_from_frame(source))
        options = ReadOptions(header=True, decimal=decimal)
        review = replace(cls.of(table := read_table(source, options)), path=local_path(source))
        if table.style and MORE_FINDINGS in table.style.sheets[1:]:
            with suppress(NoRowsError):
                more = read_table(source, replace(options, sheet=MORE_FINDINGS, skip_rows=0))
                return review._with_more_findings(cls.of(more))
        return review

    @classmethod
    def of(cls, table: Table) -> Review:
        if (verdicts := verdicts_in(table)) is None:
            raise _no_verdicts(table, "no column named verdict")
        is_kept, positions = verdicts != "", np.arange(len(table))
        if stated := last_named(table.names, ROW):
            # A row stands once for each finding, and is not fine while one awaits its verdict.
            rows = cells.as_text(table.frame[stated])
            is_open = rows.is_in(rows.filter(~is_kept).implode()).fill_null(False)
            is_kept &= ~is_open | (verdicts != FINE)
            given = cells.read_numbers(rows, CellFormat()).values
            positions = np.where((given >= 0) & (given < 2**53), given, -1).astype(np.int64)
        kept = np.flatnonzero(is_kept.to_numpy())
        word = "row" if table.lines is None else table.line_word
        numbers = kept if table.lines is None else table.lines[kept]
        locations = [f"{word} {number}" for number in numbers.tolist()]
        return cls(table.take(kept), locations, positions[kept], None if stated else len(table))

    def _with_more_findings(self, more: Review) -> Review:
        """One review of a workbook's two sheets, since a row may have a verdict on each."""
        # That a later finding is fine does not pass a row whose first has no verdict yet.
        of_more, of_first = match_rows(more.table, self.table, more.shared_columns(self.table))
        kept = np.flatnonzero(~more.marked(FINE) | np.isin(of_more, of_first))
        first, second = self.table.frame, more.table.frame[kept]
        second = second.select(name for name in second.columns if name in first.columns)
        unlike = [column.name for column in second if column.dtype != first.schema[column.name]]
        both = (f.with_columns(cells.as_text(f[name]) for name in unlike) for f in (first, second))
        return replace(
            self,
            table=replace(self.table, cells=pl.concat(both, how="diagonal"), lines=None),
            locations=self.locations + [f"{more.locations[i]} in {MORE_FINDINGS!r}" for i in kept],
            positions=np.append(self.positions, more.positions[kept]),
        )

    def marked(self, verdict: str) -> Bools:
        return (self.text(VERDICT).str.to_lowercase() == verdict).to_numpy()

    def name(self, result: str) -> str | None:
        """What one of our columns is called here."""
        return last_named(self.table.names, result)

    def text(self, result: str) -> pl.Series:
        """One of our columns, with a blank for each empty cell."""
        if (name := self.name(result)) is None:
            return pl.repeat("", len(self.table), eager=True)
        return unguarded(cells.as_text(self.table.frame[name]).fill_null("")).str.strip_chars()

    def positions_in(self, n_rows: int) -> Ints:
        """`positions`, with -1 for those that do not hold in a table of so many rows."""
        holds = (self.positions < n_rows) & (self.n_rows in (None, n_rows))
        return np.where(holds, self.positions, -1)

    def shared_columns(self, table: Table) -> list[str]:
        """The user's columns that both have."""
        ours = {*result_columns(self.table), *map(self.name, _OURS)}
        theirs = set(result_columns(table))
        own = table.position(verdict := self.name(VERDICT) or "")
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
    """From None, a frame, a path, a folder or a glob, or a list of those. Each file is a review."""
    is_many = isinstance(reviewed, list | tuple) and not any(isinstance(r, dict) for r in reviewed)
    sources: list[Any] = []
    for given in reviewed if is_many else [] if reviewed is None else [reviewed]:
        sources += Files.find(given).sources if is_path(given) else [given]
    return tuple(Review.read(source, reading.decimal) for source in sources)


def paths_of(reviews: Sequence[Review]) -> tuple[Path, ...]:
    return tuple(review.path for review in reviews if review.path)


def verdicts_in(table: Table) -> pl.Series | None:
    """Each row's verdict in lower case, or blank; None if there is no such column."""
    if (name := last_named(table.names, VERDICT)) is None:
        return None
    return cells.as_words(cells.as_text(table.frame[name]).fill_null(""))


def _no_verdicts(review: Table, lack: str) -> InputError:
    return InputError(
        f"The review {printable(review.source)} has {lack}. Add a last column named verdict to a "
        "scan's output, with fine or fix beside each row that you have looked at."
    )


def _from_frame(frame: Any) -> Table:
    """Pandas columns 0, 1, ... become x0, x1, ..., even with results beside them."""
    if is_pandas(frame) and SCORE in (names := frame.columns.tolist()):
        width = names.index(SCORE)
        if names[:width] == list(range(width)):
            frame = frame.set_axis([*positional_names(width), *names[width:]], axis=1)
    return snapshot(frame)
