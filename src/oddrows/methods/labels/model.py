"""The odds that a label is wrong.

Three base classifiers give each of a row's candidate classes a probability: its neighbours in the
forest, and Student t densities with a covariance for each class and with a pooled one. None sees
the row's own label, beyond its part in growing the trees.
"""

from __future__ import annotations

import math
from typing import Annotated, NamedTuple

import numpy as np
from scipy.special import expit

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.blas import one_blas_thread
from oddrows.methods.forest.neighbourhoods import Candidates
from oddrows.methods.labels.class_densities import ClassDensities, main_axes
from oddrows.methods.labels.noise import Noise
from oddrows.methods.labels.pair_flips import PairFlips
from oddrows.methods.labels.predictions import ClassPredictions
from oddrows.methods.labels.stacking import N_BASE_CLASSIFIERS, base_log_proba, fit_coef
from oddrows.schema import Range, Shape

#: A class with fewer rows than this is tiny.
TINY_CLASS = 10
#: Log odds of 1 to 3: a label is worth a look well before it is more likely wrong than right.
LEAST_THRESHOLD = math.log(1 / 3)

# However clean the training labels, a later one may be wrong.
_LEAST_NOISE = 0.008
_LEAST_MARGIN = 0.5
_BIAS_GRID = np.linspace(0, 4, 81)
_LEAST_WEIGHT, _TINY_CLASS_WEIGHT = 0.01, 0.5
_MOST_LOG_ODDS = 30.0


