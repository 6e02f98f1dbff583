"""The odds that a label is wrong.

Three base classifiers give each class a probability: the row's neighbours in the forest, and
Student t densities with a covariance for each class and with a pooled one. None sees the row's own
label, beyond its part in growing the trees. Their coefficients are fitted with the noise rate.
"""

from __future__ import annotations

import math
from typing import Annotated, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from oddrows.arrays import Floats, Ints
from oddrows.kernels.pool import one_blas_thread
from oddrows.methods.forest.class_densities import ClassDensities, main_axes
from oddrows.schema import Range, Shape

#: A class with fewer rows than this is tiny.
TINY_CLASS = 10
N_BASE_CLASSIFIERS = 3
#: Log odds of 1 to 3: a label is worth a look well before it is more likely wrong than right.
LEAST_THRESHOLD = math.log(1 / 3)

# No base classifier may rule a class out: the least probability that each gives.
_LEAST_SHARES = np.array([5e-3, 1e-3, 1e-3])[:, None, None]
# The prior: base classifiers weigh about the same, and little noise is likelier than much.
_PRIOR_COEF = 0.8
_COEF_PENALTY = 3.0
_NOISE_PENALTY = 3.0
_MOST_CELLS_FITTED = 150_000
# However clean the training labels, a later one may be wrong.
_LEAST_NOISE = 0.005
_NOISE_RANGE = 1e-3, 0.45
# Unless the model gains this much log likelihood over guessing, no label is called wrong.
_LEAST_GAIN = 2.0
_NOISE_PER_EXPLAINED = 16.0
# Shares that put a class beyond doubt: the forest's alone, or less if the pooled density agrees.
_SURE_FOREST, _BACKED_FOREST, _SURE_DENSITY = 0.9, 0.6, 0.999
_LEAST_MARGIN = 0.5
_BIAS_GRID = np.linspace(0, 4, 81)
_LEAST_WEIGHT, _TINY_CLASS_WEIGHT = 0.01, 0.5
_CERTAIN = 30.0

Bounds = tuple[float, float]


