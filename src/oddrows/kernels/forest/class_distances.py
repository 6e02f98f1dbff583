"""Each row's distances to the classes that it could belong to."""

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels.jit import REORDER, kernel


@kernel(fastmath=REORDER)
def class_distances(
    points: Floats, candidates: Ints, means: Floats, whiteners: Floats, squares: Floats
) -> None:
    """Fill `squares[0]` with each point's squared distance to its K x n candidate classes by their
    own covariances, and `squares[1]` with the plain one.
    """
    n_axes = points.shape[1]
    gaps = np.empty(n_axes)
    for i in range(len(points)):
        for slot in range(len(candidates)):
            c, own, plain = candidates[slot, i], 0.0, 0.0
            for axis in range(n_axes):
                gaps[axis] = points[i, axis] - means[c, axis]
                plain += gaps[axis] * gaps[axis]
            for axis in range(n_axes):
                whitened = 0.0
                for other in range(n_axes):
                    whitened += whiteners[c, axis, other] * gaps[other]
                own += whitened * whitened
            squares[0, slot, i], squares[1, slot, i] = own, plain
