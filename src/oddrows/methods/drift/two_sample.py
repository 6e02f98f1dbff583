"""Tests of new rows against a history whose own segments may differ from one another.

A statistic's mean over n new rows is taken to vary by s²/n + t², where s² is its variance among
rows, and t² is the variance between segments of the history that are as long as the new file.
In a shuffled history t² is 0, and these are the usual two-sample tests.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.drift.anova import BetweenVariance, between_variance
from oddrows.methods.subsets import present

_FEWEST_SEGMENTS = 8


class TwoSampleTests(NamedTuple):
    """Each test takes a value for every sampled row of the history, NaN where there is none."""

    #: The segment in which each sampled row of the history lies.
    segments: Ints
    #: The p-value below which a difference is beyond chance.
    level: float

    @classmethod
    def of(cls, positions: Ints, length: int, level: float) -> TwoSampleTests:
        """For a new file of `length` rows, given where the sampled rows stood in the history."""
        longest = math.ceil((positions.max() + 1) / _FEWEST_SEGMENTS)
        return cls(np.unique(positions // min(length, longest), return_inverse=True)[1], level)

    def bonferroni(self, n_choices: float) -> TwoSampleTests:
        """For a test of the most striking of so many candidates."""
        return self._replace(level=self.level / n_choices)

    def without_drift(self) -> TwoSampleTests:
        return self._replace(segments=np.zeros_like(self.segments))

    def drift(self, before: Floats | Bools) -> BetweenVariance:
        return between_variance(before, self.segments)

    def standard_error(self, before: Floats, after: Floats) -> float:
        """Of the difference between the means, by sampling alone."""
        before, after = present(before), present(after)
        return math.sqrt(before.var(ddof=1) * (1 / len(before) + 1 / len(after)))

    def mean_differs(self, before: Floats, after: Floats) -> bool:
        """A t test, with Satterthwaite's degrees of freedom."""
        n_before = len(present(before))
        if n_before < 2 or not len(present(after)):
            return False
        gap = abs(np.nanmean(after) - np.nanmean(before))
        sampling, drift = self.standard_error(before, after) ** 2, self.drift(before)
        if (variance := sampling + drift.variance) == 0:
            return bool(gap > 0)
        df = 1 / (
            (sampling / variance) ** 2 / (n_before - 1)
            + (drift.variance / variance) ** 2 / drift.df
        )
        return bool(2 * special.stdtr(df, -gap / math.sqrt(variance)) < self.level)

    def share_rose(self, before: Floats | Bools, count: int, n: int) -> bool:
        """Whether `count` of n new rows is too many, given the 0s and 1s of the history."""
        known = present(before)
        return excess_p_value(known.sum(), len(known), count, n, self.drift(before)) < self.level

    def exceeds(self, share: float, n_before: int, count: int, n: int) -> bool:
        """The same without drift, for a share that was measured on `n_before` rows."""
        return excess_p_value(share * n_before, n_before, count, n) < self.level


def excess_p_value(
    count_before: float, n_before: int, count: int, n: int, drift: BetweenVariance | None = None
) -> float:
    """The chance of `count` or more in n: beta-binomial, from Jeffreys' prior and any drift."""
    share = (count_before + 0.5) / (n_before + 1)
    correlation = 1 / (n_before + 2) + (drift.variance if drift else 0) / (share * (1 - share))
    concentration = 1 / min(correlation, 0.99) - 1
    a, b = share * concentration, (1 - share) * concentration
    if n > 100_000:  # the binomial's own variance no longer counts
        return float(special.betaincc(a, b, (count - 0.5) / n)) if count else 1.0
    counts = np.arange(count, n + 1)
    ways = -special.betaln(counts + 1, n - counts + 1) - math.log(n + 1)
    terms = ways + special.betaln(counts + a, n - counts + b) - special.betaln(a, b)
    return float(np.exp(terms).sum())


def ks_distance(first: Floats, second: Floats) -> float:
    """The largest gap between two empirical distribution functions. NaN is left out."""
    first, second = np.sort(present(first)), np.sort(present(second))
    if not (len(first) and len(second)):
        return 0.0
    points = np.concatenate([first, second])
    below = [np.searchsorted(side, points, "right") / len(side) for side in (first, second)]
    return float(np.abs(below[0] - below[1]).max())


def ks_noise(first: Floats, second: Floats, level: float) -> float:
    """The distance that two samples of one distribution exceed with a chance of `level`."""
    inverse_size = sum(1 / max(len(present(side)), 1) for side in (first, second))
    return math.sqrt(-math.log(level / 2) / 2 * inverse_size)
