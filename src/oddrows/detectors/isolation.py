"""The isolation forest."""

from dataclasses import dataclass
from numbers import Integral
from typing import ClassVar, Literal

import numpy as np

from oddrows.arrays import Floats
from oddrows.detectors.core import thresholds
from oddrows.detectors.core.assessment import Scored
from oddrows.detectors.core.detector import Detector
from oddrows.detectors.core.parameters import Accepted, Constraint, whole
from oddrows.detectors.core.pictures import Boundary, Pictures
from oddrows.errors import TooLargeError
from oddrows.methods.forest.isolation import MOST_SAMPLED_ROWS, IsolationForest
from oddrows.methods.ordered import extremes
from oddrows.methods.sampling import sample_in_any_units
from oddrows.preprocess.columns import UNSEEN
from oddrows.preprocess.features import FeatureMap
from oddrows.preprocess.rows import Rows
from oddrows.schema import Saved, require

_USUAL_SAMPLE_SIZE = 256  # as in the paper
_SINGLETONS = 0.01  # the share of rows that may each have a category of their own
_SHARE = Constraint(
    "a share above 0 and at most 1.0", lambda v: isinstance(v, float) and 0 < v <= 1
)


@dataclass(eq=False, repr=False)
class IsolationDetector(Detector):
    """An isolation forest: a row is odd if few random splits set it apart from the others.

    With h the row's mean path length over the trees, and c(n) that of a typical row among n, the
    score is `2^(-h / c(max_samples))` (Liu, Ting and Zhou, 2008). It lies between 0 and 1, and an
    ordinary row scores under about 0.5. The splits are along one column at a time, so it sees
    little of the relations between columns.

    Parameters
    ----------
    n_estimators
        The number of trees.
    max_samples
        The rows that each tree is grown on: a number, a share such as 0.5, or "auto" for 256.

    Attributes
    ----------
    max_samples_
        The number that was used, which is at most the number of training rows.

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal(size=(500, 2))
    >>> detector = IsolationDetector().fit(rows)
    >>> detector.outlier_score([[0, 0], [9, 9]]).round(1)
    array([0.4, 0.8])
    """

    n_estimators: int = 100
    max_samples: int | float | Literal["auto"] = "auto"

    _accepted: ClassVar[Accepted] = {
        "n_estimators": (whole(1),),
        "max_samples": ("auto", whole(2), _SHARE),
    }
    saved: ClassVar[Saved] = {"_forest": IsolationForest}
    _in_sample: ClassVar[bool] = True
    pictures = Pictures(marks=lambda _: [Boundary("score 0.5", 0.5)])

    @property
    def max_samples_(self) -> int:
        return self._forest.sample_size

    def _fit(self, rows: Rows) -> Scored:
        size = self._sample_size(len(rows.values))
        if (n_sampled := size * int(self.n_estimators)) > MOST_SAMPLED_ROWS:
            raise TooLargeError(
                f"n_estimators times max_samples is {n_sampled:,}; the limit is "
                f"{MOST_SAMPLED_ROWS:,}. Lower either."
            )
        self._features = FeatureMap.fit(rows.values, self.columns_, None, self.n_jobs)
        points, pool = rows.values, sample_in_any_units(rows.values, n_sampled, self.random_state)
        if self.background_.categorical.any():
            points, pool = self._points(points[pool]), np.arange(len(pool))
        self._forest = IsolationForest.fit(
            points, pool, self._limits(rows.values), self.n_estimators, size, self.random_state
        )
        return Scored(self._forest.scores(rows.values, self._points, None, self.n_jobs))

    def _score(self, rows: Rows, new: bool) -> Scored:
        unseen = np.zeros(len(rows.values))
        for j, column in enumerate(self.columns_):
            # An unseen category is no evidence where many training categories occur only once.
            if column.is_categorical and column.counts.count(1) <= _SINGLETONS * sum(column.counts):
                unseen += (rows.values[:, j] == UNSEEN) / len(self.columns_)
        return Scored(self._forest.scores(rows.values, self._points, unseen, self.n_jobs))

    def _automatic_threshold(self, scores: Floats) -> float:
        # Scores level off towards 1, so their tail is short, and more so with more features.
        return thresholds.tail_threshold(scores, n_gaps=2 + 0.5 / self._features.width)

    def _restored(self) -> None:
        self._features = FeatureMap.fit(self.background_.values, self.columns_, None, 1)
        require(self._forest.limits.shape[1] == self._features.width, "the trees match the columns")

    def _sample_size(self, n_rows: int) -> int:
        given = _USUAL_SAMPLE_SIZE if self.max_samples == "auto" else self.max_samples
        return int(np.clip(given if isinstance(given, Integral) else given * n_rows, 2, n_rows))

    def _points(self, values: Floats) -> Floats:
        return self._features.apply(values) if self.background_.categorical.any() else values

    def _limits(self, values: Floats) -> Floats:
        """The features' extremes, without the memory that every row's features would take."""
        limits = extremes(values)
        n_categories = [len(column.categories) for column in self.columns_]
        rows = np.tile(limits, (max(*n_categories, 1), 1))
        for j in np.flatnonzero(n_categories):
            rows[:, j] = np.arange(len(rows)) % n_categories[j]
        return extremes(self._points(rows))
