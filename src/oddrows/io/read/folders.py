"""A table that is kept in many files: a folder, a glob or a list of paths."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from oddrows.errors import InputError, NoRowsError
from oddrows.io.read.layout import Layout
from oddrows.io.read.reading import ReadOptions, read_batches
from oddrows.table.table import Table
from oddrows.text import printable

_TABLE_NAME = re.compile(r".*\.(parquet|parq|pq|csv|tsv|jsonl|ndjson|xlsx)(\.gz)?", re.IGNORECASE)
# Parquet row groups are mostly multiples of this, and a batch reads each group that it touches.
_BATCH_ROWS = 2**18
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class FilePart:
    """One file of a table, or a span of a Parquet file's rows."""

    path: Path
    options: ReadOptions
    span: range | None = None
    #: What `path` is relative to, for a process that has another working folder.
    base: Path = Path()

    def __iter__(self) -> Iterator[Table]:
        """Its batches, with a column for each folder above it that is named like `year=2024`."""
        named = (part.partition("=") for part in self.path.parent.parts)
        keys = {unquote(key): unquote(value) for key, equals, value in named if key and equals}
        with suppress(NoRowsError):
            for batch in read_batches(self.base / self.path, self.options, _BATCH_ROWS, self.span):
                cells = batch.cells.with_columns(
                    pl.lit(None if value == _HIVE_NULL else value, pl.String).alias(key)
                    for key, value in keys.items()
                    if key not in batch.names
                )
                yield replace(batch, cells=cells, names=tuple(cells.columns))


@dataclass(frozen=True)
class Files:
    """The files of one table, in the order of its rows."""

    name: str
    paths: tuple[Path, ...]

    @classmethod
    def find(cls, given: Any) -> Files:
        """Expand a path, a folder or a glob, or a list of them."""
        patterns = [os.fspath(each) for each in (given if _is_list(given) else [given])]
        paths = tuple(dict.fromkeys(path for each in patterns for path in _expanded(each)))
        name = patterns[0] if len(patterns) == 1 else f"{len(paths):,} files"
        return cls(name, paths)

    def batches(self, options: ReadOptions) -> Iterator[Table]:
        """Every file's rows, under column types that are settled for them all."""
        parts = {str(path): FilePart(path, options) for path in self.paths}
        heads = ((name, head) for name, part in parts.items() for head in islice(part, 1))
        layout = Layout.settle(self.name, [(name, Layout.of(head)) for name, head in heads])
        for name, part in parts.items():
            for batch in part:
                yield layout.conform(batch, name)


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def names_files(data: Any) -> bool:
    return is_path(data) or _is_list(data)


def names_many_files(data: Any) -> bool:
    if not is_path(data):
        return _is_list(data)
    return Path(data).is_dir() or _is_glob(os.fspath(data))


def _is_list(data: Any) -> bool:
    return isinstance(data, list | tuple) and len(data) > 0 and all(map(is_path, data))


def _is_glob(pattern: str) -> bool:
    return glob.escape(pattern) != pattern and not os.path.lexists(pattern)


def _expanded(pattern: str) -> list[Path]:
    is_glob = _is_glob(pattern)
    found = []
    # Unlike Path.glob, this takes absolute patterns and skips hidden names.
    for path in map(Path, glob.glob(pattern, recursive=True) if is_glob else [pattern]):  # noqa: PTH207
        if path.is_dir():
            found += _tables_under(path)
        elif not is_glob or _is_data(path.parts[-1:]):
            found.append(path)
    if not found:
        cause = (
            "no file matches it"
            if is_glob
            else "it holds no Parquet, CSV, JSON Lines or Excel file"
        )
        raise InputError(f"Cannot read {printable(pattern)}: {cause}.")
    return sorted(found, key=_natural_order)


def _tables_under(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read {printable(error.filename)}: {error.strerror}.")

    walk = os.walk(folder, onerror=refuse, followlinks=True)
    paths = (Path(at, name) for at, _, names in walk for name in names)
    return [
        p for p in paths if _TABLE_NAME.fullmatch(p.name) and _is_data(p.relative_to(folder).parts)
    ]


def _is_data(names: Sequence[str]) -> bool:
    """Writers keep their markers and unfinished work under names that start with . _ or ~$."""
    return not any(name.startswith((".", "_", "~$")) for name in names)


def _natural_order(path: Path) -> list[Any]:
    """part.2 comes before part.10."""
    pieces = re.split(r"([0-9]+)", path.as_posix())
    return [(int(piece), piece) if i % 2 else piece for i, piece in enumerate(pieces)]
