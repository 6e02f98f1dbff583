"""The median of each cell among its row's closest rows."""

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels.jit import kernel


@kernel(fastmath={"nnan", "nsz"})
def neighbour_medians(
    known: Floats, neighbours: Ints, limits: Floats, medians: Floats, spreads: Floats
) -> None:
    """Fill `medians` from the n x k `neighbours` among `known`, of which the last may be -1.

    `spreads`, which must be zero, gets the sum of their distances from that median, each in units
    of its `limits` and at most 1. A row without neighbours keeps both as they are.
    """
    width = known.shape[1]
    ordered = np.empty((neighbours.shape[1], width))
    for i in range(len(neighbours)):
        count = 0
        while count < len(ordered) and neighbours[i, count] >= 0:
            # An insertion sort with no branch, which takes many columns to an instruction.
            last, new = ordered[count], known[neighbours[i, count]]
            for j in range(width):
                last[j] = new[j]
            for place in range(count):
                earlier = ordered[place]
                for j in range(width):
                    earlier[j], last[j] = min(earlier[j], last[j]), max(earlier[j], last[j])
            count += 1
        for place in range(count):
            for j in range(width):
                medians[i, j] = middle = ordered[count // 2, j]
                spreads[i, j] += min(abs(ordered[place, j] - middle) / limits[i, j], 1.0)
