"""Fitting every column's models on a sample of the rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.pool import map_blocks
from oddrows.methods.cells.classes import Classifiers, fit_classifier
from oddrows.methods.cells.errors import ErrorModel
from oddrows.methods.cells.forecast.regression import Regression, RegressionFitter
from oddrows.methods.cells.forecast.training import Training
from oddrows.methods.cells.frequencies import step_of
from oddrows.methods.cells.records import stack
from oddrows.methods.cells.relations.equations import derived_from, find_equation, independent
from oddrows.methods.cells.relations.orders import find_orders
from oddrows.methods.cells.relations.relation import Relation

R = TypeVar("R")

_FEWEST_VALUES = 5
_CELLS_WORTH_A_THREAD = 20_000


def fit_columns(
    training: Training, judged: Bools, is_date: Bools, rate: float, n_jobs: int | None
) -> tuple[Regression | None, ErrorModel | None, Classifiers | None, tuple[Relation, ...]]:
    """The models of the `judged` columns, each cell of which is wrong with probability `rate`."""
    values, categorical = training.rows.values, training.categorical

    def each(work: Callable[[int], R], columns: list[int]) -> list[R]:
        block = 1 + _CELLS_WORTH_A_THREAD // values.shape[1] // 4
        if values.size < 5 * _CELLS_WORTH_A_THREAD // 2:
            block = len(columns)
        blocks = map_blocks(
            lambda a, b: [*map(work, columns[a:b])], len(columns), block, n_jobs, "Fitting"
        )
        return [result for results in blocks for result in results]

    atoms = np.array(
        [
            np.nan if is_category else _atom(*run)
            for run, is_category in zip(training.runs, categorical, strict=True)
        ]
    )
    smooth = (values == values) & (values != atoms[:, None])
    numbers = np.flatnonzero(
        judged & ~categorical & (smooth.sum(axis=1) >= _FEWEST_VALUES)
    ).tolist()
    steps = np.full(len(values), np.nan)
    steps[~categorical] = [step_of(training.ordered[j]) for j in np.flatnonzero(~categorical)]

    def start(column: int) -> tuple[RegressionFitter, Relation | None]:
        fitter = RegressionFitter(training, column, np.flatnonzero(smooth[column]))
        others = fitter.close_predictors()
        others = others[~categorical[others]]
        return fitter, find_equation(values, column, others, steps) if len(others) else None

    started = dict(zip(numbers, each(start, numbers), strict=True))
    equations = independent([r for _, r in started.values() if r and r.suits(is_date)])

    def finish(column: int) -> tuple[Regression, ErrorModel]:
        fitter = started.pop(column)[0]
        # A total that was calculated from a wrong price would vouch for it.
        if derived := derived_from(equations, column):
            training.exclude(column, derived)
            fitter = RegressionFitter(training, column, fitter.rows)
        regression, forecast = fitter.fit()
        return regression, ErrorModel.fit(
            fitter.values, forecast, fitter.scale, rate, is_date[column]
        )

    orders = find_orders(training, is_date, equations)
    orders = [order for order in orders if judged[order.columns].any()]
    regression, errors = stack(each(finish, numbers)) if numbers else (None, None)
    classed = np.flatnonzero(judged & (categorical | (atoms == atoms))).tolist()
    classifiers = each(lambda j: fit_classifier(training, j, atoms[j], rate), classed)
    return regression, errors, stack(classifiers) if classed else None, (*equations, *orders)


def _atom(distinct: Floats, counts: Ints) -> float:
    """A value so common that whether a cell holds it is a question of its own; NaN if none is."""
    if len(counts) < 2:
        return np.nan
    second, first = np.argsort(counts, kind="stable")[-2:]
    share, is_end = (
        counts[first] / counts.sum(),
        distinct[first] == 0 or first in (0, len(counts) - 1),
    )
    stands_out = is_end and share >= 0.02 and counts[first] >= max(3 * counts[second], 8)
    return float(distinct[first]) if stands_out or (share >= 0.5 and counts[first] >= 8) else np.nan
