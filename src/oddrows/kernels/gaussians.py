"""The steps of EM for Gaussian components, over points that are stored column by column.

Rows go through in tiles that stay in the cache. Inner loops run along a tile and serve two outputs
from four inputs, so matrices are padded with zeros to a multiple of four.
"""

import math

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.kernels.jit import REORDER, kernel, subroutine
from oddrows.kernels.vector_math import exp

# Not a power of two, which would put every column of a tile in the same cache sets.
_TILE = 224


def padded(width: int) -> int:
    return -(-width // 4) * 4


@subroutine
def _centre_tile(points: Floats, start: int, stop: int, mean: Floats, tile: Floats) -> None:
    for j in range(len(mean)):
        source, target, centre = points[j, start:stop], tile[j], mean[j]
        for r in range(len(source)):
            target[r] = source[r] - centre


# Sums are not reordered here, so a row's distance does not depend on its place in the tile.
@kernel(fastmath={"contract"})
def add_distances(points: Floats, means: Floats, whiteners: Floats, distances: Floats) -> None:
    """Add `|whitener (point - mean)|^2` to the K x n distances. Whiteners are lower triangular."""
    width, n = points.shape
    tile = np.zeros((whiteners.shape[1], _TILE))
    first, second = np.zeros(_TILE), np.zeros(_TILE)
    for start in range(0, n, _TILE):
        stop = min(start + _TILE, n)
        for k in range(len(means)):
            _centre_tile(points, start, stop, means[k], tile)
            w, total = whiteners[k], distances[k, start:stop]
            for i in range(0, width, 2):
                for j in range(0, i + 2, 4):
                    a0, a1, a2, a3 = w[i, j], w[i, j + 1], w[i, j + 2], w[i, j + 3]
                    b0, b1, b2, b3 = w[i + 1, j], w[i + 1, j + 1], w[i + 1, j + 2], w[i + 1, j + 3]
                    for r in range(len(total)):
                        x0, x1, x2, x3 = tile[j, r], tile[j + 1, r], tile[j + 2, r], tile[j + 3, r]
                        first[r] = first[r] + a0 * x0 + a1 * x1 + a2 * x2 + a3 * x3
                        second[r] = second[r] + b0 * x0 + b1 * x1 + b2 * x2 + b3 * x3
                for r in range(len(total)):
                    total[r] = total[r] + first[r] * first[r] + second[r] * second[r]
                    first[r] = second[r] = 0.0


@kernel(fastmath={"contract"})
def to_memberships(distances: Floats, log_peaks: Floats, highest: Floats, totals: Floats) -> None:
    """Turn distances into memberships, in place. A row's density is `exp(highest) * totals`."""
    n = len(totals)
    for r in range(n):
        highest[r], totals[r] = -np.inf, 0.0
    for k in range(len(log_peaks)):
        terms, log_peak = distances[k], log_peaks[k]
        for r in range(n):
            terms[r] = log_peak - 0.5 * terms[r]
            highest[r] = terms[r] if terms[r] > highest[r] else highest[r]
    for k in range(len(log_peaks)):
        terms = distances[k]
        for r in range(n):
            terms[r] = exp(terms[r] - highest[r])
            totals[r] += terms[r]
    for k in range(len(log_peaks)):
        terms = distances[k]
        for r in range(n):
            terms[r] /= totals[r]


@kernel(fastmath=REORDER)
def add_moments(points: Floats, means: Floats, memberships: Floats, moments: Floats) -> None:
    """Add `q d d'` to each component's lower triangle, where d is `point - mean` and then a 1."""
    width, n = points.shape
    tile = np.zeros((moments.shape[1], _TILE))
    for r in range(_TILE):
        tile[width, r] = 1.0
    for start in range(0, n, _TILE):
        stop = min(start + _TILE, n)
        for k in range(len(means)):
            _centre_tile(points, start, stop, means[k], tile)
            q, m = memberships[k, start:stop], moments[k]
            for i in range(0, width + 1, 2):
                for j in range(0, i + 2, 4):
                    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = 0.0
                    for r in range(len(q)):
                        a, b = q[r] * tile[i, r], q[r] * tile[i + 1, r]
                        x0, x1, x2, x3 = tile[j, r], tile[j + 1, r], tile[j + 2, r], tile[j + 3, r]
                        a0, a1, a2, a3 = a0 + a * x0, a1 + a * x1, a2 + a * x2, a3 + a * x3
                        b0, b1, b2, b3 = b0 + b * x0, b1 + b * x1, b2 + b * x2, b3 + b * x3
                    for step, (upper, lower) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3))):
                        m[i, j + step] += upper
                        m[i + 1, j + step] += lower


@kernel
def complete_points(
    points: Floats,
    missing: Bools,
    mean: Floats,
    precision: Floats,
    memberships: Floats,
    log_determinants: Floats,
    moments: Floats,
) -> None:
    """Put in each missing cell its expected value under one component, given the row's others.

    Their conditional covariance is the inverse of their block of the precision. Its log determinant
    is recorded for each row, and it is added to `moments`, weighted by the row's membership.
    """
    width, n = points.shape
    cells, gradient, block = np.empty(width, np.int64), np.empty(width), np.empty((width, width))
    for r in range(n):
        count = 0
        for j in range(width):
            if missing[j, r]:
                cells[count], points[j, r] = j, mean[j]
                count += 1
        for a in range(count):
            total = 0.0
            for j in range(width):
                total += precision[cells[a], j] * (points[j, r] - mean[j])
            gradient[a] = total
            for b in range(count):
                block[a, b] = precision[cells[a], cells[b]]
        log_determinants[r] = -_invert(block, count)
        for a in range(count):
            for b in range(count):
                points[cells[a], r] -= block[a, b] * gradient[b]
                moments[cells[a], cells[b]] += memberships[r] * block[a, b]


@subroutine
def _invert(matrix: Floats, size: int) -> float:
    """Invert a positive definite corner in place, by Gauss-Jordan; give its log determinant."""
    log_determinant = 0.0
    for p in range(size):
        pivot = matrix[p, p]
        log_determinant += math.log(abs(pivot))
        matrix[p, p] = 1.0
        for b in range(size):
            matrix[p, b] /= pivot
        for a in range(size):
            if a != p:
                factor, matrix[a, p] = matrix[a, p], 0.0
                for b in range(size):
                    matrix[a, b] -= factor * matrix[p, b]
    return log_determinant
