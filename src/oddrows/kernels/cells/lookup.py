"""Look-ups in each column's bin edges, distinct values, tables and group effects."""

import numpy as np

from oddrows.arrays import Floats, Floats32, Ints
from oddrows.kernels.cells.trees import N_BINS, Bytes
from oddrows.kernels.jit import kernel


@kernel
def count_edges(values: Floats, edges: Floats, bins: Bytes) -> None:
    """For columns x rows of `values`, how many of the column's edges are at or below each."""
    for j in range(values.shape[0]):
        column, own_edges, out = values[j], edges[j], bins[j]
        for i in range(len(column)):
            count = 0
            for e in range(N_BINS):
                count += own_edges[e] <= column[i]
            out[i] = count


@kernel
def find_values(distinct: Floats, starts: Ints, runs: Ints, values: Floats, found: Ints) -> None:
    """The position in `distinct` of each of `values[k]`, within the sorted run `runs[k]`; or -1.

    Equality allows for the rounding of one multiplication.
    """
    for k in range(len(runs)):
        sought, places = values[k], found[k]
        start, size = starts[runs[k]], starts[runs[k] + 1] - starts[runs[k]]
        for i in range(len(sought)):
            places[i] = start if size else -1
        # The binary searches go in step, so that none waits for its last comparison.
        length = size
        while length > 1:
            half = length >> 1
            for i in range(len(sought)):
                middle = distinct[np.uint64(places[i] + half)]
                places[i] += half * (middle <= sought[i] + 1e-15 * np.abs(sought[i]))
            length -= half
        for i in range(len(sought) if size else 0):
            gap = np.abs(distinct[np.uint64(places[i])] - sought[i])
            places[i] = places[i] if gap <= 1e-15 * np.abs(sought[i]) else -1


@kernel
def interpolate(tables: Floats, chosen: Ints, places: Floats) -> None:
    """Replace `places[k]` by the values there of table `chosen[k]`, extrapolating its ends."""
    last = tables.shape[1] - 2.0
    for k in range(len(chosen)):
        table, own = tables[chosen[k]], places[k]
        for i in range(len(own)):
            lower = np.uint32(min(own[i], last) if own[i] > 0 else 0.0)  # 0 for NaN
            own[i] = table[lower] + (own[i] - lower) * (table[lower + np.uint32(1)] - table[lower])


@kernel
def add_effect(
    levels: Ints,
    folds: Bytes,
    means: Floats32,
    errors: Floats32,
    between: float,
    centres: Floats,
    variances: Floats,
) -> None:
    """Add each row's mean and its variance, by level and fold; a negative level is unseen."""
    for i in range(len(levels)):
        if levels[i] < 0:
            variances[i] += between
        else:
            centres[i] += means[levels[i], folds[i]]
            variances[i] += errors[levels[i], folds[i]]
