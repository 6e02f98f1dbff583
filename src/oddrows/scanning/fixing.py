"""Applying a review's accepted values to a table."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from oddrows.errors import InputError
from oddrows.io.atomic import check_destination
from oddrows.io.opening import read_into_memory
from oddrows.io.patch.change import Change, UnpatchableError
from oddrows.io.patch.files import keeps_format, patch_file
from oddrows.io.read.reading import read_table
from oddrows.io.read.sources import input_paths, is_one_file, read_whole
from oddrows.io.storage import InMemoryFile, short_name
from oddrows.io.write.result_frames import native_like, with_index
from oddrows.io.write.writing import TableWriter
from oddrows.review.changes import accepted_changes
from oddrows.review.mending import native_with_changes, with_changes
from oddrows.review.verdicts import paths_of, read_reviews
from oddrows.scanning.output_columns import with_lines
from oddrows.table.options import ReadOptions
from oddrows.table.table import Table
from oddrows.text import counted, printable, quoted


@dataclass(frozen=True, eq=False, repr=False)
class Fixed:
    """The result of `fix`. It unpacks as `table, log`.

    Attributes
    ----------
    table
        The mended table, as the same kind of frame as `Scan.table`.
    log
        A line for each changed cell: `row`, `column`, and the `old` and `new` values as text.
        For a file, `line` is the line or sheet row.
    unplaced
        A sentence for each verdict that was not applied, with the cause.

    Examples
    --------
    >>> import oddrows
    >>> review = {"kg": 418, "suspect_column": "kg", "suggested_value": 41.8, "verdict": "fix"}
    >>> oddrows.fix({"kg": [40.1, 418.0]}, review)
    Changed 1 cell in 1 row.
      row 1: kg was "418", now "41.8"
    """

    original: Table
    changes: list[Change]
    unplaced: list[str]
    #: The files that were read, which are never written over.
    inputs: tuple[Path, ...]
    #: The table's own file, if it is one.
    source: Path | InMemoryFile | None

    @classmethod
    def of(cls, data: Any, reviewed: Any, reading: ReadOptions) -> Fixed:
        if not (reviews := read_reviews(reviewed, reading)):
            raise InputError("Give a review, with a verdict beside each row to fix.")
        paths = input_paths(data)
        source: Path | InMemoryFile | None = None
        if len(paths) == 1 and paths[0].is_file():
            source = paths[0]
        elif is_one_file(data):  # a pipe or a URL, which may not give the same bytes twice
            source = read_into_memory(data)
        table = (
            read_table(source, reading)
            if isinstance(source, InMemoryFile)
            else read_whole(data, reading)
        )
        return cls(table, *accepted_changes(reviews, table), (*paths, *paths_of(reviews)), source)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.table, self.log))

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    @cached_property
    def table(self) -> Any:
        return native_with_changes(self.original, self.changes)

    @property
    def log(self) -> Any:
        return native_like(self.original, self.log_frame)

    @property
    def log_frame(self) -> pl.DataFrame:
        lines = [change[:4] for change in self.changes]
        schema = {"row": pl.Int64, "column": pl.String, "old": pl.String, "new": pl.String}
        log = pl.DataFrame(lines, schema, orient="row")
        return with_lines(log, self.original, log["row"].to_numpy())

    def lines(self) -> list[str]:
        """The count, each change, and each verdict that was not applied."""
        n_rows = len({change.row for change in self.changes})
        count = f"Changed {counted(len(self.changes), 'cell')} in {counted(n_rows, 'row')}."
        changes = (
            f"  {self._place(row)}: {printable(column)} was {quoted(old)}, now {quoted(new)}"
            for row, column, old, new, _ in self.changes
        )
        return [count, *changes, *map(printable, self.unplaced)]

    def _place(self, row: int) -> str:
        table = self.original
        return f"row {row}" + (
            "" if table.lines is None else f" ({table.line_word} {table.lines[row]})"
        )

    def write(self, path: str | os.PathLike[str]) -> list[str]:
        """Write the mended table, and give any notes on how.

        A file of text or JSON, a workbook or a Parquet file that keeps its format is copied with
        only the changed cells replaced. Anything else is written afresh, in the format that the
        extension names.
        """
        check_destination(Path(path), self.inputs)
        mended, notes = with_changes(self.original, self.changes), [*self.original.notes]
        if self.source and keeps_format(self.source, mended, Path(path)):
            try:
                patch_file(self.source, mended, self.changes, Path(path))
            except UnpatchableError:
                notes.append(
                    f"The cells could not be replaced where they stand in "
                    f"{short_name(self.source)}, so {Path(path).name} holds only its table, "
                    "written afresh."
                )
            else:
                return []
        with TableWriter(os.fspath(path)) as writer:
            writer.write(with_index(replace(mended, native=self.original.native)))
        return [*notes, *writer.notes]
