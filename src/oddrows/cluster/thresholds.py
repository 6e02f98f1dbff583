"""A threshold for `contamination` or `top`, from the scores of all rows."""

from functools import partial
from typing import Any

import numpy as np

from oddrows.arrays import Floats
from oddrows.cluster.blocks import ClusterBlocks
from oddrows.detectors.core.thresholds import just_above, threshold_for_count, threshold_for_share
from oddrows.methods.blockwise.blocks import run_together
from oddrows.methods.blockwise.selection import MOST_GATHERED, ranked_value


def threshold_from_all(scores: ClusterBlocks, share: Any, top: int | None) -> float:
    """The threshold that one process would choose."""

    def rank_of(n: int) -> int:
        return max(n - top, 0) if top else min(int((1 - share) * n), n - 1)

    (pivot,) = run_together(
        [ranked_value(np.ravel, rank_of, scores.n_rows, MOST_GATHERED // 10)], scores
    )
    ((values, counts),) = scores.totals([partial(_counts_near, pivot)], partial(_add_counts, pivot))
    return (
        threshold_for_count(values, top, counts)
        if top
        else threshold_for_share(values, share, counts)
    )


def _counts_near(pivot: float, block: Floats, counts: Floats | None = None) -> Floats:
    """Ascending scores, and the rows that each stands for.

    Scores that tie with the pivot are kept. All others count as the nearest on their side of it.
    """
    scores = block.ravel()
    low, high = -just_above(-pivot), just_above(pivot)
    below, above = (
        scores[scores < low].max(initial=-np.inf),
        scores[scores > high].min(initial=np.inf),
    )
    values, places = np.unique(scores.clip(below, above), return_inverse=True)
    return np.array([values, np.bincount(places, counts)])


def _add_counts(pivot: float, first: Floats, second: Floats) -> Floats:
    return _counts_near(pivot, *np.hstack([first, second]))
