"""Sequential minimal optimisation of the SVDD dual, on a working set that fits in a matrix."""

import numpy as np

from oddrows.arrays import Floats
from oddrows.kernels.jit import kernel

# Stands in for the distance between two points that the kernel cannot tell apart.
_TINY = 1e-300


@kernel
def shift_weights(
    between: Floats,
    caps: Floats,
    weights: Floats,
    to_centre: Floats,
    tolerance: float,
    most_steps: int,
) -> int:
    """Move weight from points near the centre to points far from it. Returns the steps taken.

    `between` holds the squared distances between the points, and `to_centre` those to
    the centre, but for a constant. Each step takes the farthest point that can gain weight, and the
    partner that promises the largest gain (Fan, Chen and Lin's second-order rule).
    """
    n_points = len(weights)
    for step in range(most_steps):
        gainer, farthest, nearest = -1, -np.inf, np.inf
        for k in range(n_points):
            if to_centre[k] > farthest and weights[k] < caps[k]:
                gainer, farthest = k, to_centre[k]
            if to_centre[k] < nearest and weights[k] > 0:
                nearest = to_centre[k]
        if not farthest - nearest > tolerance:
            return step

        loser, best_gain = -1, -1.0
        for k in range(n_points):
            gap = farthest - to_centre[k]
            if weights[k] > 0 and gap > 0:
                gain = gap / max(between[gainer, k], _TINY) * gap
                if gain > best_gain:
                    loser, best_gain = k, gain

        room = caps[gainer] - weights[gainer]
        ideal = (farthest - to_centre[loser]) / max(2 * between[gainer, loser], _TINY)
        amount = min(ideal, room, weights[loser])
        weights[gainer] = caps[gainer] if amount == room else weights[gainer] + amount
        weights[loser] -= amount
        for k in range(n_points):
            to_centre[k] += amount * (between[gainer, k] - between[loser, k])
    return most_steps
