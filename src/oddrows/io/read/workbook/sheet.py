"""One sheet of an Excel or OpenDocument workbook, with its cells as a person sees them."""

import io
import zlib
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from oddrows.errors import InputError, NoRowsError, did_you_mean
from oddrows.io.read.footer import REPEATED_HEADER, without_footer
from oddrows.io.read.header import HEAD_ROWS, Merge, find_header
from oddrows.io.read.workbook.archive import check_size
from oddrows.io.read.workbook.display import ods_displays, xls_display, xlsx_display
from oddrows.parsing.words import cell_text
from oddrows.table.cell_formats import with_formats
from oddrows.table.frames import from_objects
from oddrows.table.limits import EXCEL_INEXACT
from oddrows.table.names import distinct_names
from oddrows.table.options import ReadOptions
from oddrows.table.table import FileStyle, Table
from oddrows.text import counted, listed, printable

# A workbook counts its days from 1900 or from 1904.
_DAY_ZERO = {1900: datetime(1899, 12, 31), 1904: datetime(1904, 1, 1)}
_FEWEST_ROWS = 5
_DAMAGE = (CalamineError, BadZipFile, zlib.error, ParseError, KeyError, RuntimeError, ValueError)


class _Sheet(NamedTuple):
    name: str
    #: From A1, with None for an empty cell.
    rows: list[list[Any]]
    merges: list[Merge]
    #: The names of all the workbook's sheets.
    all_names: tuple[str, ...] = ()


def read_workbook(content: bytes, options: ReadOptions) -> Table:
    try:
        sheet = _load(content, options.sheet)
    except InputError:
        raise
    except _DAMAGE as error:
        cause = printable(error, 200)
        raise InputError(
            f"it is damaged, locked by a password, or not a workbook ({cause})."
        ) from None
    rows, notes = sheet.rows, []
    if options.sheet is None and len(sheet.all_names) > 1:
        others = listed([repr(other) for other in sheet.all_names if other != sheet.name])
        notes.append(f"Read the sheet {sheet.name!r}. For another ({others}), give --sheet.")
    head = [[_text(c) or "" for c in row] for row in rows[: HEAD_ROWS + (options.skip_rows or 0)]]
    header = find_header(head, options, [m for m in sheet.merges if m.rows.start < len(head)])
    notes += header.notes
    if _fill_down(sheet, header.first_data):
        notes.append("Gave each row of a merged cell its value.")
    names, kept = header.names or [""] * len(rows[0]), list(range(header.first_data, len(rows)))
    used = [j for j, name in enumerate(names) if name or any(rows[i][j] is not None for i in kept)]
    fields = dict(zip(distinct_names([names[j] for j in used]), used, strict=True))
    if len(used) > 1:
        filled = [i for i in kept if rows[i].count(None) < len(names)]
        if len(filled) < len(kept):
            notes.append(f"Left out {counted(len(kept) - len(filled), 'blank row')}.")
        kept = [i for i in filled if not header.names or rows[i] != rows[header.row]]
        if len(kept) < len(filled):
            notes.append(REPEATED_HEADER)

    def frame(n_rows: int) -> pl.DataFrame:
        body = [rows[i] for i in kept[:n_rows]]
        return pl.DataFrame([_column(name, [row[j] for row in body]) for name, j in fields.items()])

    table = Table(
        frame(len(kept)),
        tuple(fields),
        header.names is not None,
        tuple(notes),
        style=FileStyle(sheet=sheet.name, sheets=sheet.all_names),
        lines=np.array(kept, np.int64) + 1,
        fields=fields,
    )
    table = without_footer(with_formats(table, options, None), is_whole=True)
    # A word like Total made text of its column, so the types are found again without that row.
    return table if len(table) == len(kept) else replace(table, cells=frame(len(table)))


