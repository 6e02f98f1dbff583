"""How often a column holds each value: a smooth density, round numbers, and repeats."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.cells.distinct import DistinctValues
from oddrows.methods.cells.odds import densities
from oddrows.methods.cells.prediction.regression import Prediction
from oddrows.methods.cells.scales import Scales, spread_of
from oddrows.methods.ordered import quantile, quantiles, runs_of
from oddrows.methods.subsets import spaced
from oddrows.schema import Lengths, Range, Shape, require

_POWERS = 10.0 ** np.arange(6, -9, -1)
# The share of all values on a grid that end in no, one, two, and three or more zeros.
_EVEN_SHARES = np.array([0.9, 0.09, 0.009, 0.001])
_NOVELTIES = 1 / (1 + 2.0 ** np.arange(-3, 15))[:, None]
# Each count of other rows is lowered by this, as in Kneser and Ney's smoothing.
_DISCOUNT = 0.75
#: Where the novelty is lower, the values are as good as a closed list.
CLOSED = 0.01
#: No prediction is finer than this share of the column's spread.
FINEST = 0.003

_Positive = Annotated[Floats, Shape("models"), Range(above=0)]


class Marginals(NamedTuple):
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
    log_novelties: Annotated[Floats, Shape("models", densities.N_POINTS)]
    #: The values that recur, and the probability that each is drawn again.
    repeated: Annotated[DistinctValues, Lengths(runs="models")]
    shares: Annotated[Floats, Shape(None), Range(0, 1)]

    def validate(self) -> None:
        require(len(self.shares) == len(self.repeated.values), "every repeated value has a share")

    @classmethod
    def fit(cls, ordered: Floats, scale: Scales, is_date: bool) -> Marginals:
        """For one column's sorted values."""
        n_rows, (values, counts) = len(ordered), runs_of(ordered)
        step = float(is_multiple(ordered, 1.0).mean() > 0.97) if is_date else step_of(ordered)
        scaled = scale.forward(ordered, 0)
        centre, spread = quantiles(scaled, [0.5])[0], spread_of(scaled)
        density = densities.fit_values((scaled - centre) / spread)
        z = (scale.forward(values, 0) - centre) / spread
        chances = _chances(density, 0, z, step / scale.jacobian(values, 0) / spread)
        heaping = np.ones(5)
        if step and not is_date:
            heaping = _heaping(values, counts, step)
            chances *= heaping[roundness(values, step)]
        others = np.maximum(counts - 1 - _DISCOUNT, 0) / n_rows
        # A value that does not recur adds the novelty's logarithm, and a term that it leaves alone.
        recurs = others > 0
        mixed = (1 - _NOVELTIES) * others[recurs] + _NOVELTIES * chances[recurs]
        fits = (np.log(mixed) * counts[recurs]).sum(axis=1)
        fits += np.log(_NOVELTIES[:, 0]) * counts[~recurs].sum()
        novelty = max(float(_NOVELTIES[fits.argmax(), 0]), 2 / (n_rows + 2))
        # As in Witten and Bell's smoothing, new values come at least as often as they have so far.
        # So those that recur only a few times each, in a tail or a panel, are no closed list.
        log_distinct_share = densities.fit_values(z) - density + np.log(len(values) / n_rows)
        log_novelties = log_distinct_share.clip(np.log(novelty), 0)
        resolution = _resolution(values, counts, step)
        fields = (centre, spread, density, step, resolution, heaping, log_novelties)
        repeats = DistinctValues.of(values[recurs]), (1 - novelty) * others[recurs]
        return cls._make([*(np.array([field]) for field in fields), *repeats])

    def widen(self, prediction: Prediction, columns: Ints | int, scales: Scales) -> Prediction:
        """With the variance that the rounding of the values adds."""
        rounding = 0.4 * self.resolutions[columns] / scales.linear_width[columns]
        rounding = rounding / np.cosh(prediction.centres.clip(-230, 230))
        variances = prediction.spreads**2 + rounding**2 + (FINEST * self.spreads[columns]) ** 2
        return Prediction(prediction.centres, np.sqrt(variances))

    def standardise(self, scaled: Floats, columns: Ints | int) -> Floats:
        return (scaled - self.centres[columns]) / self.spreads[columns]

    def weights(self, values: Floats, columns: Ints, scales: Scales, is_inside: Bools) -> Floats:
        """Outside the limits, a new value is no surprise, and a few equal ones prove nothing."""
        z, steps = self.standardise(scales.forward(values, columns), columns), self.steps[columns]
        widths = steps / scales.jacobian(values, columns) / self.spreads[columns]
        novelty = np.where(is_inside, self.novelty(z, columns), 1)
        heaping = self.heaping[columns, roundness(values, steps + (steps == 0))]
        found = self.repeated.find(values, columns)
        shares = self.shares[found] * ((found >= 0) & is_inside) if len(self.shares) else 0
        return novelty * heaping + shares / _chances(self.log_densities, columns, z, widths)

    @property
    def is_closed(self) -> Bools:
        """Whether nearly every value recurs, somewhere in each column's range."""
        return self.log_novelties.min(axis=1) < np.log(CLOSED)

    def novelty(self, z: Floats, columns: Ints) -> Floats:
        return np.exp(np.minimum(densities.look_up(self.log_novelties, columns, z), 0))

    def is_alone(self, values: Floats, columns: Ints) -> Bools:
        """Whether each is there, and is none of its column's recurring values."""
        return (self.repeated.find(values, columns) < 0) & (values == values)


