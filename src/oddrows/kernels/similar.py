"""The exemplars most like a row, by a distance that one wild cell cannot steer."""

from __future__ import annotations

import numpy as np

from oddrows.arrays import Bools, Floats32, Ints
from oddrows.kernels.jit import kernel

#: In a row, stands for a cell that matches any value, but not a missing one.
ANY_VALUE = np.inf


@kernel
def find_similar(
    rows: Floats32, exemplars: Floats32, categorical: Bools, distances: Floats32, found: Ints
) -> None:
    """Fill `found` with each row's nearest exemplars, nearest first.

    `exemplars` is stored column by column, and `distances` is scratch space, one for each. A gap
    counts in full up to 2 scale units and by a twentieth beyond. A cell that the row lacks is
    skipped; one that the exemplar lacks counts as a gap of 2, like a different category.
    """
    cap, beyond = np.float32(2), np.float32(0.05)
    zero, last_resort = np.float32(0), np.float32(1e4)
    last = found.shape[1] - 1
    for i in range(rows.shape[0]):
        for e in range(len(distances)):
            distances[e] = 0
        for j in range(rows.shape[1]):
            value = rows[i, j]
            if value != value:
                continue
            if value == ANY_VALUE:
                for e in range(len(distances)):
                    distances[e] += last_resort if exemplars[j, e] != exemplars[j, e] else zero
            elif categorical[j]:
                for e in range(len(distances)):
                    distances[e] += cap if exemplars[j, e] != value else zero
            else:
                for e in range(len(distances)):
                    gap = abs(exemplars[j, e] - value)
                    gap = gap if gap == gap else cap
                    distances[e] += gap if gap < cap else cap + beyond * (gap - cap)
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
