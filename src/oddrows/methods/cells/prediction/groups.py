"""Group effects: what rows share when they have the same store, customer or year."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Floats, Floats32, Ints
from oddrows.kernels.cells.lookup import add_effect
from oddrows.kernels.cells.trees import N_FOLDS, Bytes
from oddrows.methods.cells.distinct import DistinctValues
from oddrows.methods.cells.prediction.folds import out_of_fold
from oddrows.methods.cells.records import for_one_model
from oddrows.methods.grouping import group_quantiles
from oddrows.methods.ordered import nearest_quantile
from oddrows.schema import Allow, Index, Lengths, Range, Shape, require

# A key must remove this share of the squared error, out of sample.
_LEAST_GAIN = 0.04


class GroupingColumn(NamedTuple):
    """A key: a column whose values repeat."""

    column: int
    values: Floats
    #: Each training row's position among the values; one past them if it has none.
    levels: Ints

    def take(self, rows: Ints) -> GroupingColumn:
        return self._replace(levels=self.levels[rows])


class GroupEffects(NamedTuple):
    """Random effects, each of one key on one model, learnt in every fold without its rows."""

    #: How many effects each model has.
    n_effects: Annotated[Ints, Shape("models"), Range(0, 8), Allow.EMPTY]
    keys: Annotated[Ints, Shape("effects"), Index("cell columns"), Allow.EMPTY]
    levels: Annotated[DistinctValues, Lengths(runs="effects")]
    #: For each level and fold, the effect and its variance.
    means: Annotated[Floats32, Shape("levels", N_FOLDS), Allow.EMPTY]
    variances: Annotated[Floats32, Shape("levels", N_FOLDS), Range(0)]
    #: The variance of an unseen level's effect.
    between: Annotated[Floats, Shape("effects"), Range(0)]

    def validate(self) -> None:
        require(self.n_effects.sum() == len(self.keys), "every effect has a model")
        require(len(self.means) == len(self.levels.values), "every level has an effect")
        pairs = set(zip(self.keys.tolist(), self.levels.lengths.tolist(), strict=True))
        require(len(pairs) == len(dict(pairs)), "the effects of one key have the same levels")

    @classmethod
    def none(cls) -> GroupEffects:
        """For one model."""
        ints, table = np.empty(0, np.int64), np.empty((0, N_FOLDS), np.float32)
        return cls(
            np.array([0]), ints, DistinctValues(ints, np.empty(0)), table, table, np.empty(0)
        )

    def add(self, values: Floats, folds: Bytes, centres: Floats, variances: Floats) -> None:
        """Add the effects for M x n `values` to each model's `centres` and `variances`."""
        starts = np.cumsum(self.levels.lengths) - self.levels.lengths
        models = np.repeat(np.arange(len(centres)), self.n_effects)
        found: dict[int, Ints] = {}
        for k, (model, key) in enumerate(zip(models.tolist(), self.keys.tolist(), strict=True)):
            if key not in found:  # all effects of one key have the same levels
                found[key] = self.levels.find(values[key], k) - starts[k]
            tables = self.means[starts[k] :], self.variances[starts[k] :]
            add_effect(
                found[key], folds, *tables, self.between[k], centres[model], variances[model]
            )


def helpful_keys(keys: list[GroupingColumn], residuals: Floats) -> list[GroupingColumn]:
    """The keys whose other rows predict the residuals at all, the best first.

    None are given unless the best does well enough.
    """
    if not keys or not (cap := 2 * nearest_quantile(np.abs(residuals), 0.95)) > 0:
        return []
    clipped = residuals.clip(-cap, cap)
    clipped -= clipped.mean()
    squares = clipped**2
    errors = np.array([_left_out_error(key.levels, clipped, squares) for key in keys])
    if errors.min() >= (1 - _LEAST_GAIN - 3 / len(residuals)) * squares.sum():
        return []
    return [keys[k] for k in np.argsort(errors, kind="stable") if errors[k] < squares.sum()]


def _left_out_error(levels: Ints, values: Floats, squares: Floats) -> float:
    """The sum of squared leave-one-out errors, with means shrunk a little or a lot."""
    counts, sums, own = (np.bincount(levels, part) for part in (None, values, squares))
    share = 1 / (np.maximum(counts, 1) - 1 + np.array([[0.1], [2.0]]))
    errors = (1 + share) ** 2 * own - share * sums**2 * (2 + 2 * share - share * counts)
    return float(errors.sum(axis=1).min())


def fit_effect(
    key: GroupingColumn, residuals: Floats, folds: Bytes, withheld: Bytes
) -> tuple[GroupEffects, Floats, Floats]:
    """One effect, and for each row its out-of-fold mean and variance.

    Rows are weighted by their distance from their level's median, so that a wrong cell does not
    move what is expected of the rest of its group.
    """
    n_levels = len(key.values) + 1
    medians, sizes = group_quantiles(residuals, key.levels, n_levels, 0.5)
    medians = medians[key.levels]
    deviations, has_others = residuals - medians, sizes[key.levels] > 1
    between = float(np.minimum(medians**2, 4 * nearest_quantile(medians**2, 0.97)).mean()) + 1e-30
    within = (0.75 * nearest_quantile(np.abs(deviations[has_others]), 0.9)) ** 2 + 1e-6 * between
    weights = 1 / (1 + deviations**2 / (9 * within)) ** 2
    weights = np.where(sizes[key.levels] > 2, weights, np.maximum(weights, 0.5))
    cells, shape = key.levels * (N_FOLDS + 1) + withheld, (n_levels, N_FOLDS + 1)
    counts, sums = (
        out_of_fold(np.bincount(cells, part, n_levels * (N_FOLDS + 1)).reshape(shape)[:-1])
        for part in (weights, weights * residuals)
    )
    shrunk = np.maximum(counts, 0) + within / between
    means = sums / shrunk
    # A far effect that rests on one other row is as likely to be that row's error.
    unreliability = (counts < 1.5) * (means**2 / (means**2 + 9 * between)) ** 2
    variances = (within / shrunk + unreliability * means**2).astype(np.float32)
    means = (means * (1 - unreliability)).astype(np.float32)
    n_effects, keys, betweens = for_one_model(1, key.column, between)
    effect = GroupEffects(
        n_effects, keys, DistinctValues.of(key.values), means, variances, betweens
    )
    centres, errors = np.zeros((2, len(folds)))
    levels = np.where(key.levels < len(key.values), key.levels, -1)
    add_effect(levels, folds, means, variances, between, centres, errors)
    return effect, centres, errors
