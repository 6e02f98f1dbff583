"""Row by row: hashing, finding the copies, and changing coordinates."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats, Floats32, Ints
from oddrows.kernels.jit import kernel

_NAN_BITS = np.float64(np.nan).view(np.uint64)
_LARGEST_NARROWED = 1e30
# So many columns of a matrix stay in the cache while every row passes over them.
_TILE = 128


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


@kernel
def narrow(rows: Floats, centre: Floats, factor: float, narrowed: Floats32) -> None:
    """`(rows - centre) * factor`, held well within the range of float32."""
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            value = (rows[i, j] - centre[j]) * factor
            narrowed[i, j] = min(max(value, -_LARGEST_NARROWED), _LARGEST_NARROWED)


@kernel(fastmath={"contract"})
def add_product(rows: Floats, matrix: Floats, product: Floats) -> None:
    """`product += rows @ matrix`. Unlike BLAS, it rounds a row alike in any batch."""
    width, n_left = rows.shape[1], rows.shape[1] % 4
    for start in range(0, matrix.shape[1], _TILE):
        for i in range(len(rows)):
            row, sums = rows[i], product[i, start : start + _TILE]
            for j in range(0, width - n_left, 4):  # four terms for each load and store of a sum
                a, b, c, d = row[j], row[j + 1], row[j + 2], row[j + 3]
                for k in range(len(sums)):
                    at = np.uint64(start + k)
                    first_two = sums[k] + a * matrix[j, at] + b * matrix[j + 1, at]
                    sums[k] = first_two + c * matrix[j + 2, at] + d * matrix[j + 3, at]
            for j in range(width - n_left, width):
                a = row[j]
                for k in range(len(sums)):
                    sums[k] += a * matrix[j, np.uint64(start + k)]
