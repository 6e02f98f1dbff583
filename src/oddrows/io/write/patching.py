"""A copy of a file with a few cells replaced, and every other byte of its table as it was."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Sequence
from datetime import datetime, timedelta
from html import escape
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree

from oddrows.io.atomic import atomic_path
from oddrows.parsing.words import cell_text
from oddrows.table.table import TextStyle
from oddrows.text import printable

_CELL = re.compile(rb'<(\w+:|)c((?=[^>]*\sr="([A-Z]+\d+)")\s[^>]*?)(?:/>|>(.*?)</\1c>)', re.S)
_WORKBOOK, _RELATIONS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"


class Patch(NamedTuple):
    #: The line on which the row starts, or the sheet's row, from 1; and the field, from 0.
    line: int
    field: int
    old: str
    text: str
    value: object


class UnpatchableError(Exception):
    """The file does not hold a cell where and as it was read."""


def patch_file(source: Path, target: Path, patches: Sequence[Patch], style: TextStyle) -> None:
    """`source` is a file of text or a workbook, which was read in this `style`."""
    try:
        with atomic_path(target) as temporary:
            if style.sheet is None:
                _patch_text(source, temporary, patches, style.delimiter, style.encoding)
            else:
                _patch_workbook(source, temporary, patches, style.sheet)
    except (UnicodeError, LookupError, zipfile.BadZipFile) as error:
        raise UnpatchableError from error


def _patch_text(
    source: Path, target: Path, patches: Sequence[Patch], separator: str, encoding: str
) -> None:
    text = source.read_bytes().decode(encoding)
    starts = [0, *(match.end() for match in re.finditer(r"\r\n|\r|\n", text))]
    mark = re.escape(separator)
    field = re.compile(rf'"(?:[^"]|"")*"(?={mark}|\r|\n|$)|[^{mark}\r\n]*')
    pieces, done = [], 0
    for patch in sorted(patches, key=lambda patch: patch[:2]):
        start = end = starts[patch.line - 1] - 1
        for _ in range(patch.field + 1):
            if end >= starts[patch.line - 1] and text[end : end + 1] != separator:
                raise UnpatchableError
            start, end = next(field.finditer(text, end + 1)).span()
        cell = text[start:end]
        is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
        if (cell[1:-1].replace('""', '"') if is_quoted else cell).strip() != patch.old.strip():
            raise UnpatchableError
        needs_quotes = is_quoted or re.search(rf'["\r\n{mark}]', patch.text)
        new = '"' + patch.text.replace('"', '""') + '"' if needs_quotes else patch.text
        pieces += [text[done:start], new]
        done = end
    target.write_bytes("".join([*pieces, text[done:]]).encode(encoding))


def _patch_workbook(source: Path, target: Path, patches: Sequence[Patch], sheet: str) -> None:
    """Only the sheet's XML is edited. A library that saves the book again drops its charts."""
    from xlsxwriter.utility import xl_rowcol_to_cell

    wanted = {xl_rowcol_to_cell(p.line - 1, p.field).encode(): p.value for p in patches}
    with (
        zipfile.ZipFile(source) as book,
        zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as copy,
    ):
        settings = book.read(_WORKBOOK)
        from_1904 = re.search(rb'date1904="(1|true)"', settings)
        epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)

        def patched(cell: re.Match[bytes]) -> bytes:
            return _cell(cell, wanted.pop(cell[3]), epoch) if cell[3] in wanted else cell[0]

        part = _sheet_part(book, sheet)
        edited = {
            part: _CELL.sub(patched, book.read(part)),
            # So that formulas which read a changed cell are worked out again.
            _WORKBOOK: re.sub(
                rb"<calcPr\b(?![^>]*fullCalc)", rb'\g<0> fullCalcOnLoad="1"', settings
            ),
        }
        if wanted:
            raise UnpatchableError
        for member in book.infolist():
            copy.writestr(member, edited.get(member.filename) or book.read(member))


def _sheet_part(book: zipfile.ZipFile, name: str) -> str:
    sheets = ElementTree.fromstring(book.read(_WORKBOOK)).iterfind(".//{*}sheet")
    (sheet,) = (sheet for sheet in sheets if sheet.get("name") == name)
    (key,) = (value for attribute, value in sheet.items() if attribute.endswith("}id"))
    targets = {
        r.get("Id"): r.get("Target", "") for r in ElementTree.fromstring(book.read(_RELATIONS))
    }
    return str(PurePosixPath("/xl", targets[key])).lstrip("/")


def _cell(old: re.Match[bytes], value: object, epoch: datetime) -> bytes:
    """A cell with the old one's style. A date is a number only where that style shows a date."""
    ns, attributes, content = old[1].decode(), old[2].decode(), (old[4] or b"").decode()
    if f"<{ns}f" in content:
        raise UnpatchableError
    was_number = f"<{ns}v" in content and not re.search(r'\st="(?!n")', attributes)
    if isinstance(value, datetime):
        value = (value - epoch) / timedelta(days=1) if was_number else cell_text(value)
    if isinstance(value, timedelta):
        value = value / timedelta(days=1)
    if value is None:
        kind, inner = "", ""
    elif isinstance(value, int | float):
        kind = ' t="b"' if isinstance(value, bool) else ""
        inner = f"<{ns}v>{cell_text(float(value))}</{ns}v>"
    else:
        text = escape(printable(value))
        kind, inner = (
            ' t="inlineStr"',
            f'<{ns}is><{ns}t xml:space="preserve">{text}</{ns}t></{ns}is>',
        )
    untyped = re.sub(r'\st="\w+"', "", attributes)
    return f"<{ns}c{untyped}{kind}>{inner}</{ns}c>".encode()
