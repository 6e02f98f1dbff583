"""The M step: new parameters from the sums, by maximum likelihood or by variational Bayes."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.mixture.model import Mixture
from oddrows.methods.ordered import finest_step
from oddrows.methods.subsets import present_or_zero

# Keeps a component that has lost all its rows from dividing by zero.
_LEAST_COUNT = 1e-14
#: Rounding in a sum of squares stays under this share of it, so adding it keeps a matrix definite.
ROUNDING = 1e-12


class ComponentMoments(NamedTuple):
    """Each component's weighted count, mean and covariance."""

    counts: Floats
    means: Floats
    covariances: Floats

    @classmethod
    def from_moments(cls, moments: Floats, centres: Floats) -> ComponentMoments:
        counts = moments[:, -1, -1] + _LEAST_COUNT
        shifts = moments[:, -1, :-1] / counts[:, None]
        squares = moments[:, :-1, :-1] / counts[:, None, None]
        squares = np.where(np.tri(centres.shape[1], dtype=bool), squares, squares.mT)
        _diagonals(squares)[:] *= 1 + ROUNDING
        return cls(counts, centres + shifts, squares - _outer(shifts))

    def pooled(self) -> ComponentMoments:
        """All the rows as one group."""
        shares = self.counts / self.counts.sum()
        mean = shares @ self.means
        spreads = self.covariances + _outer(self.means - mean)
        covariance = (shares[:, None, None] * spreads).sum(axis=0, keepdims=True)
        _diagonals(covariance)[:] *= 1 + ROUNDING
        return ComponentMoments(self.counts.sum(keepdims=True), mean[None], covariance)


class VarianceFloor(NamedTuple):
    """What keeps a component from collapsing onto a point or a plane, column by column."""

    #: Added to each variance.
    ridge: Floats | float
    least_variance: Floats | float = 0.0

    def apply(self, covariances: Floats) -> Floats:
        raised = covariances.copy()
        variances = _diagonals(raised)
        variances[:] = np.maximum(variances + self.ridge, self.least_variance)
        return raised


def rounding_variance(column: Floats) -> float:
    """The variance of rounding to the column's finest step, but no more than the column's own.

    A component narrower than this would describe the grid that values lie on, and not the values.
    """
    values = present_or_zero(column)
    return float(min(finest_step(values) ** 2 / 12, values.var()))


def likeliest(components: ComponentMoments, floor: VarianceFloor) -> Mixture:
    counts, means, covariances = components
    return Mixture(counts / counts.sum(), means, floor.apply(covariances))


def variational(components: ComponentMoments, floor: VarianceFloor) -> Mixture:
    """The posterior's expected parameters, under scikit-learn's default priors.

    Weights have a stick-breaking prior, with concentration 1/K. Means and precisions are
    normal-Wishart around the mean and covariance of all the kept rows, worth 1 row and M rows.
    """
    from scipy.special import digamma

    counts, means, covariances = components
    width = means.shape[1]
    (total,), (centre,), (spread,) = components.pooled()

    taken, left = 1 + counts, 1 / len(counts) + (total - np.cumsum(counts)).clip(min=0)
    weights = taken / (taken + left) * np.cumprod([1, *(left / (taken + left))[:-1]])
    weights /= weights.sum()
    log_taken, log_left = digamma([taken, left]) - digamma(taken + left)
    log_weights = log_taken + np.cumsum([0, *log_left[:-1]])

    shrinkage, df = counts / taken, width + counts
    scatters = (
        spread * total / max(total - 1, 1)
        + counts[:, None, None] * floor.apply(covariances)
        + shrinkage[:, None, None] * _outer(means - centre)
    )
    log_volumes = digamma((df[:, None] - np.arange(width)) / 2).sum(axis=1)
    uncertainty = log_volumes + width * (math.log(2) - np.log(df) - 1 / taken)
    return Mixture(
        weights,
        centre + shrinkage[:, None] * (means - centre),
        scatters / df[:, None, None],
        offsets=log_weights - np.log(weights) + uncertainty / 2,
    )


def _outer(vectors: Floats) -> Floats:
    return vectors[:, :, None] * vectors[:, None, :]


def _diagonals(matrices: Floats) -> Floats:
    """A view that can be written to."""
    return np.einsum("kii->ki", matrices)
