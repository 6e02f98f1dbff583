"""How a table's columns go together: linear regressions among their normal scores."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import special

from oddrows.arrays import Floats, Ints
from oddrows.methods.subsets import present

# The ridge penalty, which weighs as much as one standardised row.
_RIDGE = 1.0
_LARGEST_LEVERAGE = 0.9


def normal_scores(reference: Floats, values: Floats) -> Floats:
    """The normal quantile of each value's mid-rank in `reference`. NaN stays NaN."""
    levels, counts = np.unique(present(reference), return_counts=True)
    if not len(levels):
        return np.full(len(values), np.nan)
    scores = special.ndtri((np.cumsum(counts) - counts / 2) / counts.sum())
    return np.where(np.isnan(values), np.nan, np.interp(values, levels, scores))


class PairedFeatures(NamedTuple):
    """Rows of the history and of the new file, standardised by the first. NaN is missing."""

    before: Floats
    after: Floats
    #: The table's column that each feature comes from.
    column_indices: Ints

    @classmethod
    def of(cls, before: Floats, after: Floats, column_indices: Ints) -> PairedFeatures:
        """Every feature must vary in `before`."""
        centre, spread = np.nanmean(before, axis=0), np.nanstd(before, axis=0)
        return cls((before - centre) / spread, (after - centre) / spread, column_indices)

    def without(self, *columns: int) -> PairedFeatures:
        kept = ~np.isin(self.column_indices, columns)
        return PairedFeatures(self.before[:, kept], self.after[:, kept], self.column_indices[kept])

    def residuals(self, before: Floats, after: Floats) -> tuple[Floats, Floats]:
        """What the features leave unexplained of a target. The history's are leave-one-out."""
        known = ~np.isnan(before)
        design = [np.c_[np.ones(len(side)), np.nan_to_num(side)] for side in self[:2]]
        centre = before[known].mean()
        fitted, predicted = _ridge(design[0][known], before[known] - centre, design[1])
        left = before - centre
        left[known] -= fitted
        return left, after - centre - predicted

    def all_residuals(self) -> tuple[Floats, Floats, Floats]:
        """Each feature's residuals on all the others, before and after; and their coefficients."""
        before, after = np.nan_to_num(self.before), np.nan_to_num(self.after)
        precision = _inverse_gram(before)
        weights = precision / np.diag(precision)
        left = before @ weights
        # A row's leverage in one feature's regression is its whole leverage, less that feature's.
        leverage = np.sum(before @ precision * before, axis=1, keepdims=True)
        leverage = leverage - left**2 * np.diag(precision)
        left /= 1 - np.minimum(leverage, _LARGEST_LEVERAGE)
        coefficients = np.eye(len(weights)) - weights
        # Adding 0 times a feature keeps its NaN.
        return left + 0 * self.before, after @ weights + 0 * self.after, coefficients

    def exchange_gains(self) -> Floats:
        """For each pair of features, how much exchanging them lowers the new rows' distances."""
        before, after = np.nan_to_num(self.before), np.nan_to_num(self.after)
        precision = len(before) * _inverse_gram(before)
        moments = after.T @ after / len(after)
        return 2 * _of_gaps(precision @ moments) - _of_gaps(precision) * _of_gaps(moments)

    def orientation(self, before: Floats, after: Floats) -> tuple[Floats, Floats]:
        """For two other columns, n x 2: a score that changes its sign if they are exchanged.

        It is fitted to be 1 in the history, so its mean there says how well the two can be told
        apart: from 0, not at all, to 1.
        """
        designs = []
        for pair, others in ((before, self.before), (after, self.after)):
            first, second = (normal_scores(before.ravel(), side) for side in pair.T)
            gap, side = first - second, np.sign(pair[:, 0] - pair[:, 1])
            context = np.c_[np.ones(len(pair)), first + second, np.nan_to_num(others)]
            designs.append(np.c_[side, side * (first + second), gap[:, None] * context])
        known = ~np.isnan(designs[0][:, 0])
        scores = np.full(len(before), np.nan)
        scores[known], new = _ridge(designs[0][known], np.ones(known.sum()), designs[1])
        return np.clip(scores, -1, 1), np.clip(new, -1, 1)


def _inverse_gram(design: Floats) -> Floats:
    gram = design.T @ design + _RIDGE * np.eye(design.shape[1])
    return np.linalg.inv(gram).astype(np.float64, copy=False)


def _ridge(design: Floats, target: Floats, new: Floats) -> tuple[Floats, Floats]:
    """Leave-one-out predictions of the target, and predictions for new rows."""
    projected = design @ _inverse_gram(design)
    weights = target @ projected
    leverage = np.minimum(np.sum(projected * design, axis=1), _LARGEST_LEVERAGE)
    return target - (target - design @ weights) / (1 - leverage), new @ weights


def _of_gaps(matrix: Floats) -> Floats:
    """The quadratic form of e_a - e_b, for every a and b."""
    diagonal = np.diag(matrix)
    return diagonal[:, None] + diagonal - matrix - matrix.T
