"""The EM loop that both mixture detectors run, in one process or across many."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.methods.blockwise.blocks import Passes, Statistic
from oddrows.methods.mixture.model import Mixture, Sums
from oddrows.methods.mixture.updates import ComponentMoments, VarianceFloor, likeliest
from oddrows.schema import Range

# A change in standard deviations that is only rounding.
_UNMOVED = 1e-11


class Fit(NamedTuple):
    mixture: Mixture
    n_iter: Annotated[int, Range(0)]
    converged: bool


@dataclass(kw_only=True)
class EM:
    """Plain EM. A subclass may change what is measured, and when the fit has settled."""

    floor: VarianceFloor
    max_iter: int
    #: The change in the mean of -ln p under which the fit has settled.
    tol: float
    #: Each time the fit settles, its lightest component is dropped if it is under this.
    min_weight: float = 0.0
    update: Callable[[ComponentMoments, VarianceFloor], Mixture] = likeliest

    def run(self, mixture: Mixture) -> Passes[Fit]:
        last_loss = math.inf
        for iteration in range(1, self.max_iter + 1):
            sums = yield self.statistic(mixture)
            gain, last_loss = (last_loss - sums.loss) / max(sums.n_rows, 1), sums.loss
            before = mixture
            mixture = self.update(
                ComponentMoments.from_moments(sums.moments, before.means), self.floor
            )
            # A gain shows only in the next pass, which a step that moved nothing can spare.
            if self.has_settled(sums, 0.0 if _are_alike(before, mixture) else gain):
                if mixture.weights.min() >= self.min_weight:
                    return Fit(mixture, iteration, converged=True)
                mixture, last_loss = self._without_lightest(mixture), math.inf
        while mixture.weights.min() < self.min_weight:
            mixture = self._without_lightest(mixture)
        return Fit(mixture, self.max_iter, converged=False)

    def statistic(self, mixture: Mixture) -> Statistic:
        return mixture.sums

    def has_settled(self, sums: Sums, gain: float) -> bool:
        return abs(gain) < self.tol

    @staticmethod
    def _without_lightest(mixture: Mixture) -> Mixture:
        keep = np.arange(len(mixture.weights)) != mixture.weights.argmin()
        return mixture.subset(keep)


def _are_alike(first: Mixture, second: Mixture) -> bool:
    if np.abs(first.weights - second.weights).max() > _UNMOVED:
        return False
    sds = np.sqrt(first.covariances.diagonal(0, 1, 2))
    stretches = (first.covariances - second.covariances) / sds[:, None] / sds[:, :, None]
    return max(np.abs((first.means - second.means) / sds).max(), np.abs(stretches).max()) < _UNMOVED


def bic(loss: float, n_rows: int, n_components: int, width: int) -> float:
    """The Bayesian information criterion, from the sum of -ln p. Lower is better."""
    n_parameters = n_components * (width + 1) * (width + 2) // 2 - 1
    return 2 * loss + n_parameters * math.log(max(n_rows, 1))
