"""Writing an Excel workbook, row by row in bounded memory."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from oddrows.errors import TooLargeError
from oddrows.io.write import exporting
from oddrows.io.write.sinks import Write
from oddrows.parsing.numbers import exact_pattern
from oddrows.table.table import Table

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 1_048_576, 16_384, 32_767
_LARGEST_EXACT = 10**15
_FIRST_YEAR = 1901
_FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[hh]:mm:ss",
}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{3})?)?")
_DURATION = re.compile(r"([0-9]{2,6}):([0-5][0-9]):([0-5][0-9])")


@contextmanager
def workbook(path: Path) -> Iterator[Write]:
    with TemporaryDirectory(prefix=".oddrows-", dir=path.parent) as folder:
        book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder})
        try:
            yield _Sheet(book).write
        except BaseException:
            # Only closing the workbook closes its own temporary files.
            with suppress(Exception):
                book.close()
            raise
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None


class _Sheet:
    def __init__(self, book: Any) -> None:
        self._sheet = book.add_worksheet("rows")
        self._sheet.freeze_panes(1, 0)
        self._formats = {kind: book.add_format({"num_format": f}) for kind, f in _FORMATS.items()}
        self._n_rows = 0

    def write(self, table: Table) -> int:
        if max(self._n_rows, 1) + len(table) > _MOST_ROWS or len(table.names) > _MOST_COLUMNS:
            raise TooLargeError(
                f"An Excel sheet holds {_MOST_ROWS - 1:,} rows and {_MOST_COLUMNS:,} columns at "
                "most. Write .csv or .parquet instead."
            )
        if not self._n_rows:
            for j, name in enumerate(table.names):
                self._sheet.set_column(j, j, min(max(len(name) + 2, 12), 40))
            self._write_row(list(table.names))
        marks = exporting.decimal_marks(table)
        patterns = {
            j: re.compile(exact_pattern(marks[name]))
            for j, name in enumerate(table.names)
            if name in marks
        }
        for row in exporting.flattened(table.frame, but=pl.Duration).iter_rows():
            cells = list(row)
            for j, pattern in patterns.items():
                cells[j] = cells[j] and _value(cells[j], pattern)
            self._write_row(cells)
        return 0

    def _write_row(self, cells: list[Any]) -> None:
        sheet, i = self._sheet, self._n_rows
        for j, cell in enumerate(cells):
            if cell is None or cell == "" or cell != cell:
                continue
            if isinstance(cell, bool):
                sheet.write_boolean(i, j, cell)
            elif _is_excel_number(cell):
                sheet.write_number(i, j, cell)
            elif _is_excel_date(cell):
                sheet.write_datetime(i, j, cell, self._formats[type(cell)])
            else:
                self._write_text(i, j, str(cell))
        self._n_rows += 1

    def _write_text(self, i: int, j: int, text: str) -> None:
        if len(text) > _LONGEST_CELL:
            raise TooLargeError(
                f"An Excel cell holds {_LONGEST_CELL:,} characters at most, and one in row "
                f"{i + 1:,} has more. Write .csv or .parquet instead."
            )
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and copy it into the file unescaped.
            self._sheet.write_rich_string(i, j, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(i, j, text)


def _value(text: str, number: re.Pattern[str]) -> object:
    """What a cell that was read as text stands for, where that changes nothing in it."""
    if number.fullmatch(text):
        return float(text.replace(",", "."))
    if found := _ISO_DATE.fullmatch(text):
        with suppress(ValueError):
            return (datetime if found[1] else date).fromisoformat(text)
    if found := _DURATION.fullmatch(text):
        return timedelta(hours=int(found[1]), minutes=int(found[2]), seconds=int(found[3]))
    return {"TRUE": True, "FALSE": False}.get(text, text)


def _is_excel_number(cell: object) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell)
    return isinstance(cell, int | Decimal) and -_LARGEST_EXACT < cell < _LARGEST_EXACT


def _is_excel_date(cell: Any) -> bool:
    if type(cell) not in _FORMATS or getattr(cell, "tzinfo", None):
        return False
    return isinstance(cell, time | timedelta) or cell.year >= _FIRST_YEAR
