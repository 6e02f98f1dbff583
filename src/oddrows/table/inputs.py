"""Telling what kind of frame a user gave, without importing a library that they have not."""

import sys
from typing import Any


def is_a(data: Any, library: str, kind: str) -> bool:
    return isinstance(data, getattr(sys.modules.get(library), kind, ()))


def is_pandas(data: Any) -> bool:
    return is_a(data, "pandas", "DataFrame")


def is_dask_frame(data: Any) -> bool:
    return is_a(data, "dask.dataframe", "DataFrame")
