"""A one-dimensional mixture for each column: a normal signal, amid noise."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Literal, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.blockwise.blocks import Blocks, Passes, Statistic, run_together
from oddrows.methods.mixture.em import EM, bic
from oddrows.methods.mixture.model import Mixture, Sums
from oddrows.methods.mixture.updates import (
    ComponentMoments,
    VarianceFloor,
    likeliest,
    rounding_variance,
)
from oddrows.methods.ordered import shortest_run
from oddrows.methods.points import thin_ties
from oddrows.methods.subsets import present_or_zero
from oddrows.schema import Range, Shape, require

Stop = Literal["tol", "assignments"]

_LEAST_SIGNAL_WEIGHT = 0.1
_RIDGE = 1e-12
# A fit is given up when, after this many steps, its pace would not beat one normal in 200 more.
_TRIAL_STEPS, _HOPELESS_STEPS = 20, 200


class Normals(NamedTuple):
    """Components' parameters. The last axis is the component; any other is a column or a step."""

    weights: Annotated[Floats, Shape("sets", "components"), Range(0)]
    means: Annotated[Floats, Shape("sets", "components")]
    sds: Annotated[Floats, Shape("sets", "components"), Range(1e-20)]

    def validate(self) -> None:
        require(np.allclose(self.weights.sum(axis=-1), 1), "the weights sum to 1")

    @classmethod
    def of(cls, mixture: Mixture) -> Normals:
        return cls(mixture.weights, mixture.means[:, 0], np.sqrt(mixture.covariances[:, 0, 0]))

    def mixture(self) -> Mixture:
        weights = np.maximum(self.weights, 1e-300)
        return Mixture(weights, self.means[:, None].copy(), np.square(self.sds)[:, None, None])

    def signal(self) -> Ints:
        """The component with the highest peak, among those that hold a tenth of the rows."""
        enough = np.minimum(_LEAST_SIGNAL_WEIGHT, self.weights.max(axis=-1, keepdims=True))
        return np.where(self.weights >= enough, self.weights / self.sds, 0).argmax(axis=-1)

    def of_signal(self) -> Normals:
        """The signal's parameters, with a last axis of length 1."""
        chosen = self.signal()[..., None]
        return Normals._make(np.take_along_axis(part, chosen, axis=-1) for part in self)


class ColumnFit(NamedTuple):
    normals: Normals
    #: The start, then each iteration's parameters.
    history: Normals
    converged: bool
    is_background: Bools


class ColumnSettings(NamedTuple):
    n_components: int
    max_iter: int
    tol: float
    stop: Stop
    #: The user's starting values by name, in scaled units, with one row for each column.
    start: dict[str, Floats]


@dataclass(kw_only=True)
class _ColumnEM(EM):
    column: int
    stop: Stop
    #: The loss under which a mixture explains the column better than one normal does.
    loss_to_beat: float
    steps: list[Mixture] = field(default_factory=list)

    def statistic(self, mixture: Mixture) -> Statistic:
        previous = self.steps[-1] if self.steps and self.stop == "assignments" else None
        self.steps.append(mixture)
        return partial(_column_sums, self.column, mixture, previous)

    def has_settled(self, sums: Sums, gain: float) -> bool:
        if self.stop == "assignments":
            return len(self.steps) > 1 and not sums.n_moved
        # On normal values, EM would creep along a flat ridge for thousands of steps.
        hoped_for = sums.loss - _HOPELESS_STEPS * gain * sums.n_rows
        is_hopeless = (
            self.tol > 0 and len(self.steps) > _TRIAL_STEPS and hoped_for > self.loss_to_beat
        )
        return is_hopeless or super().has_settled(sums, gain)


def fit_columns(data: Blocks, sample: Floats, settings: ColumnSettings) -> list[ColumnFit]:
    """Fit each column of scaled rows on its own."""
    return run_together(
        [_fit_column(j, present_or_zero(cells), settings) for j, cells in enumerate(sample)], data
    )


