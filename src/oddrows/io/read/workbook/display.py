"""How a sheet shows its cells, where the workbook library gives only their values."""

import re
from dataclasses import dataclass, field
from io import StringIO
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from oddrows.io.read.header import Merge
from oddrows.io.read.workbook.archive import (
    blocks_of,
    check_area,
    column_number,
    find_elements,
    sheet_part,
)

_ADDRESS = re.compile(rb" r=[\"']([A-Za-z]+)([0-9]+)")
# Such as 00000 and 000-00-0000, once quotes, backslashes and a locale are taken out.
_CODE_FORMAT = re.compile(r"[A-Z]*-?00[-0 ]*")
_FORMAT_MARKUP = re.compile(r'["\\]|\[\$-\w+\]|;@$')
_SHOWN_CODE = re.compile(r"0[0-9][-0-9 ]*|#[A-Z/0]+[!?]?")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


@dataclass
class Display:
    """By row and column, from 0."""

    #: The number formats, such as 00000, that pad a cell with zeros.
    masks: dict[tuple[int, int], str] = field(default_factory=dict)
    texts: dict[tuple[int, int], str] = field(default_factory=dict)
    merges: list[Merge] = field(default_factory=list)

    def apply(self, rows: list[list[Any]]) -> None:
        """Replace those cells with what they show."""
        for (i, j), shown in (self.masks | self.texts).items():
            if i < len(rows) and j < len(row := rows[i]):
                row[j] = _padded(row[j], shown) if (i, j) in self.masks else shown


def xlsx_display(archive: ZipFile, sheet: str) -> Display:
    """Only a workbook that has a format with zeros is searched."""
    formats = {
        f.get("numFmtId"): f.get("formatCode", "")
        for f in find_elements(archive, "styles.xml", "numFmt")
    }
    styles = find_elements(archive, "styles.xml", "cellXfs/{*}xf")
    masks = _masks([formats.get(style.get("numFmtId"), "") for style in styles])
    display = Display()
    if masks:
        numbers = "|".join(map(str, masks)).encode()
        styled = re.compile(rb"<(?:\w+:)?c\b[^>]* s=[\"'](%b)[\"'][^>]*>" % numbers)
        for xml in blocks_of(archive, sheet_part(archive, sheet)):
            for cell in styled.finditer(xml):
                if at := _ADDRESS.search(cell[0]):
                    display.masks[int(at[2]) - 1, column_number(at[1]) - 1] = masks[int(cell[1])]
    return display


def xls_display(content: bytes, sheet: str) -> Display:
    import xlrd

    options = {"formatting_info": True, "on_demand": True, "ignore_workbook_corruption": True}
    try:
        book = xlrd.open_workbook(file_contents=content, logfile=StringIO(), **options)
        masks = _masks([book.format_map[style.format_key].format_str for style in book.xf_list])
        cells = book.sheet_by_name(sheet).get_rows() if masks else ()
    except Exception as error:  # it has no one class for a file that it cannot parse
        raise ValueError(error) from None
    places = ((i, j, cell.xf_index) for i, row in enumerate(cells) for j, cell in enumerate(row))
    return Display({(i, j): masks[style] for i, j, style in places if style in masks})


def ods_displays(archive: ZipFile) -> dict[str, Display]:
    """For each sheet. A few bytes can repeat a cell a billion times, so sizes are checked too."""
    sheets, display, row, width = {}, Display(), 0, 0
    with archive.open("content.xml") as content:
        for _, element in ElementTree.iterparse(content):
            if element.tag == f"{_TABLE}table":
                sheets[element.get(f"{_TABLE}name", "")] = display
                display, row, width = Display(), 0, 0
            elif element.tag == f"{_TABLE}table-row":
                rows, column = range(row, row + _count(element, "rows-repeated")), 0
                for cell in element:
                    columns = range(column, column + _count(cell, "columns-repeated"))
                    if len(cell) or cell.get(f"{_OFFICE}value-type"):
                        width = max(width, columns.stop)
                        check_area(rows.stop * width)
                        _note_cell(cell, rows, columns, display)
                    column = columns.stop
                row = rows.stop
                element.clear()
    return sheets


def _note_cell(cell: ElementTree.Element, rows: range, columns: range, display: Display) -> None:
    text, is_number = cell.findtext("{*}p", ""), cell.get(f"{_OFFICE}value-type") == "float"
    if _SHOWN_CODE.fullmatch(text) and (is_number or text[0] == "#"):
        display.texts |= {(i, j): text for i in rows for j in columns}
    height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
    if height * width > 1:
        display.merges.append(
            Merge(range(rows[0], rows[0] + height), range(columns[0], columns[0] + width))
        )


def _count(element: ElementTree.Element, what: str) -> int:
    return max(1, int(element.get(f"{_TABLE}number-{what}", 1)))


def _masks(number_formats: list[str]) -> dict[int, str]:
    """Those that pad with zeros, by position."""
    codes = (_FORMAT_MARKUP.sub("", code or "") for code in number_formats)
    return {k: code for k, code in enumerate(codes) if _CODE_FORMAT.fullmatch(code)}


def _padded(cell: Any, mask: str) -> Any:
    """A whole number as a format like 00000-0000 shows it."""
    if type(cell) not in (int, float) or cell < 0 or cell % 1:
        return cell
    first, *rest = mask.split("0")
    digits = f"{int(cell):0{len(rest)}}"
    return first + digits[: -len(rest)] + "".join(map(str.__add__, digits[-len(rest) :], rest))
