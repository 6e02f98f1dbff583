"""What each number is expected to be, given the rest of its row, and how sure that is.

The centre is a robust line, plus group effects, plus boosted trees. More trees give the spread.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.cells.trees import N_BINS, Bytes
from oddrows.methods.cells.prediction.features import Features, Predictors
from oddrows.methods.cells.prediction.groups import (
    GroupEffects,
    GroupingColumn,
    fit_effect,
    helpful_keys,
)
from oddrows.methods.cells.prediction.linear import MOST_TERMS, LinearModels, fit_robustly
from oddrows.methods.cells.prediction.subgroups import fit_subgroups
from oddrows.methods.cells.prediction.training import TrainingSample
from oddrows.methods.cells.prediction.trees import Boosting, ObliviousTrees
from oddrows.methods.cells.records import for_one_model, join_records
from oddrows.methods.cells.scales import LARGEST, Scales, spread_of
from oddrows.methods.ordered import nearest_quantile, sorted_quantiles
from oddrows.schema import Range, Shape

#: A standardised residual beyond this is large.
LARGE = 4.0
_ROWS_FOR_LINES = 1_000
_MOST_EFFECTS = 3
# The ratio of the 95% quantile of sizes to their median, which is under 3 for normal values.
_SKEWED_SIZES = 4
_CENTRE_BOOSTING = Boosting(most_trees=12, rate=0.5, smoothing=4.0)
_SPREAD_BOOSTING = Boosting(most_trees=8, rate=0.4, smoothing=20.0)


class Prediction(NamedTuple):
    """On the columns' scales: where each cell should be, and its standard deviation."""

    centres: Floats
    spreads: Floats

    def take(self, index: Any) -> Prediction:
        return Prediction(self.centres[index], self.spreads[index])

    def standardise(self, scaled: Floats) -> Floats:
        """The residuals of values on the same scale, in spreads."""
        return (scaled - self.centres) / self.spreads


class Regression(NamedTuple):
    """One model for each numeric column."""

    linear: LinearModels
    groups: GroupEffects
    centre_trees: ObliviousTrees
    spread_trees: ObliviousTrees
    #: The prediction so far is one more feature for the trees, in bins of equal width.
    bin_starts: Annotated[Floats, Shape("models")]
    bin_widths: Annotated[Floats, Shape("models"), Range(above=0)]
    #: The logarithm of the spread, before the trees.
    log_spreads: Annotated[Floats, Shape("models")]

    def predict(self, rows: Predictors, features: Features, scales: Scales) -> Prediction:
        """Models x rows."""
        centres, variances = self.linear.predict(rows, features, scales)
        self.groups.add(rows.values, rows.folds, centres, variances)
        starts, widths = self.bin_starts[:, None], self.bin_widths[:, None]
        variances += _overshoot(centres, starts, widths)
        centres += self.centre_trees.predict(rows.bins, _bins(centres, starts, widths), rows.folds)
        logs = self.spread_trees.predict(rows.bins, _bins(centres, starts, widths), rows.folds)
        return Prediction(centres, _spreads(logs + self.log_spreads[:, None], variances))


class _LinearFit(NamedTuple):
    """A line with its group effects, and what they predict for the training rows."""

    linear: LinearModels
    effects: list[GroupEffects]
    centres: Floats
    variances: Floats


