"""Writing an Excel workbook, row by row in bounded memory."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import polars as pl
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from oddrows.errors import TooLargeError
from oddrows.io.write import flattening
from oddrows.io.write.number_types import are_dotted_codes, text_columns
from oddrows.io.write.review_sheets import (
    MORE_FINDINGS,
    STYLES,
    ReviewMarks,
    add_verdict_drop_down,
    column_width,
    later_findings,
)
from oddrows.parsing.numbers import exact_pattern, mixes_codes
from oddrows.parsing.words import cell_text
from oddrows.table.far_dates import python_rows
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
_ERRORS = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
_LAST_ZERO = re.compile(r"[.,]([0-9]{1,14}0)$")
_DURATION = re.compile(r"([0-9]{2,6}):([0-5][0-9]):([0-5][0-9])")


@contextmanager
def workbook(path: Path) -> Iterator[Callable[..., int]]:
    """Yields `write(table, findings=None)`. With findings, the workbook is one to review."""
    with TemporaryDirectory(prefix=".oddrows-", dir=path.parent) as folder:
        book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder})
        try:
            rows = _Rows(book)
            yield rows.write
            rows.finish()
        except BaseException:
            # Only closing the workbook closes its own temporary files.
            with suppress(Exception):
                book.close()
            raise
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None


class _Rows:
    """The first sheet, which holds every row in order, and the others that a review has."""

    def __init__(self, book: Any) -> None:
        self._book, self._sheet = book, _Sheet(book, "rows")
        self._review: ReviewMarks | None = None
        self._more: _Sheet | None = None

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
        patterns = _number_patterns(table)
        has_errors = bool(table.style and table.style.from_workbook)
        for row in python_rows(flattening.flattened(table.frame, keep_times=True)):
            cells = list(row)
            for j, pattern in patterns.items():
                cells[j] = cells[j] and _value(cells[j], pattern, has_errors)
            cells += [None] * (len(names) - len(cells))
            position = sheet.n_rows - 1
            sheet.write_row(cells, styles.get(position, {}))
            if self._review and position in later:
                self._more = self._more or _Sheet(self._book, MORE_FINDINGS)
                self._review.write_more_findings(self._more, cells, later[position])
        return 0

    def finish(self) -> None:
        for sheet in filter(None, (self._sheet, self._more)):
            sheet.add_filters()
            if self._review:
                add_verdict_drop_down(sheet)
        if self._review:
            causes = _Sheet(self._book, "causes")
            self._review.write_causes(causes)
            causes.add_filters()


class _Sheet:
    def __init__(self, book: Any, name: str) -> None:
        self.worksheet, self.n_rows, self.n_columns = book.add_worksheet(name), 0, 0
        self._format = cache(partial(_add_format, book))

    def write_header(self, widths: Mapping[str, int]) -> None:
        for j, width in enumerate(widths.values()):
            self.worksheet.set_column(j, j, width)
        self.n_columns = len(widths)
        self.worksheet.freeze_panes(1, 0)
        self.write_row(list(widths), dict.fromkeys(range(len(widths)), "header"))

    def add_filters(self) -> None:
        if self.n_rows:
            self.worksheet.autofilter(0, 0, self.n_rows - 1, self.n_columns - 1)

    def write_row(self, cells: Sequence[Any], styles: Mapping[int, str]) -> None:
        """`styles` names, by column, the style of each cell that has one."""
        sheet, i = self.worksheet, self.n_rows
        for j, cell in enumerate(cells):
            style = self._format(styles[j]) if j in styles else None
            if cell is None or cell == "" or cell != cell:
                if style:
                    sheet.write_blank(i, j, None, style)
            elif isinstance(cell, bool):
                sheet.write_boolean(i, j, cell, style)
            elif isinstance(cell, _Error):
                sheet.write_formula(i, j, f"={cell}", style, str(cell))
            elif isinstance(cell, _Padded):
                sheet.write_number(i, j, cell.number, self._format(styles.get(j), cell.pattern))
            elif _is_excel_number(cell):
                sheet.write_number(i, j, cell, style)
            elif _is_excel_date(cell):
                sheet.write_datetime(i, j, cell, self._format(styles.get(j), _FORMATS[type(cell)]))
            else:
                self._write_text(i, j, cell_text(cell), style)
        self.n_rows += 1

    def _write_text(self, i: int, j: int, text: str, style: Any) -> None:
        if len(text) > _LONGEST_CELL:
            raise TooLargeError(
                f"An Excel cell holds {_LONGEST_CELL:,} characters at most, and one in row "
                f"{i + 1:,} has more. Write .csv or .parquet instead."
            )
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and copy it into the file unescaped.
            self.worksheet.write_rich_string(
                i, j, text[0], text[1], text[2:], *filter(None, [style])
            )
        else:
            self.worksheet.write_string(i, j, text, style)


def _add_format(book: Any, style: str | None, number_format: str = "General") -> Any:
    return book.add_format(STYLES.get(style or "", {}) | {"num_format": number_format})


class _Error(str):
    """One of `_ERRORS`, which are the only formulas that we write."""


class _Padded(NamedTuple):
    """A number such as 250.00, which may be a code, and so is shown with its zeros."""

    number: float
    pattern: str


def _number_patterns(table: Table) -> dict[int, re.Pattern[str] | None]:
    """For each column that was read as text, the cells that are numbers; None if it holds codes."""
    patterns = {}
    for text in text_columns(table):
        number = re.compile(exact_pattern(table.formats[text.name].decimal))
        patterns[table.names.index(text.name)] = (
            None if mixes_codes(text) or are_dotted_codes(text) else number
        )
    return patterns


def _value(text: str, number: re.Pattern[str] | None, has_errors: bool) -> object:
    """What a cell that was read as text stands for, where that changes nothing in it."""
    if has_errors and text in _ERRORS:
        return _Error(text)
    if number and number.fullmatch(text):
        value, zeros = float(text.replace(",", ".")), _LAST_ZERO.search(text)
        return _Padded(value, "0." + "0" * len(zeros[1])) if zeros else value
    if found := _ISO_DATE.fullmatch(text):
        with suppress(ValueError):
            return (datetime if found[1] else date).fromisoformat(text)
    if found := _DURATION.fullmatch(text):
        return timedelta(hours=int(found[1]), minutes=int(found[2]), seconds=int(found[3]))
    return {"TRUE": True, "FALSE": False}.get(text, text)


def _is_excel_number(cell: object) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell)
    if isinstance(cell, Decimal) and Decimal(f"{cell:.15g}") != cell:
        return False
    return isinstance(cell, int | Decimal) and -_LARGEST_EXACT < cell < _LARGEST_EXACT


def _is_excel_date(cell: Any) -> bool:
    if type(cell) not in _FORMATS or getattr(cell, "tzinfo", None):
        return False
    if isinstance(cell, datetime | time) and cell.microsecond % 1_000:
        return False  # Excel keeps milliseconds at best
    if isinstance(cell, timedelta):
        return cell >= timedelta()  # Excel shows a negative time as ####
    return isinstance(cell, time) or cell.year >= _FIRST_YEAR
