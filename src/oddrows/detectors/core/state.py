"""A fitted detector's arrays and numbers as they come out of a file: checked as they are taken.

Kernels check no bounds, so nothing read from a file reaches one except through these methods.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats, Ints
from oddrows.errors import InputError

#: What a detector hands over for saving: arrays, numbers, strings and booleans, by name.
State = dict[str, Any]
#: A fixed length, or a name for a length that must be the same wherever the name is used.
Length = int | str


class SavedState:
    def __init__(self, entries: State) -> None:
        self._entries = entries
        self._lengths: dict[str, int] = {}

    def __contains__(self, name: str) -> bool:
        return self._entries.get(name) is not None

    def require(self, holds: object, claim: str) -> None:
        """Refuse the file unless `claim`, such as "weights sum to 1", holds."""
        if not holds:
            raise InputError(f"it is not true that {claim}")

    def number(self, name: str, low: float = -math.inf, high: float = math.inf) -> float:
        value = self._entries.get(name)
        valid = isinstance(value, int | float) and math.isfinite(value) and low <= value <= high
        self.require(valid, f"{name} is a number from {low} to {high}")
        return float(self._entries[name])

    def whole(self, name: str, low: int = 0, high: int = 2**53) -> int:
        value = self.number(name, low, high)
        self.require(value.is_integer(), f"{name} is a whole number")
        return int(value)

    def choice(self, name: str, choices: Collection[Any]) -> Any:
        value = self._entries.get(name)
        valid = not isinstance(value, np.ndarray) and value in list(choices)
        self.require(valid, f"{name} is one of {list(choices)}")
        return value

    def floats(
        self, name: str, *shape: Length, positive: bool = False, finite: bool = True
    ) -> Floats:
        values = np.ascontiguousarray(self._array(name, "f", shape), dtype=np.float64)
        self.require(not finite or np.isfinite(values).all(), f"{name} is finite")
        self.require(not positive or (values > 0).all(), f"{name} is positive")
        return values

    def ints(self, name: str, *shape: Length, below: int, low: int = 0) -> Ints:
        values = self._array(name, "iu", shape)
        in_range = not values.size or (values.min() >= low and values.max() < below)
        self.require(in_range, f"{name} lies from {low} to {below - 1}")
        return np.ascontiguousarray(values, dtype=np.int64)

    def bools(self, name: str, *shape: Length) -> Bools:
        return np.ascontiguousarray(self._array(name, "b", shape).view(np.uint8) != 0)

    def _array(self, name: str, kinds: str, shape: tuple[Length, ...]) -> NDArray[Any]:
        values: Any = self._entries.get(name)
        is_array = isinstance(values, np.ndarray) and values.dtype.kind in kinds
        self.require(is_array and values.ndim == len(shape), f"{name} is a {len(shape)}-D array")
        wanted = tuple(
            self._lengths.setdefault(length, found) if isinstance(length, str) else length
            for length, found in zip(shape, values.shape, strict=True)
        )
        self.require(values.shape == wanted, f"{name} has shape {wanted}")
        # A named length counts rows, trees or components, and a model needs at least one.
        self.require(all(self._lengths.values()), f"{name} is not empty")
        return values
