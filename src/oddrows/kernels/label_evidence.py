"""The loops behind the label check: distances to classes, and what neighbours expect of a cell."""

from __future__ import annotations

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.jit import kernel

# A neighbour's value is drawn in to this many mean deviations, so that a damaged one does no harm.
_REACH = 2.5
_ROUNDS = 3


@kernel
def class_distances(points: Floats, means: Floats, whiteners: Floats, squares: Floats) -> None:
    """Add to `squares[0]` each point's squared distance to each class in that class's own shape,
    and to `squares[1]` the plain one. Points are columns, and whiteners are lower triangular.
    """
    n_axes, n_points = points.shape
    gaps, whitened = np.empty((n_axes, n_points)), np.empty(n_points)
    for c in range(len(means)):
        for axis in range(n_axes):
            for i in range(n_points):
                gaps[axis, i] = points[axis, i] - means[c, axis]
                squares[1, c, i] += gaps[axis, i] * gaps[axis, i]
                whitened[i] = 0
            for other in range(axis + 1):
                factor = whiteners[c, axis, other]
                for i in range(n_points):
                    whitened[i] += factor * gaps[other, i]
            for i in range(n_points):
                squares[0, c, i] += whitened[i] * whitened[i]


@kernel
def local_means(
    cells: Floats,
    known: Floats,
    neighbours: Ints,
    weights: Floats,
    categorical: Bools,
    means: Floats,
) -> None:
    """Fill `means` with a robust weighted mean of each row's neighbours among the `known` rows.

    For a categorical column it is the weighted share of them that agree with the row.
    """
    width = cells.shape[1]
    low, high, spread = np.empty(width), np.empty(width), np.empty(width)
    for i in range(len(cells)):
        count, total, mean = 0, 0.0, means[i]
        while count < neighbours.shape[1] and neighbours[i, count] >= 0:
            total += weights[i, count]
            count += 1
        for j in range(width):
            low[j], high[j] = -np.inf, np.inf
        for done in range(1, _ROUNDS + 1):
            for j in range(width):
                mean[j] = spread[j] = 0
            for k in range(count):
                row, share = neighbours[i, k], weights[i, k] / total
                for j in range(width):
                    mean[j] += share * min(max(known[row, j], low[j]), high[j])
            if done == _ROUNDS:
                break
            for k in range(count):
                row, share = neighbours[i, k], weights[i, k] / total
                for j in range(width):
                    spread[j] += share * abs(min(max(known[row, j], low[j]), high[j]) - mean[j])
            for j in range(width):
                low[j], high[j] = mean[j] - _REACH * spread[j], mean[j] + _REACH * spread[j]
        for j in range(width):
            if categorical[j]:
                mean[j] = 0
                for k in range(count):
                    mean[j] += weights[i, k] / total * (known[neighbours[i, k], j] == cells[i, j])