def _load(content: bytes, wanted: str | int | None) -> _Sheet:
    archive = ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
    ods = None
    if archive:
        check_size(archive)
        ods = ods_displays(archive) if "content.xml" in archive.namelist() else None
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheet = _chosen_sheet(book, wanted, with_merges=ods is None)
    if ods:
        display = ods[sheet.name]
    else:
        display = xlsx_display(archive, sheet.name) if archive else xls_display(content, sheet.name)
    display.apply(sheet.rows)
    return sheet._replace(merges=sheet.merges + display.merges, all_names=tuple(book.sheet_names))


def _chosen_sheet(book: CalamineWorkbook, wanted: str | int | None, with_merges: bool) -> _Sheet:
    """Unless one is named: the first visible sheet that holds more than a note, or the largest."""
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    found = []
    for name in visible if wanted is None else [_sheet_name(book.sheet_names, str(wanted))]:
        loaded = book.get_sheet_by_name(name, load_merged_cells=with_merges)
        rows = loaded.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
        corners = loaded.merged_cell_ranges if with_merges else []
        merges = [Merge(range(a[0], b[0] + 1), range(a[1], b[1] + 1)) for a, b in corners]
        counts = [len(rows) - column.count(None) for column in zip(*rows, strict=True)]
        if sum(count >= _FEWEST_ROWS for count in counts) > 1:
            return _Sheet(name, rows, merges)
        found.append((sum(counts), _Sheet(name, rows, merges)))
    if not any(size for size, _ in found):
        raise NoRowsError(
            "it has no rows." if wanted is None else f"the sheet {wanted!r} is empty."
        )
    return max(found, key=lambda each: each[0])[1]


def _sheet_name(names: list[str], wanted: str) -> str:
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    known = numbered | {name.casefold(): name for name in names}
    if wanted.casefold() not in known:
        raise InputError(f"it has no sheet {wanted!r}. {did_you_mean(wanted, names)}")
    return known[wanted.casefold()]


def _fill_down(sheet: _Sheet, first_data: int) -> bool:
    """Copy each merged cell among the data to the rows that it spans, and say if there was one."""
    tall = [m for m in sheet.merges if len(m.rows) > 1 and first_data <= m.rows.start]
    is_blank = [row.count(None) == len(row) for row in sheet.rows] if tall else []
    for merge in tall:
        top, j = merge.rows.start, merge.columns.start
        for i in range(top + 1, min(merge.rows.stop, len(sheet.rows))):
            if j < len(sheet.rows[i]) and not is_blank[i]:
                sheet.rows[i][j] = sheet.rows[top][j]
    return bool(tall)


def _column(name: str, cells: list[Any]) -> pl.Series:
    column = from_objects(name, _with_durations(cells), _text)
    if column.dtype == pl.Float64 and ((column.abs() < EXCEL_INEXACT) & (column % 1 == 0)).all():
        return column.cast(pl.Int64)
    return column


def _with_durations(cells: list[Any]) -> list[Any]:
    """Formatted as a time of day, 25 hours is a moment early in the calendar's first year."""
    kinds = set(map(type, cells))
    is_mixed = len(kinds & {time, timedelta}) + (date in kinds) > 1
    if not (is_mixed or datetime in kinds):
        return cells
    if any(isinstance(cell, date) and cell.year not in _DAY_ZERO for cell in cells):
        return cells
    return [_duration(cell) for cell in cells]


def _duration(cell: Any) -> Any:
    if isinstance(cell, time):
        return datetime.combine(date.min, cell) - datetime.min
    if isinstance(cell, date):
        moment = datetime.fromisoformat(cell.isoformat())
        # The 1900 calendar has a 29 February.
        return moment - _DAY_ZERO[cell.year] + timedelta(cell.year == 1900 and cell.month > 2)
    return cell


def _text(cell: object) -> str | None:
    if isinstance(cell, CellError):
        return cell.value
    return str(cell).upper() if isinstance(cell, bool) else cell_text(cell) or None
