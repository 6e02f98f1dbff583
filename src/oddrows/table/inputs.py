"""Telling what kind of object a user gave, and whether it has the shape of a table."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddrows.errors import InputError
from oddrows.parsing.words import distinct_names
from oddrows.table.limits import check_width

NUMERIC_KINDS = "fiub"


def is_a(data: Any, library: str, kind: str) -> bool:
    """`isinstance`, without importing a library that the caller has not."""
    return isinstance(data, getattr(sys.modules.get(library), kind, ()))


def has_named_fields(data: Any) -> bool:
    is_records = isinstance(data, list) and data and all(isinstance(r, Mapping) for r in data)
    return isinstance(data, Mapping) or bool(is_records)


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise InputError(
            f"A table has 2 dimensions, and this has {len(shape)}. Reshape your data: "
            "X.reshape(-1, 1) is one column, and X.reshape(1, -1) is one row."
        )
    if not shape[1]:
        raise InputError(
            f"The table has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )
    check_width(shape[1])


def as_array(data: Any) -> NDArray[Any]:
    if is_a(data, "numpy.ma", "MaskedArray"):
        blank: Any = np.nan if data.dtype.kind in NUMERIC_KINDS else None
        return np.where(data.mask, blank, data.data)
    try:
        cells = np.asarray(data)
    except ValueError:
        raise InputError("The rows differ in length: give each a cell for every column.") from None
    # NumPy turns every cell of a mixed list into text.
    return np.array(data, dtype=object) if cells.dtype.kind == "U" else cells


def column_names(given: tuple[Any, ...]) -> tuple[str, ...]:
    levels = (name if isinstance(name, tuple) else (name,) for name in given)
    return distinct_names([" ".join(filter(None, map(str, parts))) for parts in levels])
