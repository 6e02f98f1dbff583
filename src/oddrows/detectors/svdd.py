"""Support vector data description: a row is odd outside the ball that holds most rows."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, get_args

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.detectors.bases.iterative import warn_unconverged
from oddrows.detectors.bases.pairwise import MOST_REFERENCE_ROWS, PairwiseDetector
from oddrows.detectors.core import thresholds
from oddrows.detectors.core.assessment import Scored
from oddrows.detectors.core.parameters import POSITIVE, Accepted, number, whole
from oddrows.detectors.core.pictures import Boundary, Mark, MarkedPoints, Pictures
from oddrows.methods.points import bulk_radius, merge_copies
from oddrows.methods.rbf import svdd
from oddrows.methods.rbf.density import NARROWEST
from oddrows.preprocess.rows import Rows
from oddrows.schema import Index, Range, Saved, Shape
from oddrows.text import counted

SVDDKernel = Literal["rbf", "linear"]

_USUAL_NU = 0.25
# A lone row is outside only if its own weight, 1/(nu N), is too small to hold it in.
_FEWEST_SUPPORT_ROWS = 20
_LARGEST_AUTOMATIC_NU = 0.5
_LIBSVM_TOL = 1e-3
_PRECISION = 1e-5  # of the scores
# On a lattice, every row is almost on the sphere, and digits past this share of the ball's size
# only record which cells the training rows happened to fill.
_AUTOMATIC_PRECISION = 2e-4
# The automatic threshold is this share of the score of a training row that is unlike all others.
_SHARE_OF_LONE_SCORE = 0.85


@dataclass(eq=False, repr=False, kw_only=True)
class SVDDDetector(PairwiseDetector):
    """How far a row lies outside a ball: `|phi(x) - b|^2 - R^2`, positive outside.

    The ball minimises `R^2 + C sum_n u_n`, subject to `|phi(x_n) - b|^2 <= R^2 + u_n` and
    `u_n >= 0`, with `C = 1/(nu N)` (Tax and Duin). With the RBF kernel it is the one-class SVM's.

    With the RBF kernel the score levels off, so all very far rows tie. With the linear kernel a
    very far training row drags the centre towards itself.

    Parameters
    ----------
    nu
        At most this share of the training rows is outside. "auto" is 0.25, rising to 0.5 in a table
        of under 80 rows.
    kernel
        "rbf", which is `exp(-gamma |x - x'|^2)`, or "linear" for the plain ball.
    gamma
        In scaled units. "auto" is `1/(2 r^2)`, where nine in ten distinct rows lie within r of the
        median.
    tol
        The solver's tolerance. It is at least as strict as the same number in libsvm. "auto"
        gives the scores about five decimals, or four if `nu` and `gamma` are "auto" too.
    max_iter
        The cap on the solver's steps, each of which moves weight between two rows.

    Attributes
    ----------
    radius_squared_
        `R^2`, in the kernel's space.
    support_, support_vectors_ : arrays of shape (n_support,) and (n_support, n_columns)
        The positions in the training table of the rows that make up the centre, and their values
        as `encode` gives them.
    nu_, gamma_
        The values in use. `gamma_` is None for the linear kernel.
    n_iter_
        The solver's steps.

    Examples
    --------
    >>> ball = SVDDDetector(kernel="linear", nu=0.1, scaling=None).fit([[-2], [0], [1], [2]])
    >>> round(float(ball.radius_squared_), 2), ball.outlier_score([[1], [3]]).round(2)
    (4.0, array([-3.,  5.]))
    """

    nu: float | Literal["auto"] = "auto"
    kernel: SVDDKernel = "rbf"
    gamma: float | Literal["auto"] = "auto"
    tol: float | Literal["auto"] = "auto"
    max_iter: int = 1_000_000

    _accepted: ClassVar[Accepted] = {
        "nu": ("auto", number("above 0 and at most 1", lambda value: 0 < value <= 1)),
        "kernel": get_args(SVDDKernel),
        "gamma": ("auto", POSITIVE),
        "tol": ("auto", POSITIVE),
        "max_iter": (whole(1),),
    }
    saved: ClassVar[Saved] = {
        "_centre": svdd.Centre,
        "_boundary": float,
        "_largest_weight": Annotated[float, Range(0, 1)],
        "radius_squared_": Annotated[float, Range(0)],
        "nu_": Annotated[float, Range(0, 1)],
        "n_iter_": Annotated[int, Range(0)],
        "support_": Annotated[Ints, Shape("support"), Index("table rows")],
        "support_vectors_": Annotated[Floats, Shape("support", "columns")],
    }
    _in_sample: ClassVar[bool] = True

    def _fit(self, rows: Rows) -> Scored:
        points = self._fit_features(rows)
        chosen = self._draw_reference_rows(rows.values, MOST_REFERENCE_ROWS)
        references, counts, groups = merge_copies(points[chosen])
        self.nu_, self.gamma_ = self._nu(len(chosen)), self._gamma(references, counts)
        tol = self._tol(len(chosen))
        self._centre, alphas, self.n_iter_, converged = svdd.solve(
            references, counts, self.nu_, self.gamma_, tol, self.max_iter, self.n_jobs
        )
        if not converged:
            warn_unconverged(self.notes_, "The SVDD solver", self.n_iter_)

        is_sampled = len(chosen) < len(points)
        distances = self._centre.distances(references, self.n_jobs)
        self._boundary = svdd.boundary(distances, alphas, counts)
        if is_sampled:
            distances = self._centre.distances(points, self.n_jobs)
            # The promise that at most nu are outside holds for all rows, not only the sample.
            least = np.quantile(distances, 1 - self.nu_, method="higher")
            self._boundary = max(self._boundary, least)
        self.radius_squared_ = max(0.0, self._boundary + self._centre.common_part(self.n_jobs))
        support = chosen[alphas[groups] > 0]
        self.support_, self.support_vectors_ = rows.positions[support], rows.values[support]
        self._largest_weight = 1 / alphas.sum()
        return Scored((distances if is_sampled else distances[groups]) - self._boundary)

    def _nu(self, n_rows: int) -> float:
        if self.nu != "auto":
            return float(self.nu)
        return min(max(_USUAL_NU, _FEWEST_SUPPORT_ROWS / n_rows), _LARGEST_AUTOMATIC_NU)

    def _gamma(self, points: Floats, counts: Floats) -> float | None:
        if self.kernel == "linear":
            return None
        if self.gamma != "auto":
            return float(self.gamma)
        return 0.5 / max(bulk_radius(points, counts), NARROWEST) ** 2

    def _tol(self, n_rows: int) -> float:
        if self.tol != "auto":
            return float(self.tol)
        support_rows = max(self.nu_ * n_rows, 1)  # scores are right to about tol over this
        if self.nu == self.gamma == "auto":
            return _AUTOMATIC_PRECISION * support_rows
        return min(_PRECISION * support_rows, _LIBSVM_TOL)

    def _score(self, rows: Rows, new: bool) -> Scored:
        points = self._features.apply(rows.values)
        return Scored(self._centre.distances(points, self.n_jobs) - self._boundary)

    def _automatic_threshold(self, scores: Floats) -> float:
        if self.gamma_ is None:
            return max(0.0, thresholds.tail_threshold(scores, n_gaps=6))
        ceiling = -self._boundary  # the score of a fresh row infinitely far away
        lone_row = ceiling - 2 * self._largest_weight
        # Where a training row can hold itself in the ball, the threshold is for fresh rows.
        return max(_SHARE_OF_LONE_SCORE * lone_row, ceiling / 4)

    def _restored(self) -> None:
        super()._restored()
        self._require_features(self._centre.points)
        self.gamma_ = self._centre.gamma

    def _marks(self) -> list[Mark]:
        vectors = self.support_vectors_
        return [Boundary("ball", 0), MarkedPoints(counted(len(vectors), "support vector"), vectors)]

    pictures = Pictures(marks=_marks)
