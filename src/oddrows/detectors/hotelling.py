"""Hotelling's T-squared."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, ClassVar

import numpy as np

from oddrows.arrays import Floats
from oddrows.detectors.bases.summed import AUTOMATIC_TAIL, TRIM, SummedDetector
from oddrows.detectors.core import thresholds
from oddrows.detectors.core.parameters import Accepted, whole
from oddrows.detectors.core.pictures import Curve, Ellipse, Mark, Pictures, normal_density
from oddrows.errors import InputError
from oddrows.explain.evidence import Evidence
from oddrows.kernels.blas import one_blas_thread
from oddrows.methods.blockwise.blocks import Blocks, draw_sample, scale_block
from oddrows.methods.mixture.limits import t_squared_limit
from oddrows.methods.mixture.mcd import MOST_OFF_PLANE, concentrated_start, is_exact_fit
from oddrows.methods.mixture.model import Mixture
from oddrows.methods.mixture.pca import PrincipalComponents
from oddrows.methods.mixture.robust import MixtureSettings, check_size, fit_mixture
from oddrows.methods.ordered import extremes
from oddrows.methods.points import thin_ties
from oddrows.methods.scaling import Scaler
from oddrows.preprocess.rows import Rows
from oddrows.schema import Lengths, Range, Saved, require

# Keeps a singular covariance definite, and is too small to show in any other's scores.
_RIDGE = 1e-12
# Scores from the 99% contour up count as just under the textbook threshold.
_TAIL_BELOW_LIMIT = 0.01
_DENSER = 3  # the ratio of densities from which high scores are a separate group


@dataclass(eq=False, repr=False)
class HotellingDetector(SummedDetector):
    """Hotelling's T-squared: the squared Mahalanobis distance `(x - mean)' S^-1 (x - mean)`.

    It suits one elliptical cloud of numbers, and finds rows that break the columns' correlations
    though each cell is ordinary. From Ide, *Introduction to Anomaly Detection with Machine
    Learning*, chapter 2.

    Parameters
    ----------
    trim
        The largest share of rows to leave out of the mean and covariance, so that outliers cannot
        hide themselves. 0 gives the plain mean and population covariance.
    n_components
        Score by so many principal components of the standardised columns: their T-squared, plus
        the squared residual over the mean variance of the other components.

    Attributes
    ----------
    mean_, covariance_ : arrays of shape (M,) and (M, M)
        In the user's units.
    n_components_
        `n_components`, or M if that is None.
    components_, explained_variance_ : arrays of shape (n_components_, M) and (n_components_,)
        The leading eigenvectors and eigenvalues of the correlation matrix.

    Examples
    --------
    >>> detector = HotellingDetector(trim=0).fit([[1, 1], [-1, -1], [2, -2], [-2, 2]])
    >>> detector.outlier_score([[2, 2], [2, -2]]).round(6)
    array([8., 2.])
    """

    trim: float = 0.25
    n_components: int | None = None

    _accepted: ClassVar[Accepted] = {"trim": (TRIM,), "n_components": (None, whole(1))}
    saved: ClassVar[Saved] = {
        "_scaler": Annotated[Scaler, Lengths(width="columns")],
        "_normal": Mixture,
        "n_components_": Annotated[int, Range(1)],
    }

    @property
    def mean_(self) -> Floats:
        return self._scaler.undo(self._normal.means[0])

    @property
    def covariance_(self) -> Floats:
        return self._scaler.undo_covariance(self._normal.covariances[0])

    @property
    def components_(self) -> Floats:
        return self._principal().axes[: self.n_components_]

    @property
    def explained_variance_(self) -> Floats:
        return self._principal().variances[: self.n_components_]

    def decompose(self, X: Any) -> tuple[Floats, Floats]:
        """The two statistics of a PCA control chart, for the rows of `X`.

        Returns
        -------
        t_squared, residual : arrays of shape (n_rows,)
            T-squared within the leading components, and the squared distance from them (Q) in
            standardised units. Both are NaN for a row with a missing cell.
        """
        points = self._scaler.apply(self.encode(X)) - self._normal.means
        sds, axes, variances = self._principal()
        squares, n = np.square(points / sds @ axes.T), self.n_components_
        t_squared = squares[:, :n] @ (1 / variances[:n])
        return t_squared, np.where(np.isnan(t_squared), np.nan, squares[:, n:].sum(axis=1))

    def _fit_blocks(self, data: Blocks) -> None:
        width = len(self.columns_)
        self.n_components_ = int(self.n_components or width)
        if self.n_components_ > width:
            raise InputError(
                f"n_components is {self.n_components:,}, but {width:,} columns are scored."
            )
        check_size(1, width)
        sample = draw_sample(data, self.random_state)
        # The scale only keeps the sums well conditioned, so the sample's will do if it has one.
        is_varied = np.less(*extremes(sample.T)).all()
        self._scaler = Scaler.fit(sample.T) if is_varied else data.scaler("robust")
        scale = partial(scale_block, self._scaler)
        data, scaled = data.mapped(scale), scale(sample)
        with one_blas_thread():
            self._fit_normal(data, scaled, self.trim)
            if self.trim > MOST_OFF_PLANE:
                is_kept = self._score_block(sample) <= self._limit(data.n_rows, AUTOMATIC_TAIL)
                if np.mean(~is_kept) > MOST_OFF_PLANE and is_exact_fit(scaled, is_kept):
                    self._fit_normal(data, scaled, MOST_OFF_PLANE / 2)
        self._note_if_too_few(data.n_rows)

    def _fit_normal(self, data: Blocks, sample: Floats, trim: float) -> None:
        settings = MixtureSettings(
            inference="em",
            n_components=1,
            min_weight=0,
            trim=trim,
            ridge=_RIDGE,
            max_iter=1000,
            tol=1e-4,
            start=concentrated_start(sample, trim, _RIDGE),
            seed=self.random_state,
            n_jobs=self.n_jobs,
        )
        self._normal = fit_mixture(data, sample, settings).mixture
        self._restored()

    def _corrects_bias(self) -> bool:
        return self.trim > 0

    def _restored(self) -> None:
        normal, width = self._normal, len(self.columns_)
        require(len(normal.weights) == 1 and self.n_components_ <= width, "there is one normal")
        if self.n_components_ < width:
            covariance = self._principal().ppca_covariance(self.n_components_)
            normal = Mixture(normal.weights, normal.means, covariance[None])
        self._scoring_normal = normal

    def _principal(self) -> PrincipalComponents:
        return PrincipalComponents.of(self._normal.covariances[0])

    def _score_block(self, block: Floats) -> Floats:
        normal = self._scoring_normal
        scores = normal.posterior(scale_block(self._scaler, block)).scores
        return 2 * np.maximum(scores + normal.log_peaks[0], 0)

    def _automatic_threshold(self, scores: Floats) -> float:
        limit = self._limit(len(scores), AUTOMATIC_TAIL)
        if thresholds.flags_few(scores, limit, few_rows=2):
            return limit
        usual = thin_ties(scores)
        if usual is scores and self._stand_apart(scores, limit):
            return limit
        # The high scores are the table's own long tail, or most other rows are copies.
        middle, upper = np.quantile(usual, [0.5, 0.9]) + 1
        normal_middle, normal_upper = (self._limit(len(scores), tail) + 1 for tail in (0.5, 0.1))
        heaviness = max(upper / middle / (normal_upper / normal_middle), 1)
        return max(limit, thresholds.tail_threshold(scores)) * min(heaviness, 1e3) ** 2

    def _stand_apart(self, scores: Floats, limit: float) -> bool:
        """Whether the log scores past `limit` lie much more densely than those just under it."""
        start, beyond = self._limit(len(scores), _TAIL_BELOW_LIMIT), scores[scores > limit]
        density_below = (1 + np.count_nonzero(scores > start) - len(beyond)) / np.log(limit / start)
        low, high = np.log(np.quantile(beyond, [0.25, 0.75]))
        return bool(len(beyond) / 2 > _DENSER * density_below * (high - low))

    def _limit(self, n_rows: int, tail: float) -> float:
        """The score that this share of fresh normal rows pass."""
        width, n_fitted = len(self.columns_), self.n_components_
        freedom = self._principal().degrees_of_freedom(n_fitted) if n_fitted < width else width
        return float(t_squared_limit(width, n_rows, (freedom, max(n_rows - n_fitted, 1)), tail))

    def _evidence(self, rows: Rows, new: bool) -> Evidence:
        """Each cell against its expectation given the row's other cells."""
        normal, points = self._scoring_normal, self._scaler.apply(rows.values)
        precision = normal.precisions[0]
        residuals = np.vecmat(points - normal.means, precision) / precision.diagonal()
        shares = np.where(np.isnan(rows.observed), 0, np.square(residuals) * precision.diagonal())
        return self._compare(rows, new, shares)

    def _curves(self, j: int) -> list[Curve]:
        return [Curve("normal", normal_density(1, self.mean_[j], self.covariance_[j, j] ** 0.5))]

    def _marks(self) -> list[Mark]:
        return [Ellipse("fitted normal", 0, self.mean_, self.covariance_)]

    pictures = Pictures(curves=_curves, marks=_marks)
