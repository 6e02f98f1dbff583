"""What the workbook library does not tell: a sheet's size before it is loaded, and shown text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree
from zipfile import ZipFile

from oddrows.errors import TooLargeError
from oddrows.io.read.header import Merge
from oddrows.table.limits import LARGEST_WORKBOOK, MOST_SHEET_CELLS

_COLUMN_LETTERS = re.compile(rb" r=[\"']([A-Za-z]+)[0-9]")
_LARGE_ROW_NUMBER = re.compile(rb" r=[\"'][A-Za-z]*([0-9]{4,20})")
_ADDRESS = re.compile(rb" r=[\"']([A-Za-z]+)([0-9]+)")
_SMALL_ROW_NUMBERS = 1_000
_SCANNED_BYTES = 16_000_000
# Such as 00000 and 000-00-0000, once quotes, backslashes and a locale are taken out.
_CODE_FORMAT = re.compile(r"[A-Z]*-?00[-0 ]*")
_FORMAT_MARKUP = re.compile(r'["\\]|\[\$-\w+\]|;@$')
_SHOWN_CODE = re.compile(r"0[0-9][-0-9 ]*|#[A-Z/0]+[!?]?")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


@dataclass
class Looks:
    """How some of a sheet's cells are shown, by row and column from 0."""

    #: A number format such as 00000.
    masks: dict[tuple[int, int], str] = field(default_factory=dict)
    texts: dict[tuple[int, int], str] = field(default_factory=dict)
    merges: list[Merge] = field(default_factory=list)


def check_size(archive: ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > LARGEST_WORKBOOK:
        raise TooLargeError(
            f"it unpacks to more than the limit of {LARGEST_WORKBOOK:,} bytes. Save it as CSV."
        )
    for name in archive.namelist():
        n_rows, n_columns = _SMALL_ROW_NUMBERS, 0
        for xml in _blocks(archive, name):
            n_rows = max([n_rows, *map(int, set(_LARGE_ROW_NUMBER.findall(xml)))])
            n_columns = max([n_columns, *map(_column_number, set(_COLUMN_LETTERS.findall(xml)))])
        _check_area(n_rows * n_columns)


def excel_looks(archive: ZipFile, sheet: str) -> Looks:
    """The cells whose format pads them with zeros. Only a workbook that has one is searched."""
    formats = {
        f.get("numFmtId"): f.get("formatCode", "") for f in _find(archive, "styles.xml", "numFmt")
    }
    styles = _find(archive, "styles.xml", "cellXfs/{*}xf")
    codes = (_FORMAT_MARKUP.sub("", formats.get(style.get("numFmtId"), "")) for style in styles)
    masks = {b"%d" % k: code for k, code in enumerate(codes) if _CODE_FORMAT.fullmatch(code)}
    looks = Looks()
    if masks:
        styled = re.compile(rb"<(?:\w+:)?c\b[^>]* s=[\"'](%b)[\"'][^>]*>" % b"|".join(masks))
        for xml in _blocks(archive, sheet_part(archive, sheet)):
            for cell in styled.finditer(xml):
                if at := _ADDRESS.search(cell[0]):
                    looks.masks[int(at[2]) - 1, _column_number(at[1]) - 1] = masks[cell[1]]
    return looks


def open_document_looks(archive: ZipFile) -> dict[str, Looks]:
    """For each sheet. A few bytes can repeat a cell a billion times, so sizes are checked too."""
    sheets, looks, row, width = {}, Looks(), 0, 0
    with archive.open("content.xml") as content:
        for _, element in ElementTree.iterparse(content):
            if element.tag == f"{_TABLE}table":
                sheets[element.get(f"{_TABLE}name", "")] = looks
                looks, row, width = Looks(), 0, 0
            elif element.tag == f"{_TABLE}table-row":
                rows, column = range(row, row + _count(element, "rows-repeated")), 0
                for cell in element:
                    columns = range(column, column + _count(cell, "columns-repeated"))
                    if len(cell) or cell.get(f"{_OFFICE}value-type"):
                        width = max(width, columns.stop)
                        _check_area(rows.stop * width)
                        _note_cell(cell, rows, columns, looks)
                    column = columns.stop
                row = rows.stop
                element.clear()
    return sheets


def _note_cell(cell: ElementTree.Element, rows: range, columns: range, looks: Looks) -> None:
    text, is_number = cell.findtext("{*}p", ""), cell.get(f"{_OFFICE}value-type") == "float"
    if _SHOWN_CODE.fullmatch(text) and (is_number or text[0] == "#"):
        looks.texts |= {(i, j): text for i in rows for j in columns}
    height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
    if height * width > 1:
        looks.merges.append(
            Merge(range(rows[0], rows[0] + height), range(columns[0], columns[0] + width))
        )


def _count(element: ElementTree.Element, what: str) -> int:
    return max(1, int(element.get(f"{_TABLE}number-{what}", 1)))


def _check_area(n_cells: int) -> None:
    """The library sets memory aside for the whole rectangle, however few cells are filled."""
    if n_cells > MOST_SHEET_CELLS:
        raise TooLargeError(
            f"a sheet spans more than the limit of {MOST_SHEET_CELLS:,} cells. "
            "Delete any cells far from the table, or save it as CSV."
        )


def _find(archive: ZipFile, ending: str, path: str) -> list[ElementTree.Element]:
    parts = (archive.read(name) for name in archive.namelist() if name.lower().endswith(ending))
    return [
        found for xml in parts for found in ElementTree.fromstring(xml).iterfind(".//{*}" + path)
    ]


def sheet_part(archive: ZipFile, sheet: str) -> str:
    """The name of the member that holds a sheet's cells."""
    entries = (e for e in _find(archive, "workbook.xml", "sheet") if e.get("name") == sheet)
    ids = [value for entry in entries for key, value in entry.items() if key.endswith("}id")]
    links = _find(archive, "workbook.xml.rels", "Relationship")
    targets = tuple(link.get("Target", "").lstrip("/") for link in links if link.get("Id") in ids)
    return min(name for name in archive.namelist() if name.endswith(targets))


def _blocks(archive: ZipFile, name: str) -> Iterator[bytes]:
    """They overlap, so that every tag is whole in one of them."""
    with archive.open(name) as part:
        block = b""
        while more := part.read(_SCANNED_BYTES):
            block = block[-256:] + more
            yield block


def _column_number(letters: bytes) -> int:
    return sum((code - ord("@")) * 26**k for k, code in enumerate(letters.upper()[:8][::-1]))
