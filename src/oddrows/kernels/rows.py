"""Row by row: finding the copies, and changing coordinates."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats, Floats32, Ints
from oddrows.kernels.jit import kernel

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_LARGEST_NARROWED = 1e30


@kernel
def hash_rows(rows: Floats, hashes: NDArray[np.uint64]) -> None:
    for i in range(len(rows)):
        mixed = np.uint64(0)
        for j in range(rows.shape[1]):
            mixed ^= np.float64(rows[i, j] + 0.0).view(np.uint64)  # -0.0 becomes 0.0
            mixed = (mixed ^ (mixed >> np.uint64(32))) * _MIXER
            mixed = (mixed ^ (mixed >> np.uint64(29))) * _MIXER
        hashes[i] = mixed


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
                differences += rows[row, j] != rows[firsts[group], j]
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
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            value = rows[i, j]
            for axis in range(matrix.shape[1]):
                product[i, axis] += value * matrix[j, axis]
