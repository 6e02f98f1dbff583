"""The odds that a number is wrong, given a prediction of it from anywhere.

    odds = error rate x P(value | a slip) / P(value | no slip)

Without a slip the value is its prediction plus a residual (`densities`), within the column's
`limits`, and rounded and repeated as its other values are (`marginals`). With one, it is a true
value from that same distribution, put through one of the `slips`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.cells.odds import densities, slips
from oddrows.methods.cells.odds.limits import Limits
from oddrows.methods.cells.odds.marginals import CLOSED, Marginals, is_multiple
from oddrows.methods.cells.odds.shared_slips import LARGE, shared_slip
from oddrows.methods.cells.odds.slips import Slip
from oddrows.methods.cells.prediction.regression import Prediction
from oddrows.methods.cells.scales import Scales
from oddrows.methods.ordered import true_cells
from oddrows.schema import Allow, Lengths, Range, Shape

#: The log odds of a cell that is missing, or cannot be judged.
NO_EVIDENCE = -20.0

# Slips are weighed where a residual's density is below this, as a normal one's is from 2.6.
_SURPRISING = 0.015
# No prediction is finer than this share of the column's spread.
_FINEST = 0.003
# For each error there is this share of an ordinary, right value that cannot be predicted.
_EXCEPTIONS = 0.01
# A residual of so many of the column's spreads puts a value at its other end.
_ACROSS = 2.5
# The share of fresh wrong values that have more decimals than their column.
_OFF_GRID = 0.02
# A 0 that is within so many spreads of its prediction may be meant.
_ZERO_WITHIN = 6.0
# A placeholder is seldom chosen from among the values that its column really takes.
_ORDINARY_PLACEHOLDER = 0.25
_UNTRACED = [(Slip.PLAUSIBLE, 0.0), (Slip.WILD, 0.0), (Slip.PLACEHOLDER, 0.0)]


class LikeliestSlip(NamedTuple):
    """For each of n cells, the likeliest slip."""

    log_odds: Floats
    #: The log of the value's density after a slip, over its density in the column at large; and
    #: the log of that.
    log_lift: Floats
    log_marginal: Floats
    #: As in `SlipCandidates.kinds`.
    slips: Ints
    details: Floats
    #: The value that this slip would have come from; NaN for one that leaves no trace of it.
    truths: Floats
    #: The probability of that truth, if the cell is wrong.
    certainty: Floats


class ErrorModel(NamedTuple):
    """For each numeric column, the density of its values with a slip and without."""

    scales: Annotated[Scales, Lengths(scales="models")]
    marginals: Marginals
    limits: Limits
    is_date: Annotated[Bools, Shape("models")]
    #: The prior probability that a cell is wrong.
    rates: Annotated[Floats, Shape("models"), Range(above=0)]
    #: The factor by which many of its values are off, or 0; and the share of rows that are.
    shared_factors: Annotated[Floats, Shape("models"), Range(0)]
    shared_rates: Annotated[Floats, Shape("models"), Range(0, 1)]
    #: The log density of standardised residuals.
    residuals: Annotated[Floats, Shape("models", densities.N_POINTS)]
    #: The most log odds for a value at the column's low or high end, where the other was expected.
    most_log_odds: Annotated[Floats, Shape("models", 2), Allow.INFINITY]

    @classmethod
    def fit(
        cls,
        values: Floats,
        prediction: Prediction,
        scale: Scales,
        rate: float,
        is_date: bool = False,
        unit_factors: Sequence[float] = (),
    ) -> ErrorModel:
        """For one column with no missing values, from predictions that did not see them.

        `unit_factors` are those between the units that the column may be in.
        """
        ordered = np.sort(values)
        marginals = Marginals.fit(ordered, scale, is_date)
        prediction = _widened(prediction, marginals, scale, 0)
        factors = [*slips.POWERS, *unit_factors]
        factor, is_wrong = shared_slip(values, prediction, scale, factors)
        if factor:
            values, prediction = values[~is_wrong], prediction.take(~is_wrong)
            ordered = np.sort(values)
        z = prediction.standardise(scale.forward(values, 0))
        residuals = densities.fit_residuals(z, rate)
        limits = Limits.fit(ordered, prediction, scale, residuals, rate)
        if is_date:  # time goes on
            limits = limits._replace(log_rarities=np.zeros((1, 3)), decays=np.zeros(1))
        shared_rate = np.count_nonzero(is_wrong) / len(is_wrong)
        fields = (is_date, rate, factor, shared_rate, residuals, [np.inf, np.inf])
        model = cls._make([scale, marginals, limits, *(np.array([field]) for field in fields)])
        is_large = np.abs(z) > LARGE
        return model._capped(values[is_large], prediction.take(is_large), rate * len(values))

    def _capped(self, values: Floats, prediction: Prediction, n_errors: float) -> ErrorModel:
        """Where many values are off by the whole range, as times at midnight are, few are wrong."""
        n_allowed = 2 + 0.3 * n_errors
        if len(values) <= n_allowed:
            return self
        ends = self._wrong_end(self.scales.forward(values, 0), 0, prediction)
        if len(rows := np.flatnonzero(ends >= 0)) <= n_allowed:
            return self
        found = self.diagnose(np.zeros(len(rows), np.int64), values[rows], prediction.take(rows))
        unexplained = rows[(found.certainty < 0.5) & (found.slips != Slip.PLACEHOLDER)]
        n_clean = np.bincount(ends[unexplained], minlength=2) - n_allowed
        most = np.where(n_clean > 0, np.log(n_allowed / 2 / n_clean.clip(1e-9)), np.inf)
        return self._replace(most_log_odds=most[None])

    def _wrong_end(self, scaled: Floats, columns: Ints | int, prediction: Prediction) -> Ints:
        """0 or 1 for a value at its column's low or high end, far from its prediction; else -1."""
        spreads = self.marginals.spreads[columns]
        is_inside = np.abs(scaled - scaled.clip(*self._scaled_limits(columns))) < spreads / 4
        offsets = (scaled - prediction.centres) / spreads
        return np.where(is_inside & (np.abs(offsets) > _ACROSS), offsets > 0, -1)

    def _scaled_limits(self, columns: Ints | int) -> Floats:
        every = np.arange(len(self.rates))
        return self.scales.forward(np.array(self.limits[:2]), every).take(columns, axis=1)

    def widen(self, prediction: Prediction, columns: Ints | int) -> Prediction:
        """Allow for rounding. `log_odds` and `diagnose` take predictions so widened."""
        return _widened(prediction, self.marginals, self.scales, columns)

    def log_odds(self, values: Floats, prediction: Prediction) -> Floats:
        """For models x rows of values. Slips are weighed only where they could matter."""
        columns = np.arange(len(values))[:, None]
        scaled = self.scales.forward(values, columns)
        fits = densities.look_up(self.residuals, columns, prediction.standardise(scaled))
        suspect = (fits < np.log(_SURPRISING)) | (values == 0)
        suspect |= self.limits.are_passed(values, columns)
        if len(closed := np.flatnonzero(self.marginals.is_closed)):
            own, rows = true_cells(self.marginals.is_alone(values[closed], closed[:, None]))
            alone = closed[own], rows
            suspect[alone] |= self.is_novel(values[alone], alone[0])
        # Elsewhere the slips' density is about the same everywhere: a quarter of 0.3 of a spread.
        usual = (0.075 * self.rates / self.marginals.spreads)[:, None]
        log_odds = np.fmax(np.log(usual * prediction.spreads) - fits, NO_EVIDENCE)
        if len((at := true_cells(suspect))[0]):
            found = self.diagnose(at[0], values[at], prediction.take(at))
            log_odds[at] = np.maximum(found.log_odds, NO_EVIDENCE)
        return log_odds

    def is_novel(self, values: Floats, columns: Ints) -> Bools:
        """Whether each is a value of its own, where its column's values nearly all recur."""
        z = self.marginals.standardise(self.scales.forward(values, columns), columns)
        is_closed = self.marginals.novelty(z, columns) < CLOSED
        is_closed &= ~self.limits.are_passed(values, columns)
        return is_closed & self.marginals.is_alone(values, columns)

    def may_be_zero(self, columns: Ints, prediction: Prediction) -> tuple[Bools, Bools]:
        """Whether 0 is close to each prediction; and whether its column comes down near to 0."""
        zeros = self.scales.forward(np.zeros(len(columns)), columns)
        gaps = self._scaled_limits(columns)[0] - zeros
        return np.abs(prediction.standardise(zeros)) < _ZERO_WITHIN, gaps < self.marginals.spreads[
            columns
        ]

    def within_sign(self, values: Floats, columns: Ints | int) -> Floats:
        """Expected values, of which none is negative in a column that has next to none that are."""
        return np.where(self.limits.is_positive[columns], np.maximum(values, 0), values)

    def log_fit(self, columns: Ints, values: Floats, prediction: Prediction) -> Floats:
        """The log of the density of clean values, for each of the prediction's spreads."""
        scaled, spreads = self.scales.forward(values, columns), self.marginals.spreads[columns]
        low, high = self._scaled_limits(columns)
        # A vague prediction past the limits counts for no more against a value than they do.
        centres = prediction.centres.clip(np.minimum(low, scaled), np.maximum(high, scaled))
        centres = np.where(prediction.spreads > 0.1 * spreads, centres, prediction.centres)
        fits = densities.look_up(self.residuals, columns, (scaled - centres) / prediction.spreads)
        inside = scaled.clip(
            np.minimum(low, prediction.centres), np.maximum(high, prediction.centres)
        )
        fits -= self.limits.decays[columns] * np.log1p(np.abs(scaled - inside) / spreads)
        return fits + self.limits.log_rarity(values, columns)

    def diagnose(self, columns: Ints, values: Floats, prediction: Prediction) -> LikeliestSlip:
        """Weigh every slip for some cells, each with its column."""
        dates = self.is_date[columns]
        if dates.any() and not dates.all():
            parts = [
                self.diagnose(columns[p], values[p], prediction.take(p)) for p in (dates, ~dates)
            ]
            order = np.argsort(np.argsort(~dates, kind="stable"))
            return LikeliestSlip(
                *(np.concatenate(pair)[order] for pair in zip(*parts, strict=True))
            )
        scaled, steps = self.scales.forward(values, columns), self.marginals.steps[columns]
        z = self.marginals.standardise(scaled, columns)
        jacobian, weights = self.scales.jacobian(values, columns), self._weights(values, columns)
        spreads, rates = self.marginals.spreads[columns] * jacobian, self.rates[columns]
        marginal = (
            np.exp(densities.look_up(self.marginals.log_densities, columns, z)) / spreads * weights
        )
        # A prediction that is far vaguer than the column gives way to the column's own density.
        vagueness = np.maximum(1 - 2 * self.marginals.spreads[columns] / prediction.spreads, 0)
        exceptions = (_EXCEPTIONS * rates + vagueness) * np.exp(-3 * np.maximum(np.abs(z) - 2, 0))
        log_clean = np.logaddexp(
            self.log_fit(columns, values, prediction)
            + np.log(weights / (prediction.spreads * jacobian)),
            np.log(exceptions * marginal + 1e-300),
        )

        fresh = np.where((steps == 0) | is_multiple(values, steps + (steps == 0)), 1, _OFF_GRID)
        wild = slips.WILD_SHARE * fresh * slips.wild_density(z, spreads, jacobian)
        # A placeholder is one exact value, but that alone is no reason to doubt a fitting one.
        placeholder = slips.placeholder_share(values, bool(dates.any())) / np.maximum(
            steps, _FINEST * spreads
        )
        placeholder *= np.where(self.limits.are_passed(values, columns), 1, _ORDINARY_PLACEHOLDER)
        expected = self.scales.inverse(prediction.centres, columns)
        found = (slips.date_slips if dates.any() else slips.number_slips)(values, expected)
        likelihoods = np.zeros((len(_UNTRACED) + len(found.kinds), len(values)))
        likelihoods[:3] = slips.PLAUSIBLE_SHARE * marginal, wild, placeholder
        slip, cell = self._worth_weighing(found, columns, values, weights < 0.3, prediction)
        traced = self._likelihoods(
            found, slip, cell, columns[cell], fresh[cell], prediction.take(cell)
        )
        likelihoods[len(_UNTRACED) + slip, cell] = traced

        total = likelihoods[:3].sum(axis=0) + np.bincount(cell, traced, len(values))
        best = likelihoods.argmax(axis=0)
        kinds, position = np.array(_UNTRACED + found.kinds)[best], best - len(_UNTRACED)
        truth = np.where(position < 0, np.nan, found.truths[position, np.arange(len(values))])
        tolerance = np.maximum(steps / 2, 1e-9 * np.abs(truth))
        agree = np.abs(found.truths[slip, cell] - truth[cell]) <= tolerance[cell]
        log_odds = np.log(rates * total) - log_clean
        log_marginal = np.log(marginal + wild + 1e-300)
        ends = self._wrong_end(scaled, columns, prediction)
        most = np.where(ends < 0, np.inf, self.most_log_odds[columns, ends])
        return LikeliestSlip(
            -np.logaddexp(-log_odds, -most),
            np.log(total) - log_marginal,
            log_marginal,
            kinds[:, 0].astype(np.int64),
            kinds[:, 1],
            truth,
            np.bincount(cell, traced * agree, len(values)) / total,
        )

    def _worth_weighing(
        self,
        found: slips.SlipCandidates,
        columns: Ints,
        values: Floats,
        is_novel: Bools,
        prediction: Prediction,
    ) -> tuple[Ints, Ints]:
        """Pairs of a slip and a cell."""
        # A slip that leaves the true value far from its prediction explains nothing.
        radius = np.abs(self.scales.forward(values, columns) - prediction.centres).clip(
            2.5 * prediction.spreads, 8 * prediction.spreads
        )
        low, high = (
            self.scales.inverse(prediction.centres + side * radius, columns) for side in (-1, 1)
        )
        slip, cell = true_cells((found.truths > low) & (found.truths < high))
        # Nor does one that hardly moves it, unless that is from a recurring value to a new one.
        least = prediction.spreads * self.scales.jacobian(values, columns) * ~is_novel
        moves = np.abs(found.truths[slip, cell] - values[cell]) > least[cell] / 2
        return slip[moves], cell[moves]

    def _likelihoods(
        self,
        found: slips.SlipCandidates,
        slip: Ints,
        cell: Ints,
        columns: Ints,
        fresh: Floats,
        prediction: Prediction,
    ) -> Floats:
        """For each pair of a slip and a cell: its share, times the density that it gives the value."""
        truths = found.truths[slip, cell]
        density = np.exp(self.log_fit(columns, truths, prediction))
        density /= prediction.spreads * self.scales.jacobian(truths, columns)
        # The slip either kept every digit, so that the truth is known exactly, or was rounded.
        factors, has_step = found.factors[slip], self.marginals.steps[columns] > 0
        exact = self._weights(truths, columns) / np.where(has_step, 1, factors)
        is_unit = np.array([kind == Slip.UNIT for kind, _ in found.kinds])[slip]
        rounded_share = np.where(is_unit, 1, 0.5 * (factors < 1))
        density *= (1 - rounded_share) * exact + rounded_share * fresh / factors
        shared = (factors == self.shared_factors[columns]) * self.shared_rates[columns]
        return (found.shares[slip] + shared / self.rates[columns]) * density

    def _weights(self, values: Floats, columns: Ints) -> Floats:
        is_inside = ~self.limits.are_passed(values, columns)
        return self.marginals.weights(values, columns, self.scales, is_inside)


def _widened(
    prediction: Prediction, marginals: Marginals, scales: Scales, columns: Ints | int
) -> Prediction:
    rounding = 0.4 * marginals.resolutions[columns] / scales.linear_width[columns]
    rounding = rounding / np.cosh(prediction.centres.clip(-230, 230))
    variances = prediction.spreads**2 + rounding**2 + (_FINEST * marginals.spreads[columns]) ** 2
    return Prediction(prediction.centres, np.sqrt(variances))
