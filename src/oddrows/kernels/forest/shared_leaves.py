"""Counting the leaves that rows share.

Leaves are numbered across the whole forest. `members[starts[leaf]:starts[leaf + 1]]` lists a leaf's
rows in ascending order. Rows are sorted by class, so a class is a range of rows, and a run in each
leaf's list. Indices are unsigned, which spares Numba a test for negative ones at every step; they
are cast before they meet a signed number, or the sum would be a float.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats, Ints, Ints32
from oddrows.kernels.jit import kernel, subroutine
from oddrows.kernels.lanes import count_bits, prefetch

Indices = NDArray[np.uint32]
#: For each row, one bit for each tree in which it is out of bag.
TreeMasks = NDArray[np.uint64]
Shorts = NDArray[np.uint16]

#: The largest span that `squares_by_comparing` takes, a multiple of its vector length.
MOST_COMPARED, VECTOR = 2048, 64
# Rows lie scattered in memory, so each is fetched this many turns early, a cache line at a time.
_AHEAD, _LINE = 6, 16


@kernel
def list_members(
    leaves: Indices, first: int, stop: int, tree_starts: Ints, starts: Indices, members: Indices
) -> None:
    """Fill `starts`, which must be zero, and `members` for a range of trees, by a counting sort."""
    for row in range(len(leaves)):
        for tree in range(first, stop):
            starts[leaves[row, tree]] += 1
    end = first * len(leaves)
    for leaf in range(tree_starts[first], tree_starts[stop]):
        end += starts[leaf]
        starts[leaf] = end
    for row in range(len(leaves) - 1, -1, -1):
        for tree in range(first, stop):
            leaf = leaves[row, tree]
            starts[leaf] -= 1
            members[starts[leaf]] = row


@subroutine
def search_sorted(value: int, ascending: NDArray[Any], low: np.int64, high: np.int64) -> np.int64:
    """The first place from `low` up to `high` that holds at least `value`."""
    if low == high or ascending[low] >= value:
        return low
    if ascending[high - 1] < value:
        return high
    while low < high:
        middle = (low + high) // 2
        if ascending[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@subroutine
def _members_within(
    leaf: int, span: Ints, starts: Indices, members: Indices
) -> tuple[np.uint64, np.uint64]:
    """The part of a leaf's list whose rows lie from `span[0]` up to `span[1]`."""
    low, high = np.int64(starts[leaf]), np.int64(starts[leaf + 1])
    low = search_sorted(span[0], members, low, high)
    return np.uint64(low), np.uint64(search_sorted(span[1], members, low, high))


@kernel
def squares_by_comparing(queries: Shorts, spans: Ints, by_tree: Shorts, sums: Ints) -> None:
    """The sums that `squares_by_row` gives, for small spans: each row is simply compared.

    `by_tree` holds the rows' leaves tree by tree, so that one instruction compares many rows.
    """
    shared, n_trees = np.zeros(MOST_COMPARED, np.uint16), len(by_tree)
    for i in range(len(queries)):
        low, size = np.uint64(spans[i, 0]), np.uint64(spans[i, 1] - spans[i, 0])
        # Whole vectors are quicker than a ragged end; `by_tree` is padded to allow it.
        padded = (size + np.uint64(VECTOR - 1)) // np.uint64(VECTOR) * np.uint64(VECTOR)
        for row in range(padded):
            shared[row] = 0
        for tree in range(n_trees):
            leaf = queries[i, tree]
            for row in range(padded):
                shared[row] += by_tree[tree, low + row] == leaf
        total = np.int64(0)
        for row in range(size):
            total += np.int64(shared[row]) ** 2
        sums[i] = total


@kernel
def squares_by_row(
    queries: Indices, spans: Ints, starts: Indices, members: Indices, shared: Indices, sums: Ints
) -> None:
    """For each query, the sum over the rows in its span of (leaves shared) squared.

    It visits every member of the query's leaves. `shared` is zeroed scratch, one for each row.
    """
    for i in range(len(queries)):
        visits, earlier = np.int64(0), np.int64(0)
        for leaf in queries[i]:
            prefetch(members, np.int64(starts[leaf]))
            prefetch(members, np.int64(starts[leaf + 1]) - 1)
        for leaf in queries[i]:
            low, high = _members_within(leaf, spans[i], starts, members)
            visits += np.int64(high - low)
            for place in range(low, high):
                row = members[place]
                count = shared[row]
                shared[row] = count + 1
                earlier += count
        sums[i] = 2 * earlier + visits  # since (n + 1)^2 - n^2 = 2n + 1
        if spans[i, 1] - spans[i, 0] < 8 * visits:
            for place in range(np.uint64(spans[i, 0]), np.uint64(spans[i, 1])):
                shared[place] = 0
        else:
            for leaf in queries[i]:
                low, high = _members_within(leaf, spans[i], starts, members)
                for place in range(low, high):
                    shared[members[place]] = 0