class LabelModel(NamedTuple):
    densities: ClassDensities
    #: The base classifiers' weights.
    coef: Annotated[Floats, Shape(N_BASE_CLASSIFIERS), Range(above=0)]
    #: The estimated share of wrong labels; 0 if the columns say nothing about the classes.
    noise: Annotated[float, Range(0, 0.5)]
    #: The log odds that a training row's label gains by having shaped the trees.
    in_sample_bias: Annotated[float, Range(0, 100)]
    #: The squared distance from their class within which nearly all rows lie.
    inlier_distance: float
    #: How many training rows carry each label.
    counts: Annotated[Ints, Shape("classes"), Range(0)]

    @classmethod
    def fit(
        cls,
        features: Floats,
        class_sums: Floats,
        out_of_bag_sums: Floats,
        labels: Ints,
        counts: Ints,
    ) -> tuple[LabelModel, Floats]:
        """The model, and a weight for each of these labelled rows, which come in random order.

        All the trees rank rows best, but only those that did not draw a row show how much noise
        there is. `in_sample_bias` makes the two agree on the number of wrong labels.
        """
        rows, sums = np.arange(len(labels)), class_sums.T
        own, rival = sums[labels, rows], _without(sums, labels).max(axis=0)
        weights = 2 * own / np.maximum(own + rival, np.finfo(float).tiny)
        least_weight = np.where(counts[labels] < TINY_CLASS, _TINY_CLASS_WEIGHT, _LEAST_WEIGHT)
        few = slice(_MOST_CELLS_FITTED // len(counts))
        with one_blas_thread():
            axes = main_axes(features)
            for is_last in (False, True):
                weights = weights.clip(least_weight, 1)
                densities = ClassDensities.fit(features, axes, labels, weights, len(counts))
                logs, squares = densities.measure(features, labels, weights)
                noise, noise_bounds = _estimate_noise(
                    out_of_bag_sums[few], logs[..., few], labels[few]
                )
                log_proba = _log_proba(sums, logs)
                coef = _fit_coef(log_proba[..., few], labels[few], noise_bounds)[0]
                inlier_distance = np.quantile(
                    squares[0, labels, rows], 0.99, weights=weights, method="inverted_cdf"
                )
                model = cls(densities, coef, noise, 0.0, float(inlier_distance), counts)
                log_odds = model._log_odds(log_proba, squares, labels)[0]
                weights = weights if is_last else 1 - expit(log_odds)
        shares = expit(log_odds[few] + _BIAS_GRID[:, None]).mean(axis=1)
        return model._replace(in_sample_bias=float(np.interp(noise, shares, _BIAS_GRID))), weights

    @property
    def threshold(self) -> float:
        """The log odds above which a label is flagged.

        Amid much noise the odds start high, and the evidence must still be against the label.
        """
        if not self.noise:
            return LEAST_THRESHOLD
        prior = np.log(self.noise / (len(self.counts) - 1) / (1 - self.noise)) + self.in_sample_bias
        return max(LEAST_THRESHOLD, float(prior) + _LEAST_MARGIN)

    def judge(
        self, features: Floats, class_sums: Floats, labels: Ints, own: Ints, weights: Floats
    ) -> tuple[Floats, Ints]:
        """The log odds that each label is wrong, and each row's likeliest class.

        `own` is the label of the training row that each row equals, or -1, with that row's weight.
        """
        logs, squares = self.densities.measure(
            features, own.clip(0), np.where(own >= 0, weights, 0)
        )
        log_odds, likeliest = self._log_odds(_log_proba(class_sums.T, logs), squares, labels)
        return log_odds + self.in_sample_bias * (own == labels), likeliest

    def _log_odds(self, log_proba: Floats, squares: Floats, labels: Ints) -> tuple[Floats, Ints]:
        rows, support = (
            np.arange(len(labels)),
            sum(map(np.multiply, self.coef, log_proba)),
        )
        support = np.where(self.counts[:, None] > 0, support, -_CERTAIN * (1 + self.coef.sum()))
        rivals = _without(support, labels).argmax(axis=0)
        counts = np.maximum(self.counts[labels], 1)
        # A class cannot have received more wrong labels than it has rows.
        noise = max(self.noise, _LEAST_NOISE)
        inflow = np.minimum(noise / (len(self.counts) - 1), counts / self.counts.sum())
        margins = support[rivals, rows] - support[labels, rows]
        # Too few rows speak for a tiny class, so its label stands unless the row fits the rival.
        distinct = (
            (labels >= 0)
            & (counts < TINY_CLASS)
            & (squares[0, rivals, rows] > self.inlier_distance)
        )
        margins = np.where(distinct, np.minimum(margins, 0), margins)
        if not self.noise:
            margins[:] = -np.inf
        likeliest = np.where((margins > 0) | (labels < 0), rivals, labels)
        return (margins + np.log(inflow / (1 - noise))).clip(-_CERTAIN, _CERTAIN), likeliest


def _without(by_class: Floats, labels: Ints) -> Floats:
    return np.where(np.arange(len(by_class))[:, None] == labels, -np.inf, by_class)


def _log_proba(class_sums: Floats, log_densities: Floats) -> Floats:
    """Base classifiers x classes x n."""
    densities = np.exp(log_densities - log_densities.max(axis=1, keepdims=True))
    shares = np.concatenate([class_sums[None], densities])
    # A running sum keeps one order of addition, which a lowest sum changes for a lone row.
    shares /= np.maximum(shares.cumsum(axis=1)[:, -1:], np.finfo(float).tiny)
    shares += _LEAST_SHARES
    return np.log(shares, out=shares)


def _estimate_noise(
    class_sums: Floats, log_densities: Floats, labels: Ints
) -> tuple[float, Bounds]:
    """The share of wrong labels, and the range that is plausible.

    Classes that mostly overlap look just like separate ones amid much noise, so noise is admitted
    only as far as the columns explain the labels.
    """
    least, most = _NOISE_RANGE
    log_proba = _log_proba(class_sums.T, log_densities)
    lowest = min(max(least, _confident_noise(log_proba, labels)), most)
    _, noise, loss = _fit_coef(log_proba, labels, (lowest, most))
    guessing = -np.log(np.bincount(labels)[labels] / len(labels)).sum()
    if guessing - loss < _LEAST_GAIN:
        return 0.0, (least, least)
    highest = float(np.clip(_NOISE_PER_EXPLAINED * (1 - loss / guessing) ** 2, least, most))
    return min(noise, highest), (min(lowest, highest), highest)


def _confident_noise(log_proba: Floats, labels: Ints) -> float:
    """A low estimate of the share of wrong labels, from the rows whose class is beyond doubt.

    Where mistakes go to a similar class, the likelihood would sooner take them for overlap.
    """
    classes = log_proba[0].argmax(axis=0)
    forest, _, pooled = np.exp(log_proba[:, classes, np.arange(len(labels))])
    is_sure = forest > np.where(pooled > _SURE_DENSITY, _BACKED_FOREST, _SURE_FOREST)
    n_wrong = np.count_nonzero(is_sure & (classes != labels))
    return (n_wrong - math.sqrt(n_wrong) - 1) / max(int(is_sure.sum()), 1)


def _fit_coef(log_proba: Floats, labels: Ints, noise_bounds: Bounds) -> tuple[Floats, float, float]:
    """The likeliest weights and noise, if a wrong label is any other class with equal probability.

    Also their loss: minus the log of the likelihood and of the prior.
    """
    from scipy.optimize import minimize

    n_others, rows = log_proba.shape[1] - 1, np.arange(len(labels))
    log_proba = np.ascontiguousarray(log_proba)
    prior, for_label = (
        np.full(N_BASE_CLASSIFIERS, _PRIOR_COEF),
        log_proba[:, labels, rows],
    )

    def loss(guess: Floats) -> tuple[float, Floats]:
        # On a log scale the noise is as well conditioned as the weights.
        coef, noise = guess[:-1], np.exp(guess[-1])
        proba = softmax(np.tensordot(coef, log_proba, 1), axis=0)
        right = proba[labels, rows]
        seen = (1 - noise) * right + noise * (1 - right) / n_others
        by_logit = (1 - noise - noise / n_others) * right / seen
        by_coef = (for_label - np.einsum("wci,ci->wi", log_proba, proba)) @ by_logit
        by_noise = (((1 - right) / n_others - right) / seen).sum()
        penalty = _COEF_PENALTY * ((coef - prior) ** 2).sum() + _NOISE_PENALTY * noise
        slopes = (
            2 * _COEF_PENALTY * (coef - prior) - by_coef,
            noise * (_NOISE_PENALTY - by_noise),
        )
        return (penalty - np.log(seen).sum()) / len(rows), np.append(*slopes) / len(rows)

    bounds = [(0.01, 5)] * N_BASE_CLASSIFIERS + [np.log(noise_bounds)]
    best = minimize(
        loss,
        np.append(prior, np.log(np.clip(0.05, *noise_bounds))),
        jac=True,
        bounds=bounds,
        tol=1e-8,
    )
    return best.x[:-1], float(np.exp(best.x[-1])), best.fun * len(rows)
