"""Writing one sheet, row by row."""

import math
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache, partial
from typing import Any

from oddrows.errors import TooLargeError
from oddrows.io.write.workbook.cells import ErrorCell, PaddedNumber
from oddrows.parsing.words import cell_text
from oddrows.table.limits import EXCEL_INEXACT

#: By kind of finding, or by part of the sheet.
STYLES: dict[str, dict[str, Any]] = {
    "error": {"bg_color": "#FDEBD9", "font_color": "#8A3A00", "bold": True},
    "label": {"bg_color": "#F6E7F4", "font_color": "#6F2D68", "bold": True},
    "rare": {"bg_color": "#E7EEF6", "font_color": "#33516F"},
    "verdict": {"bg_color": "#FFF8D6"},
    "link": {"font_color": "#0B649E", "underline": 1},
    "header": {"bg_color": "#EEF0F4", "bold": True, "bottom": 1},
}
_LONGEST_CELL = 32_767
_FIRST_YEAR = 1901
_FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[hh]:mm:ss",
}


def column_width(name: str) -> int:
    """In letters, with room for a filter's button."""
    return 60 if name == "reason" else min(max(len(name) + 5, 12), 40)


class SheetWriter:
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
            elif isinstance(cell, ErrorCell):
                sheet.write_formula(i, j, f"={cell}", style, str(cell))
            elif isinstance(cell, PaddedNumber):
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


def _is_excel_number(cell: object) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell)
    if isinstance(cell, Decimal) and Decimal(f"{cell:.15g}") != cell:
        return False
    return isinstance(cell, int | Decimal) and -EXCEL_INEXACT < cell < EXCEL_INEXACT


def _is_excel_date(cell: Any) -> bool:
    if type(cell) not in _FORMATS or getattr(cell, "tzinfo", None):
        return False
    if isinstance(cell, datetime | time) and cell.microsecond % 1_000:
        return False  # Excel keeps milliseconds at best
    if isinstance(cell, timedelta):
        return cell >= timedelta()  # Excel shows a negative time as ####
    return isinstance(cell, time) or cell.year >= _FIRST_YEAR
