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
from oddrows.kernels.label_evidence import class_distances
from oddrows.kernels.pool import one_blas_thread

#: A class with fewer rows than this is tiny.
TINY_CLASS = 10
N_WITNESSES = 3
#: Log odds of 1 to 3: a label is worth a look well before it is more likely wrong than right.
LEAST_CUT = math.log(1 / 3)

_MOST_AXES = 40
_FARTHEST = 4.0
_RIDGE = 0.003
_TAIL_DEGREES = 8
# A class's shape leans on the shared one as if on this many rows for each axis.
_BORROWED_ROWS = 0.5
# No witness may rule a class out: the forest's least share for one, then the shapes'.
_LEAST_SHARES = np.array([5e-3, 1e-3, 1e-3])[:, None, None]
_PULL_TO_EVEN = 3.0
_PULL_TO_CLEAN = 10.0
_LEAST_GAIN = 2.0
_MOST_BLEND_CELLS = 150_000
# However clean the training labels, a later one may be wrong.
_LEAST_NOISE = 0.005
_MOST_NOISE = 0.45
_LEAST_MARGIN = 0.5
_MOST_FAVOUR = 4.0
_LEAST_TRUST = 0.01
_CERTAIN = 30.0


class ClassShapes(NamedTuple):
    #: Features x axes. In these coordinates the shared shape is a unit ball.
    axes: Floats
    means: Floats
    #: For each class, the inverse of its covariance's Cholesky factor.
    whiteners: Floats
    #: Each class's sum of trust.
    sizes: Floats

    @classmethod
    def fit(
        cls, features: Floats, axes: Floats, labels: Ints, trust: Floats, n_classes: int
    ) -> ClassShapes:
        points, width = features.clip(-_FARTHEST, _FARTHEST) @ axes, axes.shape[1]
        sizes = np.bincount(labels, trust, n_classes).clip(min=1e-9)
        means, scatters = np.zeros((n_classes, width)), np.zeros((n_classes, width, width))
        for c in np.unique(labels):
            members, weights = points[labels == c], trust[labels == c]
            means[c] = weights @ members / sizes[c]
            scatters[c] = (members - means[c]).T * weights @ (members - means[c])
        shared, ridge = scatters.sum(axis=0) / sizes.sum(), _RIDGE * np.eye(width)
        borrowed = _BORROWED_ROWS * width
        own = (scatters + borrowed * shared) / (sizes + borrowed)[:, None, None] + ridge
        turn = np.linalg.inv(np.linalg.cholesky(shared + ridge)).T
        whiteners = np.linalg.inv(np.linalg.cholesky(turn.T @ own @ turn))
        return cls(axes @ turn, means @ turn, np.tril(whiteners), sizes)

    def measure(self, features: Floats, own: Ints, trust: Floats) -> tuple[Floats, Floats]:
        """2 x classes x n: log densities and squared distances, by own and by shared shape.

        Each row is first taken out of its `own` class, which it joined with weight `trust`.
        """
        # einsum, unlike BLAS, rounds a row the same way in any batch.
        points = np.einsum("ij,jk->ik", features.clip(-_FARTHEST, _FARTHEST), self.axes).T.copy()
        width, rows = len(points), np.arange(len(features))
        squares = np.zeros((2, len(self.means), len(rows)))
        class_distances(points, self.means, self.whiteners, squares)

        stretch = self.sizes[own] / np.maximum(
            self.sizes[own] - trust, np.minimum(0.3, self.sizes[own])
        )
        part = trust / (self.sizes[own] + _BORROWED_ROWS * width)
        rest, shrink = (
            np.maximum(1 - part, 0.02),
            np.maximum(1 - part * stretch * squares[0, own, rows], 0.02),
        )
        squares[:, own, rows] *= stretch**2
        squares[0, own, rows] *= rest / shrink
        logs = np.log1p(squares / _TAIL_DEGREES)
        logs *= -(_TAIL_DEGREES + width) / 2
        logs += np.log(self.sizes)[:, None]
        logs[0] += np.log(np.einsum("cii->ci", self.whiteners)).sum(axis=1, keepdims=True)
        logs[0, own, rows] += (width * np.log(rest) - np.log(shrink)) / 2
        return logs, squares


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
        least_trust = np.where(counts[labels] < TINY_CLASS, 0.5, _LEAST_TRUST)
        few = slice(_MOST_BLEND_CELLS // len(counts))
        with one_blas_thread():
            axes = _main_axes(features)
            for is_last in (False, True):
                trust = trust.clip(least_trust, 1)
                shapes = ClassShapes.fit(features, axes, labels, trust, len(counts))
                logs, squares = shapes.measure(features, labels, trust)
                testimony = _testimony(sums, logs)
                blend, noise, _ = _fit_blend(testimony[:, :, few], labels[few])
                distances = squares[0, labels, rows]
                reach = np.quantile(distances, 0.99, weights=trust, method="inverted_cdf")
                model = cls(shapes, blend, noise, 0.0, float(reach), counts)
                if not is_last:
                    trust = 1 - chance(model._verdict(testimony, squares, labels)[0])
            unbiased = _testimony(out_of_bag_sums.T[:, few], logs[:, :, few])
            _, noise, gain = _fit_blend(unbiased, labels[few])
        if gain < _LEAST_GAIN:
            return model._replace(noise=0.0), trust
        model = model._replace(noise=noise)
        log_odds = model._verdict(testimony, squares, labels)[0][few]
        shifts = np.linspace(0, _MOST_FAVOUR, 81)
        shares = chance(log_odds + shifts[:, None]).mean(axis=1)
        return model._replace(favour=float(np.interp(model.noise, shares, shifts))), trust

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
        rivals, counts = (
            _without(support, labels).argmax(axis=0),
            np.maximum(self.counts[labels], 1),
        )
        # A class cannot have received more wrong labels than it has rows.
        noise = max(self.noise, _LEAST_NOISE)
        inflow = np.minimum(noise / (len(self.counts) - 1), counts / self.counts.sum())
        margins = support[rivals, rows] - support[labels, rows]
        # Too few rows speak for a tiny class, so its label stands unless the row fits the rival.
        distinct = (labels >= 0) & (counts < TINY_CLASS) & (squares[0, rivals, rows] > self.reach)
        margins = np.where(distinct | (self.noise == 0), np.minimum(margins, 0), margins)
        likeliest = np.where((margins > 0) | (labels < 0), rivals, labels)
        return (margins + np.log(inflow / (1 - noise))).clip(-_CERTAIN, _CERTAIN), likeliest


def chance(log_odds: Floats | float) -> Floats:
    return 1 / (1 + np.exp(-log_odds))


def _without(by_class: Floats, labels: Ints) -> Floats:
    return np.where(np.arange(len(by_class))[:, None] == labels, -np.inf, by_class)


def _main_axes(features: Floats) -> Floats:
    """All the features, or a wide table's leading principal axes."""
    if features.shape[1] <= _MOST_AXES:
        return np.eye(features.shape[1])
    from sklearn.utils.extmath import randomized_svd

    points = features.clip(-_FARTHEST, _FARTHEST)
    return randomized_svd(points - points.mean(axis=0), _MOST_AXES, n_iter=4, random_state=0)[2].T


def _testimony(class_sums: Floats, log_densities: Floats) -> Floats:
    """Witnesses x classes x n: the log of each class's share."""
    densities = np.exp(log_densities - log_densities.max(axis=1, keepdims=True))
    shares = np.concatenate([class_sums[None], densities])
    # A running sum keeps one order of addition, which a plain sum changes for a lone row.
    shares /= np.maximum(shares.cumsum(axis=1)[:, -1:], np.finfo(float).tiny)
    shares += _LEAST_SHARES
    return np.log(shares, out=shares)


def _fit_blend(testimony: Floats, labels: Ints) -> tuple[Floats, float, float]:
    """The likeliest weights and noise, if a wrong label is any other class with equal chance.

    Also the log likelihood that they gain over guessing from the classes' sizes.
    """
    from scipy.optimize import minimize
    from scipy.special import softmax

    n_others, rows = testimony.shape[1] - 1, np.arange(len(labels))
    testimony = np.ascontiguousarray(testimony)
    even, for_label = np.full(N_WITNESSES, 1 / N_WITNESSES), testimony[:, labels, rows]

    def loss(guess: Floats) -> tuple[float, Floats]:
        blend, noise = guess[:-1], guess[-1]
        chances = softmax(np.tensordot(blend, testimony, 1), axis=0)
        right = chances[labels, rows]
        seen = (1 - noise) * right + noise * (1 - right) / n_others
        pull = (1 - noise - noise / n_others) * right / seen
        by_blend = (for_label - np.einsum("wci,ci->wi", testimony, chances)) @ pull
        by_noise = (((1 - right) / n_others - right) / seen).sum()
        penalty = _PULL_TO_EVEN * ((blend - even) ** 2).sum() + _PULL_TO_CLEAN * noise
        slopes = np.append(2 * _PULL_TO_EVEN * (blend - even) - by_blend, _PULL_TO_CLEAN - by_noise)
        return penalty - np.log(seen).sum(), slopes

    bounds = [(0.01, 5)] * N_WITNESSES + [(1e-3, _MOST_NOISE)]
    best = minimize(loss, np.append(even, 0.05), jac=True, bounds=bounds, tol=1e-7)
    guessing = np.log(np.bincount(labels)[labels] / len(labels)).sum()
    return best.x[:-1], float(best.x[-1]), float(-best.fun - guessing)
