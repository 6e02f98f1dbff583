"""What the detectors on the neighbour search share: the metric, k and the reference rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Literal

from oddrows.arrays import Floats
from oddrows.detectors.bases.pairwise import PairwiseDetector
from oddrows.detectors.core.parameters import Accepted, whole
from oddrows.detectors.core.state import SavedState, State
from oddrows.errors import InputError
from oddrows.methods.neighbours.search import NeighbourSearch
from oddrows.methods.points import Whitening, distinct_rows
from oddrows.methods.scaling import LARGEST_SCALED
from oddrows.preprocess.rows import Rows

_METRICS = ("euclidean", "manhattan", "mahalanobis")
_USUAL_NEIGHBOURS = 20
# Up to this width the tree prunes well on any table, so finding the k nearest is never sampled.
_MOST_PRUNED_FEATURES = 12
# A radius can still take in a share of all pairs, each of which costs about this many cells.
_PRUNED_RADIUS_COST = 5
# Rows x reference rows x features that "auto" allows: a few minutes on two cores, at worst.
_MOST_COMPARED_CELLS = 5 * 10**12
_FEWEST_REFERENCE_ROWS = 10_000
# Scaled values times this, and their sums, stay finite.
_LARGEST_FACTOR = 1e200


@dataclass(eq=False, repr=False)
class NeighbourDetector(PairwiseDetector):
    """A detector that judges a row by its nearest training rows."""

    n_neighbors: int | Literal["auto"] = "auto"
    metric: Literal["euclidean", "manhattan", "mahalanobis"] = "euclidean"

    _accepted: ClassVar[Accepted] = {"n_neighbors": ("auto", whole(1)), "metric": _METRICS}

    def _fit_search(self, rows: Rows, by_radius: bool = False) -> Floats | None:
        """Learn `_search`. Return the rows' points if it holds only a sample of them."""
        points = self._fit_features(rows)
        self._metric = self.metric
        self._whitening = Whitening.fit(points) if self.metric == "mahalanobis" else None
        if self._whitening:
            points = self._whitening.apply(points, self.n_jobs)
        chosen = self._draw_reference_rows(rows.values, _automatic_limit(points, by_radius))
        is_sample = len(chosen) < len(points)
        if self.n_neighbors != "auto" and self.n_neighbors >= len(chosen):
            raise InputError(
                f"n_neighbors is {self.n_neighbors:,}, but a row has only {len(chosen) - 1:,} "
                "others to be compared with. Lower it, or leave it at 'auto'."
            )
        references = points[chosen] if is_sample else points
        self._search = NeighbourSearch(references, self.metric == "manhattan")
        return points if is_sample else None

    def _choose_k(self, n_available: int, if_discrete: int) -> int:
        """At most a third of the table: with all rows for neighbours, none would stand out.

        Where most rows have a copy, fresh rows often equal training rows by chance. Only a larger k
        then scores them like the training rows, so that the cut flags the stated share of them.
        """
        if self.n_neighbors != "auto":
            return int(self.n_neighbors)
        counts = self._search.counts
        is_discrete = 2 * (counts == 1).sum() < counts.sum()
        return max(1, min(if_discrete if is_discrete else _USUAL_NEIGHBOURS, n_available // 3))

    def _points(self, values: Floats) -> Floats:
        points = self._features.apply(values)
        return self._whitening.apply(points, self.n_jobs) if self._whitening else points

    def _state(self) -> State:
        state = super()._state() | {
            "metric": self._metric,
            "n_neighbors": self.n_neighbors_,
            "points": self._search.points,
            "counts": self._search.counts.astype(int),
        }
        if self._whitening:
            state["whitening_origin"], state["whitening_matrix"] = self._whitening
        return state

    def _restore(self, saved: SavedState) -> None:
        super()._restore(saved)
        width = len(self._features.sources)
        self._metric = saved.choice("metric", _METRICS)
        self._whitening = None
        if self._metric == "mahalanobis":
            origin = saved.floats("whitening_origin", width)
            matrix = saved.floats("whitening_matrix", width, width)
            in_range = abs(origin).max() <= LARGEST_SCALED and abs(matrix).max() <= _LARGEST_FACTOR
            saved.require(in_range, "whitening is in range")
            self._whitening = Whitening(origin, matrix)
        points = saved.floats("points", "points", width)
        counts = saved.ints("counts", "points", low=1, below=2**31).astype(float)
        saved.require(abs(points).max() <= LARGEST_SCALED, "points are in range")
        self.n_neighbors_: int = saved.whole("n_neighbors", 1, int(counts.sum()) - 1)
        self._search = NeighbourSearch(points, self._metric == "manhattan", counts)
        saved.require(len(self._search.points) == len(points), "points are distinct")


def _automatic_limit(points: Floats, by_radius: bool) -> int:
    n_rows, width = points.shape
    if width <= _MOST_PRUNED_FEATURES:
        if not by_radius:
            return n_rows
        width = _PRUNED_RADIUS_COST
    limit = max(_FEWEST_REFERENCE_ROWS, _MOST_COMPARED_CELLS // (n_rows * width))
    if n_rows <= limit:
        return n_rows
    n_distinct = len(distinct_rows(points)[0])  # copies cost nothing
    return n_rows if n_distinct**2 * width <= _MOST_COMPARED_CELLS else limit
