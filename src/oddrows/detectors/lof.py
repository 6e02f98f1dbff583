"""The local outlier factor."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from oddrows.arrays import Floats
from oddrows.detectors.bases.neighbours import NeighbourDetector
from oddrows.detectors.core import thresholds
from oddrows.detectors.core.assessment import Scored
from oddrows.detectors.core.pictures import Pictures, ScoreCircles
from oddrows.methods.neighbours.lof import LocalDensities
from oddrows.preprocess.rows import Rows
from oddrows.schema import Range, Saved, Shape
from oddrows.text import counted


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

    Examples
    --------
    >>> LOFDetector(n_neighbors=1).fit([[0], [1], [3], [9]]).outlier_scores_.round(2)
    array([1., 1., 2., 3.])
    """

    saved: ClassVar[Saved] = dict.fromkeys(
        ("_radii", "_densities"), Annotated[Floats, Shape("points"), Range(above=0)]
    )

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
        self._radii, self._densities = self._local.radii, self._local.densities
        if points is None:
            return Scored(factors[self._search.places])
        return Scored(self._local.factors(points, False, self.n_jobs))

    def _score(self, rows: Rows, new: bool) -> Scored:
        return Scored(self._local.factors(self._points(rows.values), new, self.n_jobs))

    def _automatic_threshold(self, scores: Floats) -> float:
        # The fewer the dimensions, the higher the factors at the edge of a clean cluster.
        least = 1 + max(0.5, 3 / self._search.points.shape[1] ** 0.5)
        return max(thresholds.tail_threshold(scores, n_gaps=6), least)

    def _restored(self) -> None:
        super()._restored()
        order = np.argsort(self._search.places)
        radii, densities = self._radii[order], self._densities[order]
        self._local = LocalDensities(self._search, self.n_neighbors_, radii, densities)

    pictures = Pictures(marks=lambda _: [ScoreCircles("circle grows with LOF")])
