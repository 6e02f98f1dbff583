"""Isolation trees, laid out as full binary trees.

Node 1 is the root, and node i has the children 2i and 2i + 1. A node that is not split has an
infinite threshold, so its rows keep to the left down to the last level.
"""

import numpy as np

from oddrows.arrays import Floats, Floats32, Ints
from oddrows.kernels.jit import kernel
from oddrows.kernels.lanes import LANES, filled, load, replace_where_above, store

#: The points that go through the trees together: eight vectors of them.
TILE = 8 * LANES
_LARGEST = 1e38  # within the range of float32


@kernel
def grow(
    points: Floats,
    centre: Floats,
    scale: Floats,
    rows: Ints,
    rng: np.random.Generator,
    untried: Ints,
    columns: Ints,
    thresholds: Floats32,
    starts: Ints,
    sizes: Ints,
) -> None:
    """Split `rows` at random, node by node. `sizes` gets the number of rows that reach each node.

    `untried` holds every column, in any order. The others start as zeros, `thresholds` as infinity.
    """
    sizes[1], cells = len(rows), np.empty(len(rows), np.float32)
    for node in range(1, len(columns)):
        start, stop = starts[node], starts[node] + sizes[node]
        middle = stop
        for n_left in range(len(untried) if sizes[node] > 1 else 0, 0, -1):
            pick = int(rng.random() * n_left)
            column = untried[pick]
            untried[pick], untried[n_left - 1] = untried[n_left - 1], column
            low, high = np.float32(np.inf), np.float32(-np.inf)
            for i in range(start, stop):
                scaled = (points[rows[i], column] - centre[column]) / scale[column]
                cells[i] = min(max(scaled, -_LARGEST), _LARGEST)
                low, high = min(low, cells[i]), max(high, cells[i])
            if low < high:
                share = rng.random()
                threshold = max(low, np.float32((1 - share) * low + share * high))
                columns[node], thresholds[node] = column, threshold if threshold < high else low
                middle = start
                for i in range(start, stop):
                    if cells[i] <= thresholds[node]:
                        rows[i], rows[middle] = rows[middle], rows[i]
                        middle += 1
                break
        starts[2 * node], sizes[2 * node] = start, middle - start
        starts[2 * node + 1], sizes[2 * node + 1] = middle, stop - middle


@kernel
def add_path_lengths(
    points: Floats,
    centre: Floats,
    scale: Floats,
    ends: Ints,
    columns: Ints,
    splits: Floats32,
    lengths: Floats,
    tile: Floats32,
    leaves: Floats32,
    totals: Floats,
) -> None:
    """Add each tree's path length to each point's total.

    The trees are so small that it is quicker to try every split on a vector of points than to walk
    each point down. A point is known by the first leaf that it may still reach. A row of `splits`
    holds a node's first leaf, its right child's, and its threshold. Parents come before children,
    and tree t's splits stop at `ends[t + 1]`. `tile` and `leaves` are scratch.
    """
    for start in range(0, len(points), TILE):
        n_points = min(TILE, len(points) - start)
        for j in range(points.shape[1]):
            for i in range(n_points):
                cell = (points[start + i, j] - centre[j]) / scale[j]
                tile[j, i] = cell
        for tree in range(len(lengths)):
            a = b = c = d = e = f = g = h = filled(load(tile, 0), 0)
            for k in range(ends[tree], ends[tree + 1]):
                split = np.uint64(k)
                j, limit = 8 * columns[split], splits[split, 2]
                old, new = splits[split, 0], splits[split, 1]
                a = replace_where_above(a, old, new, load(tile, j), limit)
                b = replace_where_above(b, old, new, load(tile, j + 1), limit)
                c = replace_where_above(c, old, new, load(tile, j + 2), limit)
                d = replace_where_above(d, old, new, load(tile, j + 3), limit)
                e = replace_where_above(e, old, new, load(tile, j + 4), limit)
                f = replace_where_above(f, old, new, load(tile, j + 5), limit)
                g = replace_where_above(g, old, new, load(tile, j + 6), limit)
                h = replace_where_above(h, old, new, load(tile, j + 7), limit)
            store(leaves, 0, a)
            store(leaves, 1, b)
            store(leaves, 2, c)
            store(leaves, 3, d)
            store(leaves, 4, e)
            store(leaves, 5, f)
            store(leaves, 6, g)
            store(leaves, 7, h)
            length, total = lengths[tree], totals[start:]
            for i in range(n_points):
                total[i] += length[np.uint32(leaves[i])]
