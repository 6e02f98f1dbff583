"""The odds that a number is wrong, given a prediction of it from anywhere.

    odds = error rate x P(value | a slip) / P(value | no slip)

With a slip, the value is a `clean` one that was put through one of the `slips`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.cells.odds import densities, slips
from oddrows.methods.cells.odds.clean import CleanValues
from oddrows.methods.cells.odds.limits import Limits
from oddrows.methods.cells.odds.marginals import FINEST, MarginalDensities
from oddrows.methods.cells.odds.rounding import SIXTIETHS, is_multiple, step_or_one
from oddrows.methods.cells.odds.shared_slips import shared_slip
from oddrows.methods.cells.odds.slips import Slip, SlipCandidates
from oddrows.methods.cells.prediction.regression import LARGE, Prediction
from oddrows.methods.cells.records import for_one_model
from oddrows.methods.cells.scales import Scales
from oddrows.methods.subsets import true_cells
from oddrows.schema import Allow, Range, Shape

#: The log odds of a cell that is missing, or cannot be judged.
NO_EVIDENCE = -20.0

# Slips are weighed where a residual's density is below this, as a normal one's is from 2.6.
_SURPRISING = 0.015
# Right values that their rows do not predict are this common, relative to errors.
_EXCEPTIONS = 0.01
# The share of new wrong values that have more decimals than their column.
_OFF_GRID = 0.02
# A sentinel is seldom chosen from among the values that its column really takes.
_ORDINARY_SENTINEL = 0.25
# The slips that do not say what the true value was.
_UNTRACED = [(Slip.PLAUSIBLE, 0.0), (Slip.WILD, 0.0), (Slip.SENTINEL, 0.0)]
_DIGIT_SLIPS = Slip.EXCHANGED_DIGITS, Slip.WRONG_DIGIT


class LikeliestSlip(NamedTuple):
    """For each of n cells, the likeliest slip."""

    log_odds: Floats
    #: The log of the value's density after a slip, over its density in the column at large.
    log_ratio: Floats
    #: The log of its density in the column at large.
    log_marginal: Floats
    #: As in `SlipCandidates.kinds`.
    slips: Ints
    details: Floats
    #: The value that this slip would have come from; NaN for one that leaves no trace of it.
    truths: Floats
    #: The probability of that truth, if the cell is wrong.
    certainty: Floats


class ErrorModel(NamedTuple):
    """For each numeric column, the density of its values with a slip and without.

    Methods take predictions from `clean.widen`.
    """

    clean: CleanValues
    is_date: Annotated[Bools, Shape("models")]
    #: The prior probability that a cell is wrong.
    rates: Annotated[Floats, Shape("models"), Range(above=0)]
    #: The factor by which many of its values are off, or 0; and the share of rows that are.
    shared_factors: Annotated[Floats, Shape("models"), Range(0)]
    shared_rates: Annotated[Floats, Shape("models"), Range(0, 1)]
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
        slip_factors: Sequence[float] = slips.POWERS,
    ) -> ErrorModel:
        """For one column with no missing values, from predictions that did not see them.

        `slip_factors` are those by which a slip may have multiplied a value.
        """
        ordered = np.sort(values)
        marginals = MarginalDensities.fit(ordered, scale, is_date)
        prediction = marginals.widen(prediction, 0, scale)
        factor, is_wrong = shared_slip(values, prediction, scale, slip_factors)
        if factor:
            values, prediction = values[~is_wrong], prediction.take(~is_wrong)
            ordered = np.sort(values)
        z = prediction.standardise(scale.forward(values, 0))
        residuals = densities.fit_residuals(z, rate)
        limits = Limits.fit(ordered, prediction, scale, residuals, rate)
        if is_date:  # later rows will have later dates
            limits = limits._replace(log_rarities=np.zeros((1, 3)), decays=np.zeros(1))
        clean = CleanValues(scale, marginals, limits, residuals[None])
        fields = (is_date, rate, factor, is_wrong.sum() / len(is_wrong), [np.inf, np.inf])
        model = cls(clean, *for_one_model(*fields))
        # Such misses count even where their subgroup's spread has been widened to take them in.
        is_large = (np.abs(z) > LARGE) | (prediction.spreads > marginals.spreads[0])
        return model._capped(values[is_large], prediction.take(is_large), rate * len(values))

    def _capped(self, values: Floats, prediction: Prediction, n_errors: float) -> ErrorModel:
        """Where many values are off by the whole range, as times at midnight are, few are wrong."""
        n_allowed = 2 + 0.3 * n_errors
        if len(values) <= n_allowed:
            return self
        ends = self.clean.wrong_end(values, 0, prediction)
        if len(rows := np.flatnonzero(ends >= 0)) <= n_allowed:
            return self
        found = self.likeliest_slip(
            values[rows], np.zeros(len(rows), np.int64), prediction.take(rows)
        )
        unexplained = rows[(found.certainty < 0.5) & (found.slips != Slip.SENTINEL)]
        n_clean = np.bincount(ends[unexplained], minlength=2) - n_allowed
        most = np.where(n_clean > 0, np.log(n_allowed / 2 / n_clean.clip(1e-9)), np.inf)
        return self._replace(most_log_odds=most[None])

    def log_odds(self, values: Floats, prediction: Prediction) -> Floats:
        """For models x rows of values. Slips are weighed only where they could matter."""
        clean, columns = self.clean, np.arange(len(values))[:, None]
        z = prediction.standardise(clean.scales.forward(values, columns))
        log_clean = densities.look_up(clean.residuals, columns, z)
        is_suspect = (log_clean < np.log(_SURPRISING)) | (values == 0)
        is_suspect |= clean.limits.are_passed(values, columns)
        is_suspect[clean.novel_cells(values)] = True
        # For the other cells, the density after a slip is taken as 0.075 per spread of the column.
        usual = (0.075 * self.rates / clean.marginals.spreads)[:, None]
        log_odds = np.fmax(np.log(usual * prediction.spreads) - log_clean, NO_EVIDENCE)
        if len((at := true_cells(is_suspect))[0]):
            found = self.likeliest_slip(values[at], at[0], prediction.take(at))
            log_odds[at] = np.maximum(found.log_odds, NO_EVIDENCE)
        return log_odds

    def likeliest_slip(
        self, values: Floats, columns: Ints, prediction: Prediction
    ) -> LikeliestSlip:
        """Weigh every slip for some cells, each with its column."""
        dates = self.is_date[columns]
        if dates.all() or not dates.any():
            hypotheses = _Hypotheses(self, values, columns, prediction, bool(dates.any()))
            return hypotheses.likeliest_slip()
        parts = [
            self.likeliest_slip(values[p], columns[p], prediction.take(p)) for p in (dates, ~dates)
        ]
        order = np.argsort(np.argsort(~dates, kind="stable"))
        return LikeliestSlip(*(np.concatenate(pair)[order] for pair in zip(*parts, strict=True)))


class _Hypotheses:
    """Some numbers, or some dates, with each one's density under every hypothesis."""

    def __init__(
        self, model: ErrorModel, values: Floats, columns: Ints, prediction: Prediction, dates: bool
    ) -> None:
        self.model, self.clean, self.prediction = model, model.clean, prediction
        self.values, self.columns, self.are_dates = values, columns, dates
        scales, marginals = model.clean[:2]
        self.scaled = scales.forward(values, columns)
        self.jacobian = scales.jacobian(values, columns)
        self.weights, self.steps = model.clean.weights(values, columns), marginals.steps[columns]
        #: The value's place in its column, and the column's spread in units of the value.
        self.z = marginals.standardise(self.scaled, columns)
        self.spreads = marginals.spreads[columns] * self.jacobian
        smooth = np.exp(densities.look_up(marginals.log_densities, columns, self.z))
        self.marginal = smooth / self.spreads * self.weights
        is_on_grid = (self.steps == 0) | is_multiple(values, step_or_one(self.steps))
        #: As `weights`, for a value that a slip has made.
        self.slip_weights = np.where(is_on_grid, 1, _OFF_GRID)

    def likeliest_slip(self) -> LikeliestSlip:
        values, columns, n_cells = self.values, self.columns, len(self.values)
        expected = self.clean.scales.inverse(self.prediction.centres, columns)
        if self.are_dates:
            found = slips.date_slips(values, expected)
        else:
            found = slips.number_slips(values, expected, self.model.shared_factors.tolist())
        slip, cell = self._worth_weighing(found)
        traced, (plausible, wild, sentinel) = self._traced(found, slip, cell), self._untraced()
        likelihoods = np.zeros((len(_UNTRACED) + len(found.kinds), n_cells))
        likelihoods[: len(_UNTRACED)] = plausible, wild, sentinel
        likelihoods[len(_UNTRACED) + slip, cell] = traced
        total = plausible + wild + sentinel + np.bincount(cell, traced, n_cells)

        best = likelihoods.argmax(axis=0)
        kinds, position = np.array(_UNTRACED + found.kinds)[best], best - len(_UNTRACED)
        truths = np.where(position < 0, np.nan, found.truths[position, np.arange(n_cells)])
        tolerance = np.maximum(self.steps / 2, 1e-9 * np.abs(truths))
        agrees = np.abs(found.truths[slip, cell] - truths[cell]) <= tolerance[cell]

        log_odds = np.log(self.model.rates[columns] * total) - self._log_clean()
        ends = self.clean.wrong_end(values, columns, self.prediction)
        most = np.where(ends < 0, np.inf, self.model.most_log_odds[columns, ends])
        log_marginal = np.log(self.marginal + wild + 1e-300)
        return LikeliestSlip(
            log_odds=-np.logaddexp(-log_odds, -most),
            log_ratio=np.log(total) - log_marginal,
            log_marginal=log_marginal,
            slips=kinds[:, 0].astype(np.int64),
            details=kinds[:, 1],
            truths=truths,
            certainty=np.bincount(cell, traced * agrees, n_cells) / total,
        )

    def _log_clean(self) -> Floats:
        """The log density without a slip."""
        spreads = self.prediction.spreads * self.jacobian
        predicted = self.clean.log_density(self.values, self.columns, self.prediction)
        # A prediction that is far wider than the column gives way to the column's own density.
        share = np.maximum(1 - 2 * self.spreads / spreads, 0)
        share += _EXCEPTIONS * self.model.rates[self.columns]
        unpredicted = share * np.exp(-3 * np.maximum(np.abs(self.z) - 2, 0)) * self.marginal
        return np.logaddexp(
            predicted + np.log(self.weights / spreads), np.log(unpredicted + 1e-300)
        )

    def _untraced(self) -> tuple[Floats, Floats, Floats]:
        """For each of `_UNTRACED`, its share times the density that it gives the value."""
        wild = self.slip_weights * slips.wild_density(self.z, self.spreads, self.jacobian)
        is_outside = self.clean.limits.are_passed(self.values, self.columns)
        sentinel = slips.sentinel_share(self.values, self.are_dates)
        sentinel *= np.where(is_outside, 1, _ORDINARY_SENTINEL)
        # A sentinel is one exact value, but that alone is no reason to doubt a fitting one.
        sentinel /= np.maximum(self.steps, FINEST * self.spreads)
        return slips.PLAUSIBLE_SHARE * self.marginal, slips.WILD_SHARE * wild, sentinel

    def _worth_weighing(self, found: SlipCandidates) -> tuple[Ints, Ints]:
        """The pairs of a slip and a cell that could matter."""
        # A slip that leaves the true value far from its prediction explains nothing.
        centres, spreads = self.prediction
        radius = np.abs(self.scaled - centres).clip(2.5 * spreads, 8 * spreads)
        low, high = self.clean.scales.inverse(centres + np.array([-radius, radius]), self.columns)
        slip, cell = true_cells((found.truths > low) & (found.truths < high))
        # Nor does one that hardly moves it, unless that is from a recurring value to a new one.
        least = spreads * self.jacobian * (self.weights >= 0.3) / 2
        moves = np.abs(found.truths[slip, cell] - self.values[cell]) > least[cell]
        # Nobody typed the digits of 9:50 as 9.83.
        is_digit = np.array([kind in _DIGIT_SLIPS for kind, _ in found.kinds])
        moves &= ~(is_digit[slip] & np.isin(self.steps, SIXTIETHS)[cell])
        return slip[moves], cell[moves]

    def _traced(self, found: SlipCandidates, slip: Ints, cell: Ints) -> Floats:
        """For each pair, the slip's share times the density that it gives the value."""
        model, columns, prediction = self.model, self.columns[cell], self.prediction.take(cell)
        truths, factors = found.truths[slip, cell], found.factors[slip]
        density = np.exp(self.clean.log_density(truths, columns, prediction))
        density /= prediction.spreads * self.clean.scales.jacobian(truths, columns)
        # The slip either kept every digit, so that the truth is known exactly, or was rounded.
        exact = self.clean.weights(truths, columns) / np.where(self.steps[cell] > 0, 1, factors)
        is_unit = np.array([kind == Slip.UNIT for kind, _ in found.kinds])[slip]
        rounded_share = np.where(is_unit, 1, 0.5 * (factors < 1))
        density *= (1 - rounded_share) * exact + rounded_share * self.slip_weights[cell] / factors
        shared = (factors == model.shared_factors[columns]) * model.shared_rates[columns]
        return (found.shares[slip] + shared / model.rates[columns]) * density
