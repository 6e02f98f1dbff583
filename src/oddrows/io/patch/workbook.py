"""Replacing cells in a workbook's XML. A library that saves the book again drops its charts."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import datetime, time, timedelta
from html import escape
from io import BytesIO
from zipfile import ZipFile

from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from oddrows.io.patch.change import Change, UnpatchableError
from oddrows.io.read.workbook.archive import sheet_part
from oddrows.parsing.words import cell_text
from oddrows.text import printable

_ROW = re.compile(r'(<(\w+:|)row\s(?=[^>]*\br="(\d+)")[^>]*(?<!/)>)(.*?)(?=</\2row>)', re.S)
_CELL = re.compile(r'<(\w+:|)c((?=[^>]*\sr="([A-Z]+\d+)")\s[^>]*?)(?:/>|>(.*?)</\1c>)', re.S)
_STYLE, _TYPE = re.compile(r'\ss="\d+"'), re.compile(r'\st="(\w+)"')
_MERGE = re.compile(r'mergeCell ref="([A-Z]+\d+):([A-Z]+\d+)"')
_SETTINGS = "xl/workbook.xml"
_LISTS_OF_PARTS = ("[Content_Types].xml", "xl/_rels/workbook.xml.rels")
_PREVIEW_ROWS = 200


def patched_workbook(
    content: bytes, sheet: str, changes: Mapping[tuple[int, int], Change], first_row: int
) -> bytes:
    """`changes` are by row and column, from 0, and the data start at `first_row`."""
    with ZipFile(BytesIO(content)) as book, ZipFile(copied := BytesIO(), "w") as copy:
        from_1904 = re.search(rb'date1904="(1|true)"', book.read(_SETTINGS))
        epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)
        part = sheet_part(book, sheet)
        for member in book.infolist():
            xml = book.read(member)
            if member.filename == part:
                xml = _patched_sheet(xml.decode(), changes, first_row, epoch).encode()
            elif member.filename == _SETTINGS:  # formulas that read a new cell must be run again
                xml = re.sub(rb"<calcPr\b(?![^>]*fullCalc)", rb'\g<0> fullCalcOnLoad="1"', xml)
            elif member.filename in _LISTS_OF_PARTS:
                xml = re.sub(rb"<[^<>]*calcChain[^<>]*/>", b"", xml)
            # This list of the cells with formulas may now be wrong, and Excel makes it again.
            if member.filename != "xl/calcChain.xml":
                copy.writestr(member, xml)
    return copied.getvalue()


def _patched_sheet(
    xml: str, changes: Mapping[tuple[int, int], Change], first_row: int, epoch: datetime
) -> str:
    by_row: dict[int, dict[int, Change]] = defaultdict(dict)
    for (row, column), change in changes.items():
        by_row[row][column] = change
    for corners in _MERGE.findall(xml):
        (top, left), (bottom, _) = map(xl_cell_to_rowcol, corners)
        if top < bottom and any(left in by_row.get(i, ()) for i in range(top, bottom + 1)):
            raise UnpatchableError("several rows share the cell")
    styles = _styles_of_values(xml, first_row)

    def patched(row: re.Match[str]) -> str:
        if not (wanted := by_row.pop(int(row[3]) - 1, None)):
            return row[0]
        ns, own = row[2], _cells_in(row[4])
        if _CELL.sub("", row[4]).strip():
            raise UnpatchableError("a cell has no address")
        written = {column: cell[0] for column, cell in own.items()}
        for column, (*_, text, value) in wanted.items():
            old = own.get(column)
            if old and re.search(rf"<{ns}f\s[^>]*\bref=", old[4] or ""):
                raise UnpatchableError("other cells share the cell's formula")
            # A date is a number with a style, which a word or a blank in its place may lack.
            keeps_style = old and (_holds_value(old) or column not in styles)
            style = _style_of(old) if old and keeps_style else styles.get(column, "")
            is_text = value is not None and column not in styles
            kind, inner = _content(ns, text if is_text else value, epoch)
            address = f"{xl_col_to_name(column)}{row[3]}"
            written[column] = f'<{ns}c r="{address}"{style}{kind}>{inner}</{ns}c>'
        return row[1] + "".join(cell for _, cell in sorted(written.items()))

    xml = _ROW.sub(patched, xml)
    if by_row:
        raise UnpatchableError("a row is missing")
    return xml


def _cells_in(row: str) -> dict[int, re.Match[str]]:
    return {xl_cell_to_rowcol(cell[3])[1]: cell for cell in _CELL.finditer(row)}


def _style_of(cell: re.Match[str]) -> str:
    return found[0] if (found := _STYLE.search(cell[2])) else ""


def _holds_value(cell: re.Match[str]) -> bool:
    """Whether it is a number, a date or a boolean, and not text or a blank."""
    kind = _TYPE.search(cell[2])
    return bool(cell[4]) and (not kind or kind[1] in ("n", "d", "b"))


def _styles_of_values(xml: str, first_row: int) -> dict[int, str]:
    """The usual style in each column that holds more values than text."""
    styles: dict[int, Counter[str]] = defaultdict(Counter)
    n_texts: Counter[int] = Counter()
    for row in _ROW.finditer(xml):
        if int(row[3]) > first_row + _PREVIEW_ROWS:
            break
        for column, cell in _cells_in(row[4]).items() if int(row[3]) > first_row else ():
            if _holds_value(cell):
                styles[column][_style_of(cell)] += 1
            else:
                n_texts[column] += bool(cell[4])
    return {
        j: seen.most_common(1)[0][0] for j, seen in styles.items() if seen.total() >= n_texts[j]
    }


def _content(ns: str, value: object, epoch: datetime) -> tuple[str, str]:
    """A cell's type attribute, and what it holds."""
    if isinstance(value, time):
        value = datetime.combine(epoch, value)
    if isinstance(value, datetime):
        value = value.replace(tzinfo=None) - epoch
    if isinstance(value, timedelta):
        value = value / timedelta(days=1)
    if value is None:
        return "", ""
    if isinstance(value, int | float):
        kind = ' t="b"' if isinstance(value, bool) else ""
        return kind, f"<{ns}v>{cell_text(float(value))}</{ns}v>"
    text = escape(printable(value))
    return ' t="inlineStr"', f'<{ns}is><{ns}t xml:space="preserve">{text}</{ns}t></{ns}is>'