class LabelModel(NamedTuple):
    densities: ClassDensities
    #: The base classifiers' weights.
    coef: Annotated[Floats, Shape(N_BASE_CLASSIFIERS), Range(above=0)]
    #: The share of labels that are wrong at random; 0 if none can be told from a right one.
    noise: Annotated[float, Range(0, 0.5)]
    #: The log odds that a training row's label gains by having shaped the trees.
    in_sample_bias: Annotated[float, Range(0, 100)]
    #: The squared distance from their class within which nearly all rows lie.
    inlier_distance: float
    #: How many training rows carry each label.
    counts: Annotated[Ints, Shape("classes"), Range(0)]
    pair_flips: PairFlips = PairFlips()
    #: Whether the classes overlap so much that `noise` is a cautious estimate.
    is_overlapping: bool = False

    @classmethod
    def fit(
        cls, features: Floats, found: Candidates, out_of_bag: Candidates, counts: Ints
    ) -> tuple[LabelModel, Floats]:
        """The model, and a weight for each of these labelled rows.

        `out_of_bag` covers the first rows, which must be a uniform sample. All the trees rank rows
        best, but only those that did not draw a row show how much noise there is.
        """
        labels, n_classes = found.classes[0], len(counts)
        uniform = slice(out_of_bag.classes.shape[1])
        own, rival = found.sums[0], found.sums[1:].max(axis=0)
        weights = 2 * own / np.maximum(own + rival, np.finfo(float).tiny)
        least_weights = np.where(counts[labels] < TINY_CLASS, _TINY_CLASS_WEIGHT, _LEAST_WEIGHT)
        flips = PairFlips()
        with one_blas_thread():
            axes = main_axes(features, n_classes)
            # Suspect rows lose weight in the densities, and twice more if there are pair flips.
            for step in range(4):
                weights = weights.clip(least_weights, 1)
                densities = ClassDensities.fit(features, axes, labels, weights, n_classes)
                logs, _ = densities.log_densities(
                    features[uniform], out_of_bag.classes, labels[uniform], weights[uniform]
                )
                held_out = base_log_proba(out_of_bag.sums, logs, n_classes)
                predictions = ClassPredictions.of(held_out.sum(axis=0), out_of_bag.classes)
                flips = PairFlips.find(predictions, n_classes) if step == 1 else flips
                noise = Noise.estimate(held_out, out_of_bag.classes, n_classes, flips)
                if step == 3 and noise.is_overlapping:
                    flips = PairFlips()  # overlapping classes give one-way errors too

                logs, squares = densities.log_densities(features, found.classes, labels, weights)
                log_proba = base_log_proba(found.sums, logs, n_classes)
                flip_rates = flips.rate(found.classes[:, uniform], labels[uniform])
                coef = fit_coef(log_proba[..., uniform], n_classes, noise.bounds, flip_rates)[0]
                limit = float(np.quantile(squares[0], 0.99, weights=weights, method="inverted_cdf"))
                model = cls(
                    densities, coef, noise.rate, 0.0, limit, counts, flips, noise.is_overlapping
                )
                log_odds = model._log_odds(log_proba, squares, found.classes)[0]
                is_flipped = flips.rate(predictions.predicted, labels[uniform]) > 0
                if step == 3 or (step == 1 and not len(flips.pairs)):
                    break
                weights = expit(-log_odds)
                weights[uniform][is_flipped] = 0
        # The bias makes the probabilities add up to the number of wrong labels.
        shares = expit(log_odds[uniform] + _BIAS_GRID[:, None]).mean(axis=1)
        bias = np.interp(noise.rate + is_flipped.mean(), shares, _BIAS_GRID)
        return model._replace(in_sample_bias=float(bias)), weights

    @property
    def wrong_share(self) -> float:
        """The estimated share of wrong labels, at random and by pair flips."""
        flips = self.pair_flips.listed()
        n_flipped = sum(self.counts[c] * rate / (1 - rate) for c, _, rate in flips)
        return float(self.noise + n_flipped / self.counts.sum())

    @property
    def threshold(self) -> float:
        """The log odds above which a label is flagged.

        Amid much noise the odds start high, and the evidence must still be against the label.
        """
        if not self.noise:
            return LEAST_THRESHOLD
        prior = np.log(self.noise / (len(self.counts) - 1) / (1 - self.noise))
        return max(LEAST_THRESHOLD, float(prior) + self.in_sample_bias + _LEAST_MARGIN)

    def judge(
        self, features: Floats, found: Candidates, labels: Ints, own: Ints, weights: Floats
    ) -> tuple[Floats, Ints]:
        """The log odds that each label is wrong, and each row's likeliest class.

        `own` is the label of the training row that each row equals, or -1, with that row's weight.
        """
        logs, squares = self.densities.log_densities(features, found.classes, own, weights)
        log_odds, margins, rivals = self._log_odds(
            base_log_proba(found.sums, logs, len(self.counts)), squares, found.classes, labels >= 0
        )
        log_odds += self.in_sample_bias * (own == labels)
        if not (self.noise or len(self.pair_flips.pairs)):
            # Overlapping classes still rank their labels, though all stay under the threshold.
            ceiling = self.threshold - _LEAST_MARGIN if self.is_overlapping else -np.inf
            log_odds = -np.logaddexp(-log_odds, -ceiling)
        is_outvoted = (margins > 0) | (log_odds > self.threshold)
        return log_odds, np.where(is_outvoted, rivals, found.classes[0])

    def _log_odds(
        self, log_proba: Floats, squares: Floats, candidates: Ints, is_labelled: Bools | bool = True
    ) -> tuple[Floats, Floats, Ints]:
        """The log odds against each first candidate, its best rival's margin, and that rival."""
        rows, labels = np.arange(candidates.shape[1]), candidates[0]
        logits = sum(map(np.multiply, self.coef, log_proba))
        logits = np.where(
            self.counts[candidates] > 0, logits, -_MOST_LOG_ODDS * (1 + self.coef.sum())
        )
        counts, noise = np.maximum(self.counts[labels], 1), max(self.noise, _LEAST_NOISE)
        # A class cannot have received more wrong labels than it has rows.
        at_random = np.minimum(noise / (len(self.counts) - 1), counts / self.counts.sum())
        by_flip = self.pair_flips.rate(candidates, labels) * is_labelled
        priors = np.log((at_random + by_flip) / (1 - noise))
        best = 1 + (logits + priors)[1:].argmax(axis=0)
        margins = logits[best, rows] - logits[0]
        # A tiny class is hard to predict, so its label stands unless the row fits the rival.
        is_distinct = (counts < TINY_CLASS) & (squares[best, rows] > self.inlier_distance)
        margins = np.where(is_distinct & is_labelled, np.minimum(margins, 0), margins)
        log_odds = (margins + priors[best, rows]).clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)
        return log_odds, margins, candidates[best, rows]
