"""Counting labels against out-of-bag predictions, as in a confusion matrix."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.methods.grouping import place_in_group

#: A pair of classes is held as `first * CLASS_RANGE + second`.
CLASS_RANGE = 2**31


class ClassPredictions(NamedTuple):
    """Each row's label and predicted class, and how sure the prediction is."""

    labels: Ints
    predicted: Ints
    #: The share of the rows with that prediction that have a wider margin.
    ranks: Floats

    @classmethod
    def of(cls, logits: Floats, candidates: Ints) -> ClassPredictions:
        """From K x n arrays over each row's candidate classes, of which the first is its label."""
        predicted = np.take_along_axis(candidates, logits.argmax(axis=0)[None], axis=0)[0]
        second, first = np.sort(logits, axis=0)[-2:]
        places = place_in_group(predicted, np.argsort(second - first, kind="stable"))
        return cls(candidates[0], predicted, places / np.bincount(predicted)[predicted])

    def surest(self, share: float) -> ClassPredictions:
        """This share of the rows with each prediction."""
        return ClassPredictions._make(part[self.ranks < share] for part in self)

    def counts(self, predicted: Ints, labels: Ints) -> Ints:
        """How many rows have each of these pairs of a prediction and a label."""
        pairs, wanted = np.sort(self.pairs), predicted * CLASS_RANGE + labels
        return pairs.searchsorted(wanted, "right") - pairs.searchsorted(wanted)

    @property
    def pairs(self) -> Ints:
        return self.predicted * CLASS_RANGE + self.labels


def lower_bound(count: Ints | int, total: Ints | int) -> Floats:
    """A cautious estimate of a share: one standard error, and one row, less."""
    return np.maximum(count - np.sqrt(count) - 1, 0) / np.maximum(total, 1)