@kernel
def squares_by_tree(
    tree: int,
    tree_starts: Ints,
    indexed: tuple[Indices, Indices, Indices],
    queried: tuple[Indices, Indices, Indices],
    spans: Ints,
    counters: Indices,
    sums: Ints,
) -> None:
    """Add one tree's part of the sums that `squares_by_row` gives, whatever the leaves' sizes.

    The sum counts, for each pair of trees, the rows that share both of the query's leaves. So the
    rows of one leaf and class are tallied by their leaves in the later trees, and each query reads
    its tallies back. `counters` is never cleared: a run counts upwards from its own place in
    `members`, which no earlier run can pass. Trees must therefore come in ascending order.

    `indexed` and `queried` each hold the counter of every row's leaves, `starts` and `members`.
    """
    leaves, starts, members = indexed
    queries, query_starts, query_members = queried
    later, n_trees = np.uint64(tree + 1), np.uint64(leaves.shape[1])
    last = len(members) - 1
    for leaf in range(tree_starts[tree], tree_starts[tree + 1]):
        tallied, zero, size = -1, np.uint32(0), np.int64(0)
        for query_place in range(query_starts[leaf], query_starts[leaf + 1]):
            i, total = query_members[query_place], np.int64(0)
            if spans[i, 0] == spans[i, 1]:
                continue
            if spans[i, 0] != tallied:
                low, high = _members_within(leaf, spans[i], starts, members)
                tallied, zero, size = spans[i, 0], np.uint32(low), np.int64(high - low)
                for place in range(low, high):
                    coming = np.int64(members[np.minimum(np.int64(place) + _AHEAD, last)])
                    for cell in range(tree + 1, leaves.shape[1] + _LINE - 1, _LINE):
                        prefetch(leaves, coming * leaves.shape[1] + cell)
                    row = members[place]
                    for other in range(later, n_trees):
                        counter = leaves[row, other]
                        counters[counter] = max(counters[counter], zero) + 1
            for other in range(later, n_trees):
                total += max(counters[queries[i, other]], zero)
            sums[i] += 2 * (total - np.int64(zero) * np.int64(n_trees - later)) + size


@kernel
def proximity_rows(
    queries: Indices,
    spans: Ints,
    selves: Ints,
    starts: Indices,
    members: Indices,
    out_of_bag: tuple[TreeMasks, TreeMasks],
    shared: Indices,
    found: tuple[Ints, Ints32, Floats],
) -> None:
    """Fill `found`, the three arrays of a CSR matrix, with each query's non-zero proximities.

    `selves` holds each query's own row, or -1. `out_of_bag` holds the queries' and the rows' tree
    masks, with no columns if all trees count; otherwise `members` must list out-of-bag rows only.
    """
    ends, rows, values = found
    query_trees, row_trees = out_of_bag
    n_words, n = row_trees.shape[1], 0
    for i in range(len(queries)):
        for tree in range(queries.shape[1]):
            if n_words and not query_trees[i, tree // 64] >> np.uint64(tree % 64) & np.uint64(1):
                continue
            low, high = _members_within(queries[i, tree], spans[i], starts, members)
            for place in range(low, high):
                row = members[place]
                rows[np.uint64(n)] = row
                n += shared[row] == 0
                shared[row] += 1
        if selves[i] >= 0 and shared[selves[i]] == 0:
            rows[n] = selves[i]
            n += 1
        for entry in range(ends[i], n):
            row = rows[entry]
            n_trees = 0 if n_words else queries.shape[1]
            for word in range(n_words):
                n_trees += count_bits(query_trees[i, word] & row_trees[row, word])
            values[entry] = 1.0 if row == selves[i] else shared[row] / n_trees
            shared[row] = 0
        ends[i + 1] = n