class RegressionFitter:
    """Fits one column's model on some training rows. The linear part is fitted at once."""

    def __init__(self, training: TrainingSample, column: int, rows: Ints) -> None:
        self.training, self.column, self.rows = training, column, rows
        self.values = training.rows.values[column, rows]
        ordered = np.sort(self.values)
        self.scale = Scales.fit(ordered)
        self.scaled = self.scale.forward(self.values, 0)
        self._range = self.scale.forward(sorted_quantiles(ordered, [0.005, 0.995]), 0)
        self._least = sorted_quantiles(ordered, [0.002])[0]
        self._spread = spread_of(self.scale.forward(ordered, 0))
        #: A residual below this is not worth fitting.
        self.noise = 1e-3 * self._spread
        self.folds, self.withheld = training.rows.folds[rows], training.withheld[rows]
        offered, few = training.terms_for(column), rows[:_ROWS_FOR_LINES]
        terms = [part[offered, : few[-1] + 1].take(few, axis=1) for part in training.rows[2:4]]
        self._tried = [self._line(logged, offered, *terms) for logged in (False, True)]

    def close_predictors(self) -> Ints:
        """The columns in any line that leaves so little unexplained that it may be an equation."""
        width, used = len(self.training.categorical), [np.empty(0, np.int64)]
        # A product with both signs, as refunds give, has no logarithm for a line to fit.
        allowed = 0.3 if self._least < 0 and _has_skewed_sizes(self.values) else 0.05
        for linear, _, centres, variances in self._tried:
            sizes = np.abs(self.scaled - centres)[variances <= nearest_quantile(variances, 0.3)]
            if nearest_quantile(sizes, 0.5) < allowed * self._spread:
                used.append(linear.terms[linear.slopes != 0] % width)
        return np.unique(np.concatenate(used))

    def fit(self, slip_factors: Sequence[float]) -> tuple[Regression, Prediction]:
        """The model, and its out-of-fold prediction of the rows.

        `slip_factors` are those by which a slip may have multiplied a value.
        """
        linear, effects, centres, variances = self._best_with_effects()
        low, width = self._range[0], np.ptp(self._range) / N_BINS + 1e-12
        variances = variances + _overshoot(centres, low, width)
        grower = self.training.grower(self.column, self.rows, own_feature=True)
        grower.bins[-1] = _bins(centres, low, width)
        # A row whose prediction is known to be uncertain must not disturb the others'.
        residuals = self.scaled - centres
        residuals /= (
            1 + variances / (3 * nearest_quantile(np.abs(residuals), 0.75) + self.noise) ** 2
        )
        centre_trees, steps = grower.boost(residuals, _CENTRE_BOOSTING)
        centres = centres + steps

        sizes = np.abs(self.scaled - centres)
        typical = sizes.clip(0, nearest_quantile(sizes, 0.95)).mean()
        logs = np.log(sizes + 0.15 * typical + 0.1 * self.noise)
        log_spread = logs.mean()
        grower.bins[-1] = _bins(centres, low, width)
        spread_trees, steps = grower.boost(logs - log_spread, _SPREAD_BOOSTING)
        # A normal distribution's standard deviation, from the 80% quantile of its size.
        log_spread += np.log(
            nearest_quantile(sizes / np.exp(log_spread + steps), 0.8) / 1.28 + 1e-3
        )
        misses = self._misses(
            Prediction(centres, _spreads(log_spread + steps, variances)), slip_factors
        )
        times = self.training.times[:, self.rows]
        widening, added = fit_subgroups(grower, sizes / np.exp(log_spread + steps), *misses, times)
        spread_trees, steps = spread_trees.followed_by(widening), steps + added
        # The line has seen these rows, so new ones have larger residuals.
        optimism = 1 + 2 * np.count_nonzero(linear.slopes) / len(self.rows)
        groups = join_records([GroupEffects.none(), *effects])._replace(
            n_effects=np.array([len(effects)])
        )
        numbers = for_one_model(low, width, log_spread + np.log(optimism))
        model = Regression(linear, groups, centre_trees, spread_trees, *numbers)
        return model, Prediction(centres, _spreads(log_spread + steps, variances))

    def _misses(self, prediction: Prediction, slip_factors: Sequence[float]) -> tuple[Bools, Bools]:
        """The rows that are off by two spreads; and by `LARGE`, in every unit."""
        sizes = np.abs(prediction.standardise(self.scaled))
        rows, factors = np.flatnonzero(sizes > LARGE), np.array(slip_factors)
        undone = self.scale.forward(self.values[rows] / factors[:, None], 0)
        is_far = np.zeros(len(sizes), bool)
        is_far[rows] = (np.abs(prediction.take(rows).standardise(undone)) > 2).all(axis=0)
        # The trees may have learnt some of a group's zeros, which would hide that all are alike.
        return (sizes > 2) | (self.values == 0), is_far

    def _best_with_effects(self) -> _LinearFit:
        keys = [key.take(self.rows) for key in self.training.keys_for(self.column)]
        fit = self._with_effects(min(self._tried, key=self._loss), keys)
        if not (fit.effects and fit.linear.slopes.any()):
            return fit
        # Where a key alone decides, as a product does its price, any line only disturbs that.
        none = np.empty((0, min(len(self.rows), _ROWS_FOR_LINES)))
        level = self._line(False, np.empty(0, np.int64), none, none)
        first = [key for key in keys if key.column == fit.effects[0].keys[0]]
        return min(fit, self._with_effects(level, first), key=self._loss)

    def _with_effects(self, line: _LinearFit, keys: list[GroupingColumn]) -> _LinearFit:
        """The line, with the effect of each key in turn that explains what is left."""
        linear, effects, centres, variances = line
        while len(effects) < _MOST_EFFECTS:
            residuals = self.scaled - centres
            if not (keys := helpful_keys(keys, residuals)):
                break
            effect, means, errors = fit_effect(keys.pop(0), residuals, self.folds, self.withheld)
            effects, centres, variances = [*effects, effect], centres + means, variances + errors
        return _LinearFit(linear, effects, centres, variances)

    def _loss(self, fit: _LinearFit) -> float:
        sizes = np.abs(self.scaled - fit.centres)
        return float(np.log(sizes + 0.5 * nearest_quantile(sizes, 0.8) + self.noise).mean())

    def _line(self, logged: bool, offered: Ints, design: Floats, term_errors: Floats) -> _LinearFit:
        """`design` and `term_errors` hold the `offered` terms, for the first rows."""
        features, few = self.training.features, self.rows[:_ROWS_FOR_LINES]
        target = self.training.rows.design[self.column + logged * len(features.edges), few]
        values = self.values[: len(few)]
        # Residuals count as they do on the column's scale, but a tiny value must not dominate.
        precision = 1 / self.scale.jacobian(values, 0)
        if logged:
            precision *= features.log_scales.jacobian(values, self.column)
        precision = np.minimum(precision / nearest_quantile(precision, 0.5), 3)
        coefficients = fit_robustly(design, target, term_errors, precision)
        used = np.flatnonzero(coefficients[1:])
        terms, slopes = np.zeros(MOST_TERMS, np.int64), np.zeros(MOST_TERMS)
        terms[: len(used)], slopes[: len(used)] = offered[used], coefficients[1 + used]
        least = self._least
        floor = least / 2 if least >= 0 and self.scale.origin[0] == 0 and not logged else -LARGEST
        fields = self.column, logged, coefficients[0], terms, slopes, floor
        linear = LinearModels(*for_one_model(*fields))
        centres, variances = linear.predict(self.training.rows, features, self.scale)
        return _LinearFit(linear, [], centres[0, self.rows], variances[0, self.rows])


def _has_skewed_sizes(values: Floats) -> bool:
    middle, large = sorted_quantiles(np.sort(np.abs(values)), [0.5, 0.95])
    return bool(large > _SKEWED_SIZES * middle)


def _bins(centres: Floats, start: Floats | float, width: Floats | float) -> Bytes:
    return ((centres - start) / width).clip(0, N_BINS - 1).astype(np.uint8)


def _overshoot(centres: Floats, start: Floats | float, width: Floats | float) -> Floats:
    """A variance for predictions beyond the column's own range, where no row has tested them."""
    return (0.3 * (centres - centres.clip(start, start + N_BINS * width))) ** 2


def _spreads(log_spreads: Floats, variances: Floats) -> Floats:
    """The variances count only in part, since the trees have learnt some of them already."""
    return np.sqrt(np.exp(2 * log_spreads) + 0.6 * variances)
