"""The odds that a number is wrong, given a forecast of it from anywhere.

    odds = error rate x P(value | a slip) / P(value | no slip)

Without a slip the value is its forecast plus an honest miss (`tails`), rounded and repeated as the
column's values are (`frequencies`). With one, it is a true value from that same distribution, put
through one of the `slips`.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.cells import slips, tails
from oddrows.methods.cells.distinct import runs_of
from oddrows.methods.cells.forecast.regression import Forecast
from oddrows.methods.cells.frequencies import Frequencies, is_multiple, step_of
from oddrows.methods.cells.knobs import K
from oddrows.methods.cells.records import quantiles
from oddrows.methods.cells.scales import Scales, spread_of
from oddrows.methods.cells.slips import Slip
from oddrows.schema import Lengths, Range, Shape

#: The log odds of a cell that is missing, or cannot be judged.
NO_EVIDENCE = -20.0

_Each = Annotated[Floats, Shape("models")]
_Positive = Annotated[Floats, Shape("models"), Range(above=0)]
_Tables = Annotated[Floats, Shape("models", tails.N_POINTS)]


class Diagnosis(NamedTuple):
    """For each of n cells, the likeliest slip."""

    log_odds: Floats
    #: The log of P(value | a slip) over the value's probability in the column at large.
    log_lift: Floats
    slips: Ints
    #: As in `Candidates.kinds`.
    details: Floats
    #: The value that this slip would have come from; NaN for one that leaves no trace of it.
    truths: Floats
    #: The probability of that truth, if the cell is wrong.
    certainty: Floats


class ErrorModel(NamedTuple):
    """For each numeric column, how its values are spread, written and missed."""

    scales: Annotated[Scales, Lengths(scales="models")]
    is_date: Annotated[Bools, Shape("models")]
    #: The prior probability that a cell is wrong.
    rates: _Positive
    #: The usual gap between neighbouring values: no forecast is finer.
    resolutions: _Positive
    #: The log density of standardised misses.
    misses: _Tables
    #: The column's centre and spread on its scale, and the log density of values so standardised.
    centres: _Each
    spreads: _Positive
    marginals: _Tables
    frequencies: Frequencies
    #: Three limits: 0, and about the least and the greatest value. Then the log of the factor by
    #: which values below the first two, and above the third, are rarer than the forecasts allow.
    limits: Annotated[Floats, Shape("models", 3)]
    log_rarities: Annotated[Floats, Shape("models", 3)]

    @classmethod
    def fit(
        cls, values: Floats, forecast: Forecast, scale: Scales, rate: float, is_date: bool = False
    ) -> ErrorModel:
        """For one column with no missing values, from forecasts that did not see them."""
        ordered = np.sort(values)
        distinct, counts = runs_of(ordered)
        step = float(is_multiple(ordered, 1.0).mean() > 0.97) if is_date else step_of(ordered)
        scaled = scale.forward(ordered, 0)
        centre, spread = quantiles(scaled, [0.5])[0], spread_of(scaled)
        marginal = tails.fit_values((scaled - centre) / spread)[None]
        z = (scale.forward(distinct, 0) - centre) / spread
        chances = _chances(marginal, 0, z, step / scale.stretch(distinct, 0) / spread)
        frequencies = Frequencies.fit(distinct, counts, step, chances, is_date)
        resolution = resolution_of(distinct, counts, step)
        forecast = _widened(forecast, resolution / scale.knee, spread)
        z = (scale.forward(values, 0) - forecast.centres) / forecast.spreads
        misses = tails.fit_misses(z, rate)
        limits, log_rarities = _fit_limits(ordered, forecast, scale, misses, rate)
        # Time goes on, so a date has no limit.
        fields = (is_date, rate, resolution, misses, centre, spread, marginal[0])
        first, second = (np.array([x]) for x in (limits, log_rarities * (not is_date)))
        model = cls._make([scale, *(np.array([x]) for x in fields), frequencies, first, second])
        return model._with_habits(values, forecast, z)

    def _with_habits(self, values: Floats, forecast: Forecast, z: Floats) -> ErrorModel:
        """Allow for far misses that many rows share and no slip explains, as at midnight."""
        n_allowed = K["hn"] + K["he"] * self.rates[0] * len(values)
        far = np.flatnonzero((np.abs(z) > 3) & (values >= self.limits[0, 1]) & (values <= self.limits[0, 2]))
        if len(far) <= n_allowed:
            return self
        own = Forecast(forecast.centres[far], forecast.spreads[far])
        found = self.diagnose(np.zeros(len(far), np.int64), values[far], own)
        shared = z[far[(found.certainty < 0.5) & (found.slips != Slip.PLACEHOLDER)]]
        habits = tails.excess_density(shared, n_allowed) / len(values)
        return self._replace(misses=np.log(np.maximum(np.exp(self.misses), habits)))

    def widen(self, forecast: Forecast, columns: Ints | int) -> Forecast:
        """Allow for rounding. `log_odds` and `diagnose` take forecasts so widened."""
        roundings = self.resolutions[columns] / self.scales.knee[columns]
        return _widened(forecast, roundings, self.spreads[columns])

    def log_odds(self, values: Floats, forecast: Forecast) -> Floats:
        """For models x rows of values. Slips are gone through only where they could matter."""
        columns = np.arange(len(values))[:, None]
        scaled = self.scales.forward(values, columns)
        fits = tails.look_up(self.misses, columns, (scaled - forecast.centres) / forecast.spreads)
        suspect = fits < np.log(K["screen"] * 0.4)
        suspect |= (values == 0) | (values < self.limits[:, [1]]) | (values > self.limits[:, [2]])
        # In a column whose values nearly all repeat, a new one is suspect wherever it lies.
        if len(closed := np.flatnonzero(self.frequencies.novelty < 0.05)):
            suspect[closed] |= self.is_novel(values[closed], closed[:, None])
        typical = np.log(self.rates * 0.3 * 0.25 / self.spreads)[:, None]
        log_odds = np.fmax(typical + np.log(forecast.spreads) - fits, NO_EVIDENCE)
        at = np.nonzero(suspect)
        if len(at[0]):
            own = Forecast(forecast.centres[at], forecast.spreads[at])
            log_odds[at] = self.diagnose(at[0], values[at], own).log_odds
        return log_odds

    def diagnose(self, columns: Ints, values: Floats, forecast: Forecast) -> Diagnosis:
        """Weigh every slip for some cells, each with its column."""
        dates = self.is_date[columns]
        if dates.any() and not dates.all():
            parts = [
                self.diagnose(columns[part], values[part], Forecast(*(x[part] for x in forecast)))
                for part in (dates, ~dates)
            ]
            order = np.argsort(np.argsort(~dates, kind="stable"))
            return Diagnosis(*(np.concatenate(pair)[order] for pair in zip(*parts, strict=True)))
        scaled, stretch = self.scales.forward(values, columns), self.scales.stretch(values, columns)
        steps, spreads = self.frequencies.steps[columns], self.spreads[columns]
        weights = self._weights(values, scaled, columns)
        log_honest = self._log_density(values, scaled, columns, forecast) + np.log(weights)

        z = (scaled - self.centres[columns]) / spreads
        marginal = np.exp(tails.look_up(self.marginals, columns, z)) / (spreads * stretch) * weights
        log_honest = np.logaddexp(
            log_honest,
            np.log(K["rho"] * self.rates[columns] * marginal + 1e-300)
            - K["rhoz"] * np.maximum(np.abs(z) - 2, 0),
        )
        on_grid = (steps == 0) | is_multiple(values, steps + (steps == 0))
        fresh = np.where(on_grid, 1, 0.02)
        wild = (
            0.5 / (2 * np.pi * spreads * (1 + np.minimum(np.abs(z), 1e9) ** 2 / 4)) + 0.5 / 20
        ) / stretch
        # A placeholder is one exact value, but that alone is no reason to doubt a fitting one.
        width = np.maximum(steps, 0.003 * spreads * stretch)
        untraced = [
            slips.PLAUSIBLE_SHARE * marginal,
            slips.WILD_SHARE * wild * fresh,
            slips.placeholder_share(values, dates) / width,
        ]
        expected = self.scales.inverse(forecast.centres, columns)
        found = (slips.date_slips if dates.any() else slips.number_slips)(values, expected)
        likelihoods = np.vstack(
            [untraced, self._likelihoods(found, columns, values, fresh, forecast)]
        )

        total, best = likelihoods.sum(axis=0), likelihoods.argmax(axis=0)
        kinds = np.array(
            [(slip, 0) for slip in (Slip.PLAUSIBLE, Slip.WILD, Slip.PLACEHOLDER)] + found.kinds
        )
        truths = np.vstack([np.full((3, len(values)), np.nan), found.truths])
        truth = truths[best, np.arange(len(values))]
        agree = np.abs(truths - truth) <= np.maximum(steps / 2, 1e-9 * np.abs(truth))
        return Diagnosis(
            np.log(self.rates[columns] * total) - log_honest,
            np.log(total) - np.log(marginal + untraced[1] + 1e-300),
            kinds[best, 0].astype(np.int64),
            kinds[best, 1],
            truth,
            (likelihoods * agree).sum(axis=0) / total,
        )

    def is_novel(self, values: Floats, columns: Ints) -> Bools:
        """Whether each is a value of its own, in a column whose values nearly all recur."""
        is_closed = self.frequencies.novelty[columns] < 0.05
        return is_closed & (self.frequencies.shares_of(values, columns) == 0) & (values == values)

    def log_fit(self, columns: Ints, z: Floats, values: Floats) -> Floats:
        """The log density of values that miss by `z`, against that of a typical miss."""
        fits = tails.look_up(self.misses, columns, z) + self._log_rarity(values, columns)
        return fits + 1.4

    def _likelihoods(
        self,
        found: slips.Candidates,
        columns: Ints,
        values: Floats,
        fresh: Floats,
        forecast: Forecast,
    ) -> Floats:
        """C x n: each slip's share, times the density that it gives to the value."""
        scaled = self.scales.forward(found.truths, columns)
        # A slip that brings the value no nearer to its forecast explains nothing.
        own_miss = np.abs(self.scales.forward(values, columns) - forecast.centres)
        reach = np.maximum(np.minimum(own_miss, 8 * forecast.spreads), 2.5 * forecast.spreads)
        slip, cell = np.nonzero((np.abs(scaled - forecast.centres) < reach) & (found.shares > 0))
        truths, scaled, columns = found.truths[slip, cell], scaled[slip, cell], columns[cell]
        own = Forecast(forecast.centres[cell], forecast.spreads[cell])
        density = np.exp(self._log_density(truths, scaled, columns, own))
        factors, is_rounded = found.factors[slip], self.frequencies.steps[columns] > 0
        # The slip either kept every digit, so that the truth is known exactly, or was rounded.
        exact = self._weights(truths, scaled, columns) / np.where(is_rounded, 1, factors)
        kinds = np.array([kind for kind, _ in found.kinds])[slip]
        rounded_share = np.where(kinds == Slip.UNIT, 1, 0.5 * (factors < 1))
        density *= (1 - rounded_share) * exact + rounded_share * fresh[cell] / factors
        likelihoods = np.zeros(found.shares.shape)
        likelihoods[slip, cell] = found.shares[slip, cell] * density
        return likelihoods

    def _log_density(
        self, values: Floats, scaled: Floats, columns: Ints, forecast: Forecast
    ) -> Floats:
        """The smooth log density of honest values, in the column's own units."""
        fits = tails.look_up(self.misses, columns, (scaled - forecast.centres) / forecast.spreads)
        fits += self._log_rarity(values, columns)
        # A sharp forecast's long tail is made of values like the others, so it ends where they do.
        least, most = self.scales.forward(self.limits[columns, 1:].T, columns)
        inside = scaled.clip(np.minimum(least, forecast.centres), np.maximum(most, forecast.centres))
        spreads = self.spreads[columns]
        sharpness = np.maximum(1 - 2 * forecast.spreads / spreads, 0) * ~self.is_date[columns]
        fits -= K["decay"] * sharpness * np.log1p(np.abs(scaled - inside) / (2 * spreads))
        return fits - np.log(forecast.spreads * self.scales.stretch(values, columns))

    def _weights(self, values: Floats, scaled: Floats, columns: Ints) -> Floats:
        """How many times likelier each exact value is than the smooth density makes it."""
        frequencies = self.frequencies
        spreads = self.spreads[columns]
        widths = frequencies.steps[columns] / self.scales.stretch(values, columns) / spreads
        z = (scaled - self.centres[columns]) / spreads
        chances = _chances(self.marginals, columns, z, widths)
        # Where values are sparse, a new one is no surprise.
        n_nearby = frequencies.n_rows[columns] * _chances(self.marginals, columns, z, K["near"])
        novelty = np.maximum(frequencies.novelty[columns], 1 / (1 + n_nearby))
        shared = frequencies.shares_of(values, columns) / chances
        # A few equal placeholders, beyond all other values, are no sign that they are meant.
        is_beyond = (values < self.limits[columns, 1]) | (values > self.limits[columns, 2])
        shared[is_beyond] *= slips.placeholder_share(values[is_beyond], self.is_date[columns[is_beyond]]) == 0
        return novelty * frequencies.heaping_of(values, columns) + shared

    def _log_rarity(self, values: Floats, columns: Ints) -> Floats:
        (zero, least, most), rarities = self.limits[columns].T, self.log_rarities[columns].T
        beyond = np.array([values < zero, values < least, values > most])
        return (beyond * rarities).min(axis=0)


