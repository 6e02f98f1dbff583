"""Growing a k-d tree, and finding the leaf in which a point falls."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats, Floats32, Ints, Ints32
from oddrows.kernels.jit import kernel, subroutine

#: Float32 or float64: kernels are compiled for whichever they are given.
Coordinates = NDArray[Any]

# The columns of a table of nodes. The right child follows the left; a leaf has 0 for LEFT.
START, STOP, LEFT, AXIS = range(4)
_SAMPLED_FOR_SPLIT = 48
_LARGEST = 1e30


class KDTree(NamedTuple):
    #: The points, in an order in which each node holds one run of them.
    points: Coordinates
    nodes: Ints32
    #: By node: the value that parts its children, and the corners of the box around its points.
    thresholds: Floats
    lows: Coordinates
    highs: Coordinates
    #: By node: the longest side of its box.
    widths: Coordinates
    #: By point: its leaf, and how many rows stand at earlier points (and last, at all points).
    leaves: Ints32
    rows_before: Ints


@kernel
def to_float32(rows: Floats, centre: Floats, factor: float, rescaled: Floats32) -> None:
    """`(rows - centre) * factor`, held well within the range of float32."""
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            value = (rows[i, j] - centre[j]) * factor
            rescaled[i, j] = min(max(value, -_LARGEST), _LARGEST)


@kernel
def split_nodes(
    points: Coordinates,
    leaf_size: int,
    order: Ints32,
    nodes: Ints32,
    thresholds: Floats,
    sums: Floats,
) -> tuple[int, int]:
    """Split each node at the mean of its widest column. Return the node count and the depth.

    The mean, unlike the median, falls in the gap of a binary or clustered column, and needs no
    sorting. `nodes` starts as zeros.
    """
    nodes[0, STOP] = len(points)
    n_nodes = level_end = depth = 1
    node = 0
    while node < n_nodes:
        if node == level_end:
            level_end, depth = n_nodes, depth + 1
        start, stop = int(nodes[node, START]), int(nodes[node, STOP])
        if stop - start > leaf_size:
            axis, threshold = _widest_column(points, order, start, stop, sums)
            middle = np.uint64(start)
            for place in range(np.uint64(start), np.uint64(stop)):
                point = order[place]
                order[place], order[middle] = order[middle], point
                middle += np.uint64(points[np.uint32(point), np.uint64(axis)] < threshold)
            if middle in (start, stop):  # points that rounding has made equal
                middle = np.uint64((start + stop) // 2)
            nodes[node, LEFT], nodes[node, AXIS], thresholds[node] = n_nodes, axis, threshold
            nodes[n_nodes, START], nodes[n_nodes, STOP] = start, middle
            nodes[n_nodes + 1, START], nodes[n_nodes + 1, STOP] = middle, stop
            n_nodes += 2
        node += 1
    return n_nodes, depth


@subroutine(forceinline=True)
def _widest_column(
    points: Coordinates, order: Ints32, start: int, stop: int, sums: Floats
) -> tuple[int, float]:
    """The column of largest variance in a sample of the points, and its mean."""
    origin, count = order[start], 0
    for j in range(points.shape[1]):
        sums[0, j] = sums[1, j] = 0.0
    for place in range(start, stop, 1 + (stop - start) // _SAMPLED_FOR_SPLIT):
        point = order[place]
        count += 1
        for j in range(points.shape[1]):
            gap = np.float64(points[point, j]) - points[origin, j]
            sums[0, j] += gap
            sums[1, j] += gap * gap
    axis, widest = 0, -1.0
    for j in range(points.shape[1]):
        scatter = sums[1, j] - sums[0, j] * sums[0, j] / count
        if scatter > widest:
            axis, widest = j, scatter
    return axis, points[origin, axis] + sums[0, axis] / count


@kernel
def fit_boxes(tree: KDTree) -> None:
    """Grow empty boxes around their points, from the leaves up, and fill `leaves`."""
    points, nodes, _, lows, highs, widths, leaves, _ = tree
    for node in range(len(nodes) - 1, -1, -1):
        first, stop = nodes[node, LEFT], nodes[node, LEFT] + 2
        inner_lows, inner_highs = lows, highs
        if not first:
            first, stop = nodes[node, START], nodes[node, STOP]
            inner_lows = inner_highs = points
            for point in range(first, stop):
                leaves[point] = node
        for inner in range(first, stop):
            for j in range(points.shape[1]):
                lows[node, j] = min(lows[node, j], inner_lows[inner, j])
                highs[node, j] = max(highs[node, j], inner_highs[inner, j])
        for j in range(points.shape[1]):
            widths[node] = max(widths[node], highs[node, j] - lows[node, j])


@kernel
def find_positions(tree: KDTree, queries: Coordinates, positions: Ints) -> None:
    """For each query, the position of a point in the leaf that it falls in."""
    nodes, thresholds = tree.nodes, tree.thresholds
    for i in range(len(queries)):
        node = 0
        while nodes[node, LEFT]:
            node = nodes[node, LEFT] + (queries[i, nodes[node, AXIS]] >= thresholds[node])
        positions[i] = (np.int64(nodes[node, START]) + nodes[node, STOP]) // 2
