"""The local outlier factor."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oddrows.arrays import Floats
from oddrows.detectors.bases.neighbours import NeighbourDetector
from oddrows.detectors.core import thresholds
from oddrows.detectors.core.assessment import Scored
from oddrows.detectors.core.pictures import Pictures, ScoreCircles
from oddrows.detectors.core.state import SavedState, State
from oddrows.methods.neighbours.lof import LocalDensities
from oddrows.preprocess.rows import Rows
from oddrows.text import counted

_TAIL_REACH = 6.0


@dataclass(eq=False, repr=False)
class LOFDetector(NeighbourDetector):
    """Flags rows that are much farther from their neighbours than those are from their own.

    With eps(v) the distance from v to its k-th neighbour, reach(u, v) = max(eps(v), d(u, v)) and
    d_k(u) the mean reach from u to its neighbours, the score is the mean of d_k(u) / d_k(v) over
    those neighbours v (Breunig et al., 2000). Ordinary rows score near 1. Copies count once in
    finding eps, and then every other row within eps is a neighbour.

    A group of more than k odd rows is its own neighbourhood, and looks ordinary.

    Parameters
    ----------
    n_neighbors
        k. "auto" is 20, or 100 if most rows have a copy, but at most a third of the distinct rows.
    metric
        "euclidean", "manhattan" or "mahalanobis" (by the training population covariance).

    Attributes
    ----------
    n_neighbors_
        The k that was used.
    """

    def _fit(self, rows: Rows) -> Scored:
        points = self._fit_search(rows)
        n_distinct = len(self._search.points)
        wanted = self._choose_k(n_distinct, if_discrete=100)
        self.n_neighbors_ = max(1, min(wanted, n_distinct - 1))
        if self.n_neighbors_ < wanted:
            self.notes_.append(
                f"The table has only {counted(n_distinct, 'distinct row')}, so n_neighbors was "
                f"lowered from {wanted:,} to {self.n_neighbors_:,}."
            )
        self._local, factors = LocalDensities.fit(self._search, self.n_neighbors_, self.n_jobs)
        if points is None:
            return Scored(factors[self._search.places])
        return Scored(self._local.factors(points, False, self.n_jobs))

    def _score(self, rows: Rows, new: bool) -> Scored:
        return Scored(self._local.factors(self._points(rows.values), new, self.n_jobs))

    def _automatic_threshold(self, scores: Floats) -> float:
        # The fewer the dimensions, the higher the factors at the edge of a clean cluster.
        least = 1 + max(0.5, 3 / self._search.points.shape[1] ** 0.5)
        return max(thresholds.tail_threshold(scores, _TAIL_REACH), least)

    def _state(self) -> State:
        return super()._state() | {"radii": self._local.radii, "densities": self._local.densities}

    def _restore(self, saved: SavedState) -> None:
        super()._restore(saved)
        order = np.argsort(self._search.places)
        radii = saved.floats("radii", "points", positive=True)[order]
        densities = saved.floats("densities", "points", positive=True)[order]
        self._local = LocalDensities(self._search, self.n_neighbors_, radii, densities)

    pictures = Pictures(marks=lambda _: [ScoreCircles("circle grows with LOF")])
