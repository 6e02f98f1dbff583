"""Where a column's values end, which a prediction with long tails does not know."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.cells.odds import densities
from oddrows.methods.cells.prediction.regression import Prediction
from oddrows.methods.cells.records import for_one_model
from oddrows.methods.cells.scales import Scales, spread_of
from oddrows.methods.ordered import nearest_quantile
from oddrows.schema import Shape

# The limits stand off from the outermost values by this share of their range.
_MARGIN = 0.02
_ROWS_PREDICTED = 250
_RANGES_OUT = 2
# Prior counts of clean values below 0 and past each limit. Few positive columns allow negatives.
_PRIOR_COUNTS = np.array([0.02, 0.5, 0.5])


class Limits(NamedTuple):
    """For each column, about its least and greatest clean value."""

    lows: Annotated[Floats, Shape("models")]
    highs: Annotated[Floats, Shape("models")]
    #: The log of the factor by which values below 0, below the least and above the greatest are
    #: rarer than the predictions expect.
    log_rarities: Annotated[Floats, Shape("models", 3)]

    #: Past the limits and the prediction, the density falls by this further power of the distance.
    #: A precise prediction's large residuals are ordinary values, which stay within the limits.
    decays: Annotated[Floats, Shape("models")]
    is_positive: Annotated[Bools, Shape("models")]

    @classmethod
    def fit(
        cls, ordered: Floats, prediction: Prediction, scale: Scales, residuals: Floats, rate: float
    ) -> Limits:
        """For one column's sorted values, of which a share `rate` is wrong."""
        n_rows, n_errors = len(ordered), rate * len(ordered)
        n_trimmed = min(int(2 + n_errors), (n_rows - 1) // 2)
        ends = scale.forward(ordered[[n_trimmed, -1 - n_trimmed]], 0)
        ends += _MARGIN * np.ptp(ends) * np.array([-1, 1])
        low, high = scale.inverse(ends, 0)
        centres, spreads = (part[:_ROWS_PREDICTED] for part in prediction)
        z = (np.append(scale.forward(np.zeros(1), 0), ends)[:, None] - centres) / spreads
        below = densities.share_below(residuals, z).mean(axis=1)
        expected = n_rows * np.array([below[0], below[1], 1 - below[2]])
        seen = np.array([(ordered < 0).sum(), (ordered < low).sum(), (ordered > high).sum()])
        clean = np.maximum(seen - 1 - np.array([3, 0.5, 0.5]) * n_errors, 0) + _PRIOR_COUNTS
        log_rarities = np.log(np.minimum(clean / (expected + 0.2), 1))
        sharpness = 1 - 2 * nearest_quantile(spreads, 0.5) / spread_of(scale.forward(ordered, 0))
        fields = (low, high, log_rarities, 3 * max(sharpness, 0.0), ordered[n_trimmed] >= 0)
        return cls._make(for_one_model(*fields))

    def clip_near(self, values: Floats, columns: Ints | int) -> Floats:
        """An extreme predictor can carry a prediction anywhere, so it stops a few ranges out."""
        low, high = self.lows[columns], self.highs[columns]
        return values.clip(low - _RANGES_OUT * (high - low), high + _RANGES_OUT * (high - low))

    def are_passed(self, values: Floats, columns: Ints | int) -> Bools:
        return (values < self.lows[columns]) | (values > self.highs[columns])

    def log_rarity(self, values: Floats, columns: Ints) -> Floats:
        passed = np.array([values < 0, values < self.lows[columns], values > self.highs[columns]])
        return (passed * self.log_rarities.T.take(columns, axis=1)).min(axis=0)
