"""Looking into a workbook's ZIP archive without loading the workbook."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree
from zipfile import ZipFile

from oddrows.errors import TooLargeError
from oddrows.table.limits import LARGEST_WORKBOOK, MOST_SHEET_CELLS

_COLUMN_LETTERS = re.compile(rb" r=[\"']([A-Za-z]+)[0-9]")
_LARGE_ROW_NUMBER = re.compile(rb" r=[\"'][A-Za-z]*([0-9]{4,20})")
_SMALL_ROW_NUMBERS = 1_000
_SCANNED_BYTES = 16_000_000


def check_size(archive: ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > LARGEST_WORKBOOK:
        raise TooLargeError(
            f"it unpacks to more than the limit of {LARGEST_WORKBOOK:,} bytes. Save it as CSV."
        )
    for name in archive.namelist():
        n_rows, n_columns = _SMALL_ROW_NUMBERS, 0
        for xml in blocks_of(archive, name):
            n_rows = max([n_rows, *map(int, set(_LARGE_ROW_NUMBER.findall(xml)))])
            n_columns = max([n_columns, *map(column_number, set(_COLUMN_LETTERS.findall(xml)))])
        check_area(n_rows * n_columns)


def check_area(n_cells: int) -> None:
    """The library sets memory aside for the whole rectangle, however few cells are filled."""
    if n_cells > MOST_SHEET_CELLS:
        raise TooLargeError(
            f"a sheet spans more than the limit of {MOST_SHEET_CELLS:,} cells. "
            "Delete any cells far from the table, or save it as CSV."
        )


def find_elements(archive: ZipFile, ending: str, path: str) -> list[ElementTree.Element]:
    parts = (archive.read(name) for name in archive.namelist() if name.lower().endswith(ending))
    return [
        found for xml in parts for found in ElementTree.fromstring(xml).iterfind(".//{*}" + path)
    ]


def sheet_part(archive: ZipFile, sheet: str) -> str:
    """The name of the member that holds a sheet's cells."""
    entries = (e for e in find_elements(archive, "workbook.xml", "sheet") if e.get("name") == sheet)
    ids = [value for entry in entries for key, value in entry.items() if key.endswith("}id")]
    links = find_elements(archive, "workbook.xml.rels", "Relationship")
    targets = tuple(link.get("Target", "").lstrip("/") for link in links if link.get("Id") in ids)
    return min(name for name in archive.namelist() if name.endswith(targets))


def blocks_of(archive: ZipFile, name: str) -> Iterator[bytes]:
    """They overlap, so that every tag is whole in one of them."""
    with archive.open(name) as part:
        block = b""
        while more := part.read(_SCANNED_BYTES):
            block = block[-256:] + more
            yield block


def column_number(letters: bytes) -> int:
    return sum((code - ord("@")) * 26**k for k, code in enumerate(letters.upper()[:8][::-1]))
