"""Float64 arithmetic on candidates. Those of query i run from `starts[i]` to `starts[i + 1]`."""

import numpy as np

from oddrows.arrays import Floats, Ints, Ints32
from oddrows.kernels.jit import kernel

# Unequal rows are at least this far apart, though the squares of their gaps may underflow.
_SMALLEST_DISTANCE = 1e-160


@kernel(fastmath={"reassoc", "contract"})
def measure(
    points: Floats,
    queries: Floats,
    starts: Ints,
    candidates: Ints32,
    manhattan: bool,
    distances: Floats,
) -> None:
    for i in range(len(queries)):
        for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            point = np.uint32(candidates[entry])
            squares = sizes = 0.0
            for j in range(points.shape[1]):
                gap = queries[i, j] - points[point, j]
                squares += gap * gap
                sizes += abs(gap)
            distance = sizes if manhattan else np.sqrt(squares)
            distances[entry] = max(distance, _SMALLEST_DISTANCE) if sizes else 0.0


@kernel
def kth_distances(starts: Ints, distances: Floats, weights: Floats, k: int, kth: Floats) -> None:
    """The least distance within which the entries weigh k; the largest, if they weigh less."""
    for i in range(len(kth)):
        entries = range(np.uint64(starts[i]), np.uint64(starts[i + 1]))
        low, high, passes = 0.0, 0.0, 0
        for entry in entries:
            high = max(high, distances[entry])
        while low < high:
            # Lists are seldom much longer than k, so try the top before halving the range.
            pivot = (low + high) / 2
            if passes < 2 or pivot <= low:
                pivot = high
            weight, below, above = 0.0, low, high
            for entry in entries:
                distance = distances[entry]
                is_below = distance < pivot
                weight += weights[entry] * is_below
                below = max(below, distance * is_below)
                above = min(above, high if is_below else distance)
            low, high = (low, below) if weight >= k else (above, high)
            passes += 1
        kth[i] = high


@kernel
def neighbour_means(
    starts: Ints,
    candidates: Ints32,
    distances: Floats,
    limits: Floats,
    counts: Floats,
    left_out: int,
    values: Floats,
    at_least_distance: bool,
    means: Floats,
) -> None:
    """The mean of `values` over the rows within each limit; or of max(value, distance).

    `left_out` rows, 0 or 1, do not count at the query's own location.
    """
    for i in range(len(means)):
        total = weight = 0.0
        for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            point, distance = np.uint32(candidates[entry]), distances[entry]
            count = (counts[point] - left_out * (distance == 0)) * (distance <= limits[i])
            total += count * max(values[point], distance * at_least_distance)
            weight += count
        means[i] = total / weight
