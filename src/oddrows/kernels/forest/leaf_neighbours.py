"""Each row's closest rows in a forest, with small leaves counting for more than large ones."""

from __future__ import annotations

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels.forest.shared_leaves import Indices, offer
from oddrows.kernels.jit import kernel
from oddrows.kernels.lanes import prefetch


@kernel
def weigh_neighbours(
    queries: Indices,
    selves: Ints,
    starts: Indices,
    members: Indices,
    labels: Ints,
    most_members: int,
    weights: Floats,
    found: tuple[Ints, Floats, Floats],
) -> None:
    """Fill `found`: each query's heaviest rows, their weights, and each class's squared weight.

    In each tree the query's leaf shares a weight of 1 among its first `most_members` rows, leaving
    out `selves[i]`, which is -1 or lies in all the query's leaves. `weights` is zeroed scratch.
    """
    top_rows, top_weights, class_sums = found
    met = np.empty(queries.shape[1] * most_members + 1, np.uint32)
    for i in range(len(queries)):
        n_met = np.uint64(0)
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
                met[n_met] = row
                n_met += np.uint64(weights[row] == 0)
                weights[row] += share
        rows, heaviest, least = top_rows[i], top_weights[i], 0.0
        for place in range(n_met):
            row = met[place]
            weight, weights[row] = weights[row], 0
            if row == selves[i]:
                continue
            if labels[row] >= 0:
                class_sums[i, labels[row]] += weight * weight
            if weight >= least:
                offer(np.int64(row), weight, rows, heaviest)
                least = heaviest[-1]
