"""Each row's sum of squared proximities to its class, by the cheapest of three exact ways."""

import threading
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats, Ints
from oddrows.errors import OddrowsWarning
from oddrows.kernels.forest.shared_leaves import (
    MOST_COMPARED,
    VECTOR,
    Indices,
    squares_by_comparing,
    squares_by_row,
    squares_by_tree,
)
from oddrows.kernels.pool import map_blocks
from oddrows.methods.forest.index import LeafIndex, Queries, group_by_leaf, map_queries

# One step of counting by pairs of trees takes about this many visits to a leaf's member.
_PAIR_STEP_COST = 0.8
# The out-of-bag form takes some tens of seconds from here on.
_MANY_VISITS = 5e9


class SquaredProximities:
    """Training rows sorted by class, with an index of their leaves unless every class is small."""

    def __init__(
        self,
        leaves: NDArray[Any],
        sizes: Ints,
        classes: Ints,
        in_bag: Bools | None,
        n_jobs: int | None,
    ) -> None:
        # Within a class, sorting by one tree's leaves brings similar rows together in memory.
        self._order = np.lexsort((leaves[:, 0], classes))
        self._classes = classes[self._order]
        self._index: LeafIndex | None = None
        fits_16_bits = sizes.max(initial=len(sizes)) < 2**16
        if in_bag is None and fits_16_bits and np.bincount(classes).max() <= MOST_COMPARED:
            self._by_tree = np.zeros((len(sizes), len(classes) + VECTOR), np.uint16)
            self._by_tree[:, : len(classes)] = leaves.astype(np.uint16)[self._order].T
        else:
            self._index = LeafIndex.build(leaves, sizes, self._order, in_bag, n_jobs)

    def own_sums(self, n_jobs: int | None) -> Floats:
        """For the training rows, each of which counts itself."""
        sums, spans = np.empty(len(self._order)), self._spans(self._classes)
        if self._index is None:
            sums[self._order] = self._compare(self._by_tree.T, spans, n_jobs)
        else:
            sums[self._order] = _sums(self._index, self._index.own_queries(spans), n_jobs)
        return sums

    def new_sums(self, leaves: NDArray[Any], classes: Ints, n_jobs: int | None) -> Floats:
        """For other rows, each of which adds 1 for its proximity to itself."""
        sums, order = np.ones(len(classes)), np.lexsort((leaves[:, 0], classes))
        leaves, spans = leaves[order], self._spans(classes[order])
        if self._index is None:
            sums[order] += self._compare(leaves, spans, n_jobs)
        else:
            sums[order] += _sums(self._index, self._index.new_queries(leaves, spans), n_jobs)
        return sums

    def _spans(self, classes: Ints) -> Ints:
        return np.searchsorted(self._classes, classes[:, None] + [0, 1])

    def _compare(self, leaves: NDArray[Any], spans: Ints, n_jobs: int | None) -> Floats:
        counts, n_trees = np.empty(len(spans), np.int64), len(self._by_tree)

        def compare_block(start: int, stop: int) -> None:
            queries = leaves[start:stop].astype(np.uint16, order="C")
            squares_by_comparing(queries, spans[start:stop], self._by_tree, counts[start:stop])

        map_blocks(compare_block, len(spans), 1 + 100_000 // n_trees, n_jobs, "Comparing rows")
        return counts / n_trees**2


def _sums(index: LeafIndex, queries: Queries, n_jobs: int | None) -> Floats:
    (n_rows, n_trees), n_queries = index.leaves.shape, len(queries.leaves)
    visits = index.typical_visits(queries)
    if index.is_out_of_bag:
        return _out_of_bag_sums(index, queries, visits, n_jobs)
    pair_steps = (n_rows + n_queries) * n_trees**2 / 2
    if _PAIR_STEP_COST * pair_steps < visits * n_queries:
        return _count_by_tree(index, queries, n_jobs) / n_trees**2
    return _count_by_row(index, queries, visits, n_jobs) / n_trees**2


def _count_by_row(index: LeafIndex, queries: Queries, visits: float, n_jobs: int | None) -> Ints:
    counts = np.empty(len(queries.leaves), np.int64)

    def count_block(rows: slice) -> None:
        scratch = np.zeros(len(index.leaves), np.uint32)
        leaves, spans = queries.leaves[rows], queries.spans[rows]
        squares_by_row(leaves, spans, index.starts, index.members, scratch, counts[rows])

    map_queries(count_block, len(counts), visits, n_jobs)
    return counts


def _count_by_tree(index: LeafIndex, queries: Queries, n_jobs: int | None) -> Ints:
    n_queries, n_trees = queries.leaves.shape
    # Only the leaves that hold rows get a counter of their own, so that more of them fit the cache.
    has_rows = np.diff(index.starts) > 0
    counters = (has_rows.cumsum() * has_rows).astype(np.uint32)
    indexed = queried = _look_up(counters, index.leaves, n_jobs), index.starts, index.members
    if queries.leaves is not index.leaves:
        starts, members = group_by_leaf(queries.leaves, index.tree_starts, n_jobs)
        queried = _look_up(counters, queries.leaves, n_jobs), starts, members
    # Each thread takes its trees in ascending order, so it can keep one array of counters.
    scratch: dict[int, tuple[Any, Ints]] = {}

    def count_block(first: int, stop: int) -> None:
        if (thread := threading.get_ident()) not in scratch:
            scratch[thread] = np.zeros_like(index.starts), np.zeros(n_queries, np.int64)
        for tree in range(first, stop):
            squares_by_tree(
                tree, index.tree_starts, indexed, queried, queries.spans, *scratch[thread]
            )

    block = 1 + 2_000_000 // (n_trees * (n_queries + len(index.leaves)))
    map_blocks(count_block, n_trees, block, n_jobs, "Comparing rows")
    return np.sum([counts for _, counts in scratch.values()], axis=0)


def _look_up(table: Indices, leaves: Indices, n_jobs: int | None) -> Indices:
    """`table[leaves]`, in blocks, since NumPy would first widen all the leaves to 64 bits."""
    found = np.empty_like(leaves)

    def look_up_block(start: int, stop: int) -> None:
        table.take(leaves[start:stop], out=found[start:stop], mode="clip")

    map_blocks(
        look_up_block, len(leaves), 1 + 250_000 // leaves.shape[1], n_jobs, "Indexing leaves"
    )
    return found


def _out_of_bag_sums(
    index: LeafIndex, queries: Queries, visits: float, n_jobs: int | None
) -> Floats:
    if (all_visits := visits * len(queries.leaves)) > _MANY_VISITS:
        warnings.warn(
            f"The leaves are huge, so the out-of-bag measure must compare rows {all_visits:.0e} "
            "times and will be slow. The measure over all trees takes linear time.",
            OddrowsWarning,
            stacklevel=5,
        )

    def sum_block(rows: slice) -> Floats:
        ends, _, values = index.proximities(queries.take(rows))
        owners = np.repeat(np.arange(len(ends) - 1), np.diff(ends))
        return np.bincount(owners, values**2, len(ends) - 1).astype(np.float64)

    return np.concatenate(map_queries(sum_block, len(queries.leaves), visits, n_jobs))
