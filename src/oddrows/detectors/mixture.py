"""The Gaussian mixture detector."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from oddrows.arrays import Floats, Ints
from oddrows.detectors.bases.iterative import starting_values, warn_unconverged
from oddrows.detectors.bases.scaled import ScaledDetector
from oddrows.detectors.bases.summed import AUTOMATIC_TAIL, TRIM, SummedDetector
from oddrows.detectors.core.parameters import NOT_NEGATIVE, SHARE, Accepted, number, sequence, whole
from oddrows.detectors.core.pictures import Curve, Ellipse, Mark, Pictures, normal_density
from oddrows.detectors.core.thresholds import tail_threshold
from oddrows.errors import InputError
from oddrows.kernels.blas import one_blas_thread
from oddrows.methods.blockwise.blocks import Blocks, map_as_blocks, scale_block, scaled_with_sample
from oddrows.methods.mixture.em import Fit
from oddrows.methods.mixture.limits import mixture_limit
from oddrows.methods.mixture.model import Posterior
from oddrows.methods.mixture.robust import (
    Inference,
    MixtureSettings,
    Start,
    check_size,
    fit_mixture,
)
from oddrows.methods.whitening import is_covariance
from oddrows.schema import Saved

_AUTOMATIC_MIN_WEIGHT = 0.05


@dataclass(eq=False, repr=False)
class MixtureDetector(SummedDetector, ScaledDetector):
    """A Gaussian mixture with full covariances. A row scores `-ln p(x)`, in scaled units.

    Rows that no component explains are left out of each step, so outliers do not distort the fit.
    From Ide, *Introduction to Anomaly Detection with Machine Learning*, chapter 3. It needs several
    times more rows than columns, and a cluster of outliers above `min_weight` looks ordinary.

    Parameters
    ----------
    inference
        "variational" (Bayes, with scikit-learn's priors) or "em" (maximum likelihood).
    n_components
        How many components to start from. None is up to 10, as the rows allow; with "em", the
        number is then chosen by BIC.
    min_weight
        Components that stay lighter are dropped. "auto" is 0.05, or 0 for "em" with a given number.
    trim
        The largest share of rows to leave out of the fit. 0 gives the plain fit.
    ridge
        Added to each variance, as a share of that column's robust variance.
    max_iter, tol
        The fit stops when the mean log-likelihood changes by less than `tol`, or warns at
        `max_iter`.
    weights_init, means_init, covariances_init
        Starting values in the user's units: K, K x M and K x M x M. The others need `means_init`.

    Attributes
    ----------
    weights_, means_, covariances_ : arrays of shape (K,), (K, M) and (K, M, M)
        The K components of M columns, in the user's units.
    n_components_
        How many remain.
    n_iter_, converged_
        How many iterations ran over all the rows, and whether the fit settled.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> rows = np.vstack([rng.normal(0, 1, (200, 2)), rng.normal(10, 1, (200, 2))])
    >>> detector = MixtureDetector(inference="em").fit(rows)
    >>> detector.n_components_, detector.predict([[0, 1], [5, 5], [10, 9]])
    (2, array([ 1, -1,  1]))
    """

    inference: Inference = "variational"
    n_components: int | None = None
    min_weight: float | Literal["auto"] = "auto"
    trim: float = 0.1
    ridge: float = 1e-6
    max_iter: int = 1000
    tol: float = 1e-4
    weights_init: ArrayLike | None = None
    means_init: ArrayLike | None = None
    covariances_init: ArrayLike | None = None

    _accepted: ClassVar[Accepted] = {
        "inference": get_args(Inference),
        "n_components": (None, whole(1)),
        "min_weight": ("auto", SHARE),
        "trim": (TRIM,),
        "ridge": (number("from 1e-15 to 1e6", lambda value: 1e-15 <= value <= 1e6),),
        "max_iter": (whole(1),),
        "tol": (NOT_NEGATIVE,),
        "weights_init": (None, sequence("a list with a number for each component")),
        "means_init": (None, sequence("a list with a row for each component")),
        "covariances_init": (None, sequence("a list with a matrix for each component")),
    }
    saved: ClassVar[Saved] = {"_solution": Fit}

    def memberships(self, X: Any) -> Floats:
        """How likely each row of `X` is to come from each component.

        Returns
        -------
        array of shape (n_rows, n_components_)
        """
        posteriors = map_as_blocks(self._posterior, self.encode(X), self.n_jobs)
        none = np.empty((0, self.n_components_))
        return np.vstack([none, *(posterior.memberships.T for posterior in posteriors)])

    def clusters(self, X: Any) -> Ints:
        """Each row's likeliest component, as an array of shape (n_rows,)."""
        return self.memberships(X).argmax(axis=1)

    def _fit_blocks(self, data: Blocks) -> None:
        width = len(self.columns_)
        count = self.n_components
        if count is None and self.means_init is not None:
            count = len(list(self.means_init)) or 1  # type: ignore[arg-type]
        if count and count > data.n_rows:
            raise InputError(f"n_components is {count:,}, but there are only {data.n_rows:,} rows.")
        check_size(count or 1, width)
        self._scaler = data.scaler(self.scaling)
        is_fixed = self.inference == "em" and count is not None
        automatic_floor = 0.0 if is_fixed else _AUTOMATIC_MIN_WEIGHT
        settings = MixtureSettings(
            inference=self.inference,
            n_components=count,
            min_weight=automatic_floor if self.min_weight == "auto" else self.min_weight,
            trim=self.trim,
            ridge=self.ridge,
            max_iter=self.max_iter,
            tol=self.tol,
            start=self._start(count or 1),
            seed=self.random_state,
            n_jobs=self.n_jobs,
        )
        data, sample = scaled_with_sample(data, self._scaler, self.random_state)
        with one_blas_thread():
            self._solution = fit_mixture(data, sample, settings)
        self._restored()
        if not self.converged_:
            warn_unconverged(self.notes_, "The mixture", self.max_iter)
        self._note_if_too_few(data.n_rows)

    def _start(self, count: int) -> Start:
        if self.means_init is None:
            if self.weights_init is not None or self.covariances_init is not None:
                raise InputError("weights_init and covariances_init need means_init too.")
            return Start(None, None, None)
        scaler, width = self._scaler, len(self.columns_)
        means = scaler.apply(starting_values("means_init", self.means_init, count, width))
        weights = covariances = None
        if self.weights_init is not None:
            weights = starting_values("weights_init", self.weights_init, count, positive=True)
            weights /= weights.sum()
        if (given := self.covariances_init) is not None:
            covariances = starting_values("covariances_init", given, count, width, width)
            covariances /= np.outer(scaler.scale, scaler.scale)
            if not all(map(is_covariance, covariances)):
                raise InputError("covariances_init must be symmetric and positive definite.")
        return Start(weights, means, covariances)

    def _restored(self) -> None:
        super()._restored()
        self._mixture, self.n_iter_, self.converged_ = self._solution
        scaler, mixture = self._scaler, self._mixture
        self.n_components_, self.weights_ = len(mixture.weights), mixture.weights
        with np.errstate(over="ignore"):
            self.means_ = scaler.undo(mixture.means)
        self.covariances_ = scaler.undo_covariance(mixture.covariances)

    def _posterior(self, block: Floats) -> Posterior:
        return self._mixture.posterior(scale_block(self._scaler, block))

    def _score_block(self, block: Floats) -> Floats:
        return self._posterior(block).scores

    def _automatic_threshold(self, scores: Floats) -> float:
        limit = mixture_limit(self._mixture, len(scores), AUTOMATIC_TAIL)
        return max(tail_threshold(scores), limit)

    def _component_label(self, k: int) -> str:
        return f"cluster {k} ({self.weights_[k]:.0%})"

    def _curves(self, j: int) -> list[Curve]:
        sds = np.sqrt(self.covariances_[:, j, j])
        densities = list(map(normal_density, self.weights_, self.means_[:, j], sds))
        total = Curve("mixture", lambda x: np.sum([density(x) for density in densities], axis=0))
        parts = [Curve(self._component_label(k), part, k) for k, part in enumerate(densities)]
        return [total, *parts] if len(parts) > 1 else [total]

    def _marks(self) -> list[Mark]:
        return [
            Ellipse(self._component_label(k), k, mean, self.covariances_[k])
            for k, mean in enumerate(self.means_)
        ]

    pictures = Pictures(curves=_curves, marks=_marks)
