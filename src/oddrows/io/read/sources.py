"""Reading what the user named into this one process: a frame, a file, or many files."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from oddrows.io.opening import opened
from oddrows.io.read import columnar
from oddrows.io.read.folders import Files, is_path, names_files, names_many_files
from oddrows.io.read.reading import (
    BATCH_ROWS,
    ReadOptions,
    concat_within_memory,
    is_delta_table,
    read_batches,
    read_table,
)
from oddrows.io.signatures import format_of
from oddrows.io.storage import is_database_url, is_open_file, local_path
from oddrows.table.adapters import as_table, snapshot
from oddrows.table.limits import check_memory
from oddrows.table.table import USUAL_SEPARATORS, Table

_SURELY_SMALL_BYTES = 1_000_000
_SAMPLE_BYTES = 1_000_000
# Polars holds each cell of text in 16 bytes, beside the text itself.
_CELL_BYTES = 16
_MEMORY_PER_WORKBOOK_BYTE = 30


def read_whole(data: Any, options: ReadOptions) -> Table:
    if is_open_file(data):
        return read_table(data, options)
    if not names_files(data):
        return snapshot(data)
    if options.query is None:  # a query may take little from a large file
        _check_memory(input_paths(data))
    if names_many_files(data):
        return concat_within_memory(read_in_batches(data, options))
    return read_table(os.fspath(data), options)


def is_one_file(data: Any) -> bool:
    """Whether it is a path, a URL or "-" that gives one stream of bytes."""
    if not is_path(data) or names_many_files(data):
        return False
    return not (is_database_url(data) or is_delta_table(data))


def read_in_batches(data: Any, options: ReadOptions) -> Iterator[Table]:
    if is_open_file(data):
        return read_batches(data, options)
    if not names_files(data):
        return _in_batches(as_table(data))
    if names_many_files(data):
        return Files.find(data).batches(options)
    return read_batches(os.fspath(data), options)


def _in_batches(table: Table) -> Iterator[Table]:
    for start in range(0, len(table), BATCH_ROWS):
        yield table.take(np.arange(start, min(start + BATCH_ROWS, len(table))))


def input_paths(data: Any) -> tuple[Path, ...]:
    """The files on this machine that are read. "-" is standard input."""
    if is_open_file(data):
        return tuple(filter(None, [local_path(data)]))
    return Files.find(data).paths if names_files(data) else ()


def estimated_bytes(path: Path) -> int:
    """Roughly the memory that `read_table` takes, from a look at the file's start."""
    with opened(path) as file:
        kind, size = format_of(file.stream.peek(), file.name), path.stat().st_size
        if kind == "workbook":
            return _MEMORY_PER_WORKBOOK_BYTE * size
        if kind == "parquet" and file.file:
            (sample, *_) = columnar.read_parquet(file, is_whole=True, span=range(1_000))
            row_bytes = sample.cells.estimated_size() / max(len(sample), 1) + len(sample.names)
            return int(columnar.parquet_rows(path) * row_bytes)
        start = file.stream.read(_SAMPLE_BYTES)
        n_cells = max(map(start.count, USUAL_SEPARATORS.encode())) + start.count(b"\n")
        return int(size * file.unpacked_ratio() * (1 + _CELL_BYTES * n_cells / max(len(start), 1)))


def _check_memory(paths: Sequence[Path]) -> None:
    sizes = {path: path.stat().st_size for path in paths if path.is_file()}
    if sum(sizes.values()) >= _SURELY_SMALL_BYTES:
        check_memory(sum(estimated_bytes(path) for path, size in sizes.items() if size))
