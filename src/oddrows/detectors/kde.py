"""Kernel density: a row is odd where the other rows are sparse."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from oddrows.arrays import Floats
from oddrows.detectors.bases.pairwise import MOST_REFERENCE_ROWS, PairwiseDetector
from oddrows.detectors.core import thresholds
from oddrows.detectors.core.assessment import Scored
from oddrows.detectors.core.parameters import Accepted, number, sequence
from oddrows.detectors.core.pictures import BandwidthSearch, Curve, Pictures
from oddrows.errors import InputError
from oddrows.methods.points import merge_copies
from oddrows.methods.rbf.bandwidth import Selection, choose_bandwidth, draw_rows, search_bandwidth
from oddrows.methods.rbf.density import NARROWEST, Bandwidth, Density
from oddrows.methods.whitening import is_covariance
from oddrows.preprocess.rows import Rows
from oddrows.schema import Allow, Saved, Shape
from oddrows.text import counted

# The search makes a dozen passes over all pairs, so it takes fewer rows, and fewer still if wide.
_MOST_SEARCH_ROWS, _WIDE = 10_000, 30
# The threshold is at least this margin above the scores' 90% quantile, and at most this factor.
_LEAST_MARGIN, _LARGEST_FACTOR = 3.0, 20

_WIDTH = number("above 0", lambda value: NARROWEST <= value <= 1 / NARROWEST)


@dataclass(eq=False, repr=False, kw_only=True)
class KDEDetector(PairwiseDetector):
    """Minus the log of a Gaussian kernel density estimate: `-ln((1/N) sum_n N(x | x_n, H))`.

    A training row is left out of its own sum, which is then divided by N - 1. The sums are exact,
    however far into the tails. The estimate is Parzen's, and the choice of H is Rudemo's and
    Bowman's; see Ide, *Introduction to Anomaly Detection with Machine Learning*, chapter 3.

    One bandwidth serves the whole table, so a loose cluster beside a tight one looks odd, and
    outliers that lie together hide one another.

    Parameters
    ----------
    bandwidth
        A number h, for `H = h^2 I`; a covariance matrix H; or "lscv", to choose by least-squares
        cross-validation. It is in scaled units.
    candidates
        The numbers or matrices for "lscv" to choose from. None searches for the best number.

    Attributes
    ----------
    bandwidth_
        The number or matrix in use.
    candidates_, lscv_criterion_ : arrays of length n_candidates
        The bandwidths that were tried and the criterion of each; None if `bandwidth` was given.

    Examples
    --------
    >>> KDEDetector(bandwidth=1, scaling=None).fit([[0], [1], [5]]).outlier_scores_.round(1)
    array([2.1, 2.1, 9.6])
    """

    bandwidth: Literal["lscv"] | Bandwidth = "lscv"
    candidates: Sequence[Bandwidth] | Floats | None = None

    _accepted: ClassVar[Accepted] = {
        "bandwidth": ("lscv", _WIDTH, sequence("a matrix")),
        "candidates": (None, sequence("a list of numbers or matrices")),
    }
    saved: ClassVar[Saved] = {
        "_density": Density,
        "_reference_scores": Annotated[Floats, Shape("points")],
        "candidates_": Annotated[Floats | None, Shape("candidates", ...)],
        "lscv_criterion_": Annotated[Floats | None, Shape("candidates"), Allow.NAN, Allow.INFINITY],
    }

    def _fit(self, rows: Rows) -> Scored:
        points = self._fit_features(rows)
        chosen = self._draw_reference_rows(rows.values, MOST_REFERENCE_ROWS)
        references, counts, groups = merge_copies(points[chosen])
        self.candidates_: Floats | None = None
        self.lscv_criterion_: Floats | None = None
        if isinstance(self.bandwidth, str):
            selection = self._cross_validate(references, counts)
            self.bandwidth_, self.candidates_, self.lscv_criterion_, _ = selection
        elif self.candidates is not None:
            raise InputError("Give a bandwidth or candidates to choose one from, not both.")
        else:
            self.bandwidth_ = _checked_bandwidth("bandwidth", self.bandwidth, points.shape[1])
        self._density = Density(references, counts, self.bandwidth_)
        is_default = isinstance(self.bandwidth, str) and self.candidates is None
        self._reference_scores = self._density.own_scores(self.n_jobs, discount_copies=is_default)
        if len(chosen) < len(points):
            return self._score(rows, new=False)
        return Scored(self._reference_scores[groups])

    def _cross_validate(self, points: Floats, counts: Floats) -> Selection:
        n_columns = points.shape[1]
        if self.candidates is not None:
            candidates = _checked_candidates(self.candidates, n_columns)
            return choose_bandwidth(points, counts, candidates, self.n_jobs)
        limit = int(_MOST_SEARCH_ROWS * math.sqrt(min(1, _WIDE / n_columns)))
        if len(points) > limit and self.max_reference_rows is not None:
            points, counts = draw_rows(points, counts, limit, self.random_state)
            self.notes_.append(
                f"The bandwidth was chosen on a seeded sample of {limit:,} rows; "
                "max_reference_rows=None uses them all."
            )
        selection = search_bandwidth(points, counts, self.n_jobs)
        if selection.ignored_copies:
            self.notes_.append("Equal rows were counted once when the bandwidth was chosen.")
        return selection

    def _score(self, rows: Rows, new: bool) -> Scored:
        points = self._features.apply(rows.values)
        if new:
            return Scored(self._density.scores(points, self.n_jobs))
        found = self._density.lookup.find(points)
        scores = self._reference_scores[found]
        scores[found < 0] = self._density.scores(points[found < 0], self.n_jobs)
        return Scored(scores)

    def _automatic_threshold(self, scores: Floats) -> float:
        return thresholds.allowing_for_copies(self._beyond_tail, scores)

    def _beyond_tail(self, scores: Floats) -> float:
        # Measured from the kernel's peak, a score is like a squared distance, and so we take logs.
        log_peak = self._density.kernel.log_peak
        excess = np.maximum(scores + log_peak, 0)
        upper = np.quantile(excess, 0.9, method="lower")  # never a far row's, even in a tiny table
        log_threshold = thresholds.tail_threshold(np.log1p(excess.clip(max=upper)))
        threshold = math.expm1(min(log_threshold, math.log1p(_LARGEST_FACTOR * upper)))
        return max(threshold, upper + _LEAST_MARGIN) - log_peak

    def _restored(self) -> None:
        super()._restored()
        self._require_features(self._density.points)
        self.bandwidth_ = self._density.bandwidth

    def _curves(self, j: int) -> list[Curve]:
        if len(self.columns_) > 1 or self.columns_[j].is_categorical:
            return []
        unit = self._features.scaler.scale[0]
        return [Curve("kernel density", lambda x: np.exp(-self.score_encoded(x[:, None])) / unit)]

    def _bandwidth_search(self) -> BandwidthSearch | None:
        if self.candidates_ is None or self.lscv_criterion_ is None:
            return None
        widths = np.concatenate([self.candidates_, np.array([self.bandwidth_])])
        if widths.ndim > 1:  # a matrix counts as the round kernel of the same volume
            widths = np.exp(np.linalg.slogdet(widths).logabsdet / (2 * widths.shape[1]))
        units = "the columns' units" if self.scaling is None else "scaled units"
        return BandwidthSearch(widths[:-1], self.lscv_criterion_, widths[-1], units)

    pictures = Pictures(curves=_curves, bandwidths=_bandwidth_search)


def _checked_bandwidth(name: str, value: Any, n_columns: int) -> Bandwidth:
    if _WIDTH.accepts(value):
        return float(value)
    try:
        matrix = np.array(value, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.shape != (n_columns, n_columns):
        raise InputError(
            f"{name} must be a number above 0 or a {n_columns} x {n_columns} matrix, since the "
            f"scored columns make {counted(n_columns, 'coordinate')}."
        )
    if not is_covariance(matrix):
        raise InputError(f"{name} must be a covariance matrix: symmetric and positive definite.")
    return matrix


def _checked_candidates(given: Sequence[Bandwidth] | Floats, n_columns: int) -> Floats:
    """An array of numbers or, if any candidate is a matrix, of matrices."""
    candidates = [_checked_bandwidth(f"candidates[{i}]", c, n_columns) for i, c in enumerate(given)]
    if not candidates:
        raise InputError("candidates is empty. Give at least one, or None to search for the best.")
    if all(isinstance(c, float) for c in candidates):
        return np.array(candidates)
    return np.array([c**2 * np.eye(n_columns) if isinstance(c, float) else c for c in candidates])
