"""A table that is kept in many files: a folder, a glob or a list of paths."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import unquote

import polars as pl

from oddrows.errors import InputError, NoRowsError
from oddrows.io import storage
from oddrows.io.opening import reading_errors
from oddrows.io.read.layout import Layout
from oddrows.io.read.reading import is_delta_table, read_batches
from oddrows.io.signatures import named_format
from oddrows.table.options import ReadOptions
from oddrows.table.table import Table
from oddrows.text import counted, listed

# Parquet row groups are mostly multiples of this, and a batch reads each group that it touches.
_BATCH_ROWS = 2**18
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
# Writers keep their markers and unfinished work under names that start with . _ or ~$.
_HIDDEN = re.compile(r"(^|/)([._]|~\$)")
# The files of these tables hold rows that their logs have since deleted.
_LOGS = {
    "a Delta table. Name that table's own folder": r"(^|/)_delta_log/",
    "an Iceberg table. Export it as Parquet": r"(^|/)metadata/[^/]*\.metadata\.json$",
    "a Hudi table. Export it as Parquet": r"(^|/)\.hoodie/",
}


@dataclass(frozen=True)
class FilePart:
    """One file of a table, or a span of a Parquet file's rows."""

    #: A path or a URL.
    path: str
    options: ReadOptions
    span: range | None = None
    #: What a path is relative to, for a process that has another working folder.
    base: Path = Path()

    def __iter__(self) -> Iterator[Table]:
        """Its batches, with a column for each folder above it that is named like `year=2024`."""
        source = self.path if storage.scheme_of(self.path) else self.base / self.path
        path = "" if storage.is_database_url(self.path) else self.path.partition("?")[0]
        named = (part.partition("=") for part in PurePath(path).parent.parts)
        keys = {unquote(key): unquote(value) for key, equals, value in named if key and equals}
        with suppress(NoRowsError):
            for batch in read_batches(source, self.options, _BATCH_ROWS, self.span):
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
    #: Paths and URLs.
    sources: tuple[str, ...]
    notes: tuple[str, ...] = ()

    @classmethod
    def find(cls, given: Any) -> Files:
        """Expand a path, a URL, a folder or a glob, or a list of them."""
        patterns = [os.fspath(each) for each in (given if _is_list(given) else [given])]
        if "" in patterns:  # as from a shell variable that is not set; it would mean this folder
            raise InputError("The name of the file is empty. Give a file, or . for this folder.")
        found: list[str] = []
        skipped: list[str] = []
        for pattern in patterns:
            with reading_errors(pattern):
                tables, others = _expanded(pattern)
            found, skipped = found + tables, skipped + others
        sources = tuple(dict.fromkeys(found))
        name = storage.shown(patterns[0]) if len(patterns) == 1 else f"{len(sources):,} files"
        note = f"Did not read {counted(len(skipped), 'other file')}: {listed(skipped, 5)}."
        return cls(name, sources, (note,) if skipped else ())

    @property
    def paths(self) -> tuple[Path, ...]:
        """Those that are on this machine."""
        return tuple(filter(None, map(storage.local_path, self.sources)))

    def batches(self, options: ReadOptions) -> Iterator[Table]:
        """Every file's rows, with the same column types for them all."""
        parts = [(storage.shown(source), FilePart(source, options)) for source in self.sources]
        heads = ((name, head) for name, part in parts for head in islice(part, 1))
        layout = Layout.settle(self.name, [(name, Layout.of(head)) for name, head in heads])
        layout = replace(layout, notes=self.notes)
        for name, part in parts:
            for batch in part:
                yield layout.conform(batch, name)


def is_path(data: Any) -> bool:
    """A URL counts too."""
    return isinstance(data, str | os.PathLike)


def names_files(data: Any) -> bool:
    return is_path(data) or _is_list(data)


def names_many_files(data: Any) -> bool:
    if not is_path(data):
        return _is_list(data)
    with reading_errors(name := os.fspath(data)):
        return storage.is_glob(name) or (storage.is_folder(name) and not is_delta_table(name))


def _is_list(data: Any) -> bool:
    return isinstance(data, list | tuple) and len(data) > 0 and all(map(is_path, data))


def _expanded(pattern: str) -> tuple[list[str], list[str]]:
    """The tables, and the names of the other files that are in its folders."""
    is_glob = storage.is_glob(pattern)
    found, skipped = [], []
    for match in storage.matches(pattern) if is_glob else [pattern]:
        if storage.is_folder(match) and not is_delta_table(match):
            tables, others = _tables_among(storage.files_under(match))
            found += [_joined(match, name) for name in tables]
            skipped += others
        elif not is_glob or not _HIDDEN.match(PurePath(match).name):
            found.append(_joined(match))
    if not found:
        held = f"it holds no table, only {listed(skipped, 5)}" if skipped else "it holds no table"
        raise InputError("no file matches it." if is_glob else f"{held}.")
    if found != [_joined(pattern)]:
        _check_not_in_delta_table(found)
    return sorted(found, key=_natural_order), skipped


def _joined(folder: str, name: str = "") -> str:
    if storage.scheme_of(folder):
        return f"{folder.rstrip('/')}/{name}" if name else folder
    return str(Path(storage.local_path(folder) or folder, name))


def _tables_among(names: list[str]) -> tuple[list[str], list[str]]:
    for what, log in _LOGS.items():
        if any(re.search(log, name) for name in names):
            raise InputError(f"it holds {what}.")
    visible = sorted(name for name in names if not _HIDDEN.search(name))
    tables = {name for name in visible if named_format(name) not in (None, "json")}
    # Beside other tables, a .json or .zip file is more often their description or their source.
    tables = tables or {n for n in visible if named_format(n) or n.lower().endswith(".zip")}
    return list(tables), [name for name in visible if name not in tables]


def _check_not_in_delta_table(files: list[str]) -> None:
    """Its data lies beside its log, or in folders that are named like `year=2024`."""
    ending = re.compile(r"(^|[/\\])([^/\\]*=[^/\\]*[/\\])*[^/\\]*$")
    for folder in {ending.sub("", file) or "." for file in files}:
        if is_delta_table(folder):
            raise InputError(f"it is part of a Delta table. Name {storage.shown(folder)} itself.")


def _natural_order(path: str) -> list[Any]:
    """part.2 comes before part.10."""
    pieces = re.split(r"([0-9]+)", PurePath(path).as_posix())
    return [(int(piece), piece) if i % 2 else piece for i, piece in enumerate(pieces)]
