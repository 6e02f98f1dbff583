"""Where values stand among a column's bin edges, and among its distinct values."""

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels.cells.trees import Bytes
from oddrows.kernels.jit import kernel


@kernel
def count_edges(values: Floats, edges: Floats, bins: Bytes) -> None:
    """For columns x rows of `values`, how many of the column's edges are at or below each."""
    for j in range(values.shape[0]):
        column, own_edges, out = values[j], edges[j], bins[j]
        for i in range(len(column)):
            count = 0
            for e in range(32):
                count += own_edges[e] <= column[i]
            out[i] = count


@kernel
def find_values(distinct: Floats, starts: Ints, columns: Ints, values: Floats, found: Ints) -> None:
    """Each value's position in its column's sorted run of `distinct`, or -1.

    Equality allows for the rounding of one multiplication.
    """
    first = 0
    while first < len(values):
        column, last = columns[first], first + 1
        while last < min(first + 256, len(values)) and columns[last] == column:
            last += 1
        own, places = values[first:last], found[first:last]
        start, size = starts[column], starts[column + 1] - starts[column]
        for i in range(len(own)):
            places[i] = start if size else -1
        # A column's searches go in step, so that none waits for its last comparison.
        length = size
        while length > 1:
            half = length >> 1
            for i in range(len(own)):
                middle = distinct[np.uint64(places[i] + half)]
                places[i] += half * (middle <= own[i] + 1e-15 * np.abs(own[i]))
            length -= half
        for i in range(len(own) if size else 0):
            gap = np.abs(distinct[np.uint64(places[i])] - own[i])
            places[i] = places[i] if gap <= 1e-15 * np.abs(own[i]) else -1
        first = last
