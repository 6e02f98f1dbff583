"""Sums of `weight * exp(-rate * squared distance)` over tiles of points, in float64.

A tile is a few panels of points, small enough to stay in the cache while many rows are measured
against it. `tiles[t, p, j]` holds column j of one panel, and `weights[t]` the tile's weights. Spare
places lie at infinity and weigh nothing. Distances come from differences, never from norms, so that
an offset or a very far row costs no digits.
"""

from __future__ import annotations

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels.jit import REORDER, kernel, subroutine
from oddrows.kernels.lanes import LANES, filled, load, store
from oddrows.kernels.vector_math import exp

#: The points whose distances are held in registers at once.
PANEL = 4 * LANES
_FARTHEST = 1e300


@subroutine(inline="always")
def _measure(rows: Floats, i: int, tiles: Floats, t: int, squares: Floats) -> None:
    """Fill `squares` with the squared distances from row i to the points of tile t."""
    _, n_panels, n_columns, _ = tiles.shape
    for panel in range(n_panels):
        at = 4 * n_columns * (t * n_panels + panel)
        a = b = c = d = filled(load(tiles, at), 0.0)
        for j in range(n_columns):
            value = rows[i, j]
            w, x = load(tiles, at) - value, load(tiles, at + 1) - value
            y, z = load(tiles, at + 2) - value, load(tiles, at + 3) - value
            a, b, c, d = a + w * w, b + x * x, c + y * y, d + z * z
            at += 4
        store(squares, 4 * panel, a)
        store(squares, 4 * panel + 1, b)
        store(squares, 4 * panel + 2, c)
        store(squares, 4 * panel + 3, d)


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
    width = weights.shape[1]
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
    width = weights.shape[1]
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
    width = weights.shape[1]
    squares = np.empty(width)
    for t in range(start // width, len(tiles)):
        for i in range(start, stop):
            _measure_later(points, i, tiles, t, squares)
            own_weight = weights[i // width, i % width]
            for r in range(len(rates)):
                rate, wide, narrow = rates[r], 0.0, 0.0
                for e in range(width):
                    value = exp(rate * (shift - squares[e]))
                    wide += weights[t, e] * value
                    narrow += weights[t, e] * value * value
                totals[0, r] += own_weight * wide
                totals[1, r] += own_weight * narrow
