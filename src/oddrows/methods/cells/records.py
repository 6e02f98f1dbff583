"""Records of arrays whose first axis runs over columns, so that one call scores every column."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oddrows.arrays import Floats, Ints


def join_records(records: Sequence[Any]) -> Any:
    """One record from several of a kind: their arrays are joined along the first axis."""
    if not isinstance(records[0], tuple):
        return np.concatenate(records)
    return getattr(records[0], "_make", tuple)(map(join_records, zip(*records, strict=True)))


def for_one_model(*fields: Any) -> list[Any]:
    """Each as an array whose first axis has a length of 1."""
    return [np.array([field]) for field in fields]


def by_model(models: Ints | int, values: Floats) -> tuple[Ints, Floats]:
    """k models, and the values as k rows, for a kernel.

    `models` is one for all the values, one for each of their rows, or one for each value.
    """
    flat = np.array(models, np.int64).ravel()
    return flat, values.reshape(len(flat), values.size // max(len(flat), 1))
