"""Reading a file or standard input, whole or in batches. Its first bytes say what format it has."""

from __future__ import annotations

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import polars as pl

from oddrows.errors import InputError, NoRowsError, TooLargeError, did_you_mean
from oddrows.io.read.decoding import Lines
from oddrows.io.read.delimited import read_delimited
from oddrows.io.read.footer import FOOTER_ROWS, without_footer, without_repeated_header
from oddrows.io.read.records import read_json_lines, read_parquet
from oddrows.preprocess.conventions import with_formats
from oddrows.table.limits import LONGEST_CELL, check_width
from oddrows.table.options import ReadOptions
from oddrows.table.table import Table
from oddrows.text import printable

BATCH_ROWS = 100_000

_AUTOMATIC = ReadOptions()
_BLOCK_BYTES = 8_000_000
_BATCH_BYTES = 64_000_000
_SAMPLE_BYTES = 1_000_000
_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*("|\})')
# Polars holds each cell of text in 16 bytes, beside the text itself.
_CELL_BYTES = 16
_WORKBOOK_GROWTH = 30


def read_table(source: str | Path, options: ReadOptions = _AUTOMATIC) -> Table:
    """A whole CSV, TSV, Excel, Parquet or JSON Lines file. "-" is standard input."""
    with _opened(source) as stream:
        whole = Table.concat(list(_parts(stream, source, options, rows=None)))
        (table,) = _finished([whole], source, options)
        return table


def read_batches(
    source: str | Path,
    options: ReadOptions = _AUTOMATIC,
    rows: int = BATCH_ROWS,
    span: range | None = None,
) -> Iterator[Table]:
    """A file in batches of at most `rows` rows, each with the notes that no earlier one had.

    The first batch settles the layout. Memory is bounded, except for a workbook. `span`
    keeps only those rows of a Parquet file.
    """
    with _opened(source) as stream:
        parts = _gathered(_parts(stream, source, options, rows, span), rows)
        for table in _finished(parts, source, options):
            for start in range(0, len(table), rows):
                notes = () if start else table.notes
                yield replace(table, cells=table.cells.slice(start, rows), notes=notes)


def estimated_bytes(path: str | Path) -> int:
    """Roughly the memory that `read_table` takes, from a look at the file's start."""
    with _opened(path) as stream:
        size, start = Path(path).stat().st_size, stream.read(_SAMPLE_BYTES)
        if start.startswith(_WORKBOOKS):
            return _WORKBOOK_GROWTH * size
        if start.startswith(_PARQUET):
            file = pl.scan_parquet(path, glob=False)
            sample, n_rows = file.head(1_000).collect(), file.select(pl.len()).collect().item()
            return int(n_rows * (sample.estimated_size() / max(len(sample), 1) + sample.width))
        with Path(path).open("rb") as file_as_saved:
            if start and file_as_saved.read(2) == _GZIP:
                size = size * len(start) // len(zlib.compress(start))
        n_cells = max(map(start.count, b",;\t|")) + start.count(b"\n")
        return size + size * _CELL_BYTES * n_cells // max(len(start), 1)


def parquet_length(path: Path) -> int | None:
    """The rows of a plain Parquet file, from its footer; None for any other file."""
    with _opened(path) as stream:
        if path.suffix.lower() == ".gz" or not stream.peek().startswith(_PARQUET):
            return None
        return pl.scan_parquet(path, glob=False).select(pl.len()).collect().item()


def source_name(source: str | Path) -> str:
    return "standard input" if source == "-" else Path(source).name


@contextmanager
def _opened(source: str | Path) -> Iterator[Any]:
    """The file's bytes, unzipped. Whatever goes wrong while it is open is worded with its name."""
    opening = f"Cannot read {'standard input' if source == '-' else printable(source)}"
    try:
        with ExitStack() as stack:
            stream: Any = sys.stdin.buffer if source == "-" else stack.enter_context(_file(source))
            stream = _peekable(stream, stack)
            if stream.peek().startswith(_GZIP):
                stream = _peekable(stack.enter_context(gzip.open(stream)), stack)
            yield stream
    except InputError as error:
        cause = str(error)
        raise type(error)(f"{opening}: {cause[0].lower()}{cause[1:]}") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{opening}: it is damaged or cut short ({error}).") from None
    except OSError as error:
        raise InputError(f"{opening}: {error.strerror or error}.") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = printable(str(error).partition("\n")[0], 200)
        raise InputError(f"{opening}: it is damaged or cut short ({cause}).") from None


def _file(source: str | Path) -> IO[bytes]:
    path = Path(source)
    if path.is_dir():
        raise InputError("it is a folder. Name a file in it.")
    if not path.exists():
        hint = did_you_mean(path.name, os.listdir(path.parent)) if path.parent.is_dir() else ""  # noqa: PTH208
        raise InputError(f"there is no such file. {hint if hint.endswith('?') else ''}".strip())
    return path.open("rb")


def _peekable(stream: Any, stack: ExitStack) -> io.BufferedReader:
    """Unlike a pipe's own `peek`, this one waits for a full buffer."""
    buffered = io.BufferedReader(stream)
    stack.callback(buffered.detach)
    return buffered


def _parts(
    stream: io.BufferedReader,
    source: str | Path,
    options: ReadOptions,
    rows: int | None,
    span: range | None = None,
) -> Iterable[Table]:
    """The file's rows in pieces of any size, with no regard yet for what is at its foot."""
    start, suffixes = stream.peek(), Path(str(source).lower()).suffixes
    if start.startswith(_WORKBOOKS):
        from oddrows.io.read.workbook import read_workbook

        return [read_workbook(stream, options)]
    if options.sheet is not None:
        raise InputError("it is not an Excel workbook, so it has no sheets. Leave out --sheet.")
    if start.startswith(_PARQUET) or suffixes[-1:] == [".parquet"]:
        is_plain_file = source != "-" and Path(source).is_file() and suffixes[-1:] != [".gz"]
        return read_parquet(Path(source) if is_plain_file else stream.read(), rows, span)
    row_bytes = len(start) // (1 + start.count(b"\n"))
    block_bytes = _BLOCK_BYTES if rows is None else min(_BLOCK_BYTES, 1 + rows * row_bytes)
    lines = Lines(stream, options.encoding, max(block_bytes, len(start)))
    if _JSON.match(start) or {".jsonl", ".ndjson"} & set(suffixes[-2:]):
        return read_json_lines(lines)
    return read_delimited(lines, options, is_tsv=".tsv" in suffixes[-2:])


def _gathered(parts: Iterable[Table], rows: int) -> Iterator[Table]:
    """Parts joined into batches, of which the last is long enough to hold the whole foot."""
    held: list[Table] = []
    for part in parts:
        n_rows, n_bytes = sum(map(len, held)), sum(t.cells.estimated_size() for t in held)
        is_enough = n_rows + len(part) > rows or n_bytes > _BATCH_BYTES
        if held and is_enough and (_is_more_than_a_foot(part) or n_bytes > 2 * _BATCH_BYTES):
            yield Table.concat(held)
            held = []
        held.append(part)
    yield Table.concat(held)


def _is_more_than_a_foot(part: Table) -> bool:
    return len(part) > FOOTER_ROWS and any(cell is not None for cell in part.cells.row(FOOTER_ROWS))


def _finished(parts: Iterable[Table], source: str | Path, options: ReadOptions) -> Iterator[Table]:
    """Each part with its formats settled and only data left in it."""
    parts = iter(parts)
    part, first = next(parts, None), None
    told: set[str] = set()
    while part is not None:
        following = next(parts, None)
        _check_limits(part.cells)
        table = with_formats(replace(part, source=source_name(source)), options, first)
        if table.style and not table.style.from_workbook:
            table = without_repeated_header(table)
            table = without_footer(table, first is None) if following is None else table
        if first is None and not len(table):
            raise NoRowsError("it has column names but no rows.")
        yield replace(table, notes=tuple(note for note in table.notes if note not in told))
        told.update(table.notes)
        part, first = following, replace(table, cells=table.cells.clear())


def _check_limits(frame: pl.DataFrame) -> None:
    check_width(frame.width)
    if frame.estimated_size() > LONGEST_CELL:
        for column in frame.select(pl.col(pl.String).str.len_bytes().max()):
            if (column[0] or 0) > LONGEST_CELL:
                raise TooLargeError(
                    f"a cell in column {column.name!r} is longer than the limit of "
                    f"{LONGEST_CELL:,} bytes. Is a quote left open?"
                )
