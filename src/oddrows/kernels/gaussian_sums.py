"""Sums of `weight * exp(-gamma * squared distance)` over tiles of points, in float64.

A tile is a few panels of `LANES` points, and stays in the cache while many rows are measured
against it. `tiles[t, p, j]` holds column j of one panel, and `weights[t]` the tile's weights. Spare
places lie at infinity and weigh nothing. Distances come from differences, never from norms, so that
an offset or a very far row costs no digits.
"""

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels.jit import REORDER, kernel, subroutine
from oddrows.kernels.lanes import filled, load, store
from oddrows.kernels.vector_math import exp

# So many rows are measured together, so that each panel is loaded once for all of them.
_ROWS = 4
_FARTHEST = 1e300


@subroutine(inline="always")
def _measure(rows: Floats, i: int, tiles: Floats, t: int, squares: Floats) -> None:
    """Fill the lines of `squares` with the squared distances to tile t from row i and the next."""
    _, n_panels, n_columns, _ = tiles.shape
    last = len(rows) - 1
    second, third, fourth = min(i + 1, last), min(i + 2, last), min(i + 3, last)
    for panel in range(n_panels):
        at = n_columns * (t * n_panels + panel)
        a = b = c = d = filled(load(tiles, at), 0.0)
        for j in range(n_columns):
            cells = load(tiles, at + j)
            w, x = cells - rows[i, j], cells - rows[second, j]
            y, z = cells - rows[third, j], cells - rows[fourth, j]
            a, b, c, d = a + w * w, b + x * x, c + y * y, d + z * z
        store(squares, panel, a)
        store(squares, n_panels + panel, b)
        store(squares, 2 * n_panels + panel, c)
        store(squares, 3 * n_panels + panel, d)


@subroutine(inline="always")
def _measure_later(
    points: Floats, start: int, i: int, tiles: Floats, t: int, squares: Floats
) -> int:
    """The line of `squares` for point i, in a pass from `start`. Points up to i are at infinity."""
    line, width = (i - start) % _ROWS, squares.shape[1]
    if line == 0:
        _measure(points, i, tiles, t, squares)
    for e in range(min(i + 1 - t * width, width)):
        squares[line, e] = np.inf
    return line


@kernel(fastmath=REORDER)
def squared_distances(rows: Floats, tiles: Floats, matrix: Floats) -> None:
    """Fill `matrix[i, t]` with row i's squared distances to tile t."""
    squares = np.empty((_ROWS, matrix.shape[2]))
    for t in range(len(tiles)):
        for i in range(len(rows)):
            line = i % _ROWS
            if line == 0:
                _measure(rows, i, tiles, t, squares)
            for e in range(matrix.shape[2]):
                matrix[i, t, e] = squares[line, e]


@kernel(fastmath=REORDER)
def shifted_sums(
    rows: Floats,
    left_out: Ints,
    tiles: Floats,
    weights: Floats,
    gamma: float,
    nearest: Floats,
    sums: Floats,
) -> None:
    """Each row's sum, as `sums * exp(-gamma * nearest)`, which cannot underflow.

    `nearest` is the smallest squared distance. Row i skips point `left_out[i]`, or none for -1.
    """
    width = weights.shape[1]
    squares = np.empty((_ROWS, width))
    # Floats that are not negative order as their bits do, and a minimum of integers vectorises.
    bits = squares.view(np.int64)
    for i in range(len(rows)):
        nearest[i], sums[i] = _FARTHEST, 0.0
    for t in range(len(tiles)):
        for i in range(len(rows)):
            line = i % _ROWS
            if line == 0:
                _measure(rows, i, tiles, t, squares)
            if 0 <= left_out[i] - t * width < width:
                squares[line, left_out[i] - t * width] = np.inf
            least = bits[line, 0]
            for e in range(width):
                least = min(least, bits[line, e])
            shift = min(nearest[i], np.int64(least).view(np.float64))
            if shift < nearest[i]:
                sums[i] *= exp(gamma * (shift - nearest[i]))
                nearest[i] = shift
            total = 0.0
            for e in range(width):
                total += weights[t, e] * exp(gamma * (shift - squares[line, e]))
            sums[i] += total


@kernel(fastmath=REORDER)
def mutual_sums(
    points: Floats,
    start: int,
    stop: int,
    tiles: Floats,
    weights: Floats,
    gamma: float,
    sums: Floats,
) -> None:
    """Pair each point from `start` to `stop` with every later one, and add to the sums of both."""
    width = weights.shape[1]
    squares = np.empty((_ROWS, width))
    for t in range(start // width, len(tiles)):
        for i in range(start, stop):
            line = _measure_later(points, start, i, tiles, t, squares)
            own_weight, total = weights[i // width, i % width], 0.0
            for e in range(width):
                value = exp(-gamma * squares[line, e])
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
    gammas: Floats,
    shift: float,
    totals: Floats,
) -> None:
    """Over the same pairs as `mutual_sums`, total the kernel at each gamma and at twice that gamma.

    `shift` is taken off every squared distance. The distances are measured once for all the gammas.
    """
    width = weights.shape[1]
    squares = np.empty((_ROWS, width))
    for t in range(start // width, len(tiles)):
        for i in range(start, stop):
            line = _measure_later(points, start, i, tiles, t, squares)
            own_weight = weights[i // width, i % width]
            for r in range(len(gammas)):
                gamma, wide, narrow = gammas[r], 0.0, 0.0
                for e in range(width):
                    value = exp(gamma * (shift - squares[line, e]))
                    wide += weights[t, e] * value
                    narrow += weights[t, e] * value * value
                totals[0, r] += own_weight * wide
                totals[1, r] += own_weight * narrow
