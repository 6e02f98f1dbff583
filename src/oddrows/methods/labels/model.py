"""The odds that a label is wrong.

Three base classifiers give each of a row's candidate classes a probability: its neighbours in the
forest, and Student t densities with a covariance for each class and with a pooled one. None sees
the row's own label, beyond its part in growing the trees.
"""

from __future__ import annotations

import math
from functools import reduce
from typing import Annotated, NamedTuple

import numpy as np
from scipy.special import expit

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.pool import one_blas_thread
from oddrows.methods.forest.neighbourhoods import Candidates
from oddrows.methods.labels.class_densities import ClassDensities, main_axes
from oddrows.methods.labels.noise import (
    N_BASE_CLASSIFIERS,
    LabelBlocks,
    Noise,
    Predictions,
    fit_coef,
    least_proba,
)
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
_CERTAIN = 30.0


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
    blocks: LabelBlocks = LabelBlocks()
    #: Whether the classes overlap so much that `noise` is only a lower bound.
    is_overlapping: bool = False

    @classmethod
    def fit(
        cls, features: Floats, found: Candidates, out_of_bag: Candidates, counts: Ints
    ) -> tuple[LabelModel, Floats]:
        """The model, and a weight for each of these labelled rows.

        `out_of_bag` covers the first rows, which must be a uniform sample. All the trees rank rows
        best, but only those that did not draw a row show how much noise there is.
        """
        labels, few = found.classes[0], slice(out_of_bag.classes.shape[1])
        own, rival = found.sums[0], found.sums[1:].max(axis=0)
        weights = 2 * own / np.maximum(own + rival, np.finfo(float).tiny)
        least_weights = np.where(counts[labels] < TINY_CLASS, _TINY_CLASS_WEIGHT, _LEAST_WEIGHT)
        blocks, n_classes = LabelBlocks(), len(counts)
        with one_blas_thread():
            axes = main_axes(features, n_classes)
            # Suspect rows lose weight in the densities, twice more if they come in blocks.
            for step in range(4):
                weights = weights.clip(least_weights, 1)
                densities = ClassDensities.fit(features, axes, labels, weights, n_classes)
                logs, _ = densities.measure(
                    features[few], out_of_bag.classes, labels[few], weights[few]
                )
                unbiased = _log_proba(out_of_bag.sums, logs, n_classes)
                logs, squares = densities.measure(features, found.classes, labels, weights)
                log_proba = _log_proba(found.sums, logs, n_classes)
                predictions = Predictions.of(unbiased.sum(axis=0), out_of_bag.classes)
                blocks = LabelBlocks.find(predictions, n_classes) if step == 1 else blocks
                noise = Noise.estimate(unbiased, out_of_bag.classes, n_classes, blocks)
                block_rates = blocks.rate(found.classes[:, few], labels[few])
                coef = fit_coef(log_proba[..., few], n_classes, noise.bounds, block_rates)[0]
                limit = float(np.quantile(squares[0], 0.99, weights=weights, method="inverted_cdf"))
                model = cls(densities, coef, noise.rate, 0.0, limit, counts, blocks, noise.is_bound)
                log_odds = model._log_odds(log_proba, squares, found.classes)[0]
                in_block = blocks.rate(predictions.predicted, labels[few]) > 0
                if step == (3 if len(blocks.pairs) else 1):
                    break
                weights = expit(-log_odds)
                weights[few][in_block] = 0
        # The bias makes the probabilities add up to the number of wrong labels.
        shares = expit(log_odds[few] + _BIAS_GRID[:, None]).mean(axis=1)
        bias = np.interp(noise.rate + in_block.mean(), shares, _BIAS_GRID)
        return model._replace(in_sample_bias=float(bias)), weights

    @property
    def wrong_share(self) -> float:
        """The estimated share of wrong labels, at random and in blocks."""
        in_blocks = sum(self.counts[c] * rate / (1 - rate) for c, _, rate in self.blocks.listed())
        return float(self.noise + in_blocks / self.counts.sum())

    @property
    def threshold(self) -> float:
        """The log odds above which a label is flagged.

        Amid much noise the odds start high, and the evidence must still be against the label.
        """
        if not self.noise:
            return LEAST_THRESHOLD
        prior = np.log(self.noise / (len(self.counts) - 1) / (1 - self.noise))
        return max(LEAST_THRESHOLD, float(prior) + self.in_sample_bias + _LEAST_MARGIN)

    def describe(self, classes: list[object]) -> list[str]:
        """Notes on how far the labels can be judged, and on each block of wrong ones."""
        notes = [
            f"About {rate:.0%} of the rows that look like {classes[true]} are labelled "
            f"{classes[given]}, which suggests one cause."
            for true, given, rate in self.blocks.listed()
        ]
        if self.is_overlapping and self.noise:
            notes.append(
                "The classes overlap, as they do for an outcome, so only the labels that are "
                "plainly out of place are called wrong."
            )
        elif self.is_overlapping and not notes:
            notes.append(
                "The classes overlap, as they do for an outcome. A wrong label cannot be told "
                "from an unlikely one, so no label is called wrong; only cells are checked."
            )
        elif not self.noise and not notes:
            notes.append(
                "The columns do not predict the labels better than chance, so no label is called "
                "wrong; only cells are checked."
            )
        return notes

    def judge(
        self, features: Floats, found: Candidates, labels: Ints, own: Ints, weights: Floats
    ) -> tuple[Floats, Ints]:
        """The log odds that each label is wrong, and each row's likeliest class.

        `own` is the label of the training row that each row equals, or -1, with that row's weight.
        """
        logs, squares = self.densities.measure(features, found.classes, own, weights)
        log_odds, margins, rivals = self._log_odds(
            _log_proba(found.sums, logs, len(self.counts)), squares, found.classes, labels >= 0
        )
        log_odds += self.in_sample_bias * (own == labels)
        if not (self.noise or len(self.blocks.pairs)):
            # Overlapping classes still rank their labels, though all stay under the threshold.
            ceiling = self.threshold - _LEAST_MARGIN if self.is_overlapping else -np.inf
            log_odds = -np.logaddexp(-log_odds, -ceiling)
        is_outvoted = (margins > 0) | (log_odds > self.threshold)
        return log_odds, np.where(is_outvoted, rivals, found.classes[0])

    def _log_odds(
        self, log_proba: Floats, squares: Floats, candidates: Ints, is_labelled: Bools | bool = True
    ) -> tuple[Floats, Floats, Ints]:
        """Against each row's first candidate: the log odds, the best rival's margin, and that."""
        rows, labels = np.arange(candidates.shape[1]), candidates[0]
        support = sum(map(np.multiply, self.coef, log_proba))
        support = np.where(self.counts[candidates] > 0, support, -_CERTAIN * (1 + self.coef.sum()))
        counts, noise = np.maximum(self.counts[labels], 1), max(self.noise, _LEAST_NOISE)
        # A class cannot have received more wrong labels than it has rows.
        inflow = np.minimum(noise / (len(self.counts) - 1), counts / self.counts.sum())
        priors = np.log((inflow + self.blocks.rate(candidates, labels) * is_labelled) / (1 - noise))
        best = 1 + (support + priors)[1:].argmax(axis=0)
        margins = support[best, rows] - support[0]
        # Too few rows speak for a tiny class, so its label stands unless the row fits the rival.
        is_distinct = (counts < TINY_CLASS) & (squares[best, rows] > self.inlier_distance)
        margins = np.where(is_distinct & is_labelled, np.minimum(margins, 0), margins)
        log_odds = (margins + priors[best, rows]).clip(-_CERTAIN, _CERTAIN)
        return log_odds, margins, candidates[best, rows]


def _log_proba(class_sums: Floats, log_densities: Floats, n_classes: int) -> Floats:
    """Base classifiers x candidates x n."""
    densities = np.exp(log_densities - log_densities.max(axis=1, keepdims=True))
    shares = np.concatenate([class_sums[None], densities])
    # A running sum keeps one order of addition, which a plain sum changes for a lone row.
    shares /= np.maximum(reduce(np.add, shares.swapaxes(0, 1))[:, None], np.finfo(float).tiny)
    shares += least_proba(n_classes)[:, None, None]
    return np.log(shares, out=shares)
