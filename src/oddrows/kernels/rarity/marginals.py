"""Compares each cell with its own column. Cells are rows x columns, and NaN is skipped."""

import numpy as np

from oddrows.arrays import Floats
from oddrows.kernels.jit import kernel


@kernel
def measure_ends(
    scaled: Floats,
    compressed: Floats,
    limits: Floats,
    next_inside: Floats,
    tail_scales: Floats,
    boundary_rarities: Floats,
    gap_starts: Floats,
    gap_widths: Floats,
    totals: Floats,
) -> None:
    """Fill `totals` with each row's largest size, boundary mass, overshoot and widest gap.

    `compressed` is the asinh of `scaled`. The other arrays are by column and end, as in
    `Marginals`. A cell that is exactly at a limit overshoots by its distance from `next_inside`.
    """
    last = gap_starts.shape[2] - 1
    for i in range(len(scaled)):
        largest = low_mass = high_mass = overshoot = widest = 0.0
        for j in range(scaled.shape[1]):
            value, size = scaled[i, j], compressed[i, j]
            largest = abs(size) if abs(size) > largest else largest
            if not (
                (-value >= limits[j, 0])
                | (value >= limits[j, 1])
                | (-size > gap_starts[j, 0, 0])
                | (size > gap_starts[j, 1, 0])
            ):
                continue
            for end in range(2):
                sign = 2.0 * end - 1
                if sign * value >= limits[j, end]:
                    low_mass += (1 - end) * boundary_rarities[j, end]
                    high_mass += end * boundary_rarities[j, end]
                    is_at = sign * value == limits[j, end]
                    inside = next_inside[j, end] if is_at else limits[j, end]
                    overshoot = max(overshoot, (sign * value - inside) / tail_scales[j, end])
                for k in range(last + 1):
                    passed = sign * size - gap_starts[j, end, k]
                    widest = max(
                        widest, passed if k == last else min(passed, gap_widths[j, end, k])
                    )
        totals[0, i], totals[1, i] = largest, low_mass + high_mass
        totals[2, i], totals[3, i] = overshoot, widest


@kernel
def look_up_bins(histograms: Floats, bin_width: float, cells: Floats) -> None:
    """Replace each cell by its bin's entry. 0 is in the middle bin, and NaN in the first."""
    n_bins = histograms.shape[1]
    for i in range(len(cells)):
        for j in range(cells.shape[1]):
            place = cells[i, j] / bin_width + n_bins / 2
            cells[i, j] = histograms[j, np.uint64(min(place, n_bins - 1.0) if place > 0 else 0.0)]
