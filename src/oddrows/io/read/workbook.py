"""One sheet of an Excel workbook."""

from __future__ import annotations

import io
import re
import zipfile
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import IO, Any

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from oddrows.errors import InputError, TooLargeError, did_you_mean
from oddrows.io.read.footer import without_footer
from oddrows.io.read.header import HEAD_ROWS, find_header
from oddrows.parsing.words import cell_text, distinct_names
from oddrows.preprocess.conventions import with_formats
from oddrows.table.frames import from_objects
from oddrows.table.limits import LARGEST_WORKBOOK, MOST_SHEET_CELLS
from oddrows.table.options import ReadOptions
from oddrows.table.table import Table, TextStyle
from oddrows.text import counted, listed, printable

Rows = list[list[Any]]

_COLUMN_LETTERS = re.compile(rb" r=[\"']([A-Za-z]+)[0-9]")
_LARGE_ROW_NUMBER = re.compile(rb" r=[\"'][A-Za-z]*([0-9]{4,20})")
# A workbook counts its days from 1900 or from 1904.
_DAY_ZERO = {1900: datetime(1899, 12, 31), 1904: datetime(1904, 1, 1)}
_FEWEST_ROWS = 5
_SMALL_ROW_NUMBERS = 1_000
_SCANNED_BYTES = 16_000_000


def read_workbook(stream: IO[bytes], options: ReadOptions) -> Table:
    content = stream.read(LARGEST_WORKBOOK + 1)
    try:
        if content.startswith(b"PK"):
            _check_size(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        name, rows = _chosen_sheet(book, options.sheet)
    except InputError:
        raise
    except (CalamineError, zipfile.BadZipFile, RuntimeError, ValueError) as error:
        raise InputError(
            f"it is damaged, locked by a password, or not a workbook ({printable(error, 200)})."
        ) from None
    head = rows[: HEAD_ROWS + (options.skip_rows or 0)]
    header = find_header([[_text(cell) or "" for cell in row] for row in head], options)
    names, body = header.names or [""] * len(rows[0]), rows[header.first_data :]
    used = [j for j, name in enumerate(names) if name or any(row[j] is not None for row in body)]
    names = list(distinct_names([names[j] for j in used]))
    filled = [row for row in body if len(used) == 1 or row.count(None) < len(row)]
    notes = header.notes
    if len(filled) < len(body):
        notes = [*notes, f"Left out {counted(len(body) - len(filled), 'blank row')}."]
    if options.sheet is None and len(book.sheet_names) > 1:
        others = listed([repr(other) for other in book.sheet_names if other != name])
        notes = [f"Read the sheet {name!r}. For another ({others}), give --sheet.", *notes]

    def frame(rows: Rows) -> pl.DataFrame:
        return pl.DataFrame(
            [_column(n, [r[j] for r in rows]) for n, j in zip(names, used, strict=True)]
        )

    if header.names and len(used) > 1 and rows[header.row] in filled:
        filled = [row for row in filled if row != rows[header.row]]
        notes = [*notes, "Left out rows that repeat the header."]
    style = TextStyle(from_workbook=True)
    table = Table(frame(filled), tuple(names), header.names is not None, tuple(notes), style=style)
    table = without_footer(with_formats(table, options, None), is_whole=True)
    # A word like Total makes text of its column.
    return table if len(table) == len(filled) else replace(table, cells=frame(filled[: len(table)]))


def _chosen_sheet(book: CalamineWorkbook, sheet: str | int | None) -> tuple[str, Rows]:
    """Unless one is named: the first visible sheet that holds more than a note, or the largest."""
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    found = []
    for name in visible if sheet is None else [_sheet_name(book.sheet_names, str(sheet))]:
        loaded = book.get_sheet_by_name(name, load_merged_cells=False)
        rows: Rows = loaded.to_python(skip_empty_area=False, empty_as_none=True)
        counts = [len(rows) - column.count(None) for column in zip(*rows, strict=True)]
        if sum(count >= _FEWEST_ROWS for count in counts) > 1:
            return name, rows
        found.append((sum(counts), name, rows))
    if not any(size for size, _, _ in found):
        raise InputError("it has no rows." if sheet is None else f"the sheet {sheet!r} is empty.")
    return max(found, key=lambda each: each[0])[1:]


def _sheet_name(names: list[str], wanted: str) -> str:
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    known = numbered | {name.casefold(): name for name in names}
    if wanted.casefold() not in known:
        raise InputError(f"it has no sheet {wanted!r}. {did_you_mean(wanted, names)}")
    return known[wanted.casefold()]


def _column(name: str, cells: list[Any]) -> pl.Series:
    moments = [cell for cell in cells if isinstance(cell, date | time)]
    if sum(getattr(cell, "year", 1900) in _DAY_ZERO for cell in moments) > len(moments) / 2:
        cells = [_duration(cell) for cell in cells]
    column = from_objects(name, cells, _text)
    is_whole = (
        column.dtype == pl.Float64 and (column.abs() < 1e15).all() and (column % 1 == 0).all()
    )
    return column.cast(pl.Int64) if is_whole else column


def _duration(cell: Any) -> Any:
    """Formatted as a time of day, 25 hours is a moment early in the calendar's first year."""
    if isinstance(cell, time):
        return datetime.combine(date.min, cell) - datetime.min
    if isinstance(cell, date) and cell.year in _DAY_ZERO:
        moment = datetime.fromisoformat(cell.isoformat())
        # The 1900 calendar has a 29 February.
        return moment - _DAY_ZERO[cell.year] + timedelta(cell.year == 1900 and cell.month > 2)
    return cell


def _text(cell: object) -> str | None:
    return str(cell).upper() if isinstance(cell, bool) else cell_text(cell) or None


def _check_size(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > LARGEST_WORKBOOK:
            raise TooLargeError(
                f"it unpacks to more than the limit of {LARGEST_WORKBOOK:,} bytes. Save it as CSV."
            )
        if not any(member.filename.lower().endswith("workbook.xml") for member in members):
            raise InputError(
                "it is an archive, but not an .xlsx workbook. Unpack it, or save as CSV."
            )
        for member in members:
            with archive.open(member) as part:
                if _area(part) > MOST_SHEET_CELLS:
                    raise TooLargeError(
                        f"a sheet spans more than the limit of {MOST_SHEET_CELLS:,} cells. "
                        "Delete any cells far from the table, or save it as CSV."
                    )


def _area(part: IO[bytes]) -> int:
    """The library sets memory aside for the whole rectangle, however few cells are filled."""
    n_rows, n_columns = _SMALL_ROW_NUMBERS, 0
    xml = b""
    while more := part.read(_SCANNED_BYTES):
        xml = xml[-64:] + more
        n_rows = max([n_rows, *map(int, set(_LARGE_ROW_NUMBER.findall(xml)))])
        n_columns = max([n_columns, *map(_column_number, set(_COLUMN_LETTERS.findall(xml)))])
    return n_rows * n_columns


def _column_number(letters: bytes) -> int:
    return sum((code - ord("@")) * 26**k for k, code in enumerate(letters.upper()[:8][::-1]))
