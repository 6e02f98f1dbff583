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
    sizes = np.empty(64, np.int64)
    for first in range(0, len(values), 64):
        own, places = values[first : first + 64], found[first : first + 64]
        longest = 0
        for i in range(len(own)):
            places[i] = starts[columns[first + i]]
            sizes[i] = starts[columns[first + i] + 1] - places[i]
            longest = max(longest, sizes[i])
        # Many searches go in step, so that none waits for its last comparison.
        while longest > 1:
            longest -= longest >> 1
            for i in range(len(own)):
                half = sizes[i] >> 1
                middle = distinct[np.uint64(min(places[i] + half, len(distinct) - 1))]
                places[i] += half * (middle <= own[i] + 1e-15 * np.abs(own[i]))
                sizes[i] -= half
        for i in range(len(own)):
            if not (sizes[i] and np.abs(distinct[places[i]] - own[i]) <= 1e-15 * np.abs(own[i])):
                places[i] = -1
