"""The correction that makes a stated share hold for fresh rows too."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.detectors.core.calibration import Refit, cross_fit
from oddrows.detectors.core.thresholds import threshold_for_share
from oddrows.errors import InputError
from oddrows.methods.ordered import find_sorted
from oddrows.methods.sampling import Hashes, row_hashes
from oddrows.preprocess.rows import Rows
from oddrows.schema import Shape

# Folds, and rows to hold out: first a quick test for bias, and then a measurement with small folds,
# since leaving out many rows adds a bias of its own.
_STAGES = ((5, 300), (50, 1_000))
_STAGES_IF_SLOW = ((10, 300),)
_FEWEST_ROWS_FOR_BIAS = 20
# The bias is negligible in a table that has more rows than both of these limits.
_LONG_TABLE, _ROWS_PER_SQUARED_COLUMN = 5_000, 30
# The flags among held-out rows may differ by this part of the stated share, or by so many rows.
_TOLERANCE, _TOLERATED_ROWS = 0.2, 2
# A typical score may rise by this part of the 50%-90% gap, which takes 10% of normal ones to 12%.
_TOLERATED_RISE = 0.1


class InSampleBias(NamedTuple):
    """How much lower the training rows score than fresh ones would, at a stated share.

    Adding it to the training rows' scores, and to the threshold, keeps their flags and gives
    fresh rows the same share.
    """

    amount: float
    #: Of the training rows.
    hashes: Annotated[Hashes, Shape("distinct rows")]

    @classmethod
    def estimate(
        cls, refit: Refit, rows: Rows, scores: Floats, share: float, seed: int | None, is_slow: bool
    ) -> InSampleBias | None:
        """None if it is too small to matter. A refit that `is_slow` is made at most ten times."""
        n_rows, width = rows.values.shape
        most_rows = max(_LONG_TABLE, _ROWS_PER_SQUARED_COLUMN * width**2)
        if not _FEWEST_ROWS_FOR_BIAS <= n_rows <= most_rows:
            return None
        threshold = threshold_for_share(scores, share)
        middle, upper = np.quantile(scores, [0.5, 0.9])
        for n_folds, enough in _STAGES_IF_SLOW if is_slow else _STAGES:
            try:
                held, fresh = cross_fit(refit, rows, scores, seed, n_folds, enough)
            except InputError:  # the parameters need every row, as a large n_neighbors does
                return None
            excess = int((fresh > threshold).sum()) - int((scores[held] > threshold).sum())
            flags_agree = abs(excess) <= max(_TOLERANCE * share * len(held), _TOLERATED_ROWS)
            rise = np.median(fresh - scores[held])
            if flags_agree and rise <= _TOLERATED_RISE * (upper - middle):
                return None
        # A fresh row that equals a training row is flagged with it, whatever the amount.
        hashes, places, counts = np.unique(
            row_hashes(rows.observed), return_inverse=True, return_counts=True
        )
        is_unique = counts[places[held]] == 1
        if not is_unique.any():
            return None
        n_left = share * len(held) - np.count_nonzero(fresh[~is_unique] > threshold)
        share_left = np.clip(n_left / is_unique.sum(), 0, 1)
        amount = threshold_for_share(fresh[is_unique], share_left) - threshold
        return cls(amount, hashes) if amount > 0 else None

    def corrected(self, scores: Floats, rows: Rows) -> Floats:
        """The scores, with `amount` added for each row that equals a training row."""
        return scores + self.amount * (find_sorted(self.hashes, row_hashes(rows.observed)) >= 0)
