"""Which rows each leaf holds: the one structure behind every proximity."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats, Ints, Ints32
from oddrows.errors import InputError, TooLargeError
from oddrows.kernels.forest.shared_leaves import Indices, TreeSets, list_members, proximity_rows
from oddrows.kernels.pool import map_blocks

R = TypeVar("R")
#: Row ends, columns and values, as in a CSR matrix.
SparseRows = tuple[Ints, Ints32, Floats]

_MOST_ENTRIES = 2**32 - 1
_ENTRIES_AT_ONCE = 250_000
VISITS_AT_ONCE = 4_000_000


class Queries(NamedTuple):
    """Rows to compare with the indexed ones."""

    #: Their leaves, numbered as in the index.
    leaves: Indices
    #: n x 2: the range of indexed rows that each is compared with.
    spans: Ints
    #: Each one's own place among the indexed rows, or -1.
    selves: Ints
    trees: TreeSets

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
    trees: TreeSets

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
        trees = _tree_sets(np.empty((n_rows, 0), bool) if in_bag is None else ~in_bag[order])
        return cls(*group_by_leaf(numbered, tree_starts, n_jobs), tree_starts, trees)

    @property
    def is_out_of_bag(self) -> bool:
        return self.trees.size > 0

    def own_queries(self, spans: Ints | None = None) -> Queries:
        """The indexed rows themselves, each compared with the rows in its span, or with all."""
        n_rows = len(self.leaves)
        return Queries(self.leaves, self._spans(spans, n_rows), np.arange(n_rows), self.trees)

    def new_queries(self, leaves: NDArray[Any], spans: Ints | None = None) -> Queries:
        """Other rows, which are out of bag in every tree."""
        n_rows = len(leaves)
        trees = np.full((n_rows, self.trees.shape[1]), ~np.uint64(0))
        return Queries(self.number(leaves), self._spans(spans, n_rows), np.full(n_rows, -1), trees)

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
        return float(self.visits(spaced_sample(queries)).mean())

    def proximities(self, queries: Queries) -> SparseRows:
        room = np.minimum(self.visits(queries), len(self.leaves)).sum() + len(queries.leaves) + 1
        ends = np.zeros(len(queries.leaves) + 1, np.int64)
        rows, values = np.empty(room, np.int32), np.empty(room)
        scratch = np.zeros(len(self.leaves), np.uint32)
        leaves, spans, selves, trees = queries
        bags, found = (trees, self.trees), (ends, rows, values)
        proximity_rows(leaves, spans, selves, self.starts, self.members, bags, scratch, found)
        return ends, rows[: ends[-1]], values[: ends[-1]]

    def map_queries(
        self, work: Callable[[slice], R], queries: Queries, n_jobs: int | None
    ) -> list[R]:
        """`work` for blocks of queries that take a few milliseconds each."""
        total = len(queries.leaves)
        block = 1 + int(VISITS_AT_ONCE / (1 + self.typical_visits(queries))) if total > 1 else 1
        return map_blocks(
            lambda start, stop: work(slice(start, stop)), total, block, n_jobs, "Comparing rows"
        )

    def _spans(self, spans: Ints | None, count: int) -> Ints:
        return np.tile([0, len(self.leaves)], (count, 1)) if spans is None else spans


def group_by_leaf(
    leaves: Indices, tree_starts: Ints, n_jobs: int | None
) -> tuple[Indices, Indices, Indices]:
    """Numbered leaves with their `starts` and `members`: the first three fields of an index."""
    starts, members = np.zeros(tree_starts[-1] + 1, np.uint32), np.empty(leaves.size, np.uint32)
    starts[-1] = leaves.size

    def list_block(first: int, stop: int) -> None:
        list_members(leaves, first, stop, tree_starts, starts, members)

    block = 8 + _ENTRIES_AT_ONCE // len(leaves)
    map_blocks(list_block, leaves.shape[1], block, n_jobs, "Indexing leaves")
    return leaves, starts, members


def spaced_sample(queries: Queries, most: int = 256) -> Queries:
    return queries.take(slice(None, None, 1 + len(queries.leaves) // most))


def checked_leaves(leaves: Any, name: str = "leaves") -> NDArray[Any]:
    """A user's leaves as a 2-D array of integers."""
    array = np.asarray(leaves)
    if array.ndim == 0 or array.size == 0 or array.dtype.kind not in "iuf":
        raise InputError(
            f"{name} must be whole numbers, with a row for each row and a column for each tree, "
            f"not {array.dtype} of shape {array.shape}. forest_leaves(model, X) gives them."
        )
    array = array.reshape(len(array), -1)
    if array.dtype.kind != "f":
        return array
    with np.errstate(invalid="ignore"):
        whole = array.astype(np.int64)
    if (wrong := whole != array).any():
        row, tree = np.argwhere(wrong)[0]
        raise InputError(
            f"{name}[{row}, {tree}] is {array[row, tree]}, which is not a leaf number. "
            "Pass forest_leaves(model, X), not X itself."
        )
    return whole


def checked_in_bag(inbag: Any, leaves: NDArray[Any]) -> Bools | None:
    """Whether each tree drew each row, from a user's in-bag counts."""
    if inbag is None:
        return None
    counts = np.asarray(inbag)
    counts = counts[:, None] if counts.ndim == 1 else counts
    if counts.shape != leaves.shape or counts.dtype.kind not in "biuf" or not (counts >= 0).all():
        raise InputError(
            f"inbag must count how often each tree drew each row, with the shape of the leaves, "
            f"{leaves.shape}; it is {counts.dtype} of shape {counts.shape}."
        )
    return counts > 0


def small_numbers(leaves: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """The leaves, renumbered if their numbers are negative or sparse, and each tree's range."""
    highest = leaves.max(axis=0)
    if leaves.min() < 0 or highest.mean() > 2 * len(leaves) + 4096:
        renumbered = np.empty(leaves.shape, np.int32)
        for tree, column in enumerate(leaves.T):
            renumbered[:, tree] = np.unique(column, return_inverse=True)[1]
        leaves, highest = renumbered, renumbered.max(axis=0)
    return leaves, highest.astype(np.int64) + 1


def _tree_sets(belongs: Bools) -> TreeSets:
    packed = np.packbits(belongs, axis=1, bitorder="little")
    return np.ascontiguousarray(np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)])).view("<u8")
