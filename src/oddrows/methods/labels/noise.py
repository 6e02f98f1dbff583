"""How labels go wrong: at random, in blocks, or not at all where classes only overlap.

Arrays are K x n over each row's candidate classes, of which the first is its label. They must come
from base classifiers that did not see that label.
"""

from __future__ import annotations

import math
from typing import Annotated, NamedTuple

import numpy as np
from scipy.special import softmax

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.ordered import find_sorted, place_in_group
from oddrows.schema import Allow, Range, Shape

N_BASE_CLASSIFIERS = 3
LOWEST_NOISE, HIGHEST_NOISE = 1e-3, 0.45

_LEAST_PROBA, _MANY_CLASSES = np.array([5e-3, 1e-3, 1e-3]), 30
# The prior: base classifiers weigh about the same, and little noise is likelier than much.
_PRIOR_COEF = 0.8
_COEF_PENALTY = 3.0
_NOISE_PENALTY = 3.0
# Unless the model gains this much log likelihood over guessing, the columns say nothing.
_LEAST_GAIN = 2.0
_NOISE_PER_EXPLAINED = 16.0
# Probabilities that put a class beyond doubt: the forest's, or less if the pooled density agrees.
_SURE_FOREST, _BACKED_FOREST, _SURE_DENSITY = 0.9, 0.6, 0.999
# Classes overlap if, noise apart, predictions make this share of the errors that guessing would.
_OVERLAP = 0.25
_LEAST_EXPLAINED = 0.12
# Amid overlap, errors among the surest rows may as well come from a cause that the columns lack.
# So noise is put at half of this at most, and past it nothing can be told.
_HIGHEST_FLOOR = 0.06
_FEWEST_ANCHORS = 10
# A block holds this share of its class, and so many times as many rows as go the other way.
_LEAST_BLOCK_SHARE, _ONE_WAY = 0.15, 2.5
# Noise is about as common among a class's surest rows as among all; overlap thins out there.
_LEAST_EVENNESS = 0.7
_CLASS_RANGE = 2**31


class Predictions(NamedTuple):
    """Each row's label and predicted class, and how sure the prediction is."""

    labels: Ints
    predicted: Ints
    #: The share of the rows with that prediction that have a wider margin.
    depths: Floats

    @classmethod
    def of(cls, support: Floats, candidates: Ints) -> Predictions:
        predicted = np.take_along_axis(candidates, support.argmax(axis=0)[None], axis=0)[0]
        second, first = np.sort(support, axis=0)[-2:]
        places = place_in_group(predicted, np.argsort(second - first, kind="stable"))
        return cls(candidates[0], predicted, places / np.bincount(predicted)[predicted])

    def counts(self, predicted: Ints, labels: Ints, depth: float = 1) -> Ints:
        """How many rows down to `depth` have each pair of a prediction and a label."""
        pairs = np.sort(_pair(self.predicted, self.labels)[self.depths < depth])
        wanted = _pair(predicted, labels)
        return pairs.searchsorted(wanted, "right") - pairs.searchsorted(wanted)

    def sizes(self, n_classes: int, depth: float = 1) -> Ints:
        return np.bincount(self.predicted[self.depths < depth], minlength=n_classes)


class LabelBlocks(NamedTuple):
    """Classes of which a sizeable share was given one other label."""

    #: Ascending keys for (true class, label), and the share of the class that has that label.
    pairs: Annotated[Ints, Shape("blocks"), Allow.EMPTY] = np.empty(0, np.int64)
    rates: Annotated[Floats, Shape("blocks"), Range(0, 0.5)] = np.empty(0)

    @classmethod
    def find(cls, found: Predictions, n_classes: int) -> LabelBlocks:
        """A block runs evenly through its class, one way, to a label that has rows of its own."""
        pairs, first = np.unique(_pair(found.predicted, found.labels), return_index=True)
        true, given = found.predicted[first], found.labels[first]
        anchors = found.sizes(n_classes, 0.5).clip(1)
        there, back = found.counts(true, given, 0.5), found.counts(given, true, 0.5)
        rates, total = there / anchors[true], found.counts(true, given)
        is_block = (
            (rates > _LEAST_BLOCK_SHARE)
            & (there < found.counts(true, true, 0.5))
            & (np.minimum(there, found.counts(given, given, 0.5)) >= _FEWEST_ANCHORS / 2)
            & (rates > _LEAST_EVENNESS * total / found.sizes(n_classes)[true])
            & (total > _ONE_WAY * found.counts(given, true))
            & (lower_bound(there, anchors[true]) > (1 + 3 * back) / anchors[given])
        )
        return cls(pairs[is_block], rates[is_block])

    def listed(self) -> list[tuple[int, int, float]]:
        """Each block's true class, label and rate."""
        return list(zip(*np.divmod(self.pairs, _CLASS_RANGE), self.rates, strict=True))

    def rate(self, true: Ints, given: Ints) -> Floats:
        """0 for a pair that is no block."""
        return np.append(self.rates, 0)[find_sorted(self.pairs, _pair(true, given))]


