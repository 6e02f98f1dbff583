"""The cells of a row that may be wrong, and what each should then be."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.cells.columns import CellOdds, ColumnModels
from oddrows.methods.cells.odds.error_model import ErrorModel, LikeliestSlip
from oddrows.methods.cells.odds.rounding import step_or_one
from oddrows.methods.cells.odds.slips import POWERS, Slip
from oddrows.methods.cells.prediction.regression import Prediction
from oddrows.methods.cells.scales import LARGEST

_N_SUSPECTS = 4
_MOST_SUSPECTS = 14
_LEAST_LOG_ODDS = -6.0
# The `log_ratio` of a category in another's place: the share of slips that are plausible values.
_MISPLACED_LOG_RATIO = -2.0
# The log density of a typical residual, and the log of the chance that a true value is not rounded.
_TYPICAL_FIT, _OFF_GRID_GAIN = -1.4, -5.0


class Suspects(NamedTuple):
    """Cells, each with what it should be if it is the wrong one of its row."""

    rows: Ints
    columns: Ints
    expected: Floats
    #: The broken relation that it takes part in, an equation for preference; or -1.
    relations: Ints
    slip: LikeliestSlip

    def take(self, chosen: Ints) -> Suspects:
        slip = LikeliestSlip._make(part[chosen] for part in self.slip)
        return Suspects._make([*(part[chosen] for part in self[:4]), slip])


def find_suspects(models: ColumnModels, odds: CellOdds) -> Suspects:
    """At least one cell of every row, with its expected value and its likeliest slip."""
    rows, columns = _likeliest_cells(models, odds)
    values, expected = odds.values[columns, rows], models.expected(odds)[columns, rows]
    relations, solved, tolerance = _solutions(models, odds, rows, columns)
    is_solved = solved == solved
    atoms = models.atoms[columns]
    solved = np.where(np.abs(solved - atoms) <= tolerance, atoms, solved)
    expected[is_solved] = solved[is_solved]
    zeros = np.zeros(len(rows))
    slip = LikeliestSlip(
        log_odds=odds.log_odds[columns, rows],
        log_ratio=zeros + _MISPLACED_LOG_RATIO,
        log_marginal=zeros.copy(),
        slips=zeros.astype(np.int64),
        details=zeros.copy(),
        truths=zeros + np.nan,
        certainty=zeros.copy(),
    )
    # A number that is merely where its column's common value should be has no slip to find.
    has_slip = (values == values) & (is_solved | (values != atoms))
    at = np.flatnonzero((models.number_of[columns] >= 0) & has_slip)
    if models.errors is not None and len(at):
        own = models.number_of[columns[at]]
        prediction = odds.prediction.take((own, rows[at]))
        results = np.array([*(relation.result.column for relation in models.relations), -1])
        is_input = results[relations] != columns
        cells = values[at], solved[at], tolerance[at], is_input[at], atoms[at]
        found = _diagnose(models.errors, own, prediction, *cells)
        for whole, part in zip(slip[1:], found[1:], strict=True):
            whole[at] = part
    _trace_to_atoms(slip, values, np.where(expected == atoms, expected, 0))
    return Suspects(rows, columns, expected, relations, slip)


def _trace_to_atoms(slip: LikeliestSlip, values: Floats, atoms: Floats) -> None:
    """Where a column's common value is expected, such as 0.19, then 19 is a slip from it.

    The error model cannot say so, since it describes only the column's other values.
    """
    is_multiple = np.isclose(values, np.outer(POWERS, atoms), rtol=1e-9, atol=0) & (atoms != 0)
    powers, at = np.nonzero(is_multiple)
    slip.slips[at], slip.details[at] = Slip.POWER, np.take(POWERS, powers)
    slip.truths[at], slip.certainty[at] = atoms[at], 1.0


def _solutions(
    models: ColumnModels, odds: CellOdds, rows: Ints, columns: Ints
) -> tuple[Ints, Floats, Floats]:
    """Each cell's first broken relation, and its value by an equation, with the tolerance."""
    relations, (solved, tolerance) = np.full(len(rows), -1), np.full((2, len(rows)), np.nan)
    for k in np.flatnonzero(odds.broken.any(axis=1))[::-1]:
        relation = models.relations[k]
        for column in relation.columns:
            at = np.flatnonzero((columns == column) & odds.broken[k, rows])
            relations[at] = k
            if relation.is_equation and len(at):
                solved[at], tolerance[at] = relation.solve(odds.values[:, rows[at]], column)
    return relations, solved.clip(-LARGEST, LARGEST), tolerance.clip(0, LARGEST)


def _diagnose(
    errors: ErrorModel,
    columns: Ints,
    prediction: Prediction,
    values: Floats,
    solved: Floats,
    tolerance: Floats,
    is_input: Bools,
    atoms: Floats,
) -> LikeliestSlip:
    """Against an equation's solution where there is one, and otherwise against the prediction."""
    is_solved, scales = solved == solved, errors.clean.scales
    exact = Prediction(
        scales.forward(solved, columns), tolerance / scales.jacobian(solved, columns)
    )
    pairs = zip(errors.clean.widen(exact, columns), prediction, strict=True)
    found = errors.likeliest_slip(
        values, columns, Prediction(*(np.where(is_solved, *p) for p in pairs))
    )
    # The solution must suit the rest of the row, as the value may not; and be a possible value.
    solved_fit, own_fit = (
        np.where(x == atoms, _TYPICAL_FIT, errors.clean.log_density(x, columns, prediction))
        for x in (solved, values)
    )
    gain, steps = solved_fit - own_fit, errors.clean.marginals.steps[columns]
    off_grid = (
        np.abs(solved - steps * np.rint(solved / step_or_one(steps))) > tolerance + 1e-6 * steps
    )
    gain += _OFF_GRID_GAIN * (off_grid & (steps > 0))
    # Densities in different columns compare once each is multiplied by that column's residual.
    common = found.log_marginal + np.log(np.abs(solved - values) + 1e-300)
    return found._replace(
        log_ratio=found.log_ratio + np.where(is_solved, common + is_input * gain, 0)
    )


def _likeliest_cells(models: ColumnModels, odds: CellOdds) -> tuple[Ints, ...]:
    """Rows, in order, and columns: the most suspect cells, and those in broken relations."""
    log_odds = np.where(models.is_judged[:, None], odds.log_odds, -np.inf)
    ranks = np.argsort(np.argsort(-log_odds, axis=0, kind="stable"), axis=0)
    chosen = (ranks < _N_SUSPECTS) & (log_odds > _LEAST_LOG_ODDS)
    for k in np.flatnonzero(odds.broken.any(axis=1)):
        columns = [j for j in models.relations[k].columns if models.is_judged[j]]
        chosen[columns] |= odds.broken[k] & (chosen.sum(axis=0) < _MOST_SUSPECTS)
    return np.nonzero((chosen | ((ranks == 0) & ~chosen.any(axis=0))).T)
