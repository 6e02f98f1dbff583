"""Encoded rows as points in space, for the methods that measure distance."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.scaling import Scaler, Scaling
from oddrows.preprocess.columns import Column

# Categories past these commonest ones are told apart only by their rarity.
_MOST_INDICATORS = 12


@dataclass(frozen=True)
class FeatureMap:
    """Scaled numbers and dates first, then each categorical column's coordinates."""

    scaler: Scaler
    columns: tuple[Column, ...]

    @classmethod
    def fit(
        cls, values: Floats, columns: tuple[Column, ...], scaling: Scaling, n_jobs: int | None
    ) -> FeatureMap:
        numeric = _numeric(columns)
        numbers = values if len(numeric) == len(columns) else values[:, numeric]
        return cls(Scaler.fit(numbers, scaling if numeric else None, n_jobs), columns)

    @cached_property
    def _coordinates(self) -> dict[int, Floats]:
        """By column: a row of coordinates for each category, and a last one for an unseen one."""
        return {j: _coordinates(c) for j, c in enumerate(self.columns) if c.is_categorical}

    @property
    def sources(self) -> list[int]:
        """The encoded column that each feature comes from."""
        tables = self._coordinates.items()
        return _numeric(self.columns) + [j for j, table in tables for _ in range(table.shape[1])]

    @property
    def width(self) -> int:
        return len(self.sources)

    def apply(self, values: Floats) -> Floats:
        if not self._coordinates:
            return self.scaler.apply(values)
        numbers = self.scaler.apply(values[:, _numeric(self.columns)])
        parts = [table[values[:, j].astype(np.int64)] for j, table in self._coordinates.items()]
        return np.ascontiguousarray(np.hstack([numbers, *parts]))


def _numeric(columns: tuple[Column, ...]) -> list[int]:
    return [j for j, column in enumerate(columns) if not column.is_categorical]


def _coordinates(column: Column) -> Floats:
    """One-hot indicators, and the log of rarity, which puts rare categories far from the rest."""
    counts = np.array([*column.counts, 0.5])
    indicators = np.eye(len(counts), min(len(column.counts), _MOST_INDICATORS))
    return np.column_stack([indicators, np.log(counts.max() / counts)])
