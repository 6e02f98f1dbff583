"""Fitting every column's models on a sample of the rows."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.pool import map_blocks
from oddrows.methods.cells.classifiers import fit_classifier
from oddrows.methods.cells.columns import ColumnModels
from oddrows.methods.cells.odds.error_model import ErrorModel
from oddrows.methods.cells.odds.rounding import clock_step, step_of
from oddrows.methods.cells.prediction.regression import Regression, RegressionFitter
from oddrows.methods.cells.prediction.training import TrainingSample
from oddrows.methods.cells.records import join_records
from oddrows.methods.cells.relations.equations import derived_from, find_equation, independent
from oddrows.methods.cells.relations.orders import find_orders
from oddrows.methods.cells.relations.relation import Relation

R = TypeVar("R")

_FEWEST_VALUES = 5
_FEWEST_IN_ATOM = 8
# With fewer, most of the time is Python's, and threads only wait for each other.
_ROWS_WORTH_THREADS = 5_000


def fit_column_models(
    training: TrainingSample,
    judged: Bools,
    slip_factors: Sequence[Sequence[float]],
    rate: float,
    seed: int,
    n_jobs: int | None,
) -> ColumnModels:
    """The models of the `judged` columns, each cell of which is wrong with probability `rate`."""
    values, categorical, is_date = training.rows.values, training.categorical, training.is_date
    n_jobs = n_jobs if values.shape[1] >= _ROWS_WORTH_THREADS else 1
    atoms, steps = np.full((2, len(values)), np.nan)
    for j in np.flatnonzero(~categorical):
        atoms[j] = _atom(*training.runs[j])
        steps[j] = (clock_step if is_date[j] else step_of)(training.ordered[j])
    is_continuous = (values == values) & (values != atoms[:, None])
    numbers = np.flatnonzero(judged & ~categorical & (is_continuous.sum(axis=1) >= _FEWEST_VALUES))
    fitters: dict[int, RegressionFitter] = {}

    def fit_equation(column: int) -> Relation | None:
        fitters[column] = RegressionFitter(training, column, np.flatnonzero(is_continuous[column]))
        others = fitters[column].close_predictors()
        others = others[~categorical[others]]
        return find_equation(values, column, others, steps, is_date) if len(others) else None

    def fit_number(column: int) -> tuple[Regression, ErrorModel]:
        fitter = fitters.pop(column)
        # A total that was calculated from a wrong price would confirm it.
        if derived := derived_from(equations, column):
            training.exclude(column, derived)
            fitter = RegressionFitter(training, column, fitter.rows)
        regression, prediction = fitter.fit(slip_factors[column])
        errors = ErrorModel.fit(
            fitter.values, prediction, fitter.scale, rate, is_date[column], slip_factors[column]
        )
        return regression, errors

    found = _for_each(fit_equation, numbers, n_jobs)
    equations = independent([one for one in found if one and one.suits_dates(is_date)])
    orders = [one for one in find_orders(training, equations) if judged[one.columns].any()]
    regressions = _for_each(fit_number, numbers, n_jobs)
    classified = np.flatnonzero(judged & (categorical | (atoms == atoms)))
    classifiers = _for_each(
        lambda j: fit_classifier(training, j, atoms[j], rate), classified, n_jobs
    )
    regression, errors = join_records(regressions) if regressions else (None, None)
    stacked = join_records(classifiers) if classifiers else None
    return ColumnModels(training.features, regression, errors, stacked, (*equations, *orders), seed)


def _for_each(work: Callable[[int], R], columns: Ints, n_jobs: int | None) -> list[R]:
    return map_blocks(lambda at, _: work(int(columns[at])), len(columns), 1, n_jobs, "Fitting")


def _atom(distinct: Floats, counts: Ints) -> float:
    """A value so common, such as 0, that a classifier predicts it; NaN if there is none."""
    if len(counts) < 2 or counts.max() < _FEWEST_IN_ATOM:
        return np.nan
    second, first = np.argsort(counts, kind="stable")[-2:]
    share = counts[first] / counts.sum()
    is_end = distinct[first] == 0 or first in (0, len(counts) - 1)
    stands_out = is_end and share >= 0.02 and counts[first] >= 3 * counts[second]
    return float(distinct[first]) if stands_out or share >= 0.5 else np.nan
