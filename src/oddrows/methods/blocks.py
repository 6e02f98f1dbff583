"""Rows that a fit sees only through totals over blocks, so that they need not be in one process.

A block is stored column by column (M x n), with NaN for a missing cell.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Protocol, TypeVar

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels.pool import map_blocks
from oddrows.methods.scaling import Scaler, Scaling

R = TypeVar("R")
#: What to add up over the blocks. It must pickle, as it may travel to another machine.
Measure = Callable[[Floats], Any]
#: A fit that yields each measure that it needs, is sent its total, and returns its result.
Plan = Generator[Measure, Any, R]

#: Rows that starting values and trimming levels are taken from.
SAMPLE_ROWS = 10_000


class Blocks(Protocol):
    @property
    def n_rows(self) -> int: ...

    def sample(self, seed: int | None) -> Floats:
        """The rows at `sample_positions`, as one block."""

    def scaler(self, scaling: Scaling) -> Scaler:
        """The centre and scale of each column's present cells."""

    def scaled(self, scaler: Scaler) -> Blocks:
        """The same rows, in scaled units."""

    def totals(self, measures: Sequence[Measure], combine: Callable = operator.add) -> list[Any]:
        """Each measure's results, combined over the blocks, in one pass."""


@dataclass(frozen=True)
class MemoryBlocks:
    """Blocks that this process holds."""

    blocks: list[Floats]
    n_jobs: int | None

    @classmethod
    def split(cls, values: Floats, n_jobs: int | None) -> MemoryBlocks:
        return cls(map_as_blocks(lambda block: block, values, n_jobs), n_jobs)

    @property
    def n_rows(self) -> int:
        return sum(block.shape[1] for block in self.blocks)

    def sample(self, seed: int | None) -> Floats:
        chosen, size = sample_positions(self.n_rows, SAMPLE_ROWS, seed), self.blocks[0].shape[1]
        parts = np.split(chosen % size, np.searchsorted(chosen, range(size, self.n_rows, size)))
        return np.hstack([b.take(part, axis=1) for b, part in zip(self.blocks, parts, strict=True)])

    def scaler(self, scaling: Scaling) -> Scaler:
        def measure(j: int, _: int) -> Scaler:
            return Scaler.fit(present(np.hstack([b[j] for b in self.blocks]))[:, None], scaling)

        columns = map_blocks(measure, len(self.blocks[0]), 1, self.n_jobs, "Scaling")
        return Scaler._make(np.hstack(columns))

    def scaled(self, scaler: Scaler) -> MemoryBlocks:
        return replace(self, blocks=self._map(lambda block: scale_block(scaler, block)))

    def totals(self, measures: Sequence[Measure], combine: Callable = operator.add) -> list[Any]:
        results = self._map(lambda block: [measure(block) for measure in measures])
        return combine_each(combine, results)

    def _map(self, work: Callable[[Floats], R]) -> list[R]:
        blocks = self.blocks
        return map_blocks(lambda i, _: work(blocks[i]), len(blocks), 1, self.n_jobs, "Fitting")


def follow(plans: Sequence[Plan[R]], data: Blocks) -> list[R]:
    """Run plans side by side, so that they share each pass over the rows."""
    results: dict[int, R] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(plans)))
    while answers:
        asked = {}
        for i, answer in answers.items():
            try:
                asked[i] = plans[i].send(answer)
            except StopIteration as finished:
                results[i] = finished.value
        answers = dict(zip(asked, data.totals([*asked.values()]), strict=True)) if asked else {}
    return [results[i] for i in range(len(plans))]


def map_as_blocks(work: Callable[[Floats], R], values: Floats, n_jobs: int | None) -> list[R]:
    """`work` on each block of an n x M matrix."""
    size = min(max(160_000 // values.shape[1], 1_000), 50_000)
    return map_blocks(lambda a, b: work(values[a:b].T.copy()), len(values), size, n_jobs)


def combine_each(combine: Callable, results: list[list[Any]]) -> list[Any]:
    """One list of totals from several, entry by entry."""
    return [reduce(combine, parts) for parts in zip(*results, strict=True)]


def sample_positions(n_rows: int, size: int, seed: int | None) -> Ints:
    """A uniform sample's positions, ascending: all of them if there are no more than `size`."""
    if n_rows <= size:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, size, replace=False))


def scale_block(scaler: Scaler, block: Floats) -> Floats:
    return np.ascontiguousarray(scaler.apply(block.T).T)


def row_totals(block: Floats) -> Floats:
    """Each row's sum, in column order. For a lone row, `sum` would add in another order."""
    return block.sum(axis=0) if block.shape[1] > 1 else block.cumsum(axis=0)[-1]


def present(column: Floats) -> Floats:
    """The cells that are not missing, or one 0 if all are."""
    missing = np.isnan(column)
    if not missing.any():
        return column
    return np.zeros(1) if missing.all() else column[~missing]
