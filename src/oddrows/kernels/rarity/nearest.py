"""Each point's nearest reference in every sample, for a packet of points at a time."""

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels.jit import kernel
from oddrows.kernels.lanes import LANES, at_most, filled, load, maximum, minimum, store


@kernel
def find_nearest(
    terms: Floats,
    place_bits: int,
    step: float,
    columns: Floats,
    new: bool,
    packet: Floats,
    distances: Floats,
    chosen: Ints,
) -> None:
    """Fill `distances` and `chosen`, each samples x n, for the points in `columns`, width x n.

    `terms`, samples x size x (width + 1), takes (x / step, 1) to each reference's key, less
    |x / step|^2 in the key's units. `packet` is room for width + 2 x samples lines of `LANES`.
    """
    n_samples, size, width = terms.shape[0], terms.shape[1], len(columns)
    used = np.empty(width, np.uint32)
    for start in range(0, columns.shape[1], LANES):
        n_lanes = min(LANES, columns.shape[1] - start)
        for j in range(width):
            for lane in range(n_lanes):
                packet[j, lane] = np.rint(columns[j, start + lane] / step)
        zero = own = filled(load(packet, 0), 0.0)
        n_used = 0  # most indicators of categories are 0 in every lane, and so are skipped
        for j in range(width):
            squares = load(packet, j) * load(packet, j)
            own = own + squares * float(1 << place_bits)
            used[n_used] = j
            n_used += at_most(squares, 0.0) != (1 << LANES) - 1

        for sample in range(n_samples):
            least = second = filled(zero, np.inf)
            for a in range(0, size, 4):
                b, c, d = min(a + 1, size - 1), min(a + 2, size - 1), min(a + 3, size - 1)
                # Four sums at once hide the time that each addition takes.
                key_a = filled(zero, terms[sample, a, width])
                key_b = filled(zero, terms[sample, b, width] if b > a else np.inf)
                key_c = filled(zero, terms[sample, c, width] if c > b else np.inf)
                key_d = filled(zero, terms[sample, d, width] if d > c else np.inf)
                for place in range(n_used):
                    j = used[place]
                    cells = load(packet, j)
                    key_a = key_a + cells * terms[sample, a, j]
                    key_b = key_b + cells * terms[sample, b, j]
                    key_c = key_c + cells * terms[sample, c, j]
                    key_d = key_d + cells * terms[sample, d, j]
                for key in (key_a, key_b, key_c, key_d):
                    second = minimum(second, maximum(least, key))
                    least = minimum(least, key)
            store(packet, width + 2 * sample, least + own)
            store(packet, width + 2 * sample + 1, second + own)

        for lane in range(n_lanes):
            may_pass_over = not new
            for sample in range(n_samples):
                found = np.int64(packet[width + 2 * sample, lane])
                if may_pass_over and found >> place_bits == 0:
                    found, may_pass_over = np.int64(packet[width + 2 * sample + 1, lane]), False
                distances[sample, start + lane] = np.sqrt(found >> place_bits) * step
                chosen[sample, start + lane] = (found & (1 << place_bits) - 1) * n_samples + sample
