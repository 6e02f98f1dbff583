"""Conformal p-values, from the scores of rows that did not help to fit the model."""

from collections.abc import Callable

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.detectors.core.thresholds import tie_margin
from oddrows.methods.sampling import shuffled
from oddrows.methods.subsets import present
from oddrows.preprocess.rows import Rows

_FOLDS = 5
_ENOUGH_SCORES = 5_000  # for p-values down to 0.0002

#: Fits to the first rows, and gives their scores and then those of the second, as fresh rows.
Refit = Callable[[Rows, Rows], tuple[Floats, Floats]]


def cross_fit(
    refit: Refit,
    rows: Rows,
    scores: Floats,
    seed: int | None,
    n_folds: int = _FOLDS,
    enough: int = _ENOUGH_SCORES,
) -> tuple[Ints, Floats]:
    """Hold out each fold in turn, until there are `enough` rows. Gives them and their scores.

    Each fit's scores are moved to the median of `scores`, since a score may leave out a constant.
    """
    labels = rows.labels
    content = rows.observed if labels is None else np.column_stack([rows.observed, labels])
    order, middle = shuffled(content, seed), np.median(scores)
    held: list[Ints] = []
    held_scores: list[Floats] = []
    for fold in range(min(n_folds, len(order))):
        held.append(order[fold::n_folds])
        others = np.delete(order, slice(fold, None, n_folds))
        own, fresh = refit(rows.take(others), rows.take(held[-1]))
        held_scores.append(fresh + (middle - np.median(own)))
        if sum(map(len, held)) >= enough:
            break
    return np.concatenate(held), np.concatenate(held_scores)


def conformal_p_values(scores: Floats, sorted_calibration: Floats) -> Floats:
    """(1 + calibration scores at least as high) / (1 + calibration scores)."""
    n = len(sorted_calibration)
    as_high = n - np.searchsorted(sorted_calibration, scores - tie_margin(scores))
    return np.where(np.isnan(scores), np.nan, (1 + as_high) / (1 + n))


def benjamini_hochberg(p_values: Floats, rate: float) -> Bools:
    """The most rows that can be flagged with an expected share `rate` of false flags."""
    ordered = np.sort(present(p_values))
    passing = ordered[ordered * len(ordered) <= rate * np.arange(1, len(ordered) + 1)]
    return p_values <= passing.max(initial=-1)
