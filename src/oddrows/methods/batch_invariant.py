"""Sums that round a row alike in any batch, as NumPy's and BLAS's do not."""

import numpy as np

from oddrows.arrays import Floats
from oddrows.kernels.product import add_product


def product(first: Floats, second: Floats) -> Floats:
    """`first @ second`.

    `np.vecmat` and `np.einsum` also go row by row, and so serve where a short job should compile
    no kernel. They round differently, so to exchange one for another changes saved scores.
    """
    found = np.zeros((len(first), second.shape[1]))
    add_product(np.ascontiguousarray(first), np.ascontiguousarray(second), found)
    return found


def sum_down(terms: Floats) -> Floats:
    """The sum of a C-ordered k x n array down its first axis. `sum` reorders it where n is 1."""
    return terms.sum(axis=0) if terms.shape[1] > 1 else terms.cumsum(axis=0)[-1]


def mean_down(terms: Floats) -> Floats:
    return sum_down(terms) / len(terms)
