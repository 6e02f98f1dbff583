"""Reading what the user named into this one process: a frame, a file, or many files."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from oddrows.errors import TooLargeError
from oddrows.io.read.folders import Files, is_path, names_files, names_many_files
from oddrows.io.read.reading import ReadOptions, estimated_bytes, read_batches, read_table
from oddrows.memory import free_bytes
from oddrows.table.table import Table, snapshot

# A scan holds the table, its encoded matrix, and working copies of that.
_COPIES = 4
_SURELY_SMALL_BYTES = 1_000_000


def read_whole(data: Any, options: ReadOptions) -> Table:
    if not names_files(data):
        return snapshot(data)
    _check_memory(input_paths(data))
    if names_many_files(data):
        return Table.concat(list(read_in_batches(data, options)))
    return read_table(os.fspath(data), options)


def read_in_batches(data: Any, options: ReadOptions) -> Iterator[Table]:
    is_one_file = is_path(data) and not names_many_files(data)
    return read_batches(data, options) if is_one_file else Files.find(data).batches(options)


def input_paths(data: Any) -> tuple[Path, ...]:
    return Files.find(data).paths if names_files(data) else ()


def _check_memory(paths: Sequence[Path]) -> None:
    sizes = {path: path.stat().st_size for path in paths if path.is_file()}
    if sum(sizes.values()) < _SURELY_SMALL_BYTES:
        return
    needed = _COPIES * sum(estimated_bytes(path) for path, size in sizes.items() if size)
    if needed > (free := free_bytes()):
        raise TooLargeError(
            f"This table needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
            'free. Add --cluster local (in Python, cluster="local") to work through it in parts.'
        )
