"""Records of arrays whose first axis runs over columns, so that one call scores every column."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

R = TypeVar("R")


def stack(records: Sequence[R]) -> R:
    """One record from several of a kind: their arrays are joined along the first axis."""
    parts_of: Sequence[Any] = records
    first = parts_of[0]
    if isinstance(first, tuple):
        make: Any = getattr(first, "_make", tuple)
        return make(stack(parts) for parts in zip(*parts_of, strict=True))
    joined: Any = np.concatenate(parts_of)
    return joined
