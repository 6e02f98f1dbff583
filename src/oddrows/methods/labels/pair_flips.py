"""Pair flips: a sizeable share of one class was given one other label."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.methods.labels.predictions import CLASS_RANGE, ClassPredictions, lower_bound
from oddrows.methods.ordered import find_sorted
from oddrows.schema import Allow, Range, Shape

# A flip takes this share of its class, and so many times as many rows as go the other way.
_LEAST_SHARE, _ONE_WAY = 0.15, 2.5
# Noise is about as common among a class's surest rows as among all; overlap thins out there.
_LEAST_EVENNESS = 0.7
_FEWEST_ROWS = 5


class PairFlips(NamedTuple):
    #: Ascending pairs of a true class and a label, and the share of the class that has that label.
    pairs: Annotated[Ints, Shape("pair flips"), Allow.EMPTY] = np.empty(0, np.int64)
    rates: Annotated[Floats, Shape("pair flips"), Range(0, 0.5)] = np.empty(0)

    @classmethod
    def find(cls, predictions: ClassPredictions, n_classes: int) -> PairFlips:
        """A flip runs evenly through its class, one way, to a label that has rows of its own."""
        pairs, sure = np.unique(predictions.pairs), predictions.surest(0.5)
        true, given = np.divmod(pairs, CLASS_RANGE)
        n_all = np.bincount(predictions.predicted, minlength=n_classes)
        n_sure = np.bincount(sure.predicted, minlength=n_classes).clip(1)
        there, back = sure.counts(true, given), sure.counts(given, true)
        rates, total = there / n_sure[true], predictions.counts(true, given)
        is_flip = (
            (rates > _LEAST_SHARE)
            & (there < sure.counts(true, true))
            & (np.minimum(there, sure.counts(given, given)) >= _FEWEST_ROWS)
            & (rates > _LEAST_EVENNESS * total / n_all[true])
            & (total > _ONE_WAY * predictions.counts(given, true))
            & (lower_bound(there, n_sure[true]) > (1 + 3 * back) / n_sure[given])
        )
        return cls(pairs[is_flip], rates[is_flip])

    def listed(self) -> list[tuple[int, int, float]]:
        """Each flip's true class, label and rate."""
        return list(zip(*np.divmod(self.pairs, CLASS_RANGE), self.rates, strict=True))

    def rate(self, true: Ints, given: Ints) -> Floats:
        """0 for a pair that is not flipped."""
        return np.append(self.rates, 0)[find_sorted(self.pairs, true * CLASS_RANGE + given)]
