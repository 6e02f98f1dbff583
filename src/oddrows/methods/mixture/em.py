"""The EM loop that both mixture detectors run, in one process or across many."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oddrows.methods.blocks import Measure, Plan
from oddrows.methods.mixture.model import Mixture, Sums
from oddrows.methods.mixture.updates import Floor, Groups, likeliest


class Fit(NamedTuple):
    mixture: Mixture
    n_iter: int
    converged: bool


@dataclass(kw_only=True)
class EM:
    """Plain EM. A subclass may change what is measured, and when the fit has settled."""

    floor: Floor
    max_iter: int
    #: The change in the mean of -ln p under which the fit has settled.
    tol: float
    #: Each time the fit settles, its lightest component is dropped if it is under this.
    min_weight: float = 0.0
    update: Callable[[Groups, Floor], Mixture] = likeliest

    def run(self, mixture: Mixture) -> Plan[Fit]:
        last_cost = math.inf
        for iteration in range(1, self.max_iter + 1):
            sums = yield self.measure(mixture)
            gain, last_cost = (last_cost - sums.cost) / max(sums.n_rows, 1), sums.cost
            mixture = self.update(Groups.from_moments(sums.moments, mixture.means), self.floor)
            if self.has_settled(sums, gain):
                if mixture.weights.min() >= self.min_weight:
                    return Fit(mixture, iteration, converged=True)
                mixture, last_cost = self._without_lightest(mixture), math.inf
        while mixture.weights.min() < self.min_weight:
            mixture = self._without_lightest(mixture)
        return Fit(mixture, self.max_iter, converged=False)

    def measure(self, mixture: Mixture) -> Measure:
        return mixture.sums

    def has_settled(self, sums: Sums, gain: float) -> bool:
        return abs(gain) < self.tol

    @staticmethod
    def _without_lightest(mixture: Mixture) -> Mixture:
        keep = np.arange(len(mixture.weights)) != mixture.weights.argmin()
        return mixture.subset(keep)


def bic(cost: float, n_rows: int, n_components: int, width: int) -> float:
    """The Bayesian information criterion, from the sum of -ln p. Lower is better."""
    n_parameters = n_components * (width + 1) * (width + 2) // 2 - 1
    return 2 * cost + n_parameters * math.log(max(n_rows, 1))
