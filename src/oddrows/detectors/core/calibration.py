"""Conformal p-values, from the scores of rows that did not help to fit the model."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.detectors.core.thresholds import tie_margin
from oddrows.preprocess.rows import Rows

_FOLDS = 5
_ENOUGH_SCORES = 5_000


def cross_fitted_scores(
    fit_and_score: Callable[[Rows, Rows], Floats], rows: Rows, seed: int | None
) -> Floats:
    """Scores of each fold in turn from a fit to the others, until there are enough."""
    folds = np.random.default_rng(seed).permutation(len(rows.values)) % _FOLDS
    scores: list[Floats] = []
    for fold in np.unique(folds):
        scores.append(fit_and_score(rows.take(folds != fold), rows.take(folds == fold)))
        if sum(map(len, scores)) >= _ENOUGH_SCORES:
            break
    return np.concatenate(scores)


def conformal_p_values(scores: Floats, sorted_calibration: Floats) -> Floats:
    """(1 + calibration scores at least as high) / (1 + calibration scores)."""
    n = len(sorted_calibration)
    as_high = n - np.searchsorted(sorted_calibration, scores - tie_margin(scores))
    return np.where(np.isnan(scores), np.nan, (1 + as_high) / (1 + n))


def benjamini_hochberg(p_values: Floats, rate: float) -> Bools:
    """The most rows that can be flagged with an expected share `rate` of false flags."""
    ordered = np.sort(p_values[~np.isnan(p_values)])
    passing = ordered[ordered * len(ordered) <= rate * np.arange(1, len(ordered) + 1)]
    return p_values <= passing.max(initial=-1)
