"""The odds that a label is wrong.

Three witnesses say which class a row belongs to: its neighbours in the forest, a Student t shape
for each class, and one shape shared by all classes. None sees the row's own label, beyond its part
in growing the trees. Their weights are fitted together with the share of labels that are wrong.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels.pool import one_blas_thread
from oddrows.methods.forest.shapes import ClassShapes, main_axes

#: A class with fewer rows than this is tiny.
TINY_CLASS = 10
N_WITNESSES = 3
#: Log odds of 1 to 3: a label is worth a look well before it is more likely wrong than right.
LEAST_CUT = math.log(1 / 3)

# No witness may rule a class out: the forest's least share for one, then the shapes'.
_LEAST_SHARES = np.array([5e-3, 1e-3, 1e-3])[:, None, None]
# The prior: witnesses weigh about the same, and little noise is likelier than much.
_EVEN_WEIGHT = 0.8
_PULL_TO_EVEN = 3.0
_PULL_TO_CLEAN = 3.0
_MOST_BLEND_CELLS = 150_000
# However clean the training labels, a later one may be wrong.
_LEAST_NOISE = 0.005
_NOISE_RANGE = 1e-3, 0.45
# The witnesses must gain this much log likelihood over guessing before they are heard at all.
_LEAST_GAIN = 2.0
_NOISE_PER_EXPLAINED = 16.0
# Shares that put a class beyond doubt: the forest's alone, or less if the shared shape backs it.
_SURE_FOREST, _BACKED_FOREST, _SURE_SHAPE = 0.9, 0.6, 0.999
_LEAST_MARGIN = 0.5
_FAVOURS = np.linspace(0, 4, 81)
_LEAST_TRUST, _TINY_CLASS_TRUST = 0.01, 0.5
_CERTAIN = 30.0

Range = tuple[float, float]


class LabelModel(NamedTuple):
    shapes: ClassShapes
    #: The witnesses' weights.
    blend: Floats
    #: The estimated share of wrong labels; 0 if the columns say nothing about the classes.
    noise: float
    #: The log odds by which a training row's label is favoured, for having shaped the trees.
    favour: float
    #: The squared distance from their class within which nearly all rows lie.
    reach: float
    #: How many training rows carry each label.
    counts: Ints

    @classmethod
    def fit(
        cls,
        features: Floats,
        class_sums: Floats,
        out_of_bag_sums: Floats,
        labels: Ints,
        counts: Ints,
    ) -> tuple[LabelModel, Floats]:
        """The model, and its trust in each of these labelled rows, which come in random order.

        All the trees rank rows best, but only those that did not draw a row show how much noise
        there is. `favour` makes the two agree on the number of wrong labels.
        """
        rows, sums = np.arange(len(labels)), class_sums.T
        own, rival = sums[labels, rows], _without(sums, labels).max(axis=0)
        trust = 2 * own / np.maximum(own + rival, np.finfo(float).tiny)
        least_trust = np.where(counts[labels] < TINY_CLASS, _TINY_CLASS_TRUST, _LEAST_TRUST)
        few = slice(_MOST_BLEND_CELLS // len(counts))
        with one_blas_thread():
            axes = main_axes(features)
            for is_last in (False, True):
                trust = trust.clip(least_trust, 1)
                shapes = ClassShapes.fit(features, axes, labels, trust, len(counts))
                logs, squares = shapes.measure(features, labels, trust)
                noise, believable = _estimate_noise(
                    out_of_bag_sums[few], logs[..., few], labels[few]
                )
                testimony = _testimony(sums, logs)
                blend = _fit_blend(testimony[..., few], labels[few], believable)[0]
                reach = np.quantile(
                    squares[0, labels, rows], 0.99, weights=trust, method="inverted_cdf"
                )
                model = cls(shapes, blend, noise, 0.0, float(reach), counts)
                log_odds = model._verdict(testimony, squares, labels)[0]
                trust = trust if is_last else 1 - chance(log_odds)
        shares = chance(log_odds[few] + _FAVOURS[:, None]).mean(axis=1)
        return model._replace(favour=float(np.interp(noise, shares, _FAVOURS))), trust

    @property
    def cut(self) -> float:
        """The log odds above which a label is flagged.

        Amid much noise the odds start high, and the evidence must still be against the label.
        """
        if not self.noise:
            return LEAST_CUT
        prior = np.log(self.noise / (len(self.counts) - 1) / (1 - self.noise)) + self.favour
        return max(LEAST_CUT, float(prior) + _LEAST_MARGIN)

    def judge(
        self, features: Floats, class_sums: Floats, labels: Ints, own: Ints, trust: Floats
    ) -> tuple[Floats, Ints]:
        """The log odds that each label is wrong, and each row's likeliest class.

        `own` is the label of the training row that each row equals, or -1, and `trust` its weight.
        """
        logs, squares = self.shapes.measure(features, own.clip(0), np.where(own >= 0, trust, 0))
        log_odds, likeliest = self._verdict(_testimony(class_sums.T, logs), squares, labels)
        return log_odds + self.favour * (own == labels), likeliest

    def _verdict(self, testimony: Floats, squares: Floats, labels: Ints) -> tuple[Floats, Ints]:
        rows, support = np.arange(len(labels)), sum(map(np.multiply, self.blend, testimony))
        support = np.where(self.counts[:, None] > 0, support, -_CERTAIN * (1 + self.blend.sum()))
        rivals = _without(support, labels).argmax(axis=0)
        counts = np.maximum(self.counts[labels], 1)
        # A class cannot have received more wrong labels than it has rows.
        noise = max(self.noise, _LEAST_NOISE)
        inflow = np.minimum(noise / (len(self.counts) - 1), counts / self.counts.sum())
        margins = support[rivals, rows] - support[labels, rows]
        # Too few rows speak for a tiny class, so its label stands unless the row fits the rival.
        distinct = (labels >= 0) & (counts < TINY_CLASS) & (squares[0, rivals, rows] > self.reach)
        margins = np.where(distinct, np.minimum(margins, 0), margins)
        if not self.noise:
            margins[:] = -np.inf
        likeliest = np.where((margins > 0) | (labels < 0), rivals, labels)
        return (margins + np.log(inflow / (1 - noise))).clip(-_CERTAIN, _CERTAIN), likeliest


def chance(log_odds: Floats | float) -> Floats:
    return 1 / (1 + np.exp(-log_odds))


def _without(by_class: Floats, labels: Ints) -> Floats:
    return np.where(np.arange(len(by_class))[:, None] == labels, -np.inf, by_class)


def _testimony(class_sums: Floats, log_densities: Floats) -> Floats:
    """Witnesses x classes x n: the log of each class's share."""
    densities = np.exp(log_densities - log_densities.max(axis=1, keepdims=True))
    shares = np.concatenate([class_sums[None], densities])
    # A running sum keeps one order of addition, which a plain sum changes for a lone row.
    shares /= np.maximum(shares.cumsum(axis=1)[:, -1:], np.finfo(float).tiny)
    shares += _LEAST_SHARES
    return np.log(shares, out=shares)


