"""Writing an Excel workbook, row by row in bounded memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from oddrows.errors import TooLargeError
from oddrows.io.write.workbook.cells import typed_rows
from oddrows.io.write.workbook.review import (
    MORE_FINDINGS,
    ReviewMarks,
    add_verdict_drop_down,
    later_findings,
)
from oddrows.io.write.workbook.sheet import SheetWriter, column_width
from oddrows.table.table import Table

_MOST_ROWS, _MOST_COLUMNS = 1_048_576, 16_384


@contextmanager
def workbook(path: Path) -> Iterator[Callable[..., int]]:
    """Yields `write(table, findings=None)`. With findings, the workbook is one to review."""
    with TemporaryDirectory(prefix=".oddrows-", dir=path.parent) as folder:
        book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder})
        try:
            writer = _BookWriter(book)
            yield writer.write
            writer.finish()
        except BaseException:
            # Only closing the workbook closes its own temporary files.
            with suppress(Exception):
                book.close()
            raise
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None


class _BookWriter:
    """The first sheet, which holds every row in order, and the others that a review has."""

    def __init__(self, book: Any) -> None:
        self._book, self._sheet = book, SheetWriter(book, "rows")
        self._review: ReviewMarks | None = None
        self._more: SheetWriter | None = None

    def write(self, table: Table, findings: pl.DataFrame | None = None) -> int:
        sheet, styles, later = self._sheet, {}, {}
        if findings is not None:
            self._review = self._review or ReviewMarks(table.names)
            styles, later = self._review.styles(findings), later_findings(findings)
        names = self._review.names if self._review else table.names
        if max(sheet.n_rows, 1) + len(table) > _MOST_ROWS or len(names) > _MOST_COLUMNS:
            raise TooLargeError(
                f"An Excel sheet holds {_MOST_ROWS - 1:,} rows and {_MOST_COLUMNS:,} columns at "
                "most. Write .csv or .parquet instead."
            )
        if not sheet.n_rows:
            sheet.write_header({name: column_width(name) for name in names})
        for cells in typed_rows(table):
            cells += [None] * (len(names) - len(cells))
            position = sheet.n_rows - 1
            sheet.write_row(cells, styles.get(position, {}))
            if self._review and position in later:
                self._more = self._more or SheetWriter(self._book, MORE_FINDINGS)
                self._review.write_more_findings(self._more, cells, later[position])
        return 0

    def finish(self) -> None:
        for sheet in filter(None, (self._sheet, self._more)):
            sheet.add_filters()
            if self._review:
                add_verdict_drop_down(sheet)
        if self._review:
            causes = SheetWriter(self._book, "causes")
            self._review.write_causes(causes)
            causes.add_filters()
