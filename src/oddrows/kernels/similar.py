"""The background rows most like a row."""

import numpy as np

from oddrows.arrays import Bools, Floats32, Ints
from oddrows.kernels.jit import kernel, subroutine

_CAP, _BEYOND, _ZERO = np.float32(2), np.float32(0.05), np.float32(0)
_GROUPS = 32


@subroutine
def _cell_distance(theirs: np.float32, value: np.float32, is_category: bool) -> np.float32:
    """A distance that no single extreme cell can dominate.

    A gap counts in full up to 2 scale units and by a twentieth beyond. If `theirs` is missing,
    that counts as a gap of 2, like a different category.
    """
    if is_category:
        return _CAP if theirs != value else _ZERO
    gap = np.abs(theirs - value)
    return _CAP + _BEYOND * (gap - _CAP) if gap > _CAP else gap if gap == gap else _CAP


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
    minima = np.empty(_GROUPS, np.float32)
    for i in range(rows.shape[0]):
        penalty = penalties[left_out[i]]
        for e in range(len(distances)):
            distances[e] = penalty[e]
        for j in range(rows.shape[1]):
            value, theirs = rows[i, j], background[j]
            if value != value:
                continue
            if categorical[j]:  # outside the loop, so that it vectorises
                for e in range(len(distances)):
                    distances[e] += _cell_distance(theirs[e], value, True)
            else:
                for e in range(len(distances)):
                    distances[e] += _cell_distance(theirs[e], value, False)
        # If enough groups have a row within some distance, no farther row is wanted.
        for g in range(_GROUPS):
            minima[g] = np.inf
        for first in range(0, len(distances), _GROUPS):
            part = distances[first : first + _GROUPS]
            for g in range(len(part)):
                minima[g] = part[g] if part[g] < minima[g] else minima[g]
        bound = np.float32(np.inf)
        for g in range(_GROUPS):
            n_within = np.int32(0)
            for h in range(_GROUPS):
                n_within += minima[h] <= minima[g]
            bound = minima[g] if (n_within > last) & (minima[g] < bound) else bound
        n_found = 0
        for e in range(len(distances)):
            if distances[e] > bound:
                continue
            if n_found <= last or distances[e] < distances[found[i, last]]:
                slot = min(n_found, last)
                while slot > 0 and distances[found[i, slot - 1]] > distances[e]:
                    found[i, slot] = found[i, slot - 1]
                    slot -= 1
                found[i, slot] = e
                n_found += 1