def _widened(forecast: Forecast, roundings: Floats, column_spreads: Floats | float) -> Forecast:
    """`roundings` are on the scale at its origin, and shrink away from it."""
    rounding = 0.4 * roundings / np.cosh(forecast.centres.clip(-230, 230))
    variances = forecast.spreads**2 + rounding**2 + (K["finest"] * column_spreads) ** 2
    return Forecast(forecast.centres, np.sqrt(variances))


def _chances(marginals: Floats, columns: Ints | int, z: Floats, widths: Floats) -> Floats:
    """The probability of standardised values, rounded to `widths`, under the smooth density."""
    return (np.exp(tails.look_up(marginals, columns, z)) * np.maximum(widths, 1e-5)).clip(1e-12, 1)


def _fit_limits(
    ordered: Floats, forecast: Forecast, scale: Scales, misses: Floats, rate: float
) -> tuple[Floats, Floats]:
    """The limits, and how many values pass each against how many the forecasts expect to."""
    n_rows = len(ordered)
    n_errors = min(int(K["wk"] + K["we"] * rate * n_rows), (n_rows - 1) // 2)
    limits = np.array([0, ordered[n_errors], ordered[-1 - n_errors]])
    margin = K["wm"] * np.ptp(scale.forward(limits[1:], 0)) * np.array([0, -1, 1])
    limits[1:] = scale.inverse(scale.forward(limits, 0) + margin, 0)[1:]
    z = (scale.forward(limits, 0)[:, None] - forecast.centres[:500]) / forecast.spreads[:500]
    shares = np.cumsum(np.exp(misses) * np.gradient(tails.POINTS))
    below = np.interp(z, tails.POINTS, shares / shares[-1]).mean(axis=1)
    expected = n_rows * np.array([below[0], below[1], 1 - below[2]])
    seen = np.array([(ordered < 0).sum(), (ordered < limits[1]).sum(), (ordered > limits[2]).sum()])
    # Most columns that have no negative values cannot have any.
    honest = np.maximum(seen - 1 - np.array([3, K["wd"], K["wd"]]) * rate * n_rows, 0) + [0.02, K["wa"], K["wa"]]
    return limits, np.log(np.minimum(honest / (expected + 0.2), 1))


def resolution_of(distinct: Floats, counts: Ints, step: float) -> float:
    """The step, or the usual gap between values that are common enough to show one."""
    common = distinct[counts >= max(3, 0.02 * counts.sum())]
    if len(common) < 2 or counts[np.isin(distinct, common)].sum() < 0.9 * counts.sum():
        return max(step, 1e-100)
    return float(max(step, np.diff(common).min()))
