"""Sums of `weight * exp(-rate * squared distance)` over tiles of points, in float64.

`tiles[t, j]` holds column j of tile t's points, and `weights[t]` their weights, so one vector loop
measures a row against a whole tile while that tile stays in the cache. Spare places lie at infinity
and weigh nothing. Distances come from differences, never from norms, so that an offset or a very
far row costs no digits.
"""

from __future__ import annotations

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels.jit import REORDER, kernel, subroutine
from oddrows.kernels.vector_math import exp

_FARTHEST = 1e300


@subroutine(fastmath={"contract"}, inline="always")
def _measure(rows: Floats, i: int, tiles: Floats, t: int, squares: Floats) -> None:
    """Fill `squares` with the squared distances from row i to the points of tile t."""
    n_columns = rows.shape[1]
    for e in range(len(squares)):
        gap = tiles[t, 0, e] - rows[i, 0]
        squares[e] = gap * gap
    # Several columns at a time, to load and store each sum less often.
    for j in range(1, n_columns - 2, 3):
        x, y, z = rows[i, j], rows[i, j + 1], rows[i, j + 2]
        for e in range(len(squares)):
            a, b, c = tiles[t, j, e] - x, tiles[t, j + 1, e] - y, tiles[t, j + 2, e] - z
            squares[e] = squares[e] + a * a + b * b + c * c
    for j in range(n_columns - (n_columns - 1) % 3, n_columns):
        x = rows[i, j]
        for e in range(len(squares)):
            gap = tiles[t, j, e] - x
            squares[e] += gap * gap


@subroutine(inline="always")
def _measure_later(points: Floats, i: int, tiles: Floats, t: int, squares: Floats) -> None:
    """As `_measure` for one of the tiled points; it and those before it count as infinitely far."""
    _measure(points, i, tiles, t, squares)
    for e in range(min(i + 1 - t * len(squares), len(squares))):
        squares[e] = np.inf


@kernel(fastmath=REORDER)
def squared_distances(rows: Floats, tiles: Floats, matrix: Floats) -> None:
    """Fill `matrix[i, t]` with row i's squared distances to tile t."""
    for t in range(len(tiles)):
        for i in range(len(rows)):
            _measure(rows, i, tiles, t, matrix[i, t])


@kernel(fastmath=REORDER)
def shifted_sums(
    rows: Floats,
    left_out: Ints,
    tiles: Floats,
    weights: Floats,
    rate: float,
    nearest: Floats,
    sums: Floats,
) -> None:
    """Each row's sum, as `sums * exp(-rate * nearest)`, which cannot underflow.

    `nearest` is the smallest squared distance. Row i skips point `left_out[i]`, or none for -1.
    """
    width = tiles.shape[2]
    squares = np.empty(width)
    # Floats that are not negative order as their bits do, and a minimum of integers vectorises.
    bits = squares.view(np.int64)
    for i in range(len(rows)):
        nearest[i], sums[i] = _FARTHEST, 0.0
    for t in range(len(tiles)):
        for i in range(len(rows)):
            _measure(rows, i, tiles, t, squares)
            if 0 <= left_out[i] - t * width < width:
                squares[left_out[i] - t * width] = np.inf
            least = bits[0]
            for e in range(width):
                least = min(least, bits[e])
            shift = min(nearest[i], np.int64(least).view(np.float64))
            if shift < nearest[i]:
                sums[i] *= exp(rate * (shift - nearest[i]))
                nearest[i] = shift
            total = 0.0
            for e in range(width):
                total += weights[t, e] * exp(rate * (shift - squares[e]))
            sums[i] += total


@kernel(fastmath=REORDER)
def mutual_sums(
    points: Floats, start: int, stop: int, tiles: Floats, weights: Floats, rate: float, sums: Floats
) -> None:
    """Pair each point from `start` to `stop` with every later one, and add to the sums of both."""
    width = tiles.shape[2]
    squares = np.empty(width)
    for t in range(start // width, len(tiles)):
        for i in range(start, stop):
            _measure_later(points, i, tiles, t, squares)
            own_weight, total = weights[i // width, i % width], 0.0
            for e in range(width):
                value = exp(-rate * squares[e])
                total += weights[t, e] * value
                sums[t, e] += own_weight * value
            sums[i // width, i % width] += total


@kernel(fastmath=REORDER)
def pair_totals(
    points: Floats,
    start: int,
    stop: int,
    tiles: Floats,
    weights: Floats,
    rates: Floats,
    shift: float,
    totals: Floats,
) -> None:
    """Over the same pairs as `mutual_sums`, total the kernel at each rate and at twice that rate.

    `shift` is taken off every squared distance. The distances are measured once for all the rates.
    """
    width = tiles.shape[2]
    squares = np.empty(width)
    for t in range(start // width, len(tiles)):
        for i in range(start, stop):
            _measure_later(points, i, tiles, t, squares)
            own_weight = weights[i // width, i % width]
            for r in range(len(rates)):
                rate, wide, narrow = rates[r], 0.0, 0.0
                for e in range(width):
                    value = exp(rate * min(shift - squares[e], 0.0))
                    wide += weights[t, e] * value
                    narrow += weights[t, e] * value * value
                totals[0, r] += own_weight * wide
                totals[1, r] += own_weight * narrow