class Noise(NamedTuple):
    #: The share of labels that went to another class at random.
    rate: float
    #: The range of rates that the labels make plausible.
    bounds: tuple[float, float]
    #: Whether overlap leaves the rate unknown, so that only a lower bound is given, or 0.
    is_bound: bool = False

    @classmethod
    def estimate(
        cls, log_proba: Floats, candidates: Ints, n_classes: int, blocks: LabelBlocks
    ) -> Noise:
        """Classes that mostly overlap look just like separate ones amid much noise, so noise is
        admitted only as far as the columns explain the labels.
        """
        labels, block_rates = candidates[0], blocks.rate(candidates, candidates[0])
        lowest = min(max(_confident_noise(log_proba, block_rates), LOWEST_NOISE), HIGHEST_NOISE)
        coef, rate, loss = fit_coef(log_proba, n_classes, (lowest, HIGHEST_NOISE), block_rates)
        counts = np.bincount(labels)
        guessing = -np.log(counts[labels] / len(labels)).sum()
        if guessing - loss < _LEAST_GAIN:
            return cls(0.0, (LOWEST_NOISE, LOWEST_NOISE))
        explained = 1 - loss / guessing
        highest = np.clip(_NOISE_PER_EXPLAINED * explained**2, LOWEST_NOISE, HIGHEST_NOISE)
        noise = cls(float(min(rate, highest)), (min(lowest, highest), highest))

        found = Predictions.of(np.tensordot(coef, log_proba, 1), candidates)
        is_error = (found.predicted != labels) & (blocks.rate(found.predicted, labels) == 0)
        is_binary = np.count_nonzero(counts) == 2
        # With more classes, noise shows in labels that no overlap could explain.
        low, high = _purest_rate(found, is_error) if is_binary else (1, 1)
        if is_error.mean() - min(noise.rate, high) < _OVERLAP * (1 - counts.max() / len(labels)):
            return noise
        if explained < _LEAST_EXPLAINED or (is_binary and _HIGHEST_FLOOR < low < math.inf):
            return noise._replace(rate=0.0, is_bound=True)
        return (
            noise._replace(rate=min(noise.rate, low, _HIGHEST_FLOOR / 2), is_bound=True)
            if is_binary
            else noise
        )


def least_proba(n_classes: int) -> Floats:
    """No base classifier may rule a class out. Many classes share this allowance more thinly."""
    return _LEAST_PROBA * min(1, _MANY_CLASSES / n_classes)


def fit_coef(
    log_proba: Floats, n_classes: int, bounds: tuple[float, float], block_rates: Floats
) -> tuple[Floats, float, float]:
    """The base classifiers' likeliest weights, and the likeliest noise rate within `bounds`.

    Also their loss: minus the log of the likelihood and of the prior.
    """
    from scipy.optimize import minimize

    # One more candidate stands for all the other classes, each at the least probability.
    _, n_candidates, n_rows = log_proba.shape
    floors = np.repeat(np.log(least_proba(n_classes))[:, None, None], n_rows, axis=2)
    flat = np.hstack([log_proba, floors]).reshape(N_BASE_CLASSIFIERS, -1)
    offsets = np.log(np.append(np.ones(n_candidates), n_classes - n_candidates + 1e-300))[:, None]
    block_rates = np.pad(block_rates, [(0, 1), (0, 0)])
    prior, n_others = np.full(N_BASE_CLASSIFIERS, _PRIOR_COEF), n_classes - 1

    def loss(guess: Floats) -> tuple[float, Floats]:
        # On a log scale the noise is as well conditioned as the weights.
        coef, noise = guess[:-1], np.exp(guess[-1])
        proba = softmax((coef @ flat).reshape(-1, n_rows) + offsets, axis=0)
        joint = proba * (noise / n_others + block_rates)
        joint[0] = proba[0] * (1 - noise)
        seen = joint.sum(axis=0)
        by_coef = 2 * _COEF_PENALTY * (coef - prior) - flat @ (joint / seen - proba).ravel()
        by_noise = _NOISE_PENALTY - (((1 - proba[0]) / n_others - proba[0]) / seen).sum()
        penalty = _COEF_PENALTY * ((coef - prior) ** 2).sum() + _NOISE_PENALTY * noise
        slopes = np.append(by_coef, noise * by_noise)
        return (penalty - np.log(seen).sum()) / n_rows, slopes / n_rows

    limits = [(0.01, 5)] * N_BASE_CLASSIFIERS + [np.log(bounds)]
    start = np.append(prior, np.log(np.clip(0.05, *bounds)))
    best = minimize(loss, start, jac=True, bounds=limits, tol=1e-7)
    return best.x[:-1], float(np.exp(best.x[-1])), best.fun * n_rows


def lower_bound(count: Ints | int, total: Ints | int) -> Floats:
    """A cautious estimate of a share: one standard error, and one row, less."""
    return np.maximum(count - np.sqrt(count) - 1, 0) / np.maximum(total, 1)


def _confident_noise(log_proba: Floats, block_rates: Floats) -> float:
    """A low estimate of the noise rate, from the rows whose class is beyond doubt.

    Where mistakes go to a similar class, the likelihood would sooner take them for overlap.
    """
    best, rows = log_proba[0].argmax(axis=0), np.arange(log_proba.shape[2])
    forest, _, pooled = np.exp(log_proba[:, best, rows])
    is_sure = forest > np.where(pooled > _SURE_DENSITY, _BACKED_FOREST, _SURE_FOREST)
    is_sure &= block_rates[best, rows] == 0
    return float(lower_bound(int(np.count_nonzero(best[is_sure])), int(is_sure.sum())))


def _purest_rate(found: Predictions, is_error: Bools) -> tuple[float, float]:
    """Bounds on the error rate where it is lowest. Noise leaves no region pure; overlap may."""
    low = high = math.inf
    for depth in (1 / 8, 1 / 4):
        sizes = np.bincount(found.predicted[found.depths < depth])
        errors = np.bincount(found.predicted[is_error & (found.depths < depth)], None, len(sizes))
        errors, sizes = errors[sizes >= _FEWEST_ANCHORS], sizes[sizes >= _FEWEST_ANCHORS]
        low = lower_bound(errors + 1, sizes).min(initial=low)
        high = ((errors + np.sqrt(errors) + 1) / sizes).min(initial=math.inf)
    return low, high


def _pair(true: Ints, given: Ints) -> Ints:
    return true * _CLASS_RANGE + given
