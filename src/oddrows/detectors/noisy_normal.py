"""The noisy-normal detector, for training data that already holds noise."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, get_args

import numpy as np
from numpy.typing import ArrayLike

from oddrows.arrays import Bools, Floats
from oddrows.detectors.bases.iterative import starting_values, warn_unconverged
from oddrows.detectors.bases.summed import AUTOMATIC_TAIL, SummedDetector
from oddrows.detectors.core.parameters import NOT_NEGATIVE, Accepted, sequence, whole
from oddrows.detectors.core.pictures import Curve, Pictures, normal_density
from oddrows.detectors.core.thresholds import just_above, tail_threshold
from oddrows.explain.evidence import Evidence
from oddrows.methods.batch_invariant import sum_down
from oddrows.methods.blockwise.blocks import Blocks, scale_block, scaled_with_sample
from oddrows.methods.blockwise.fences import blank_outside, far_fences
from oddrows.methods.mixture.noisy import ColumnSettings, Normals, Stop, fit_columns, signal_limit
from oddrows.methods.scaling import LARGEST_SCALED, Scaler
from oddrows.preprocess.columns import Column, Kind
from oddrows.preprocess.rows import Rows
from oddrows.schema import Lengths, Saved, Shape

# A value 10 times as far out as all but 0.5% would take the noise component for itself.
_FENCES = (0.005, 10)
_STARTS = (None, sequence("a list with a number for each component"))


@dataclass(eq=False, repr=False)
class NoisyNormalDetector(SummedDetector):
    """A normal signal amid noise, found by EM in each column on its own.

    The signal is the component with the highest peak among those that hold a tenth of the rows. A
    cell scores `((x - mean) / sd)^2` under it, and a row the sum of its cells. From Ide,
    *Introduction to Anomaly Detection with Machine Learning*, chapter 3. It sees no relation
    between columns, and ranks a skewed column's long tail above its short one.

    Parameters
    ----------
    n_components
        The signal and the kinds of noise. Where one normal does as well by BIC, the first
        component gets all the weight.
    max_iter, tol
        EM stops when the mean log-likelihood changes by less than `tol`, or warns at `max_iter`.
    stop
        "tol", or "assignments" to stop once no row changes component.
    weights_init, means_init, sds_init
        Starting values in the user's units: one for each component, or a row of them for each
        column.

    Attributes
    ----------
    weights_, means_, sds_ : arrays of shape (n_columns, n_components)
        In the user's units.
    signal_, n_iter_ : arrays of shape (n_columns,)
        For each column: which component is the signal, and how many iterations ran.
    history_
        For each column, its `weights`, `means` and `sds`: the start, then a row for each iteration.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> values = np.append(rng.normal(3, 0.5, 600), rng.normal(0, 3, 400))
    >>> detector = NoisyNormalDetector().fit(values[:, None])
    >>> detector.weights_.round(1), detector.signal_
    (array([[0.6, 0.4]]), array([0]))
    >>> detector.predict([[3.2], [-2]])
    array([ 1, -1])
    """

    n_components: int = 2
    max_iter: int = 3000
    tol: float = 1e-8
    stop: Stop = "tol"
    weights_init: ArrayLike | None = None
    means_init: ArrayLike | None = None
    sds_init: ArrayLike | None = None

    _accepted: ClassVar[Accepted] = {
        "n_components": (whole(1),),
        "max_iter": (whole(1),),
        "tol": (NOT_NEGATIVE,),
        "stop": get_args(Stop),
        "weights_init": _STARTS,
        "means_init": _STARTS,
        "sds_init": _STARTS,
    }
    saved: ClassVar[Saved] = {
        "_scaler": Annotated[Scaler, Lengths(width="columns")],
        "_normals": Annotated[Normals, Lengths(sets="columns")],
        "_is_background": Annotated[Bools, Shape("columns", "components")],
        "_history": Annotated[list[Normals], Shape("columns")],
    }

    # Each column of a block takes a call of its own, so short blocks would be slow.
    _fewest_block_rows: ClassVar[int] = 10_000

    def memberships(self, X: Any) -> Floats:
        """How likely each cell of `X` is to come from each component.

        Returns
        -------
        array of shape (n_rows, n_columns, n_components)
        """
        values = self.encode(X)
        points = scale_block(self._scaler, values.T)
        columns = (
            Normals._make(normals).mixture().posterior(cells[None]).memberships
            for cells, *normals in zip(points, *self._normals, strict=True)
        )
        return np.stack(list(columns)).transpose(2, 0, 1)

    def _fit_blocks(self, data: Blocks) -> None:
        self._scaler = data.scaler("robust")
        settings = ColumnSettings(
            self.n_components, self.max_iter, self.tol, self.stop, self._start()
        )
        data, sample = scaled_with_sample(data, self._scaler, self.random_state)
        fences = far_fences(sample, *_FENCES)
        fits = fit_columns(self._within(fences, data), blank_outside(fences, sample), settings)
        self._normals = Normals._make(np.stack([fit.normals for fit in fits], axis=1))
        self._history = [fit.history for fit in fits]
        self._restored()
        self._is_background = np.array([fit.is_background for fit in fits])
        capped = [c.name for c, fit in zip(self.columns_, fits, strict=True) if not fit.converged]
        if capped:
            others = f" (and {len(capped) - 1} more)" if capped[1:] else ""
            warn_unconverged(self.notes_, f"The fit of {capped[0]!r}{others}", self.max_iter)

    def _start(self) -> dict[str, Floats]:
        shape, start = (len(self.columns_), self.n_components), {}
        if self.weights_init is not None:
            weights = starting_values("weights_init", self.weights_init, *shape, positive=True)
            start["weights"] = weights / weights.sum(axis=1, keepdims=True)
        if self.means_init is not None:
            means = starting_values("means_init", self.means_init, *shape)
            start["means"] = scale_block(self._scaler, means)
        if self.sds_init is not None:
            sds = starting_values("sds_init", self.sds_init, *shape, positive=True)
            start["sds"] = (sds / self._scaler.scale[:, None]).clip(1e-20, LARGEST_SCALED)
        return start

    def _restored(self) -> None:
        normals, history, self._signal = self._normals, self._history, self._normals.of_signal()
        centre, scale = self._scaler
        self.weights_, self.means_, self.sds_ = _unscaled(normals, centre[:, None], scale[:, None])
        self.history_ = list(map(_unscaled, history, centre, scale))
        self.signal_ = normals.signal()
        self.n_iter_ = np.array([len(steps.weights) - 1 for steps in history])

    def _cell_scores(self, block: Floats) -> Floats:
        scores = scale_block(self._scaler, block)
        scores -= self._signal.means
        scores /= self._signal.sds
        return np.square(scores, out=scores)

    def _score_block(self, block: Floats) -> Floats:
        scores = self._cell_scores(block)
        scores[np.isnan(scores)] = 1  # what a cell from the signal is expected to score
        return sum_down(scores)

    def _automatic_threshold(self, scores: Floats) -> float:
        limit = signal_limit(self._normals, self._is_background, len(scores), AUTOMATIC_TAIL)
        # Known noise is flagged even where it is common, but in at most half of the rows.
        if self._is_background.any():
            return max(limit, just_above(float(np.median(scores))))
        return max(limit, tail_threshold(scores))

    def _evidence(self, rows: Rows, new: bool) -> Evidence:
        shares = np.nan_to_num(self._cell_scores(rows.observed.T).T)
        expected = self._scaler.undo(self._signal.means[:, 0])
        return self._compare(rows, new, shares).with_expected(expected)

    def _curves(self, j: int, iteration: int = -1) -> list[Curve]:
        """The components after an iteration, the eventual signal first."""
        weights, means, sds = (part[iteration] for part in self.history_[j])
        curves = []
        for k in sorted(np.flatnonzero(weights), key=lambda k: k != self.signal_[j]):
            about = f"({weights[k]:.0%}, {_mean_and_sd(self.columns_[j], means[k], sds[k])})"
            density = normal_density(weights[k], means[k], sds[k])
            if k == self.signal_[j]:
                curves.append(Curve(f"signal {about}", density))
            else:
                curves.append(Curve(f"noise {about}", density, "noise"))
        return curves

    def _iterations(self, j: int) -> list[list[Curve]]:
        return [self._curves(j, iteration) for iteration in range(self.n_iter_[j] + 1)]

    pictures = Pictures(curves=_curves, iterations=_iterations)


def _mean_and_sd(column: Column, mean: float, sd: float) -> str:
    if column.kind == Kind.DATE:
        return f"{column.format(np.floor(mean))} ± {sd:.3g} days"
    places = 1 - math.floor(math.log10(sd))
    return f"{column.format(round(mean, places))} ± {column.format(round(sd, places))}"


def _unscaled(normals: Normals, centre: Any, scale: Any) -> Normals:
    return Normals(normals.weights, normals.means * scale + centre, normals.sds * scale)
