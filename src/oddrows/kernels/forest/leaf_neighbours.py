"""Each row's closest rows in a forest."""

import numpy as np

from oddrows.arrays import Floats, Ints, Ints32
from oddrows.kernels.forest.shared_leaves import Indices
from oddrows.kernels.jit import kernel, subroutine
from oddrows.kernels.lanes import prefetch


@subroutine
def insert_largest(row: np.int64, value: float, rows: Ints, values: Floats) -> None:
    """Insert a row into a list of the largest values. Of equal values, the earlier row leads."""
    slot = len(rows)
    while slot and (
        value > values[slot - 1] or (value == values[slot - 1] and row < rows[slot - 1])
    ):
        if slot < len(rows):
            rows[slot], values[slot] = rows[slot - 1], values[slot - 1]
        slot -= 1
    if slot < len(rows):
        rows[slot], values[slot] = row, value


@kernel
def keep_largest(
    found: tuple[Ints, Ints32, Floats], selves: Ints, top_rows: Ints, top_values: Floats
) -> None:
    """From the result of `proximity_rows`, each query's closest other rows."""
    ends, rows, values = found
    for i in range(len(selves)):
        for entry in range(ends[i], ends[i + 1]):
            if values[entry] >= top_values[i, -1] and rows[entry] != selves[i]:
                insert_largest(np.int64(rows[entry]), values[entry], top_rows[i], top_values[i])


@kernel
def weigh_neighbours(
    queries: Indices,
    selves: Ints,
    given: Ints,
    starts: Indices,
    members: Indices,
    labels: Ints,
    most_members: int,
    common: Ints,
    scratch: tuple[Floats, Floats],
    found: tuple[Ints, Floats, Ints, Floats],
) -> None:
    """Fill `found`: each query's heaviest rows and classes, with their weights and squared ones.

    In each tree the query's leaf shares a weight of 1 among its first `most_members` rows, leaving
    out `selves[i]`, which is -1 or lies in all the query's leaves. The first class is the query's
    label `given[i]`, unless that is negative. The `common` classes fill any places that are left.
    `scratch` holds a zero for each row, and one for each class.
    """
    top_rows, top_weights, top_classes, top_sums = found
    weights, sums = scratch
    visited = np.empty(queries.shape[1] * most_members + 1, np.uint32)
    classes_visited = np.empty(len(visited), np.int64)
    for i in range(len(queries)):
        n_visited = np.uint64(0)
        for leaf in queries[i]:
            prefetch(members, np.int64(starts[leaf]))
            prefetch(members, np.int64(starts[leaf]) + most_members // 2)
        for leaf in queries[i]:
            low = np.uint64(starts[leaf])
            high = min(np.uint64(starts[leaf + 1]), low + np.uint64(most_members))
            n_others = np.int64(high - low)
            if n_others and 0 <= selves[i] <= members[high - np.uint64(1)]:
                n_others -= 1
            if not n_others:
                continue
            share = 1 / n_others
            for place in range(low, high):
                row = members[place]
                visited[n_visited] = row
                n_visited += np.uint64(weights[row] == 0)
                weights[row] += share
        rows, heaviest, least, n_classes = top_rows[i], top_weights[i], 0.0, 0
        for place in range(n_visited):
            row = visited[place]
            weight, weights[row] = weights[row], 0
            if row == selves[i]:
                continue
            label = labels[row]
            if label >= 0:
                classes_visited[n_classes] = label
                n_classes += sums[label] == 0
                sums[label] += weight * weight
            if weight >= least:
                insert_largest(np.int64(row), weight, rows, heaviest)
                least = heaviest[-1]
        first = int(given[i] >= 0)
        if first:
            top_classes[i, 0], top_sums[i, 0] = given[i], sums[given[i]]
        classes, squares = top_classes[i, first:], top_sums[i, first:]
        for label in common:
            if sums[label] == 0 and label != given[i]:
                insert_largest(label, 0.0, classes, squares)
        for label in classes_visited[:n_classes]:
            if label != given[i]:
                insert_largest(label, sums[label], classes, squares)
            sums[label] = 0
