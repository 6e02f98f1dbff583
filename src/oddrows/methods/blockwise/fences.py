"""Limits past which a cell is so extreme that it would take over its column's fit."""

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.methods.subsets import present_or_zero

_FEWEST_DISTINCT = 20


def far_fences(sample: Floats, tail: float, factor: float) -> Floats:
    """For an M x n block: `factor` times as far from the median as each `tail` is, as 2 x M x 1.

    Equal values count once. A column of few distinct values has no fences.
    """
    fences = np.full((2, len(sample), 1), np.inf) * [[[-1]], [[1]]]
    for j, column in enumerate(sample):
        if len(values := np.unique(present_or_zero(column))) >= _FEWEST_DISTINCT:
            middle, n_beyond = values[len(values) // 2], max(1, int(tail * len(values)))
            with np.errstate(over="ignore"):
                fences[:, j, 0] = middle + factor * (values[[n_beyond, -1 - n_beyond]] - middle)
    return fences


def count_outside(fences: Floats, block: Floats) -> Ints:
    return np.count_nonzero((block < fences[0]) | (block > fences[1]), axis=1)


def blank_outside(fences: Floats, block: Floats) -> Floats:
    return np.where((block < fences[0]) | (block > fences[1]), np.nan, block)
