"""Records of arrays whose first axis runs over columns, so that one call scores every column."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from oddrows.arrays import Floats, Ints

R = TypeVar("R")


def join_records(records: Sequence[R]) -> R:
    """One record from several of a kind: their arrays are joined along the first axis."""
    parts_of: Sequence[Any] = records
    first = parts_of[0]
    if isinstance(first, tuple):
        make: Any = getattr(first, "_make", tuple)
        return make(join_records(parts) for parts in zip(*parts_of, strict=True))
    joined: Any = np.concatenate(parts_of)
    return joined


def for_one_model(*fields: Any) -> list[Any]:
    """Each as an array whose first axis has a length of 1."""
    return [np.array([field]) for field in fields]


def by_model(models: Ints | int, values: Floats) -> tuple[Ints, Floats]:
    """k models, and the values as k rows, for a kernel.

    `models` is one for all the values, one for each of their rows, or one for each value.
    """
    flat = np.array(models, np.int64).ravel()
    return flat, values.reshape(len(flat), values.size // max(len(flat), 1))
