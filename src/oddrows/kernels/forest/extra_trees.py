"""Growing an extremely randomised tree, in time and memory that the classes do not multiply."""

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats, Floats32, Ints32
from oddrows.kernels.forest.shared_leaves import Indices
from oddrows.kernels.forest.tree_walk import COLUMN, IF_MISSING, LEFT, RIGHT
from oddrows.kernels.jit import kernel, subroutine

_ONE = np.uint64(1)


@subroutine
def _uniform(state: NDArray[np.uint64]) -> float:
    """The next number from 0 up to 1, by Knuth's 64-bit linear congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(state[0] >> np.uint64(11)) * 2.0**-53


@subroutine
def _purity(n_below: Ints32, run_ends: Indices, last_run: np.uint64) -> float:
    """The row count minus the weighted Gini impurity, from a running count of rows going left."""
    left_squares = right_squares = left_before = before = np.int64(0)
    for run in range(last_run + _ONE):
        left = np.int64(n_below[run_ends[run]]) - left_before
        right = np.int64(run_ends[run]) - before - left
        left_squares += left * left
        right_squares += right * right
        left_before, before = left_before + left, before + left + right
    return left_squares / left_before + right_squares / (before - left_before)


@kernel(fastmath={"nnan", "nsz"})
def grow_tree(
    columns: Floats32,
    labels: Ints32,
    rows: Indices,
    n_tried: int,
    min_leaf: int,
    state: NDArray[np.uint64],
    nodes: Indices,
    thresholds: Floats,
) -> int:
    """Fill `nodes` and `thresholds` as `tree_walk` lays them out, and return how many there are.

    Each node tries one random split in each of `n_tried` columns that vary, and keeps the best by
    Gini impurity. `rows` must be sorted by label. They stay so within each node, where a class is
    then a run of rows, and no count is kept for a class that is absent.
    """
    width, n_rows = len(columns), len(rows)
    values, others = np.empty(n_rows, np.float32), np.empty(n_rows, np.uint32)
    run_ends, n_below = np.empty(n_rows, np.uint32), np.zeros(n_rows + 1, np.int32)
    stack, untried = np.empty((len(nodes), 3), np.uint64), np.arange(width)
    stack[0, 0], stack[0, 1], stack[0, 2] = 0, 0, n_rows
    n_nodes = height = 1
    while height:
        height -= 1
        node, start, size = stack[height, 0], stack[height, 1], stack[height, 2]
        nodes[node, LEFT] = nodes[node, RIGHT] = nodes[node, IF_MISSING] = node
        nodes[node, COLUMN], thresholds[node] = 0, 0
        if size < 2 * min_leaf or labels[rows[start]] == labels[rows[start + size - _ONE]]:
            continue
        last_run = np.uint64(0)
        for i in range(_ONE, size):
            run_ends[last_run] = i
            last_run += np.uint64(labels[rows[start + i]] != labels[rows[start + i - _ONE]])
        run_ends[last_run] = size

        best, best_column, best_split, n_varying = 0.0, 0, np.float32(0), 0
        for drawn in range(width):
            pick = drawn + int(_uniform(state) * (width - drawn))
            column = untried[pick]
            untried[pick], untried[drawn] = untried[drawn], column
            low = high = columns[column, rows[start]]
            for i in range(size):
                values[i] = value = columns[column, rows[start + i]]
                low, high = min(low, value), max(high, value)
            if low == high:
                continue
            split, n_left = np.float32(low + _uniform(state) * (high - low)), 0
            for i in range(size):
                n_left += values[i] <= split
                n_below[i + _ONE] = n_left
            if min_leaf <= n_left <= np.int64(size) - min_leaf:
                purity = _purity(n_below, run_ends, last_run)
                if purity > best:
                    best, best_column, best_split = purity, column, split
            n_varying += 1
            if n_varying == n_tried:
                break
        if not best:
            continue

        kept = moved = np.uint64(0)
        for i in range(size):
            row = rows[start + i]
            goes_left = np.uint64(columns[best_column, row] <= best_split)
            rows[start + kept], others[moved] = row, row
            kept, moved = kept + goes_left, moved + _ONE - goes_left
        for i in range(moved):
            rows[start + kept + i] = others[i]
        nodes[node, LEFT] = nodes[node, IF_MISSING] = n_nodes
        nodes[node, RIGHT], nodes[node, COLUMN] = n_nodes + 1, best_column
        thresholds[node] = best_split
        for child, first, count in ((n_nodes + 1, start + kept, moved), (n_nodes, start, kept)):
            stack[height, 0], stack[height, 1], stack[height, 2] = child, first, count
            height += 1
        n_nodes += 2
    return n_nodes
