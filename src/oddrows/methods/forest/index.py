"""Which rows each leaf holds: the one structure behind every proximity."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats, Ints, Ints32
from oddrows.errors import TooLargeError
from oddrows.kernels.forest.shared_leaves import Indices, TreeMasks, list_members, proximity_rows
from oddrows.kernels.pool import map_blocks
from oddrows.methods.subsets import spaced

R = TypeVar("R")
#: Row ends, columns and values, as in a CSR matrix.
SparseRows = tuple[Ints, Ints32, Floats]

_MOST_ENTRIES = 2**32 - 1
_ENTRIES_AT_ONCE = 250_000
_VISITS_AT_ONCE = 4_000_000
_QUERIES_SAMPLED = 256


class Queries(NamedTuple):
    """Rows to compare with the indexed ones."""

    #: Their leaves, numbered as in the index.
    leaves: Indices
    #: n x 2: the range of indexed rows that each is compared with.
    spans: Ints
    #: Each one's own place among the indexed rows, or -1.
    selves: Ints
    out_of_bag: TreeMasks

    def take(self, rows: slice | Ints) -> Queries:
        return Queries._make(np.ascontiguousarray(part[rows]) for part in self)


class LeafIndex(NamedTuple):
    #: N x T, numbered across the forest: tree t has the numbers from `tree_starts[t]` on.
    leaves: Indices
    #: `members[starts[leaf]:starts[leaf + 1]]` are a leaf's rows, ascending.
    starts: Indices
    members: Indices
    tree_starts: Ints
    #: The trees in which each row is out of bag. No columns if all trees count.
    out_of_bag: TreeMasks

    @classmethod
    def build(
        cls,
        leaves: NDArray[Any],
        sizes: Ints,
        order: Ints,
        in_bag: Bools | None = None,
        n_jobs: int | None = None,
    ) -> LeafIndex:
        """Index the rows `leaves[order]`, whose leaves in tree t lie below `sizes[t]`.

        A row that is `in_bag` goes to a spare leaf at the end of that tree, which nothing visits.
        """
        n_rows, n_trees = len(order), leaves.shape[1]
        tree_starts = np.concatenate([[0], np.cumsum(sizes + 1)])
        if max(n_rows * n_trees, tree_starts[-1]) > _MOST_ENTRIES:
            raise TooLargeError(
                f"{n_rows:,} rows in {n_trees:,} trees pass the limit of {_MOST_ENTRIES:,} leaf "
                "entries. Use fewer trees, or a sample of the rows."
            )
        numbered = np.empty((n_rows, n_trees), np.uint32)

        def number_block(start: int, stop: int) -> None:
            block = leaves[order[start:stop]]
            if in_bag is not None:
                block = np.where(in_bag[order[start:stop]], sizes, block)
            np.add(block, tree_starts[:-1], out=numbered[start:stop], casting="unsafe")

        map_blocks(number_block, n_rows, 1 + _ENTRIES_AT_ONCE // n_trees, n_jobs, "Indexing leaves")
        masks = _bit_masks(np.empty((n_rows, 0), bool) if in_bag is None else ~in_bag[order])
        return cls(numbered, *group_by_leaf(numbered, tree_starts, n_jobs), tree_starts, masks)

    @property
    def is_out_of_bag(self) -> bool:
        return self.out_of_bag.size > 0

    def own_queries(self, spans: Ints | None = None) -> Queries:
        """The indexed rows themselves, each compared with the rows in its span, or with all."""
        n_rows = len(self.leaves)
        return Queries(self.leaves, self._spans(spans, n_rows), np.arange(n_rows), self.out_of_bag)

    def new_queries(self, leaves: NDArray[Any], spans: Ints | None = None) -> Queries:
        """Other rows, which are out of bag in every tree."""
        n_rows = len(leaves)
        masks = np.full((n_rows, self.out_of_bag.shape[1]), ~np.uint64(0))
        return Queries(self.number(leaves), self._spans(spans, n_rows), np.full(n_rows, -1), masks)

    def number(self, leaves: NDArray[Any]) -> Indices:
        numbered = np.empty(leaves.shape, np.uint32)
        return np.add(leaves, self.tree_starts[:-1], out=numbered, casting="unsafe")

    def visits(self, queries: Queries) -> Ints:
        """For each query, the most leaf members that finding its proximities will visit."""
        sizes = self.starts[queries.leaves + 1] - self.starts[queries.leaves]
        if self.is_out_of_bag:
            sizes[queries.leaves + 1 == self.tree_starts[1:]] = 0
        return np.minimum(sizes, np.diff(queries.spans)).sum(axis=1)

    def typical_visits(self, queries: Queries) -> float:
        """The mean of `visits`, from a sample."""
        some = spaced(np.arange(len(queries.leaves)), _QUERIES_SAMPLED)
        return float(self.visits(queries.take(some)).mean())

    def proximities(self, queries: Queries) -> SparseRows:
        room = np.minimum(self.visits(queries), len(self.leaves)).sum() + len(queries.leaves) + 1
        ends = np.zeros(len(queries.leaves) + 1, np.int64)
        rows, values = np.empty(room, np.int32), np.empty(room)
        scratch = np.zeros(len(self.leaves), np.uint32)
        leaves, spans, selves, out_of_bag = queries
        masks, found = (out_of_bag, self.out_of_bag), (ends, rows, values)
        proximity_rows(leaves, spans, selves, self.starts, self.members, masks, scratch, found)
        return ends, rows[: ends[-1]], values[: ends[-1]]

    def _spans(self, spans: Ints | None, count: int) -> Ints:
        return np.tile([0, len(self.leaves)], (count, 1)) if spans is None else spans


def group_by_leaf(
    leaves: Indices, tree_starts: Ints, n_jobs: int | None
) -> tuple[Indices, Indices]:
    """The `starts` and `members` of an index of these numbered leaves."""
    starts, members = np.zeros(tree_starts[-1] + 1, np.uint32), np.empty(leaves.size, np.uint32)
    starts[-1] = leaves.size

    def list_block(first: int, stop: int) -> None:
        list_members(leaves, first, stop, tree_starts, starts, members)

    block = 8 + _ENTRIES_AT_ONCE // len(leaves)
    map_blocks(list_block, leaves.shape[1], block, n_jobs, "Indexing leaves")
    return starts, members


def map_queries(
    work: Callable[[slice], R], n_queries: int, visits: float, n_jobs: int | None
) -> list[R]:
    """`work` for blocks of a few milliseconds, if each query visits so many leaf members."""
    block = 1 + int(_VISITS_AT_ONCE / (1 + visits))
    return map_blocks(
        lambda start, stop: work(slice(start, stop)), n_queries, block, n_jobs, "Comparing rows"
    )


def compact_leaves(leaves: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """The leaves, renumbered if their numbers are negative or sparse, and each tree's range."""
    highest = leaves.max(axis=0)
    if leaves.min() < 0 or highest.mean() > 2 * len(leaves) + 4096:
        renumbered = np.empty(leaves.shape, np.int32)
        for tree, column in enumerate(leaves.T):
            renumbered[:, tree] = np.unique(column, return_inverse=True)[1]
        leaves, highest = renumbered, renumbered.max(axis=0)
    return leaves, highest.astype(np.int64) + 1


def _bit_masks(belongs: Bools) -> TreeMasks:
    packed = np.packbits(belongs, axis=1, bitorder="little")
    return np.ascontiguousarray(np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)])).view("<u8")