def _estimate_noise(class_sums: Floats, log_densities: Floats, labels: Ints) -> tuple[float, Range]:
    """The share of wrong labels, and the range that could be believed.

    Classes that mostly overlap look just like separate ones amid much noise, so noise is believed
    only as far as the columns explain the labels.
    """
    least, most = _NOISE_RANGE
    testimony = _testimony(class_sums.T, log_densities)
    plain = min(max(least, _plain_noise(testimony, labels)), most)
    _, noise, loss = _fit_blend(testimony, labels, (plain, most))
    guessing = -np.log(np.bincount(labels)[labels] / len(labels)).sum()
    if guessing - loss < _LEAST_GAIN:
        return 0.0, (least, least)
    believed = float(np.clip(_NOISE_PER_EXPLAINED * (1 - loss / guessing) ** 2, least, most))
    return min(noise, believed), (min(plain, believed), believed)


def _plain_noise(testimony: Floats, labels: Ints) -> float:
    """A low estimate of the share of wrong labels, from the rows whose class is beyond doubt.

    Where mistakes favour a similar class, the likelihood would sooner take them for overlap.
    """
    classes = testimony[0].argmax(axis=0)
    forest, _, shared_shape = np.exp(testimony[:, classes, np.arange(len(labels))])
    is_sure = forest > np.where(shared_shape > _SURE_SHAPE, _BACKED_FOREST, _SURE_FOREST)
    n_wrong = np.count_nonzero(is_sure & (classes != labels))
    return (n_wrong - math.sqrt(n_wrong) - 1) / max(int(is_sure.sum()), 1)


def _fit_blend(testimony: Floats, labels: Ints, believable: Range) -> tuple[Floats, float, float]:
    """The likeliest weights and noise, if a wrong label is any other class with equal chance.

    Also their loss: minus the log of the likelihood and of the prior.
    """
    from scipy.optimize import minimize
    from scipy.special import softmax

    n_others, rows = testimony.shape[1] - 1, np.arange(len(labels))
    testimony = np.ascontiguousarray(testimony)
    even, for_label = np.full(N_WITNESSES, _EVEN_WEIGHT), testimony[:, labels, rows]

    def loss(guess: Floats) -> tuple[float, Floats]:
        # On a log scale the noise is as well conditioned as the weights.
        blend, noise = guess[:-1], np.exp(guess[-1])
        chances = softmax(np.tensordot(blend, testimony, 1), axis=0)
        right = chances[labels, rows]
        seen = (1 - noise) * right + noise * (1 - right) / n_others
        pull = (1 - noise - noise / n_others) * right / seen
        by_blend = (for_label - np.einsum("wci,ci->wi", testimony, chances)) @ pull
        by_noise = (((1 - right) / n_others - right) / seen).sum()
        penalty = _PULL_TO_EVEN * ((blend - even) ** 2).sum() + _PULL_TO_CLEAN * noise
        slopes = 2 * _PULL_TO_EVEN * (blend - even) - by_blend, noise * (_PULL_TO_CLEAN - by_noise)
        return (penalty - np.log(seen).sum()) / len(rows), np.append(*slopes) / len(rows)

    bounds = [(0.01, 5)] * N_WITNESSES + [np.log(believable)]
    best = minimize(
        loss, np.append(even, np.log(np.clip(0.05, *believable))), jac=True, bounds=bounds, tol=1e-8
    )
    return best.x[:-1], float(np.exp(best.x[-1])), best.fun * len(rows)
