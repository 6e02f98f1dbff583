"""Blocks that lie on the workers, for the fits and thresholds that need only totals over them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from oddrows.arrays import Floats
from oddrows.cluster.dataset import Dataset, Partition
from oddrows.cluster.workers import Workers, running_merge
from oddrows.errors import InputError
from oddrows.kernels.blas import one_blas_thread
from oddrows.methods.blockwise.blocks import (
    MemoryBlocks,
    Statistic,
    combine_each,
)
from oddrows.methods.blockwise.selection import scaler_from_totals
from oddrows.methods.scaling import Scaler, Scaling
from oddrows.table.table import Table
from oddrows.text import printable

Read = Callable[..., Iterable[Floats]]
Encode = Callable[[Table, int], Floats]

# Encoded rows stay in memory between passes only within these bounds. Past them, reading the
# files again is quicker than Dask's spilling, and cannot exhaust a worker.
_SHARE_OF_MEMORY = 0.3
_LARGEST_KEPT_PARTITION = 200_000_000


@dataclass(frozen=True)
class ClusterBlocks:
    workers: Workers
    #: For each partition, the arguments from which `read` gives its blocks.
    parts: list[Sequence[Any]]
    read: Read
    #: The rows in each partition's blocks.
    counts: list[int]
    width: int

    @classmethod
    def encode(
        cls, dataset: Dataset, workers: Workers, width: int, encode: Encode
    ) -> ClusterBlocks:
        """The rows that have a value, as `encode` reads them."""
        shared = workers.share(encode)
        parts: list[Sequence[Any]] = [[partition, shared] for partition in dataset.partitions]
        read: Read = _encoded_blocks
        sizes = [8 * width * partition.n_rows for partition in dataset.partitions]
        if sum(sizes) < _SHARE_OF_MEMORY * workers.memory and max(sizes) < _LARGEST_KEPT_PARTITION:
            kept = workers.keep(partial(_as_list, read), parts, "Encoding")
            parts, read = [[future] for future in kept], iter
        return cls.counted(workers, parts, read, width)

    @classmethod
    def counted(cls, workers: Workers, parts: list[Any], read: Read, width: int) -> ClusterBlocks:
        counts = workers.gather(partial(_count_rows, read), parts, "Counting")
        return cls(workers, parts, read, counts, width)

    @property
    def n_rows(self) -> int:
        return sum(self.counts)

    def scaler(self, scaling: Scaling) -> Scaler:
        return scaler_from_totals(self, self.width, scaling)

    def mapped(self, change: Callable[[Floats], Floats]) -> ClusterBlocks:
        return replace(self, read=partial(_mapped_blocks, self.read, change))

    def totals(
        self, statistics: Sequence[Statistic], combine: Callable = operator.add
    ) -> list[Any]:
        parts = [part for part, count in zip(self.parts, self.counts, strict=True) if count]
        task = partial(_total, self.read, statistics, combine)
        return self.workers.fold(task, parts, partial(combine_each, combine), "Fitting")


def _encoded_blocks(partition: Partition, encode: Encode) -> Iterator[Floats]:
    for batch, first in partition:
        try:
            values = encode(batch, first)
        except InputError as error:
            raise InputError(f"In {printable(partition.name)}: {error}") from None
        if (missing := np.isnan(values)).any():
            values = values[~missing.all(axis=1)]
        yield from MemoryBlocks.split(values, n_jobs=1).blocks


def _as_list(read: Read, *part: Any) -> list[Floats]:
    return list(read(*part))


def _count_rows(read: Read, *part: Any) -> int:
    return sum(block.shape[1] for block in read(*part))


def _mapped_blocks(read: Read, change: Callable, *part: Any) -> Iterator[Floats]:
    return map(change, read(*part))


def _total(read: Read, statistics: Sequence[Statistic], combine: Callable, *part: Any) -> list[Any]:
    each = ([statistic(block) for statistic in statistics] for block in read(*part))
    with one_blas_thread():
        return running_merge(partial(combine_each, combine), each)
