"""Encoded rows as points in space, for the detectors that measure distance."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.detectors.core.detector import Detector
from oddrows.detectors.core.parameters import Accepted
from oddrows.detectors.core.state import SavedState, State
from oddrows.methods.scaling import Scaler, Scaling
from oddrows.preprocess.columns import Column
from oddrows.preprocess.rows import Rows

# Categories past these commonest ones are told apart only by their rarity.
_MOST_INDICATORS = 12


class FeatureMap(NamedTuple):
    """Scaled numbers and dates first, then each categorical column's coordinates."""

    scaler: Scaler
    numeric: list[int]
    #: By column: one row of coordinates for each category, and a last one for an unseen category.
    coordinates: dict[int, Floats]

    @classmethod
    def fit(
        cls, values: Floats, columns: tuple[Column, ...], scaling: Scaling, n_jobs: int | None
    ) -> FeatureMap:
        numeric = _numeric(columns)
        numbers = values if len(numeric) == len(columns) else values[:, numeric]
        return cls._around(Scaler.fit(numbers, scaling if numeric else None, n_jobs), columns)

    @classmethod
    def restore(cls, saved: SavedState, columns: tuple[Column, ...]) -> FeatureMap:
        width = len(_numeric(columns))
        scaler = Scaler(saved.floats("centre", width), saved.floats("scale", width, positive=True))
        return cls._around(scaler, columns)

    @classmethod
    def _around(cls, scaler: Scaler, columns: tuple[Column, ...]) -> FeatureMap:
        coordinates = {j: _coordinates(c) for j, c in enumerate(columns) if c.is_categorical}
        return cls(scaler, _numeric(columns), coordinates)

    def state(self) -> State:
        return self.scaler._asdict()

    @property
    def sources(self) -> list[int]:
        """The encoded column that each feature comes from."""
        widths = self.coordinates.items()
        return self.numeric + [j for j, table in widths for _ in range(table.shape[1])]

    def apply(self, values: Floats) -> Floats:
        if not self.coordinates:
            return self.scaler.apply(values)
        parts = [table[values[:, j].astype(np.int64)] for j, table in self.coordinates.items()]
        return np.ascontiguousarray(np.hstack([self.scaler.apply(values[:, self.numeric]), *parts]))


@dataclass(eq=False, repr=False, kw_only=True)
class ScaledDetector(Detector):
    """A detector that measures distance, and so must put its columns on one scale.

    Parameters
    ----------
    scaling
        "robust" (median and spread), "standard" (mean and population sd) or None.
    """

    scaling: Scaling = "robust"

    _accepted: ClassVar[Accepted] = {"scaling": ("robust", "standard", None)}

    def _fit_features(self, rows: Rows) -> Floats:
        """Learn `_features` from the training rows, and give their points."""
        self._features = FeatureMap.fit(rows.observed, self.columns_, self.scaling, self.n_jobs)
        return self._features.apply(rows.values)

    def _state(self) -> State:
        return self._features.state()

    def _restore(self, saved: SavedState) -> None:
        self._features = FeatureMap.restore(saved, self.columns_)


def _numeric(columns: tuple[Column, ...]) -> list[int]:
    return [j for j, column in enumerate(columns) if not column.is_categorical]


def _coordinates(column: Column) -> Floats:
    """Indicators part the categories; the log of rarity sets rare ones far out."""
    counts = np.array([*column.counts, 0.5])
    indicators = np.eye(len(counts), min(len(column.counts), _MOST_INDICATORS))
    return np.column_stack([indicators, np.log(counts.max() / counts)])