def is_multiple(values: Floats, steps: Floats | float) -> Bools:
    """Allows for numbers that were once held in single precision."""
    ratios = values / steps
    return np.abs(ratios - np.rint(ratios)) <= np.minimum(1e-7 * np.abs(ratios) + 1e-9, 2e-3)


def step_of(ordered: Floats) -> float:
    """The largest power of ten of which nearly all values are multiples; 0 if there is none.

    >>> step_of(np.array([1.25, 3.5, 7.0, 7.01]))
    0.01
    """
    some = spaced(ordered, 400)
    some = some[some != 0]
    if not len(some):
        return 1.0
    size, gaps = np.abs(some[len(some) // 2]), np.diff(some)
    usual_gap = quantile(gaps[gaps > 0], 0.5) if gaps.any() else size
    usable = _POWERS[(size < 1e10 * _POWERS) & (1.01 * usual_gap > _POWERS)]
    fitting = usable[is_multiple(some, usable[:, None]).mean(axis=1) >= 0.97]
    return float(fitting[0]) if len(fitting) else 0.0


def roundness(values: Floats, steps: Floats | float) -> Ints:
    """0 for a value off the grid, and otherwise 1 and its number of trailing zeros, up to 3."""
    return is_multiple(values, steps * 10.0 ** np.arange(4)[:, None]).sum(axis=0)


def _heaping(values: Floats, counts: Ints, step: float) -> Floats:
    # A value that is common for its own sake says little of round numbers at large.
    seen = np.bincount(roundness(values, step), np.sqrt(counts), 5)
    possible = np.maximum(_EVEN_SHARES, min(1 / ((values[-1] - values[0]) / step + 1), 0.1))
    on_grid = (seen[1:] + 10 * possible) / (seen[1:].sum() + 10) / possible
    return np.append(max(seen[0] - _DISCOUNT, 0.3) / seen.sum(), on_grid)


def _chances(tables: Floats, columns: Ints | int, z: Floats, widths: Floats | float) -> Floats:
    """The probability of standardised values, rounded to `widths`, under the smooth density."""
    return (np.exp(densities.look_up(tables, columns, z)) * np.maximum(widths, 1e-5)).clip(1e-12, 1)


def _resolution(values: Floats, counts: Ints, step: float) -> float:
    """The step, or the least gap between common values if those are nearly all that there are."""
    is_common = counts >= max(3, 0.02 * counts.sum())
    if is_common.sum() < 2 or counts[is_common].sum() < 0.9 * counts.sum():
        return max(step, 1e-100)
    return float(max(step, np.diff(values[is_common]).min()))
