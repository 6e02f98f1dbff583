"""A matrix product whose rounding does not depend on the batch."""

import numpy as np

from oddrows.arrays import Floats
from oddrows.kernels.jit import kernel

# So many columns of a matrix stay in the cache while every row passes over them.
_TILE = 128


@kernel(fastmath={"contract"})
def add_product(rows: Floats, matrix: Floats, product: Floats) -> None:
    """`product += rows @ matrix`."""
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
