"""Hashing rows, which brings their copies together."""

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats, Ints
from oddrows.kernels.jit import kernel

_NAN_BITS = np.float64(np.nan).view(np.uint64)


@kernel
def mix_bits(numbers: NDArray[np.uint64], offset: np.uint64) -> None:
    """SplitMix64's output function of `numbers + offset`, in place."""
    for i in range(len(numbers)):
        bits = numbers[i] + offset
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        numbers[i] = bits ^ (bits >> np.uint64(31))


@kernel
def sum_bits(rows: Floats, multipliers: NDArray[np.uint64], sums: NDArray[np.uint64]) -> None:
    """Each row's weighted sum of its cells' bits, with one pattern for 0 and one for NaN."""
    for i in range(len(rows)):
        total = np.uint64(0)
        for j in range(rows.shape[1]):
            cell = np.float64(rows[i, j] + 0.0)
            bits = cell.view(np.uint64) if cell == cell else _NAN_BITS
            # Round numbers differ only in their high bits, which a product would push out.
            total += (bits ^ (bits >> np.uint64(32))) * multipliers[j]
        sums[i] = total


@kernel
def group_copies(
    rows: Floats, sorted_hashes: NDArray[np.uint64], order: Ints, firsts: Ints, groups: Ints
) -> int:
    """Number the distinct rows in hash order, note one row of each, and return their count."""
    n_groups = first_alike = 0
    for place in range(len(order)):
        row = order[place]
        if place and sorted_hashes[place] != sorted_hashes[place - 1]:
            first_alike = n_groups
        group = first_alike
        while group < n_groups:
            differences = 0
            for j in range(rows.shape[1]):
                own, other = rows[row, j], rows[firsts[group], j]
                differences += (own != other) & ((own == own) | (other == other))
            if not differences:
                break
            group += 1
        if group == n_groups:
            firsts[group] = row
            n_groups += 1
        groups[row] = group
    return n_groups
