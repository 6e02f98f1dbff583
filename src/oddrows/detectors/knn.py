"""Nearest neighbours: too far from the k-th, or too few within a radius."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, get_args

import numpy as np

from oddrows.arrays import Floats
from oddrows.detectors.bases.neighbours import NeighbourDetector
from oddrows.detectors.core import thresholds
from oddrows.detectors.core.assessment import Scored
from oddrows.detectors.core.parameters import NOT_NEGATIVE, Accepted
from oddrows.methods.scaling import Scaler
from oddrows.preprocess.rows import Rows
from oddrows.schema import Range, Saved

Criterion = Literal["distance", "count"]

# Scores are taken to come in steps if this share of the rows have exactly the 90% score.
_TIED_SHARE = 0.02
_ONE_STEP = 1.5  # on a grid, the next larger distance is at most about this many times as long
_RARE_SHARE = 0.01  # if fewer rows lack k copies, they are the outliers


@dataclass(eq=False, repr=False)
class KNNDetector(NeighbourDetector):
    """Flags rows that have no close neighbours.

    By the distance criterion, the score is the distance to the k-th nearest training row. By the
    count criterion, it is minus the number of training rows within `radius`. A training row is
    never its own neighbour. See Ide, *Introduction to Anomaly Detection with Machine Learning*,
    chapter 3.

    One distance must suit the whole table, so the rows of a loose cluster can outscore a row just
    outside a tight one. `LOFDetector` allows for that.

    Parameters
    ----------
    n_neighbors
        k. "auto" is 20, or 60 if most rows have a copy, but at most a third of the rows.
    metric
        "euclidean", "manhattan" or "mahalanobis" (by the training population covariance).
    criterion
        "distance" or "count".
    radius
        For the count criterion, in scaled units. "auto" is the distance criterion's automatic
        threshold, within which ordinary rows have at least k others.

    Attributes
    ----------
    n_neighbors_
        The k that was used.
    radius_
        The radius that was used; None for the distance criterion.

    Examples
    --------
    >>> KNNDetector(n_neighbors=1, scaling=None).fit([[0], [1], [3], [9]]).outlier_scores_
    array([1., 1., 2., 6.])
    """

    criterion: Criterion = "distance"
    radius: float | Literal["auto"] = "auto"

    _accepted: ClassVar[Accepted] = {
        "criterion": get_args(Criterion),
        "radius": ("auto", NOT_NEGATIVE),
    }
    saved: ClassVar[Saved] = {"radius_": Annotated[float | None, Range(0)]}

    def _fit(self, rows: Rows) -> Scored:
        points = self._fit_search(rows, by_radius=self.criterion == "count")
        search = self._search
        self.n_neighbors_ = self._choose_k(int(search.counts.sum()), if_discrete=60)
        self.radius_: float | None = None
        if self.criterion == "count" and self.radius == "auto":
            self.radius_ = self._distance_threshold(self._scores(None, new=False)[search.places])
        elif self.criterion == "count":
            self.radius_ = float(self.radius)
        elif self.radius != "auto":
            self.notes_.append("radius was not used, since it applies only to criterion='count'.")
        scores = self._scores(points, new=False)
        return Scored(scores[search.places] if points is None else scores)

    def _score(self, rows: Rows, new: bool) -> Scored:
        return Scored(self._scores(self._points(rows.values), new))

    def _scores(self, points: Floats | None, new: bool) -> Floats:
        if self.radius_ is None:
            return self._search.kth_distance(points, self.n_neighbors_, new, self.n_jobs)
        return 0 - self._search.count_within(points, self.radius_, new, self.n_jobs)

    def _automatic_threshold(self, scores: Floats) -> float:
        if self.radius_ is None:
            return self._distance_threshold(scores)
        # Fewer than k is too few, unless the radius is so small that many rows have no more.
        enough = min(self.n_neighbors_, np.ceil(np.quantile(-scores, 0.1) / 4))
        if not enough:
            self.notes_.append(
                f"Over a tenth of the rows have no other within radius {self.radius_:g}, so that "
                "flags none of them; try a larger radius."
            )
        return 0.5 - enough

    def _distance_threshold(self, distances: Floats) -> float:
        # Rows with k copies say nothing about how far apart the others usually are.
        apart = distances[distances > 0]
        usual = apart if len(apart) > max(2, _RARE_SHARE * len(distances)) else distances
        middle, upper = np.quantile(usual, [0.5, 0.9], method="lower")
        threshold = thresholds.tail_threshold(usual, n_gaps=6)
        if np.isclose(usual, upper, rtol=1e-9, atol=0).mean() > _TIED_SHARE:
            threshold = max(threshold, thresholds.just_above(_ONE_STEP * upper))
        # In few dimensions distances have a power tail, even among normal rows. Allow for that, but
        # never for more than the spread of the whole table.
        power_tail = upper * min(upper / middle, 10) ** 3 if middle else 0
        if power_tail > threshold:
            spreads = Scaler.fit(self._search.points, n_jobs=self.n_jobs).scale
            threshold = max(threshold, min(power_tail, float(np.linalg.norm(spreads))))
        return threshold