def signal_limit(normals: Normals, is_background: Bools, n_rows: int, tail: float) -> float:
    """A score that few rows pass, unless they come from a light component or a background."""
    from scipy.special import fdtri

    signal = normals.of_signal()
    is_ordinary = (normals.weights >= _LEAST_SIGNAL_WEIGHT) & ~is_background
    offsets = np.abs(normals.means - signal.means) / signal.sds
    offset = np.linalg.norm(offsets.max(axis=1, where=is_ordinary, initial=0))
    variances = np.square(normals.sds / signal.sds).max(axis=1, where=is_ordinary, initial=1)
    shares = variances / variances.sum()
    df = 1 / (shares @ shares)  # Satterthwaite's, for a weighted sum of squares
    return float(offset + math.sqrt(variances.sum() * fdtri(df, n_rows, 1 - tail))) ** 2


def _backgrounds(normals: Normals, sample: Floats) -> Bools:
    """Which components are wide noise around a signal, and not part of the column's own shape."""
    signal = normals.of_signal()
    is_wide = normals.sds > 2.5 * signal.sds
    surrounds = np.abs(normals.means - signal.means) < 1.5 * normals.sds
    # A normal that stands in for a skewed column's tail reaches past its other end.
    half_width = 1.5 * normals.sds
    is_in_range = (normals.means - half_width > sample.min()) & (
        normals.means + half_width < sample.max()
    )
    steps = (sample - signal.means) / signal.sds
    near = sample[np.abs(steps) < 3]
    # A few values with many copies, among others with none, make a narrow component but no signal.
    is_smooth_peak = len(np.unique(near)) > 2 and 4 * len(thin_ties(near)) > len(near)
    is_amid_noise = is_smooth_peak and steps.min() < -3 and steps.max() > 3
    return is_wide & surrounds & is_in_range & is_amid_noise & (signal.weights > 0.4)


def _fit_column(column: int, sample: Floats, settings: ColumnSettings) -> Passes[ColumnFit]:
    count, floor = settings.n_components, VarianceFloor(_RIDGE, rounding_variance(sample))
    origin = Mixture(np.ones(1), np.zeros((1, 1)), np.ones((1, 1, 1)))
    sums = yield partial(_column_sums, column, origin, None)
    single = likeliest(ComponentMoments.from_moments(sums.moments, origin.means), floor)
    sums = yield partial(_column_sums, column, single, None)
    loss_to_beat = (bic(sums.loss, sums.n_rows, 1, 1) - bic(0, sums.n_rows, count, 1)) / 2

    given = {name: values[column] for name, values in settings.start.items()}
    em = _ColumnEM(
        floor=floor,
        max_iter=settings.max_iter,
        tol=settings.tol,
        column=column,
        stop=settings.stop,
        loss_to_beat=loss_to_beat,
    )
    fit = yield from em.run(_start(sample, count, floor)._replace(**given).mixture())
    history = Normals._make(np.stack([Normals.of(m) for m in (*em.steps, fit.mixture)], axis=1))
    sums = yield partial(_column_sums, column, fit.mixture, None)
    normals, is_mixed = Normals.of(fit.mixture), sums.loss < loss_to_beat
    if not is_mixed:
        _, mean, sd = Normals.of(single)
        normals = Normals(np.eye(1, count)[0], mean.repeat(count), sd.repeat(count))
    return ColumnFit(normals, history, fit.converged or not is_mixed, _backgrounds(normals, sample))


def _start(sample: Floats, count: int, floor: VarianceFloor) -> Normals:
    """A narrow component on the densest third of the values, and wide ones across them all."""
    ordered, third = np.sort(sample), len(sample) // 3
    densest = shortest_run(ordered, third)
    means = np.append(densest[third // 2], np.quantile(ordered, np.arange(1, count) / count))
    variances = np.append((densest[-1] - densest[0]) ** 2, np.full(count - 1, ordered.var()))
    sds = np.sqrt(floor.apply(variances[:, None, None])[:, 0, 0])
    return Normals(np.full(count, 1 / count), means, sds)


def _column_sums(column: int, mixture: Mixture, previous: Mixture | None, block: Floats) -> Sums:
    points = block[column : column + 1]
    if (missing := np.isnan(points[0])).any():
        points = points.compress(~missing, axis=1)
    sums = mixture.sums(points)
    if previous is None:
        return sums
    before, after = (m.posterior(points).memberships.argmax(axis=0) for m in (previous, mixture))
    return replace(sums, n_moved=int((before != after).sum()))
