"""A copy of a file in its own format, with a few cells replaced."""

import bz2
import gzip
import lzma
import sys
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

from oddrows.io.atomic import atomic_path
from oddrows.io.opening import OpenedFile, opened, zstd
from oddrows.io.patch.arrow import patched_parquet
from oddrows.io.patch.change import Change, UnpatchableError, by_place, edited
from oddrows.io.patch.delimited import delimited_edits
from oddrows.io.patch.records import json_edits
from oddrows.io.read.records import is_json_lines
from oddrows.io.signatures import SUFFIXES, format_of, suffix_of
from oddrows.io.storage import InMemoryFile
from oddrows.table.table import Table

_PACKERS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": zstd.compress,
}


def keeps_format(source: Path | InMemoryFile, table: Table, target: Path) -> bool:
    """Whether `target` names the format of `source`, packed or not. Standard output takes text."""
    with opened(source) as file:
        kind, packing = _format(file), target.suffix.lower()
    if kind in ("text", "json", "json lines"):
        if str(target) == "-":
            return True
    elif kind not in ("workbook", "parquet") or packing in _PACKERS:
        return False
    is_tsv = kind == "text" and table.style and table.style.separator == "\t"
    suffix = suffix_of(file.name) or (".tsv" if is_tsv else SUFFIXES[kind][0])
    return suffix == suffix_of(target.name) and packing != ".zip"


def patch_file(
    source: Path | InMemoryFile, mended: Table, changes: Sequence[Change], target: Path
) -> None:
    """`mended` is the table that was read from `source`, with the changes made."""
    with opened(source) as file:
        kind, content = _format(file), file.stream.read()
    try:
        content = _patched(content, kind, mended, changes)
    except (ValueError, LookupError, zipfile.BadZipFile) as error:
        raise UnpatchableError from error
    if str(target) == "-":
        sys.stdout.buffer.write(content)
        return
    with atomic_path(target) as temporary:
        temporary.write_bytes(_PACKERS.get(target.suffix.lower(), bytes)(content))


def _format(file: OpenedFile) -> str:
    kind = format_of(start := file.stream.peek(), file.name)
    return "json lines" if kind == "json" and is_json_lines(start) else kind


def _patched(content: bytes, kind: str, mended: Table, changes: Sequence[Change]) -> bytes:
    style = mended.style
    if kind == "parquet":
        return patched_parquet(content, mended.frame.select({c.column for c in changes}))
    if style is None:
        text = content.decode()
        return edited(text, json_edits(text, changes, len(mended))).encode()
    placed = by_place(changes, mended)
    if style.sheet is not None and mended.lines is not None:
        from oddrows.io.patch.workbook import patched_workbook

        return patched_workbook(content, style.sheet, placed, int(mended.lines[0]) - 1)
    text = content.decode(style.encoding)
    return edited(text, delimited_edits(text, placed, style)).encode(style.encoding)
