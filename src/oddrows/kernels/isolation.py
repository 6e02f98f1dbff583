"""Isolation trees, laid out as full binary trees so that a walk needs no branch.

Node 1 is the root, and node i has the children 2i and 2i + 1. Every walk takes as many steps as the
tree is deep: below a leaf, thresholds are infinite, so the walk keeps to the left.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats, Ints
from oddrows.kernels.jit import kernel

Columns = NDArray[np.uint32]


@kernel
def grow(
    points: Floats,
    rows: Ints,
    rng: np.random.Generator,
    untried: Ints,
    columns: Columns,
    thresholds: Floats,
    starts: Ints,
    sizes: Ints,
) -> None:
    """Split `rows` at random, node by node. `sizes` gets the number of rows that reach each node.

    `untried` holds every column, in any order. The others start as zeros, `thresholds` as infinity.
    """
    sizes[1] = len(rows)
    for node in range(1, len(columns)):
        start, stop = starts[node], starts[node] + sizes[node]
        middle = stop
        for n_left in range(len(untried) if sizes[node] > 1 else 0, 0, -1):
            pick = int(rng.random() * n_left)
            column = untried[pick]
            untried[pick], untried[n_left - 1] = untried[n_left - 1], column
            low = high = points[rows[start], column]
            for i in range(start + 1, stop):
                low, high = min(low, points[rows[i], column]), max(high, points[rows[i], column])
            if low < high:
                share = rng.random()
                threshold = max(low, (1 - share) * low + share * high)
                columns[node], thresholds[node] = column, threshold if threshold < high else low
                middle = start
                for i in range(start, stop):
                    if points[rows[i], column] <= thresholds[node]:
                        rows[i], rows[middle] = rows[middle], rows[i]
                        middle += 1
                break
        starts[2 * node], sizes[2 * node] = start, middle - start
        starts[2 * node + 1], sizes[2 * node + 1] = middle, stop - middle


@kernel
def add_path_lengths(
    points: Floats,
    columns: Columns,
    thresholds: Floats,
    lengths: Floats,
    depth: int,
    nodes: Columns,
    totals: Floats,
) -> None:
    """Add each tree's path length to each point's total. `nodes` is scratch, one for each point."""
    n_leaves = np.uint32(columns.shape[1])
    for tree in range(len(columns)):
        column, threshold, length = columns[tree], thresholds[tree], lengths[tree]
        for i in range(len(nodes)):
            nodes[i] = 1
        # All points step down together, so that no step waits for the one before it.
        for _ in range(depth):
            for i in range(len(nodes)):
                node = nodes[i]
                nodes[i] = node + node + np.uint32(points[i, column[node]] > threshold[node])
        for i in range(len(nodes)):
            totals[i] += length[np.uint32(nodes[i] - n_leaves)]
