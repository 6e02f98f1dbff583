"""Blocks that lie on the workers, for the fits and cuts that need only totals over them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.cluster.dataset import Dataset, Partition
from oddrows.cluster.workers import Workers
from oddrows.errors import InputError
from oddrows.kernels.pool import one_blas_thread
from oddrows.methods.blocks import (
    SAMPLE_ROWS,
    Measure,
    MemoryBlocks,
    combine_each,
    sample_positions,
    scale_block,
)
from oddrows.methods.ranks import scaler_from_totals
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

    def sample(self, seed: int | None) -> Floats:
        chosen, firsts = (
            sample_positions(self.n_rows, SAMPLE_ROWS, seed),
            np.cumsum([0, *self.counts]),
        )
        own = np.split(chosen, np.searchsorted(chosen, firsts[1:-1]))
        parts = [[rows - i, *part] for rows, i, part in zip(own, firsts, self.parts, strict=False)]
        task = partial(_pick_rows, self.read, self.width)
        return np.ascontiguousarray(self.workers.fold(task, parts, np.hstack, "Sampling"))

    def scaler(self, scaling: Scaling) -> Scaler:
        return scaler_from_totals(self, self.width, scaling)

    def scaled(self, scaler: Scaler) -> ClusterBlocks:
        return replace(self, read=partial(_scaled_blocks, self.read, scaler))

    def totals(self, measures: Sequence[Measure], combine: Callable = operator.add) -> list[Any]:
        parts = [part for part, count in zip(self.parts, self.counts, strict=True) if count]
        task = partial(_total, self.read, measures, combine)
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


def _pick_rows(read: Read, width: int, rows: Ints, *part: Any) -> Floats:
    picked = [np.empty((width, 0))]
    for block in read(*part):
        picked.append(block[:, rows[(rows >= 0) & (rows < block.shape[1])]])
        rows = rows - block.shape[1]
    return np.hstack(picked)


def _scaled_blocks(read: Read, scaler: Scaler, *part: Any) -> Iterator[Floats]:
    return (scale_block(scaler, block) for block in read(*part))


def _total(read: Read, measures: Sequence[Measure], combine: Callable, *part: Any) -> list[Any]:
    so_far: list[list[Any]] = []
    with one_blas_thread():
        for block in read(*part):
            so_far = [combine_each(combine, [*so_far, [measure(block) for measure in measures]])]
    return so_far[0]
