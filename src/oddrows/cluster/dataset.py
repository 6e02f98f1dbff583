"""A table in partitions, each of which a worker reads batch by batch."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, starmap
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import polars as pl

from oddrows.cluster.workers import Workers, running_merge
from oddrows.errors import InputError
from oddrows.io import storage
from oddrows.io.read.folders import FilePart, Files, names_files
from oddrows.io.read.layout import Layout
from oddrows.io.read.reading import BATCH_ROWS, has_no_order, parquet_length
from oddrows.table.adapters import as_table
from oddrows.table.inputs import is_dask_frame
from oddrows.table.options import ReadOptions
from oddrows.table.table import Table
from oddrows.text import printable

T = TypeVar("T")

#: A longer Parquet file is shared out in spans of this many rows.
PARTITION_ROWS = 2**21
_ROWS_FOR_A_LAYOUT = 1_000


@dataclass(frozen=True)
class Partition:
    """The rows that one task works on."""

    name: str
    #: A function that gives a file's batches; or, once on a worker, a `Table` or a pandas frame.
    #: Dask would take a dataclass apart slowly, field by field, but leaves a function whole.
    source: Any
    #: Gives a batch of the named file the whole table's columns and types.
    conform: Callable[[Table, str], Table]
    #: The position of its first row in the whole table.
    first: int
    n_rows: int

    def __iter__(self) -> Iterator[tuple[Table, int]]:
        """Each batch, with the position of its first row."""
        position = self.first
        for batch in _batches(self.source):
            yield self.conform(batch, self.name), position
            position += len(batch)
        if position - self.first != self.n_rows:
            raise InputError(f"{printable(self.name)} changed while it was being read. Run again.")


class Dataset(NamedTuple):
    partitions: list[Partition]
    layout: Layout
    #: The files, if it is kept in any.
    paths: tuple[Path, ...]

    @classmethod
    def open(cls, data: Any, options: ReadOptions, workers: Workers) -> Dataset:
        """Count the rows, which Parquet states and others must be read for, and settle types."""
        files, sources = _sources(data, options, workers)
        inspected = workers.gather(_inspect, [[source] for _, source in sources], "Reading")
        filled = [
            (*source, s) for source, s in zip(sources, inspected, strict=True) if s is not None
        ]
        layout = Layout.settle(files.name, [(part, found.layout) for part, _, found in filled])
        layout = replace(layout, notes=files.notes)
        firsts = accumulate((found.n_rows for *_, found in filled), initial=0)
        partitions = [
            Partition(part, _reader(source), layout.conform, first, found.n_rows)
            for (part, source, found), first in zip(filled, firsts, strict=False)
        ]
        return cls(partitions, layout, files.paths)

    @property
    def n_rows(self) -> int:
        return sum(partition.n_rows for partition in self.partitions)

    def fold(
        self,
        workers: Workers,
        each_batch: Callable[[Table, int], T],
        merge: Callable[[list[T]], T],
        doing: str,
    ) -> T:
        """One pass: `each_batch(batch, first position)` for every batch, merged in order."""
        task = partial(_fold_batches, each_batch, merge)
        return workers.fold(task, [[partition] for partition in self.partitions], merge, doing)


class _Inspected(NamedTuple):
    n_rows: int
    layout: Layout


def _sources(
    data: Any, options: ReadOptions, workers: Workers
) -> tuple[Files, list[tuple[str, Any]]]:
    if is_dask_frame(data):
        partitions = enumerate(data.to_delayed())
        return Files("Dask frame", ()), [(f"partition {i}", p) for i, p in partitions]
    if not names_files(data) or data == "-":
        given = "standard input" if names_files(data) else type(data).__name__
        raise InputError(f"A cluster takes files, a folder, a glob or a Dask frame, not {given}.")
    files = Files.find(data)
    parts: list[tuple[str, Any]] = []
    for source in files.sources:
        name, whole = storage.shown(source), FilePart(source, options, None, Path.cwd())
        if has_no_order(source):  # each pass must see the same rows in the same places
            parts += [(name, workers.share(batch)) for batch in whole]
        else:
            parts += [(name, replace(whole, span=span)) for span in _spans(source)]
    return files, parts


def _spans(path: str) -> list[range | None]:
    n_rows = parquet_length(path)
    if n_rows is None:
        return [None]
    return [range(n_rows)[i : i + PARTITION_ROWS] for i in range(0, n_rows, PARTITION_ROWS)]


def _reader(source: Any) -> Any:
    return partial(iter, source) if isinstance(source, FilePart) else source


def _batches(source: Any) -> Iterator[Table]:
    if callable(source):
        return source()
    if isinstance(source, Table):
        return iter([source])
    starts = range(0, len(source), BATCH_ROWS)
    return (_as_batch(source.iloc[start : start + BATCH_ROWS]) for start in starts)


def _as_batch(rows: Any) -> Table:
    """Time zones and lists go through Arrow, so that they travel and are written as they were."""
    import pyarrow

    batch = as_table(rows)
    frame = batch.frame
    for name, (_, column) in zip(batch.names, rows.items(), strict=True):
        if frame.schema[name] == pl.Object or getattr(column.dtype, "tz", None):
            try:
                frame = frame.with_columns(pl.Series(name, pyarrow.array(column)))
            except pyarrow.ArrowException:
                raise InputError(
                    f"Column {name!r} holds objects of mixed kinds. Drop it."
                ) from None
    return replace(batch, cells=frame)


def _inspect(source: Any) -> _Inspected | None:
    if isinstance(source, FilePart) and source.span:
        start = replace(source, span=source.span[:_ROWS_FOR_A_LAYOUT])
        return _Inspected(len(source.span), Layout.of(next(iter(start))))
    batches = _batches(_reader(source))
    if (head := next(batches, None)) is None:
        return None
    return _Inspected(len(head) + sum(map(len, batches)), Layout.of(head))


def _fold_batches(
    each_batch: Callable[[Table, int], T], merge: Callable[[list[T]], T], partition: Partition
) -> T:
    return running_merge(merge, starmap(each_batch, partition))
