"""The default detector for a table without a label."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oddrows.arrays import Floats
from oddrows.detectors.base import Detector
from oddrows.detectors.features import FeatureMap
from oddrows.detectors.rows import Rows, Scored
from oddrows.detectors.state import SavedState, State
from oddrows.methods.scaling import Scaler


@dataclass(eq=False, repr=False, kw_only=True)
class AutoDetector(Detector):
    """The mean of two robust z-scores: distance to reference rows, and the farthest cell."""

    def _fit(self, rows: Rows) -> Scored:
        self._features = FeatureMap.fit(rows.values, self.columns_, "robust", self.n_jobs)
        chosen = np.random.default_rng(self.random_state).permutation(len(rows.values))[:128]
        self._references = np.arcsinh(self._features.apply(rows.values[chosen]))
        members = self._members(rows)
        self._standard = Scaler.fit(members)
        return Scored(self._standard.apply(members).mean(axis=1))

    def _members(self, rows: Rows) -> Floats:
        points = np.arcsinh(self._features.apply(rows.values))
        gaps = np.column_stack([np.abs(points - other).sum(axis=1) for other in self._references])
        return np.column_stack([np.sort(gaps)[:, 1:11].mean(axis=1), np.abs(points).max(axis=1)])

    def _score(self, rows: Rows, new: bool) -> Scored:
        return Scored(self._standard.apply(self._members(rows)).mean(axis=1))

    def _automatic_cut(self, scores: Floats) -> float:
        return 7.0

    def _state(self) -> State:
        middle, spread = self._standard
        learnt = {"references": self._references, "middle": middle, "spread": spread}
        return self._features.state() | learnt

    def _restore(self, saved: SavedState) -> None:
        self._features = FeatureMap.restore(saved, self.columns_)
        self._references = saved.floats("references", "rows", len(self._features.sources))
        self._standard = Scaler(saved.floats("middle", 2), saved.floats("spread", 2, positive=True))
