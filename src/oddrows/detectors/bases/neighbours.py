"""The base of the detectors that search for nearest neighbours."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, NamedTuple, get_args

from oddrows.arrays import Floats
from oddrows.detectors.bases.pairwise import PairwiseDetector
from oddrows.detectors.core.parameters import Accepted, whole
from oddrows.errors import InputError
from oddrows.methods.neighbours.search import NeighbourSearch
from oddrows.methods.points import distinct_rows
from oddrows.methods.scaling import LARGEST_SCALED
from oddrows.methods.whitening import Whitening
from oddrows.preprocess.rows import Rows
from oddrows.schema import Range, Saved, Shape, require

Metric = Literal["euclidean", "manhattan", "mahalanobis"]

_USUAL_NEIGHBOURS = 20
# Up to this width the tree prunes well on any table, so finding the k nearest is never sampled.
_MOST_PRUNED_FEATURES = 12
# A radius search may still visit most pairs, each at the cost of comparing this many features.
_PRUNED_RADIUS_COST = 5
# Rows x reference rows x features that "auto" allows: a few minutes on two cores, at worst.
_MOST_COMPARED_CELLS = 5 * 10**12
_FEWEST_REFERENCE_ROWS = 10_000


class ReferenceRows(NamedTuple):
    """The distinct rows that are searched, scaled and perhaps whitened, and each one's count."""

    points: Annotated[Floats, Shape("points", "features"), Range(-LARGEST_SCALED, LARGEST_SCALED)]
    counts: Annotated[Floats, Shape("points"), Range(1, 2**31)]
    manhattan: bool
    whitening: Whitening | None


@dataclass(eq=False, repr=False)
class NeighbourDetector(PairwiseDetector):
    """A detector that judges a row by its nearest training rows."""

    n_neighbors: int | Literal["auto"] = "auto"
    metric: Metric = "euclidean"

    _accepted: ClassVar[Accepted] = {"n_neighbors": ("auto", whole(1)), "metric": get_args(Metric)}
    saved: ClassVar[Saved] = {
        "_references": ReferenceRows,
        "n_neighbors_": Annotated[int, Range(1)],
    }

    def _fit_search(self, rows: Rows, by_radius: bool = False) -> Floats | None:
        """Learn `_search`. Return the rows' points if it holds only a sample of them."""
        points = self._fit_features(rows)
        whitening = Whitening.fit(points) if self.metric == "mahalanobis" else None
        if whitening:
            points = whitening.apply(points, self.n_jobs)
        chosen = self._draw_reference_rows(rows.values, _automatic_limit(points, by_radius))
        is_sample = len(chosen) < len(points)
        if self.n_neighbors != "auto" and self.n_neighbors >= len(chosen):
            raise InputError(
                f"n_neighbors is {self.n_neighbors:,}, but a row has only {len(chosen) - 1:,} "
                "others to be compared with. Lower it, or leave it at 'auto'."
            )
        manhattan = self.metric == "manhattan"
        search = self._search = NeighbourSearch(points[chosen] if is_sample else points, manhattan)
        self._references = ReferenceRows(search.points, search.counts, manhattan, whitening)
        return points if is_sample else None

    def _choose_k(self, n_available: int, if_discrete: int) -> int:
        """At most a third of the table: with all rows for neighbours, none would stand out.

        Where most rows have a copy, fresh rows often equal training rows by chance. Only a larger k
        then scores them like the training rows, so that the stated share of them is flagged.
        """
        if self.n_neighbors != "auto":
            return int(self.n_neighbors)
        counts = self._search.counts
        is_discrete = 2 * (counts == 1).sum() < counts.sum()
        return max(1, min(if_discrete if is_discrete else _USUAL_NEIGHBOURS, n_available // 3))

    def _points(self, values: Floats) -> Floats:
        points, whitening = self._features.apply(values), self._references.whitening
        return whitening.apply(points, self.n_jobs) if whitening else points

    def _restored(self) -> None:
        super()._restored()
        points, counts, manhattan, _ = self._references
        self._require_features(points)
        self.n_neighbors_: int
        require(self.n_neighbors_ < counts.sum(), "there are more rows than n_neighbors")
        self._search = NeighbourSearch(points, manhattan, counts)
        require(len(self._search.points) == len(points), "the points are distinct")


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
