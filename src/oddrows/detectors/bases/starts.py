"""The starting values that a user gives to an iterative fit."""

from typing import Any

import numpy as np

from oddrows.arrays import Floats
from oddrows.errors import InputError


def starting_values(name: str, given: Any, *shape: int, positive: bool = False) -> Floats:
    """A parameter such as `means_init`, as finite numbers spread out to `shape`."""
    try:
        values = np.asarray(given, dtype=np.float64)
        spread_out = np.broadcast_to(values, shape).copy()
        in_range = np.isfinite(values) & (values > (0 if positive else -np.inf))
        if values.shape[-1:] == shape[-1:] and in_range.all():
            return spread_out
    except (TypeError, ValueError):
        pass
    wanted = f"{' x '.join(map(str, shape))} {'positive' if positive else 'finite'} numbers"
    raise InputError(f"{name} must hold {wanted}, to match the components and scored columns.")
