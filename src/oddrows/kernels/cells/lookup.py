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
    for i in range(len(values)):
        value, position, end = values[i], starts[columns[i]], starts[columns[i] + 1]
        slack, size = 1e-15 * np.abs(value), end - position
        while size > 1:
            half = size >> 1
            position += half * (distinct[position + half] <= value + slack)
            size -= half
        found[i] = position if size and np.abs(distinct[position] - value) <= slack else -1
