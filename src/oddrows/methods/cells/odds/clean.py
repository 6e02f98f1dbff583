"""The density of a number that has no slip in it, given a prediction.

It is the prediction plus a residual, within the column's `limits`, and rounded and repeated as the
column's other values are (`marginals`).
"""

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.cells.odds import densities
from oddrows.methods.cells.odds.limits import Limits
from oddrows.methods.cells.odds.marginals import DISCRETE, MarginalDensities
from oddrows.methods.cells.prediction.regression import Prediction
from oddrows.methods.cells.scales import Scales
from oddrows.methods.subsets import true_cells
from oddrows.schema import Lengths, Shape

# A residual of so many of the column's spreads puts a value at its other end.
_OTHER_END = 2.5
# A 0 that is within so many spreads of its prediction may be meant.
_ZERO_WITHIN = 6.0


class CleanValues(NamedTuple):
    """For each numeric column. Methods take each value's column, and a prediction from `widen`."""

    scales: Annotated[Scales, Lengths(scales="models")]
    marginals: MarginalDensities
    limits: Limits
    #: The log density of standardised residuals.
    residuals: Annotated[Floats, Shape("models", densities.N_POINTS)]

    def widen(self, prediction: Prediction, columns: Ints | int) -> Prediction:
        """Allow for the rounding of the values."""
        return self.marginals.widen(prediction, columns, self.scales)

    def log_density(self, values: Floats, columns: Ints, prediction: Prediction) -> Floats:
        """The log density of the standardised residuals, before `weights` multiply it."""
        scaled, spreads = self.scales.forward(values, columns), self.marginals.spreads[columns]
        (low, high), centres = self._scaled_limits(columns), prediction.centres
        # An uncertain prediction that lies past the limits is moved back to them, or to the value.
        held = centres.clip(np.minimum(low, scaled), np.maximum(high, scaled))
        held = np.where(prediction.spreads > 0.1 * spreads, held, centres)
        logs = densities.look_up(self.residuals, columns, (scaled - held) / prediction.spreads)
        inside = scaled.clip(np.minimum(low, centres), np.maximum(high, centres))
        logs -= self.limits.decays[columns] * np.log1p(np.abs(scaled - inside) / spreads)
        return logs + self.limits.log_rarity(values, columns)

    def weights(self, values: Floats, columns: Ints) -> Floats:
        """How many times likelier each exact value is than a smooth density makes it."""
        is_inside = ~self.limits.are_passed(values, columns)
        return self.marginals.weights(values, columns, self.scales, is_inside)

    def is_novel(self, values: Floats, columns: Ints) -> Bools:
        """Whether each value is new, where its column's values nearly all recur."""
        z = self.marginals.standardise(self.scales.forward(values, columns), columns)
        is_discrete = self.marginals.new_value_probability(z, columns) < DISCRETE
        is_discrete &= ~self.limits.are_passed(values, columns)
        return is_discrete & self.marginals.is_alone(values, columns)

    def novel_cells(self, values: Floats) -> tuple[Ints, Ints]:
        """Of models x rows of values, the model and the row of each that `is_novel`."""
        discrete = np.flatnonzero(self.marginals.is_discrete)
        if not len(discrete):
            return discrete, discrete
        at, rows = true_cells(self.marginals.is_alone(values[discrete], discrete[:, None]))
        is_novel = self.is_novel(values[discrete[at], rows], discrete[at])
        return discrete[at[is_novel]], rows[is_novel]

    def may_be_zero(self, columns: Ints, prediction: Prediction) -> tuple[Bools, Bools]:
        """Whether 0 is close to each prediction; and whether its column has values near 0."""
        zeros = self.scales.forward(np.zeros(len(columns)), columns)
        reaches_zero = self._scaled_limits(columns)[0] - zeros < self.marginals.spreads[columns]
        return np.abs(prediction.standardise(zeros)) < _ZERO_WITHIN, reaches_zero

    def wrong_end(self, values: Floats, columns: Ints | int, prediction: Prediction) -> Ints:
        """0 or 1 for a value at its column's low or high end, far from its prediction; else -1."""
        scaled, spreads = self.scales.forward(values, columns), self.marginals.spreads[columns]
        is_inside = np.abs(scaled - scaled.clip(*self._scaled_limits(columns))) < spreads / 4
        offsets = (scaled - prediction.centres) / spreads
        return np.where(is_inside & (np.abs(offsets) > _OTHER_END), offsets > 0, -1)

    def unscaled(self, scaled: Floats, columns: Ints | int) -> Floats:
        """Expected values in the column's units. In a positive column, none is below 0."""
        values = self.scales.inverse(scaled, columns)
        return np.where(self.limits.is_positive[columns], np.maximum(values, 0), values)

    def _scaled_limits(self, columns: Ints | int) -> Floats:
        every = np.arange(len(self.residuals))
        return self.scales.forward(np.array(self.limits[:2]), every).take(columns, axis=1)
