"""A copy of a file with a few cells replaced, and every other byte of its table as it was."""

import bz2
import gzip
import json
import lzma
import re
import sys
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from oddrows.io.atomic import atomic_path
from oddrows.io.opening import opened, zstd
from oddrows.io.read.quoting import escapes_quotes
from oddrows.io.read.sheet_xml import sheet_part
from oddrows.io.signatures import named_format, suffix_of
from oddrows.parsing.words import cell_text
from oddrows.table.table import Table, TextStyle

_PACKERS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": zstd.compress,
}
_BETWEEN_VALUES = re.compile(r"[\ufeff\s,:]*")
_WORKBOOK = "xl/workbook.xml"


#: Where a piece of text starts and ends, and what replaces it.
_Edit = tuple[int, int, str]


class Patch(NamedTuple):
    row: int
    column: str
    old: str
    text: str
    value: object


class UnpatchableError(Exception):
    """The file does not hold a cell where and as it was read."""


def keeps_format(source: Path, target: Path, style: TextStyle | None) -> bool:
    """Whether `target` names the format of `source`, packed or not. Standard output takes text."""
    if str(target) == "-":
        return bool(style and not style.from_workbook)
    kind, packing = named_format(source.name), target.suffix.lower()
    if suffix_of(source.name) != suffix_of(target.name) or packing == ".zip":
        return False
    if kind == "parquet" or (style and style.from_workbook):
        return packing not in _PACKERS
    return bool(style) or kind in ("json", "json lines")


def patch_file(source: Path, target: Path, patches: Sequence[Patch], table: Table) -> None:
    """`source` is a file of text or JSON, or a workbook, from which `table` was read."""
    try:
        if table.style and table.style.sheet is not None:
            with atomic_path(target) as temporary:
                _patch_workbook(source, temporary, patches, table)
            return
        with opened(source) as file:
            content = file.stream.read()
        encoding = table.style.encoding if table.style else "utf-8"
        text = content.decode(encoding)
        edits = (
            _text_edits(text, _by_place(patches, table), table.style.delimiter)
            if table.style
            else _json_edits(text, patches, len(table))
        )
        content = "".join(_edited(text, edits)).encode(encoding)
    except (ValueError, LookupError, zipfile.BadZipFile) as error:
        raise UnpatchableError from error
    if str(target) == "-":
        sys.stdout.buffer.write(content)
        return
    with atomic_path(target) as temporary:
        temporary.write_bytes(_PACKERS.get(target.suffix.lower(), bytes)(content))


def _by_place(patches: Sequence[Patch], table: Table) -> dict[tuple[int, int], Patch]:
    """By the line on which the row starts, or the sheet's row, and by field; both from 0."""
    if table.lines is None:
        raise UnpatchableError
    return {(int(table.lines[p.row]) - 1, table.fields[p.column]): p for p in patches}


def _edited(text: str, edits: Iterator[_Edit]) -> Iterator[str]:
    done = 0
    for start, end, new in sorted(edits):
        yield from (text[done:start], new)
        done = end
    yield text[done:]


def _text_edits(
    text: str, patches: dict[tuple[int, int], Patch], separator: str
) -> Iterator[_Edit]:
    starts = [0, *(match.end() for match in re.finditer(r"\r\n|\r|\n", text))]
    mark, padding = re.escape(separator), "" if separator == " " else " *"
    has_escapes = escapes_quotes(b"", f"{text}\n".encode(), separator)
    inside = r'(?:[^"\\]|\\[\s\S]|"")*' if has_escapes else '(?:[^"]|"")*'
    field = re.compile(
        rf'{padding}(?:(?P<quoted>"{inside}")|(?P<bare>[^{mark}\r\n]*?)){padding}(?={mark}|\r|\n|$)'
    )
    for (line, place), patch in patches.items():
        found = next(field.finditer(text, starts[line]))
        for _ in range(place):
            if text[found.end() : found.end() + 1] != separator:
                raise UnpatchableError
            found = next(field.finditer(text, found.end() + 1))
        is_quoted = found["quoted"] is not None
        old = found["quoted"][1:-1].replace('""', '"') if is_quoted else found["bare"]
        old = re.sub(r'\\(["\\])', r"\1", old) if has_escapes else old
        if old.strip() != patch.old.strip():
            raise UnpatchableError
        new = (
            re.sub(r'["\\]', r"\\\g<0>", patch.text)
            if has_escapes
            else patch.text.replace('"', '""')
        )
        needs_quotes = is_quoted or re.search(rf'["\r\n{mark}]', new)
        yield *found.span("quoted" if is_quoted else "bare"), f'"{new}"' if needs_quotes else new


