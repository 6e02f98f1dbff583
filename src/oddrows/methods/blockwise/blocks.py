"""Rows that a fit sees only through totals over blocks, so that they need not be in one process.

A block is stored column by column (M x n), with NaN for a missing cell.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Protocol, TypeVar

import numpy as np

from oddrows.arrays import Floats
from oddrows.kernels.pool import map_blocks
from oddrows.methods.sampling import Hashes, fixed_seed, sample_in_any_units, sampling_keys
from oddrows.methods.scaling import Scaler, Scaling
from oddrows.methods.subsets import present_or_zero

R = TypeVar("R")
#: What to add up over the blocks. It must pickle, as it may travel to another machine.
Statistic = Callable[[Floats], Any]
#: A fit that yields each statistic that it needs, is sent its total, and returns its result.
Passes = Generator[Statistic, Any, R]

_Keyed = tuple[Hashes, Floats]

#: Rows that starting values and trimming cutoffs are taken from.
SAMPLE_ROWS = 10_000
_CELLS_IN_A_BLOCK, _MOST_BLOCK_ROWS = 160_000, 50_000
FEWEST_BLOCK_ROWS = 1_000


class Blocks(Protocol):
    @property
    def n_rows(self) -> int: ...

    def scaler(self, scaling: Scaling) -> Scaler:
        """The centre and scale of each column's present cells."""

    def mapped(self, change: Callable[[Floats], Floats]) -> Blocks:
        """The same rows, with a change to each block. It must pickle."""

    def totals(
        self, statistics: Sequence[Statistic], combine: Callable = operator.add
    ) -> list[Any]:
        """Each statistic's results, combined over the blocks, in one pass."""


@dataclass(frozen=True)
class MemoryBlocks:
    """Blocks that this process holds."""

    blocks: list[Floats]
    n_jobs: int | None

    @classmethod
    def split(
        cls, values: Floats, n_jobs: int | None, fewest_rows: int = FEWEST_BLOCK_ROWS
    ) -> MemoryBlocks:
        return cls(map_as_blocks(lambda block: block, values, n_jobs, fewest_rows), n_jobs)

    @property
    def n_rows(self) -> int:
        return sum(block.shape[1] for block in self.blocks)

    def scaler(self, scaling: Scaling) -> Scaler:
        def measure(start: int, stop: int) -> list[Scaler]:
            columns = np.hstack([block[start:stop] for block in self.blocks])
            return [Scaler.fit(present_or_zero(column)[:, None], scaling) for column in columns]

        n_at_once = 1 + _CELLS_IN_A_BLOCK // self.n_rows
        parts = map_blocks(measure, len(self.blocks[0]), n_at_once, self.n_jobs, "Scaling")
        return Scaler._make(np.hstack([scaler for part in parts for scaler in part]))

    def mapped(self, change: Callable[[Floats], Floats]) -> MemoryBlocks:
        return replace(self, blocks=self._map(change))

    def totals(
        self, statistics: Sequence[Statistic], combine: Callable = operator.add
    ) -> list[Any]:
        results = self._map(lambda block: [statistic(block) for statistic in statistics])
        return combine_each(combine, results)

    def _map(self, work: Callable[[Floats], R]) -> list[R]:
        blocks = self.blocks
        return map_blocks(lambda i, _: work(blocks[i]), len(blocks), 1, self.n_jobs, "Fitting")


def run_together(fits: Sequence[Passes[R]], data: Blocks) -> list[R]:
    """Run fits in step, so that they share each pass over the rows."""
    results: dict[int, R] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(fits)))
    while answers:
        asked = {}
        for i, answer in answers.items():
            try:
                asked[i] = fits[i].send(answer)
            except StopIteration as finished:
                results[i] = finished.value
        answers = dict(zip(asked, data.totals([*asked.values()]), strict=True)) if asked else {}
    return [results[i] for i in range(len(fits))]


def map_as_blocks(
    work: Callable[[Floats], R],
    values: Floats,
    n_jobs: int | None,
    fewest_rows: int = FEWEST_BLOCK_ROWS,
) -> list[R]:
    """`work` on each block of an n x M matrix."""
    size = min(max(_CELLS_IN_A_BLOCK // values.shape[1], fewest_rows), _MOST_BLOCK_ROWS)
    return map_blocks(lambda a, b: work(values[a:b].T.copy()), len(values), size, n_jobs)


def combine_each(combine: Callable, results: list[list[Any]]) -> list[Any]:
    """One list of totals from several, entry by entry."""
    return [reduce(combine, parts) for parts in zip(*results, strict=True)]


def draw_sample(data: Blocks, seed: int | None) -> Floats:
    """Up to `SAMPLE_ROWS` rows as one block, in a random order that their own does not alter."""
    seed = fixed_seed(seed)
    if isinstance(data, MemoryBlocks):  # so that copies are numbered through the whole table
        data = replace(data, blocks=[np.hstack(data.blocks)])
    ((_, block),) = data.totals([partial(_keyed_rows, seed)], _lowest_keys)
    return block.take(sample_in_any_units(block.T, SAMPLE_ROWS, seed), axis=1)


def _keyed_rows(seed: int, block: Floats) -> _Keyed:
    return _lowest_keys((sampling_keys(block.T, seed), block))


def _lowest_keys(*parts: _Keyed) -> _Keyed:
    keys, block = map(np.hstack, zip(*parts, strict=True)) if parts[1:] else parts[0]
    lowest = np.argpartition(keys, min(SAMPLE_ROWS, len(keys)) - 1)[:SAMPLE_ROWS]
    return keys[lowest], block.take(lowest, axis=1)


def scaled_with_sample(data: Blocks, scaler: Scaler, seed: int | None) -> tuple[Blocks, Floats]:
    """The rows in scaled units, and a sample. It is drawn first, since scaling rounds the rows."""
    scale = partial(scale_block, scaler)
    return data.mapped(scale), scale(draw_sample(data, seed))


def scale_block(scaler: Scaler, block: Floats) -> Floats:
    return np.ascontiguousarray(scaler.apply(block.T).T)
