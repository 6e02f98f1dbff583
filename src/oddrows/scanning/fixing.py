"""Applying a review's accepted values to a table."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import polars as pl

from oddrows.io.atomic import check_destination
from oddrows.io.read.sources import input_paths, read_whole
from oddrows.io.signatures import named_format
from oddrows.io.write.arrow import rewrite_parquet, with_arrow_column
from oddrows.io.write.patching import Patch, UnpatchableError, keeps_format, patch_file
from oddrows.io.write.writing import TableWriter, native_like, to_native, with_index
from oddrows.parsing.words import cell_text
from oddrows.review.changes import Change, accepted_changes, with_changes
from oddrows.review.verdicts import Review, paths_of
from oddrows.scanning.output_columns import with_lines
from oddrows.table.inputs import is_pandas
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
    #: The table's own file, if it is one plain file.
    source: Path | None

    @classmethod
    def of(cls, data: Any, reviewed: Any, reading: ReadOptions) -> Fixed:
        review, table = Review.read(reviewed, reading.decimal), read_whole(data, reading)
        paths = input_paths(data)
        source = paths[0] if len(paths) == 1 and paths[0].is_file() else None
        return cls(table, *accepted_changes(review, table), (*paths, *paths_of([review])), source)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.table, self.log))

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    @cached_property
    def table(self) -> Any:
        mended, native = with_changes(self.original, self.changes), self.original.native
        if native is None:
            return to_native(mended)
        native = native.copy() if is_pandas(native) else native
        by_column = sorted(self.changes, key=lambda change: change.column)
        for name, changes in groupby(by_column, lambda change: change.column):
            j, column = mended.names.index(name), mended.frame[name]
            if is_pandas(native):
                rows = [change.row for change in changes]
                native.isetitem(j, _with_cells(native.iloc[:, j], rows, column.gather(rows)))
            else:
                native = with_arrow_column(native, j, column)
        return native

    @property
    def log(self) -> Any:
        return native_like(self.original, self.log_frame)

    @property
    def log_frame(self) -> pl.DataFrame:
        lines = [(row, column, old, new.text) for row, column, old, new in self.changes]
        schema = {"row": pl.Int64, "column": pl.String, "old": pl.String, "new": pl.String}
        log = pl.DataFrame(lines, schema, orient="row")
        return with_lines(log, self.original, log["row"].to_numpy())

    def lines(self) -> list[str]:
        """The count, each change, and each verdict that was not applied."""
        n_rows = len({change.row for change in self.changes})
        count = f"Changed {counted(len(self.changes), 'cell')} in {counted(n_rows, 'row')}."
        changes = (
            f"  {self._place(row)}: {printable(column)} was {quoted(old)}, now {quoted(new.text)}"
            for row, column, old, new in self.changes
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
        table, notes = self.original, [*self.original.notes]
        if self.source and keeps_format(self.source, Path(path), table.style):
            try:
                self._copy(self.source, Path(path))
            except UnpatchableError:
                notes.append(
                    f"The cells could not be replaced where they stand in {self.source.name}, so "
                    f"{Path(path).name} holds only its table, written afresh."
                )
            else:
                return []
        with TableWriter(os.fspath(path)) as writer:
            writer.write(
                with_index(replace(with_changes(table, self.changes), native=table.native))
            )
        return [*notes, *writer.notes]

    def _copy(self, source: Path, target: Path) -> None:
        table = self.original
        if named_format(source.name) == "parquet":
            mended = with_changes(table, self.changes).frame
            rewrite_parquet(source, target, [mended[n] for n in {c.column for c in self.changes}])
        else:
            patches = [Patch(row, column, old, *new) for row, column, old, new in self.changes]
            patch_file(source, target, patches, table)


def _with_cells(column: Any, rows: list[int], cells: pl.Series) -> Any:
    """A pandas column with some new cells, in its own dtype if that can hold them."""
    values, dtype = cells.to_list(), column.dtype
    if dtype.name == "category":
        known = {cell_text(category): category for category in dtype.categories.tolist()}
        values = [known.get(value, value) for value in values]
        column = column.cat.add_categories(sorted({*values} - {*known.values(), None}))
    if getattr(cells.dtype, "time_zone", None):
        mended = column.copy()
        mended.iloc[rows] = values  # by way of objects, an Arrow dtype would shift the hour
        return mended
    mended = column.astype(object)
    mended.iloc[rows] = values
    try:
        same = mended.astype(column.dtype)
    except (TypeError, ValueError):
        return mended.infer_objects()
    was_cut = (
        dtype.kind in "iub" and same.iloc[rows].dropna().tolist() != cells.drop_nulls().to_list()
    )
    return mended.infer_objects() if was_cut else same
