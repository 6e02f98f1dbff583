"""The loops behind the label check: distances to classes, and what neighbours expect of a cell."""

from __future__ import annotations

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.jit import kernel

_N_FOR_MEDIAN = 9


@kernel
def class_distances(points: Floats, means: Floats, whiteners: Floats, squares: Floats) -> None:
    """Add to `squares[0]` each point's squared distance to each class by its own covariance,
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
    radius: float,
    means: Floats,
) -> None:
    """Fill `means` with the weighted mean of each row's neighbours among the `known` rows.

    Values are first clipped to within `radius` of the closest few's median, so a damaged one does
    no harm. For a categorical column the mean is the share of neighbours that agree with the row.
    """
    width = cells.shape[1]
    closest, ranks, medians = np.empty((_N_FOR_MEDIAN, width)), np.empty(width), np.empty(width)
    for i in range(len(cells)):
        count, total = 0, 0.0
        while count < neighbours.shape[1] and neighbours[i, count] >= 0:
            total += weights[i, count]
            count += 1
        few = min(count, _N_FOR_MEDIAN)
        for k in range(few):
            for j in range(width):
                closest[k, j] = known[neighbours[i, k], j]
        for j in range(width):
            medians[j], means[i, j] = -np.inf, 0
        for k in range(few):
            for j in range(width):
                ranks[j] = 0
            for other in range(few):
                for j in range(width):
                    ranks[j] += closest[other, j] < closest[k, j]
            for j in range(width):
                medians[j] = max(medians[j], closest[k, j] if 2 * ranks[j] < few else -np.inf)
        for k in range(count):
            row, share = neighbours[i, k], weights[i, k] / total
            for j in range(width):
                clipped = min(max(known[row, j], medians[j] - radius), medians[j] + radius)
                agrees = 1.0 if known[row, j] == cells[i, j] else 0.0
                means[i, j] += share * (agrees if categorical[j] else clipped)
