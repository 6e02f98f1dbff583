"""How often a column holds each exact value, whatever the rest of the row."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.cells.distinct import DistinctValues
from oddrows.methods.cells.odds import densities
from oddrows.methods.cells.odds.rounding import (
    DISCOUNT,
    clock_step,
    fit_heaping,
    resolution_of,
    roundness,
    step_of,
    step_or_one,
)
from oddrows.methods.cells.prediction.regression import Prediction
from oddrows.methods.cells.records import for_one_model
from oddrows.methods.cells.scales import LARGEST_ASINH, Scales, spread_of
from oddrows.methods.ordered import runs_of, sorted_quantiles
from oddrows.schema import Lengths, Range, Shape, require

_NEW_PROBABILITIES = 1 / (1 + 2.0 ** np.arange(-3, 15))[:, None]
#: Where a new value is less probable than this, values come from a fixed list.
DISCRETE = 0.01
#: No prediction is finer than this share of the column's spread.
FINEST = 0.003

_Positive = Annotated[Floats, Shape("models"), Range(above=0)]


class MarginalDensities(NamedTuple):
    """For each column: a value is another row's, or is drawn afresh from a smooth density."""

    #: The centre and spread on the column's scale, and the log density of values so standardised.
    centres: Annotated[Floats, Shape("models")]
    spreads: _Positive
    log_densities: Annotated[Floats, Shape("models", densities.N_POINTS)]
    #: The power of ten to which values are rounded, or 0; and the usual gap between values.
    steps: Annotated[Floats, Shape("models"), Range(0)]
    resolutions: _Positive
    #: How much more often than by chance a value has each `roundness`.
    heaping: Annotated[Floats, Shape("models", 5), Range(above=0)]
    #: The log of the share of values that are drawn afresh, along the standardised values.
    log_new_probabilities: Annotated[Floats, Shape("models", densities.N_POINTS)]
    #: The values that recur, and the probability that each is drawn again.
    repeated: Annotated[DistinctValues, Lengths(runs="models")]
    shares: Annotated[Floats, Shape(None), Range(0, 1)]

    def validate(self) -> None:
        require(len(self.shares) == len(self.repeated.values), "every repeated value has a share")

    @classmethod
    def fit(cls, ordered: Floats, scale: Scales, is_date: bool) -> MarginalDensities:
        """For one column's sorted values."""
        n_rows, (values, counts) = len(ordered), runs_of(ordered)
        step = float(clock_step(ordered) == 1) if is_date else step_of(ordered)
        scaled = scale.forward(ordered, 0)
        centre, spread = sorted_quantiles(scaled, [0.5])[0], spread_of(scaled)
        density = densities.fit_values((scaled - centre) / spread)
        z = (scale.forward(values, 0) - centre) / spread
        probabilities = _probabilities(density, 0, z, step / scale.jacobian(values, 0) / spread)
        heaping = np.ones(5)
        if step and not is_date:
            heaping = fit_heaping(values, counts, step)
            probabilities *= heaping[roundness(values, step)]
        others = np.maximum(counts - 1 - DISCOUNT, 0) / n_rows
        # A value that does not recur adds the log probability of a new one, and a constant.
        recurs = others > 0
        mixed = (1 - _NEW_PROBABILITIES) * others[recurs] + _NEW_PROBABILITIES * probabilities[
            recurs
        ]
        fits = (np.log(mixed) * counts[recurs]).sum(axis=1)
        fits += np.log(_NEW_PROBABILITIES[:, 0]) * counts[~recurs].sum()
        p_new = max(float(_NEW_PROBABILITIES[fits.argmax(), 0]), 2 / (n_rows + 2))
        # As in Witten and Bell's smoothing, new values come at least as often as they have so far.
        # So those that recur only a few times each, in a tail or a panel, are no fixed list.
        log_distinct_share = densities.fit_values(z) - density + np.log(len(values) / n_rows)
        log_new_probabilities = log_distinct_share.clip(np.log(p_new), 0)
        resolution = resolution_of(values, counts, step)
        fields = (centre, spread, density, step, resolution, heaping, log_new_probabilities)
        repeats = DistinctValues.of(values[recurs]), (1 - p_new) * others[recurs]
        return cls._make([*for_one_model(*fields), *repeats])

    def widen(self, prediction: Prediction, columns: Ints | int, scales: Scales) -> Prediction:
        """With the variance that the rounding of the values adds."""
        rounding = 0.4 * self.resolutions[columns] / scales.linear_width[columns]
        rounding = rounding / np.cosh(prediction.centres.clip(-LARGEST_ASINH, LARGEST_ASINH))
        variances = prediction.spreads**2 + rounding**2 + (FINEST * self.spreads[columns]) ** 2
        return Prediction(prediction.centres, np.sqrt(variances))

    def standardise(self, scaled: Floats, columns: Ints | int) -> Floats:
        return (scaled - self.centres[columns]) / self.spreads[columns]

    def weights(self, values: Floats, columns: Ints, scales: Scales, is_inside: Bools) -> Floats:
        """How many times likelier each exact value is than the smooth density makes it.

        Outside the limits new values are expected, so repeats there count for nothing.
        """
        z, steps = self.standardise(scales.forward(values, columns), columns), self.steps[columns]
        widths = steps / scales.jacobian(values, columns) / self.spreads[columns]
        p_new = np.where(is_inside, self.new_value_probability(z, columns), 1)
        heaping = self.heaping[columns, roundness(values, step_or_one(steps))]
        found = self.repeated.find(values, columns)
        shares = self.shares[found] * ((found >= 0) & is_inside) if len(self.shares) else 0
        return p_new * heaping + shares / _probabilities(self.log_densities, columns, z, widths)

    @property
    def is_discrete(self) -> Bools:
        """Whether nearly every value recurs, somewhere in each column's range."""
        return self.log_new_probabilities.min(axis=1) < np.log(DISCRETE)

    def new_value_probability(self, z: Floats, columns: Ints) -> Floats:
        return np.exp(np.minimum(densities.look_up(self.log_new_probabilities, columns, z), 0))

    def is_alone(self, values: Floats, columns: Ints) -> Bools:
        """Whether each is present, and is none of its column's recurring values."""
        return (self.repeated.find(values, columns) < 0) & (values == values)


def _probabilities(
    tables: Floats, columns: Ints | int, z: Floats, widths: Floats | float
) -> Floats:
    """The probability of standardised values, rounded to `widths`, under the smooth density."""
    return (np.exp(densities.look_up(tables, columns, z)) * np.maximum(widths, 1e-5)).clip(1e-12, 1)
