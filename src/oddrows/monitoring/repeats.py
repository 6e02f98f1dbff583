"""How many rows or keys occur more than once, counted in bounded memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Ints
from oddrows.methods.ordered import runs_of
from oddrows.methods.sampling import Hashes, row_hashes
from oddrows.preprocess.copies import frame_hashes
from oddrows.schema import Range
from oddrows.table.table import Table

MOST_HASHES = 2**16

# One very common value would swamp a sample of the values that happens to hold it.
_MOST_COPIES = 100


class Repeats(NamedTuple):
    """Counts over some of the distinct values, or all. They hold nothing of the values."""

    n_values: Annotated[int, Range(0)]
    n_distinct: Annotated[int, Range(0)]
    #: The distinct values that occur an even number of times.
    n_even: Annotated[int, Range(0)]

    @property
    def n_repeats(self) -> int:
        return self.n_values - self.n_distinct

    @property
    def share(self) -> float:
        return self.n_repeats / max(self.n_values, 1)


class HashCounts(NamedTuple):
    """The lowest hashes, and how often each occurs.

    All copies of a value are kept or dropped together, so the share of repeats among them is that
    of the whole table, which a sample of rows would understate.
    """

    hashes: Hashes
    counts: Ints

    @classmethod
    def of(cls, table: Table, positions: Sequence[int]) -> HashCounts:
        """Of each row's cells in these columns. In a single column, blank cells are left out."""
        if table.is_array:
            is_whole = len(positions) == len(table.names)
            cells = table.cells if is_whole else table.cells[:, positions]
            hashes = row_hashes(cells[cells[:, 0] == cells[:, 0]] if len(positions) == 1 else cells)
        else:
            hashes = frame_hashes(table, positions)
        # Hashes are spread evenly, so the lowest are among these unless most rows are copies.
        parts = 1 + len(hashes) // (2 * MOST_HASHES)
        low = hashes[hashes <= np.uint64(2**64 // parts)] if parts > 1 else hashes
        distinct, counts = runs_of(np.sort(low))
        if len(distinct) < MOST_HASHES and len(low) < len(hashes):
            distinct, counts = runs_of(np.sort(hashes))
        return cls(distinct[:MOST_HASHES].astype(np.uint64), counts[:MOST_HASHES].copy())

    @classmethod
    def merge(cls, parts: Sequence[HashCounts]) -> HashCounts:
        hashes, counts = map(np.concatenate, zip(*parts, strict=True))
        distinct, places = np.unique(hashes, return_inverse=True)
        totals = np.bincount(places, counts).astype(np.int64)
        return cls(distinct[:MOST_HASHES], totals[:MOST_HASHES])

    @property
    def is_whole(self) -> bool:
        return len(self.hashes) < MOST_HASHES

    @property
    def repeats(self) -> Repeats:
        counts = self.counts if self.is_whole else self.counts.clip(max=_MOST_COPIES)
        return Repeats(int(counts.sum()), len(counts), int(np.count_nonzero(counts & 1 == 0)))
