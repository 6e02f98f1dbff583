"""The share of labels that are wrong at random, as far as it can be told from overlapping classes.

Arrays are over each row's K candidate classes, of which the first is its label. They must come from
base classifiers that did not see that label.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.labels.pair_flips import PairFlips
from oddrows.methods.labels.predictions import ClassPredictions, lower_bound
from oddrows.methods.labels.stacking import fit_coef

_LOWEST, _HIGHEST = 1e-3, 0.45
# Unless the model gains this much log likelihood over guessing, the columns say nothing.
_LEAST_GAIN = 2.0
# The rate is at most this times the squared share of the deviance that the columns explain.
_NOISE_PER_EXPLAINED = 16.0
# Probabilities that put a class beyond doubt: the forest's, or less if the pooled density agrees.
_SURE_FOREST, _BACKED_FOREST, _SURE_DENSITY = 0.9, 0.6, 0.999
# Even those fail near a border, so of many such rows only the surest share is counted.
_SURE_SHARE, _ENOUGH_ROWS = 0.6, 300
# Classes overlap if, noise apart, predictions make this share of the errors that guessing would.
_OVERLAP_OF_TWO, _OVERLAP_OF_MORE, _WIDE_OVERLAP = 0.25, 0.4, 0.45
# Amid overlap, no label is called wrong unless the columns explain this share of the deviance.
_EXPLAINED_OF_TWO, _EXPLAINED_OF_MORE = 0.12, 0.28
# Amid overlap, errors among the surest rows may as well come from a cause that the columns lack.
# So noise is put at half of this at most, and past it nothing can be told.
_MOST_SURE_ERRORS = 0.06
_FEWEST_SURE_ROWS = 10


class Noise(NamedTuple):
    #: The share of labels that went to another class at random.
    rate: float
    #: The range of rates that the labels make plausible.
    bounds: tuple[float, float]
    #: Whether the classes overlap so much that the rate is a cautious one, or 0.
    is_overlapping: bool = False

    @classmethod
    def estimate(
        cls, log_proba: Floats, candidates: Ints, n_classes: int, pair_flips: PairFlips
    ) -> Noise:
        """Classes that mostly overlap look just like separate ones amid much noise, so noise is
        admitted only as far as the columns explain the labels.
        """
        labels, flip_rates = candidates[0], pair_flips.rate(candidates, candidates[0])
        lowest = min(max(_confident_noise(log_proba, flip_rates), _LOWEST), _HIGHEST)
        coef, rate, loss = fit_coef(log_proba, n_classes, (lowest, _HIGHEST), flip_rates)
        counts = np.bincount(labels)
        null_loss = -np.log(counts[labels] / len(labels)).sum()
        if null_loss - loss < _LEAST_GAIN:
            return cls(0.0, (_LOWEST, _LOWEST))
        explained = 1 - loss / null_loss
        highest = float(np.clip(_NOISE_PER_EXPLAINED * explained**2, _LOWEST, _HIGHEST))
        rate, bounds = min(rate, highest), (min(lowest, highest), highest)

        found = ClassPredictions.of(np.tensordot(coef, log_proba, 1), candidates)
        is_error = (found.predicted != labels) & (pair_flips.rate(found.predicted, labels) == 0)
        errors, null_errors = is_error.mean(), 1 - counts.max() / len(labels)
        if np.count_nonzero(counts) == 2:
            low, high = _purest_rate(found, is_error)
            if errors - min(rate, high) < _OVERLAP_OF_TWO * null_errors:
                return cls(rate, bounds)
            if explained < _EXPLAINED_OF_TWO or _MOST_SURE_ERRORS < low < math.inf:
                return cls(0.0, bounds, True)
            return cls(min(rate, low, _MOST_SURE_ERRORS / 2), bounds, True)

        errors, null_errors = errors - rate, null_errors - rate
        if errors < _OVERLAP_OF_MORE * null_errors:
            return cls(rate, bounds)
        if explained < _EXPLAINED_OF_MORE and errors > _WIDE_OVERLAP * null_errors:
            return cls(0.0, bounds, True)
        # Even sure predictions fail here, so the likelihood decides, if it covers every class.
        if len(candidates) == n_classes:
            bounds = _LOWEST, highest
            rate = fit_coef(log_proba, n_classes, bounds, flip_rates)[1]
        return cls(rate, bounds, True)


def _confident_noise(log_proba: Floats, flip_rates: Floats) -> float:
    """A low estimate of the noise rate, from the rows whose class is beyond doubt.

    Where mistakes go to a similar class, the likelihood would sooner take them for overlap.
    """
    best, rows = log_proba[0].argmax(axis=0), np.arange(log_proba.shape[2])
    forest, _, pooled = np.exp(log_proba[:, best, rows])
    is_sure = forest > np.where(pooled > _SURE_DENSITY, _BACKED_FOREST, _SURE_FOREST)
    sure = np.flatnonzero(is_sure & (flip_rates[best, rows] == 0))
    second, first = np.sort(log_proba[..., sure].sum(axis=0), axis=0)[-2:]
    count = max(_ENOUGH_ROWS, int(_SURE_SHARE * len(sure)))
    surest = sure[np.argsort(second - first, kind="stable")[:count]]
    return float(lower_bound(int(np.count_nonzero(best[surest])), len(surest)))


def _purest_rate(found: ClassPredictions, is_error: Bools) -> tuple[float, float]:
    """Bounds on the error rate where it is lowest. Noise leaves no region pure; overlap may.

    The upper bound is from the surest quarter of the rows with each prediction.
    """
    low = math.inf
    for share in (1 / 8, 1 / 4):
        sizes = np.bincount(found.predicted[found.ranks < share])
        errors = np.bincount(found.predicted[is_error & (found.ranks < share)], None, len(sizes))
        errors, sizes = errors[sizes >= _FEWEST_SURE_ROWS], sizes[sizes >= _FEWEST_SURE_ROWS]
        low = lower_bound(errors + 1, sizes).min(initial=low)
    return low, ((errors + np.sqrt(errors) + 1) / sizes).min(initial=math.inf)
