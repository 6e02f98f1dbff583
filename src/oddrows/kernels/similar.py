"""The background rows most like a row."""

from __future__ import annotations

import numpy as np

from oddrows.arrays import Bools, Floats32, Ints
from oddrows.kernels.jit import kernel, subroutine

_CAP, _BEYOND, _ZERO = np.float32(2), np.float32(0.05), np.float32(0)


@subroutine
def _cell_distance(theirs: np.float32, value: np.float32, is_category: bool) -> np.float32:
    """One wild cell cannot steer a sum of these.

    A gap counts in full up to 2 scale units and by a twentieth beyond. A missing `value` adds
    nothing; if `theirs` is missing, that counts as a gap of 2, like a different category.
    """
    if is_category:
        return _CAP * ((theirs != value) & (value == value))
    gap = np.abs(theirs - value)
    return (np.fmin(gap, _CAP) + _BEYOND * np.fmax(gap - _CAP, _ZERO)) * (value == value)


@kernel
def find_similar(
    rows: Floats32,
    background: Floats32,
    categorical: Bools,
    penalties: Floats32,
    left_out: Ints,
    found: Ints,
) -> None:
    """Fill `found` with each row's nearest background rows, nearest first.

    `background` is stored column by column. Row i's distances start at `penalties[left_out[i]]`.
    """
    last = found.shape[1] - 1
    distances = np.empty(background.shape[1], np.float32)
    for i in range(rows.shape[0]):
        penalty = penalties[left_out[i]]
        for e in range(len(distances)):
            distances[e] = penalty[e]
        for j in range(rows.shape[1]):
            value, theirs = rows[i, j], background[j]
            if categorical[j]:  # outside the loop, so that it vectorises
                for e in range(len(distances)):
                    distances[e] += _cell_distance(theirs[e], value, True)
            else:
                for e in range(len(distances)):
                    distances[e] += _cell_distance(theirs[e], value, False)
        farthest = np.float32(np.inf)
        for e in range(len(distances)):
            if e <= last or distances[e] < farthest:
                slot = e if e < last else last
                while slot > 0 and distances[found[i, slot - 1]] > distances[e]:
                    found[i, slot] = found[i, slot - 1]
                    slot -= 1
                found[i, slot] = e
                if e >= last:
                    farthest = distances[found[i, last]]
