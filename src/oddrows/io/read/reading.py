"""Reading one source in any format, whole or in batches."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from oddrows.errors import InputError, NoRowsError, TooLargeError
from oddrows.io import storage
from oddrows.io.opening import OpenedFile, opened, reading_errors
from oddrows.io.read import records, statistical
from oddrows.io.read.columnar import parquet_rows, read_arrow, read_delta, read_parquet
from oddrows.io.read.database import read_database, read_sqlite
from oddrows.io.read.decoding import Lines
from oddrows.io.read.delimited import read_delimited
from oddrows.io.read.footer import FOOTER_ROWS, without_footer, without_repeated_header
from oddrows.io.signatures import format_of, named_format, suffix_of
from oddrows.table import limits
from oddrows.table.cell_formats import with_formats
from oddrows.table.limits import LONGEST_CELL, check_width
from oddrows.table.options import ReadOptions
from oddrows.table.table import Table

BATCH_ROWS = 100_000

_AUTOMATIC = ReadOptions()
_BLOCK_BYTES = 8_000_000
_BATCH_BYTES = 64_000_000


def read_table(source: Any, options: ReadOptions = _AUTOMATIC) -> Table:
    """A whole table, from a path, a URL or an open file. "-" is standard input."""
    with _parts(source, options, rows=None) as parts:
        (table,) = _data_only([concat_within_memory(parts)], source, options)
        return table


def read_batches(
    source: Any,
    options: ReadOptions = _AUTOMATIC,
    rows: int = BATCH_ROWS,
    span: range | None = None,
) -> Iterator[Table]:
    """A table in batches of at most `rows` rows, each with the notes that no earlier one had.

    The first batch decides the layout. Memory is bounded, except for the formats that are read
    whole. `span` keeps only those rows of a Parquet file.
    """
    with _parts(source, options, rows, span) as parts:
        for table in _data_only(_gathered(parts, rows), source, options):
            for start in range(0, len(table), rows):
                yield replace(table.slice(start, rows), notes=() if start else table.notes)


def concat_within_memory(parts: Iterable[Table]) -> Table:
    """The parts end to end. A source whose size was not known is stopped before memory runs out."""
    held, n_bytes = [], 0
    for part in parts:
        held.append(part)
        limits.check_memory(n_bytes := n_bytes + int(part.cells.estimated_size()), held=n_bytes)
    if not held:
        raise NoRowsError("it has no rows.")
    return Table.concat(held)


def parquet_length(source: Any) -> int | None:
    """The rows of a plain Parquet file, from its footer; None for any other file."""
    with opened(source) as file:
        if file.file is None or format_of(file.stream.peek(), file.name) != "parquet":
            return None
        return parquet_rows(file.file)


def is_delta_table(source: Any) -> bool:
    is_named = isinstance(source, str | Path) and not storage.is_database_url(source)
    return is_named and storage.is_folder(f"{str(source).rstrip('/')}/_delta_log")


def has_no_order(source: Any) -> bool:
    """Whether reading it twice might give other rows, or the same ones in another order."""
    return _is_server(source) or is_delta_table(source)


def _is_server(source: Any) -> bool:
    return storage.is_database_url(source) and storage.scheme_of(source) != "sqlite"


@contextmanager
def _parts(
    source: Any, options: ReadOptions, rows: int | None, span: range | None = None
) -> Iterator[Iterable[Table]]:
    """The rows in pieces of any size, with any footer still among them."""
    with reading_errors(source):
        is_server = _is_server(source)
        if is_server or (span is None and is_delta_table(source)):
            _check_options("sqlite" if is_server else "delta", options)
            yield read_database(source, options.query) if is_server else read_delta(source)
            return
    with opened(source) as file:
        yield _file_parts(file, options, rows, span)


def _file_parts(
    file: OpenedFile, options: ReadOptions, rows: int | None, span: range | None
) -> Iterator[Table]:
    start = file.stream.peek()
    kind = format_of(start, file.name)
    _check_options(kind, options)
    encoding = "utf-8" if file.is_decoded else options.encoding
    row_bytes = len(start) // (1 + start.count(b"\n"))
    block_bytes = max(len(start), min(_BLOCK_BYTES, 1 + rows * row_bytes if rows else _BLOCK_BYTES))
    if kind == "workbook":
        from oddrows.io.read.workbook.sheet import read_workbook

        yield read_workbook(file.whole(limits.LARGEST_WORKBOOK), options)
    elif kind == "parquet":
        yield from read_parquet(file, rows is None, span)
    elif kind == "arrow":
        yield from read_arrow(file, rows is None)
    elif kind == "sqlite":
        with file.on_disk() as path:
            yield from read_sqlite(path, options.query)
    elif kind in statistical.FORMATS:
        yield from statistical.read_statistical(file, kind, encoding)
    elif kind == "text":
        lines = Lines(file.stream, encoding, block_bytes)
        yield from read_delimited(lines, options, is_tsv=suffix_of(file.name) == ".tsv")
    elif records.is_json_lines(start) or (
        named_format(file.name) == "json lines" and start[:1] != b"["
    ):
        yield from records.read_json_lines(Lines(file.stream, encoding, block_bytes))
    else:
        yield from records.read_json(file.whole(limits.LARGEST_JSON), encoding)


def _check_options(kind: str, options: ReadOptions) -> None:
    if options.sheet is not None and kind != "workbook":
        raise InputError("it is not an Excel workbook, so it has no sheets. Leave out --sheet.")
    if options.query is not None and kind != "sqlite":
        raise InputError("it is not a database. Leave out --query.")


def _gathered(parts: Iterable[Table], rows: int) -> Iterator[Table]:
    """Parts joined into batches, of which the last is long enough to hold the whole footer."""
    held: list[Table] = []
    for part in parts:
        n_rows, n_bytes = sum(map(len, held)), sum(t.cells.estimated_size() for t in held)
        is_enough = n_rows + len(part) > rows or n_bytes > _BATCH_BYTES
        if n_rows and is_enough and (_is_longer_than_footer(part) or n_bytes > 2 * _BATCH_BYTES):
            yield Table.concat(held)
            held = []
        held.append(part)
    yield concat_within_memory(held)


def _is_longer_than_footer(part: Table) -> bool:
    return len(part) > FOOTER_ROWS and any(
        not column.slice(FOOTER_ROWS, 1).has_nulls() for column in part.cells
    )


def _data_only(parts: Iterable[Table], source: Any, options: ReadOptions) -> Iterator[Table]:
    """Each part with its formats, and without a footer or repeats of the header."""
    parts = iter(parts)
    part, first = next(parts, None), None
    noted: set[str] = set()
    while part is not None:
        following = next(parts, None)
        _check_limits(part.cells)
        table = with_formats(replace(part, source=storage.short_name(source)), options, first)
        if table.is_delimited:
            table = without_repeated_header(table)
            table = without_footer(table, first is None) if following is None else table
        if first is None and not len(table):
            raise NoRowsError("it has column names but no rows.")
        yield replace(table, notes=tuple(note for note in table.notes if note not in noted))
        noted.update(table.notes)
        part, first = following, replace(table, cells=table.cells.clear(), lines=None)


def _check_limits(frame: pl.DataFrame) -> None:
    check_width(frame.width)
    if frame.estimated_size() > LONGEST_CELL:
        for column in frame.select(pl.col(pl.String).str.len_bytes().max()):
            if (column[0] or 0) > LONGEST_CELL:
                raise TooLargeError(
                    f"a cell in column {column.name!r} is longer than the limit of "
                    f"{LONGEST_CELL:,} bytes. Is a quote left open?"
                )