def _json_edits(text: str, patches: Sequence[Patch], n_rows: int) -> Iterator[_Edit]:
    """For records that follow each other, in an array or not."""
    first = _next_value(text, 0)
    records = list(_json_values(text, first + text.startswith("[", first)))
    if len(records) != n_rows or any(text[start] != "{" for start, _ in records):
        raise UnpatchableError

    def members(row: int) -> dict[str, tuple[int, int]]:
        spans = list(_json_values(text, records[row][0] + 1))
        return {
            json.loads(text[slice(*k)]): v for k, v in zip(spans[::2], spans[1::2], strict=True)
        }

    # A word among numbers makes the column text to us, so the file says what its cells are.
    votes: dict[str, int] = defaultdict(int)
    for row in range(0, n_rows, 1 + n_rows // 100):
        for name, (start, _) in members(row).items():
            votes[name] += 0 if text[start] == "n" else 1 if text[start] == '"' else -1
    for patch in patches:
        value = patch.value
        if value is None or isinstance(value, bool):
            new = json.dumps(value)
        elif votes[patch.column] < 0 and isinstance(value, int | float):
            new = cell_text(value)
        else:
            new = json.dumps(patch.text, ensure_ascii=False)
        if span := (own := members(patch.row)).get(patch.column):
            yield *span, new
        else:
            start = records[patch.row][0] + 1
            yield start, start, f"{json.dumps(patch.column)}: {new}" + (", " if own else "")


def _json_values(text: str, start: int) -> Iterator[tuple[int, int]]:
    """Where each value or key stands, up to the end of the array or object that holds them."""
    decode = json.JSONDecoder().raw_decode
    while (start := _next_value(text, start)) < len(text) and text[start] not in "]}":
        _, end = decode(text, start)
        yield start, end
        start = end


def _next_value(text: str, start: int) -> int:
    return next(_BETWEEN_VALUES.finditer(text, start)).end()


def _patch_workbook(source: Path, target: Path, patches: Sequence[Patch], table: Table) -> None:
    """Only the sheet's XML is edited. A library that saves the book again drops its charts."""
    from oddrows.io.write.patching_sheets import patched_sheet

    if table.lines is None or not table.style or table.style.sheet is None:
        raise UnpatchableError
    cells = {place: (p.text, p.value) for place, p in _by_place(patches, table).items()}
    with (
        zipfile.ZipFile(source) as book,
        zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as copy,
    ):
        settings = book.read(_WORKBOOK)
        from_1904 = re.search(rb'date1904="(1|true)"', settings)
        epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)
        part = sheet_part(book, table.style.sheet)
        sheet = patched_sheet(book.read(part).decode(), cells, int(table.lines[0]) - 1, epoch)
        edited = {
            part: sheet.encode(),
            # So that formulas which read a changed cell are worked out again.
            _WORKBOOK: re.sub(
                rb"<calcPr\b(?![^>]*fullCalc)", rb'\g<0> fullCalcOnLoad="1"', settings
            ),
        }
        for member in book.infolist():
            copy.writestr(member, edited.get(member.filename) or book.read(member))
