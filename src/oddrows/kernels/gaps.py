"""The distance between similar rows, and a search by it that spares a small job Numba's start."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from oddrows.arrays import Bools, Floats32, Ints

_CAP, _BEYOND, _ZERO = np.float32(2), np.float32(0.05), np.float32(0)
_ROWS_AT_ONCE = 64
# NumPy compares about so many cells in the time that Numba takes to start.
_cells_left_for_numpy = 100_000_000


def cell_distance(theirs: Any, value: Any, is_category: bool) -> Any:
    """For float32 numbers or arrays. One wild cell cannot steer a sum of these.

    A gap counts in full up to 2 scale units and by a twentieth beyond. A missing `value` adds
    nothing; if `theirs` is missing, that counts as a gap of 2, like a different category.
    """
    if is_category:
        return _CAP * ((theirs != value) & (value == value))
    gap = np.abs(theirs - value)
    return (np.fmin(gap, _CAP) + _BEYOND * np.fmax(gap - _CAP, _ZERO)) * (value == value)


def expect_much_work() -> None:
    """Compile from now on, so that a long stream's memory does not step up halfway through."""
    global _cells_left_for_numpy
    _cells_left_for_numpy = 0


def similar_search(n_cells: int) -> Callable[..., None]:
    """`find_similar`, or its equal in NumPy until this process has had enough work to compile."""
    global _cells_left_for_numpy
    _cells_left_for_numpy -= n_cells
    if _cells_left_for_numpy > 0 and "numba" not in sys.modules:
        return find_similar_in_numpy
    from oddrows.kernels.similar import find_similar

    return find_similar


def find_similar_in_numpy(
    rows: Floats32,
    exemplars: Floats32,
    categorical: Bools,
    handicaps: Floats32,
    left_out: Ints,
    found: Ints,
) -> None:
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        distances = handicaps[left_out[part]]
        for theirs, values, is_category in zip(exemplars, rows[part].T, categorical, strict=True):
            distances += cell_distance(theirs, values[:, None], is_category)
        found[part] = distances.argsort(kind="stable")[:, : found.shape[1]]
