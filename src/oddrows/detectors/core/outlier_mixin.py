"""The views of an assessment that users and scikit-learn ask for.

This is the only place where lower means more outlying.
"""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.detectors.core.assessment import Assessment


class OutlierMixin(ABC):
    assessment_: Assessment
    threshold_: float

    @abstractmethod
    def fit(self, X: Any, y: Any = None) -> Self: ...

    @abstractmethod
    def assess(self, X: Any, y: Any = None, *, new: bool = False) -> Assessment: ...

    @property
    def outlier_scores_(self) -> Floats:
        return self.assessment_.scores

    @property
    def is_outlier_(self) -> Bools:
        return self.assessment_.is_outlier

    @property
    def offset_(self) -> float:
        return -self.threshold_

    def outlier_score(self, X: Any, y: Any = None, *, new: bool = False) -> Floats:
        """The scores from `assess`, shape (n_rows,): higher is more outlying."""
        return self.assess(X, y, new=new).scores

    def score_samples(self, X: Any, y: Any = None, *, new: bool = False) -> Floats:
        """Minus `outlier_score`."""
        return -self.outlier_score(X, y, new=new)

    def decision_function(self, X: Any, y: Any = None, *, new: bool = False) -> Floats:
        """`score_samples` minus `offset_`: negative for an outlier."""
        scores, is_outlier, *_ = self.assess(X, y, new=new)
        margins = self.threshold_ - scores
        return np.where(is_outlier, np.fmin(margins, -np.finfo(float).tiny), margins)

    def predict(self, X: Any, y: Any = None, *, new: bool = False) -> Ints:
        """-1 for an outlier and 1 for any other row, shape (n_rows,)."""
        return np.where(self.assess(X, y, new=new).is_outlier, -1, 1)

    def fit_predict(self, X: Any, y: Any = None) -> Ints:
        """Fit, and give -1 for each outlier among the same rows, 1 for the others."""
        return np.where(self.fit(X, y).is_outlier_, -1, 1)
