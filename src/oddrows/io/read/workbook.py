"""One sheet of an Excel workbook, with every cell as text."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import IO

import fastexcel
import polars as pl

from oddrows.errors import InputError, TooLargeError, did_you_mean
from oddrows.io.read.header import HEAD_ROWS, find_header
from oddrows.table.limits import LARGEST_WORKBOOK, MOST_SHEET_CELLS
from oddrows.table.options import ReadOptions
from oddrows.table.table import Table, TextStyle
from oddrows.text import counted, listed

_COLUMN_LETTERS = re.compile(rb" r=[\"']([A-Za-z]+)[0-9]")
_LARGE_ROW_NUMBER = re.compile(rb" r=[\"'][A-Za-z]*([0-9]{4,20})")
_MOMENT = r"^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:"
# A workbook counts its days from 1900 or from 1904.
_FIRST_YEAR = r"^(1899|1900|1903-12|1904)-"
_FEWEST_ROWS = 5
_SMALL_ROW_NUMBERS = 1_000
_SCANNED_BYTES = 16_000_000


def read_workbook(stream: IO[bytes], options: ReadOptions) -> Table:
    content = stream.read(LARGEST_WORKBOOK + 1)
    try:
        if content.startswith(b"PK"):
            _check_size(content)
        book = fastexcel.read_excel(content)
        name, cells = _chosen_sheet(book, options.sheet)
    except InputError:
        raise
    except (fastexcel.FastExcelError, zipfile.BadZipFile, RuntimeError, ValueError) as error:
        raise InputError(
            f"it is damaged, locked by a password, or not a workbook ({_first_line(error)})."
        ) from None
    head = cells.head(HEAD_ROWS + (options.skip_rows or 0)).fill_null("")
    header = find_header([list(row) for row in head.rows()], options)
    body = cells.slice(header.first_data)
    names = header.names or [""] * cells.width
    used = [j for j, column in enumerate(body) if names[j] or column.count()]
    if header.names:
        header = header._replace(names=[names[j] for j in used])
    body = body[:, used]
    body.columns = list(header.column_names(len(used)))
    notes = header.notes
    filled = body.filter(pl.any_horizontal(pl.all().is_not_null())) if len(used) > 1 else body
    if len(filled) < len(body):
        body, notes = filled, [*notes, f"Left out {counted(len(body) - len(filled), 'blank row')}."]
    if options.sheet is None and len(book.sheet_names) > 1:
        others = listed([repr(other) for other in book.sheet_names if other != name])
        notes = [f"Read the sheet {name!r}. For another ({others}), give --sheet.", *notes]
    style = TextStyle(from_workbook=True)
    return Table(body, tuple(body.columns), header.names is not None, tuple(notes), style=style)


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def _chosen_sheet(book: fastexcel.ExcelReader, sheet: str | int | None) -> tuple[str, pl.DataFrame]:
    """Unless one is named: the first visible sheet that holds more than a note, or the largest."""
    found = []
    for name in book.sheet_names if sheet is None else [_sheet_name(book.sheet_names, str(sheet))]:
        loaded = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if loaded.width and loaded.height and (sheet is not None or loaded.visible == "visible"):
            found.append((name, pl.DataFrame(loaded)))
            if sum(column.count() >= _FEWEST_ROWS for column in found[-1][1]) > 1:
                found = found[-1:]
                break
    if not found:
        raise InputError("it has no rows." if sheet is None else f"the sheet {sheet!r} is empty.")
    name, text = max(found, key=lambda pair: sum(column.count() for column in pair[1]))
    load = partial(book.load_sheet, name, header_row=None, skip_rows=0)
    numbers = pl.DataFrame(load(dtypes="float"))
    shown = pl.DataFrame([_as_shown(*pair) for pair in zip(text, numbers, strict=True)])
    if timed := [column.name for column in text if _holds_durations(column)]:
        clocks = pl.DataFrame(load(dtypes="duration")).select(
            _as_clock(pl.col(c)).alias(c) for c in timed
        )
        shown = shown.with_columns(clock.fill_null(shown[clock.name]) for clock in clocks)
    return name, shown


def _sheet_name(names: list[str], wanted: str) -> str:
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    known = numbered | {name.casefold(): name for name in names}
    if wanted.casefold() not in known:
        raise InputError(f"it has no sheet {wanted!r}. {did_you_mean(wanted, names)}")
    return known[wanted.casefold()]


def _as_shown(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The library's text rounds numbers to nine decimals, and gives each date a time."""
    cell, number = pl.col("text"), pl.col("number")
    shown = (
        pl.when(cell.cast(pl.Float64, strict=False) != number)
        .then(number.cast(pl.String))
        .when(cell.is_in(["true", "false"]) & number.is_not_null())
        .then(cell.str.to_uppercase())
        .otherwise(cell.str.replace(r"^1899-12-31 (\d\d:.*)$|^([\d-]{10}) 00:00:00$", "${1}${2}"))
    )
    return (
        pl.DataFrame({"text": text, "number": numbers}).select(shown.alias(text.name)).to_series()
    )


def _holds_durations(text: pl.Series) -> bool:
    """The library's text gives 25 hours as a moment early in the calendar's first year."""
    moments = text.filter(text.str.contains(_MOMENT))
    return moments.str.contains(_FIRST_YEAR).sum() > len(moments) / 2


def _as_clock(span: pl.Expr) -> pl.Expr:
    size = span.dt.total_milliseconds().abs()
    hours = (size // 3_600_000).cast(pl.String).str.zfill(2)
    rest = (size % 3_600_000 * 1_000_000).cast(pl.Time).dt.to_string(":%M:%S%.f")
    return pl.when(span.dt.total_milliseconds() < 0).then("-" + hours).otherwise(hours) + rest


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
    for xml in _overlapping_blocks(part):
        n_rows = max([n_rows, *map(int, set(_LARGE_ROW_NUMBER.findall(xml)))])
        n_columns = max([n_columns, *map(_column_number, set(_COLUMN_LETTERS.findall(xml)))])
    return n_rows * n_columns


def _overlapping_blocks(part: IO[bytes]) -> Iterator[bytes]:
    block = b""
    while more := part.read(_SCANNED_BYTES):
        block = block[-64:] + more
        yield block


def _column_number(letters: bytes) -> int:
    return sum((code - ord("@")) * 26**k for k, code in enumerate(letters.upper()[:8][::-1]))
