"""Picking out some of an array's cells or rows."""

from typing import Any, TypeVar

import numpy as np

from oddrows.arrays import Bools, Floats, Ints

ArrayT = TypeVar("ArrayT", bound=Any)


def present(values: Floats | Bools) -> Floats:
    """The values that are not NaN."""
    return values[~np.isnan(values)].astype(np.float64, copy=False)


def present_or_zero(column: Floats) -> Floats:
    """The cells that are not missing, or one 0 if all are."""
    missing = np.isnan(column)
    if not missing.any():
        return column
    return np.zeros(1) if missing.all() else column[~missing]


def spaced(rows: ArrayT, most: int) -> ArrayT:
    """Evenly spaced rows from the first on: at most so many, and all if there are fewer."""
    return rows[:: 1 + len(rows) // most]


def true_cells(mask: Bools) -> tuple[Ints, Ints]:
    """`np.nonzero` of a matrix, several times as quickly where few cells are true."""
    places = np.flatnonzero(mask)
    rows = places // max(mask.shape[1], 1)
    return rows, places - rows * mask.shape[1]
