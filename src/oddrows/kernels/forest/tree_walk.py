"""Sending rows down decision trees that are held as plain arrays."""

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats, Ints, Ints32
from oddrows.kernels.forest.shared_leaves import search_sorted
from oddrows.kernels.jit import kernel

#: The fields of a node. A leaf tests column 0, and is its own child on every side.
LEFT, RIGHT, IF_MISSING, COLUMN = range(4)
#: A category that goes left at a node is listed as `node * CATEGORY_RANGE + category`.
CATEGORY_RANGE = 2**31


@kernel
def walk_trees(
    values: Floats,
    nodes: NDArray[np.uint32],
    thresholds: Floats,
    left_categories: Ints,
    roots: Ints,
    tree_starts: Ints,
    leaves: Ints32,
) -> None:
    """Fill `leaves` with the node, counted within its tree, at which each row ends.

    A value goes left if it is at most the threshold. A NaN threshold marks a split on categories.
    All the rows take one step down together, so that no step waits for the one before it.
    """
    walking, reached = np.empty(len(values), np.uint32), np.empty(len(values), np.uint32)
    n_listed = np.int64(len(left_categories))
    for tree in range(len(roots)):
        for row in range(len(values)):
            walking[row], reached[row] = row, roots[tree]
        n_walking = np.uint64(len(values))
        while n_walking:
            n_left = np.uint64(0)
            for place in range(n_walking):
                row = walking[place]
                node = reached[row]
                value, threshold = values[row, nodes[node, COLUMN]], thresholds[node]
                side = np.uint64(value > threshold)
                if value != value:
                    side = np.uint64(IF_MISSING)
                elif threshold != threshold:
                    key = node * CATEGORY_RANGE + int(value) if -1 < value < CATEGORY_RANGE else -1
                    found = search_sorted(key, left_categories, np.int64(0), n_listed)
                    side = np.uint64(found == n_listed or left_categories[found] != key)
                reached[row], walking[n_left] = nodes[node, side], row
                n_left += np.uint64(nodes[node, side] != node)
            n_walking = n_left
        for row in range(len(values)):
            leaves[row, tree] = reached[row] - tree_starts[tree]


@kernel
def tally_votes(
    leaves: Ints32, tree_starts: Ints, votes: tuple[Ints, Ints, Floats], totals: Floats
) -> None:
    """Add each row's leaves' votes to its totals. `votes` is a CSR matrix of nodes by classes."""
    starts, classes, weights = votes
    for row in range(len(leaves)):
        for tree in range(leaves.shape[1]):
            node = tree_starts[tree] + leaves[row, tree]
            for vote in range(starts[node], starts[node + 1]):
                totals[row, classes[vote]] += weights[vote]
