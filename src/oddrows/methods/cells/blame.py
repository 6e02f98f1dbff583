"""Which cell of a row is at fault.

One wrong cell makes every cell that is predicted from it miss too. So each suspect in turn is given
its expected value and the row is judged again; the blame goes to the one that leaves least amiss.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.cells.columns import CellOdds, ColumnModels
from oddrows.methods.cells.odds.error_model import NO_EVIDENCE, ErrorModel, LikeliestSlip
from oddrows.methods.cells.prediction.regression import Prediction
from oddrows.methods.cells.scales import LARGEST

_N_SUSPECTS = 4
_MOST_SUSPECTS = 14
_LEAST_SUSPICION = -6.0
# A slip that is surer than this gives the true value.
_TRACED = 0.5
#: Log odds above this count as something amiss.
NOTABLE = -3.0
# The log odds of an ordinary cell, from which a broken relation raises those of its cells.
_ORDINARY = -7.0
# The log lift of a category in another's place: the share of slips that are plausible values.
_MISPLACED_LIFT = -2.0
# The log density of a typical miss, and the log of the chance that a true value is not rounded.
_TYPICAL_FIT, _OFF_GRID_GAIN = -1.4, -5.0


class Suspects(NamedTuple):
    """Cells, each with what it should be if it is the wrong one of its row."""

    rows: Ints
    columns: Ints
    expected: Floats
    #: The broken relation that it takes part in, an equation for preference; or -1.
    relations: Ints
    diagnosis: LikeliestSlip

    def take(self, chosen: Ints) -> Suspects:
        diagnosis = LikeliestSlip._make(part[chosen] for part in self.diagnosis)
        return Suspects._make([*(part[chosen] for part in self[:4]), diagnosis])


class Blame(NamedTuple):
    """For each of n rows."""

    #: The log odds that it holds an error.
    scores: Floats
    culprits: Suspects
    #: The probability that this cell, and no other, is the wrong one.
    confidence: Floats
    #: The column whose value the culprit's has changed places with, or -1.
    partners: Ints
    #: The rows once corrected, and how much is still amiss in them.
    corrected: CellOdds
    left: Floats

    def other_log_odds(self, before: CellOdds) -> Floats:
        """M x n: the lower of a cell's log odds before and after the correction; -inf if blamed."""
        log_odds = np.minimum(
            np.minimum(before.log_odds, self.corrected.log_odds), self.scores - 1e-6
        )
        log_odds[self.culprits.columns, self.culprits.rows] = -np.inf
        swapped = np.flatnonzero(self.partners >= 0)
        log_odds[self.partners[swapped], swapped] = -np.inf
        return log_odds


def blame(models: ColumnModels, odds: CellOdds) -> Blame:
    """Find the likeliest culprit in every row."""
    n_rows = len(odds.folds)
    suspects = _describe_cells(models, odds, *_suspects(models, odds))
    corrected = _corrected(models, odds, suspects)
    related = np.array([relation.log_odds for relation in models.relations])
    left = excess_log_odds(corrected.log_odds) + excess_log_odds(
        np.where(corrected.broken, related[:, None], NO_EVIDENCE)
    )

    # In an equation every cell misses by as much, so what tells is how well a slip explains each.
    own, lift = suspects.diagnosis[:2]
    is_equation = np.array([*(relation.is_equation for relation in models.relations), False])
    broken = np.append(related, _ORDINARY)[suspects.relations]
    in_equation = broken - _ORDINARY / 2 + lift
    elsewhere = own + np.maximum(broken - _ORDINARY, 0) + lift / 2
    weights = np.where(is_equation[suspects.relations], in_equation, elsewhere) - 1.5 * left

    rows = suspects.rows
    best = np.lexsort((-weights, rows))[np.searchsorted(rows, np.arange(n_rows))]
    confidence = 1 / np.bincount(rows, np.exp(weights - weights[best][rows]), n_rows)
    scores, partners = models.row_log_odds(odds), np.full(n_rows, -1)
    culprits, corrected = suspects.take(best), corrected.take(best)
    _blank_guesses(models, culprits, corrected)
    return Blame(scores, culprits, confidence, partners, corrected, left[best])


def _blank_guesses(models: ColumnModels, culprits: Suspects, corrected: CellOdds) -> None:
    """Where more is amiss, the culprit's expected value may be wrong too, so it accuses no cell."""
    is_guess = (culprits.diagnosis.certainty <= _TRACED) & (culprits.relations < 0)
    if len(rows := np.flatnonzero(is_guess & (corrected.log_odds.max(axis=0) > 0))):
        values = corrected.values.take(rows, axis=1)
        values[culprits.columns[rows], np.arange(len(rows))] = np.nan
        blanked = models.odds(values, corrected.folds[rows])
        np.minimum(blanked.log_odds, corrected.log_odds[:, rows], out=blanked.log_odds)
        corrected.put(rows, blanked)


def excess_log_odds(log_odds: Floats) -> Floats:
    """For each row, how far its cells or relations exceed the usual, with diminishing weight."""
    return (4 * np.log1p(np.maximum(log_odds - NOTABLE, 0) / 4)).sum(axis=0)


def _describe_cells(models: ColumnModels, odds: CellOdds, rows: Ints, columns: Ints) -> Suspects:
    """What is expected of each cell, and the slip that would explain it."""
    values, expected = odds.values[columns, rows], models.expected(odds)[columns, rows]
    relations, solved, slack = _solutions(models, odds, rows, columns)
    is_solved = solved == solved
    expected[is_solved] = solved[is_solved]
    zeros = np.zeros(len(rows))
    diagnosis = LikeliestSlip(
        log_odds=odds.log_odds[columns, rows],
        log_lift=zeros + _MISPLACED_LIFT,
        log_marginal=zeros.copy(),
        slips=zeros.astype(np.int64),
        details=zeros.copy(),
        truths=zeros + np.nan,
        certainty=zeros.copy(),
    )
    # A number that is merely where its column's common value should be has no slip to find.
    has_slip = (values == values) & (is_solved | (values != models.atoms[columns]))
    at = np.flatnonzero((models.number_of[columns] >= 0) & has_slip)
    if models.errors is not None and len(at):
        own = models.number_of[columns[at]]
        prediction = odds.prediction.take((own, rows[at]))
        results = np.array([*(relation.result.column for relation in models.relations), -1])
        is_input = results[relations] != columns
        found = _diagnose(
            models.errors,
            own,
            values[at],
            prediction,
            solved[at],
            slack[at],
            is_input[at],
            models.atoms[columns[at]],
        )
        for whole, part in zip(diagnosis[1:], found[1:], strict=True):
            whole[at] = part
    return Suspects(rows, columns, expected, relations, diagnosis)


def _solutions(
    models: ColumnModels, odds: CellOdds, rows: Ints, columns: Ints
) -> tuple[Ints, Floats, Floats]:
    """Each cell's first broken relation, and what an equation would have it be, with the slack."""
    relations, (solved, slack) = np.full(len(rows), -1), np.full((2, len(rows)), np.nan)
    for k in np.flatnonzero(odds.broken.any(axis=1))[::-1]:
        relation = models.relations[k]
        for column in relation.columns:
            at = np.flatnonzero((columns == column) & odds.broken[k, rows])
            relations[at] = k
            if relation.is_equation and len(at):
                solved[at], slack[at] = relation.solve(odds.values[:, rows[at]], column)
    return relations, solved.clip(-LARGEST, LARGEST), slack.clip(0, LARGEST)


def _diagnose(
    errors: ErrorModel,
    columns: Ints,
    values: Floats,
    prediction: Prediction,
    solved: Floats,
    slack: Floats,
    is_input: Bools,
    atoms: Floats,
) -> LikeliestSlip:
    """Against an equation's solution where there is one, and otherwise against the prediction."""
    is_solved, scales = solved == solved, errors.scales
    exact = Prediction(scales.forward(solved, columns), slack / scales.jacobian(solved, columns))
    pairs = zip(errors.widen(exact, columns), prediction, strict=True)
    found = errors.diagnose(columns, values, Prediction(*(np.where(is_solved, *p) for p in pairs)))
    # The solution must suit the rest of the row, as the value may not; and be a possible value.
    solution, steps = errors.log_fit(columns, solved, prediction), errors.marginals.steps[columns]
    gain = np.where(solved == atoms, _TYPICAL_FIT, solution)
    gain -= np.where(values == atoms, _TYPICAL_FIT, errors.log_fit(columns, values, prediction))
    off_grid = (
        np.abs(solved - steps * np.rint(solved / (steps + (steps == 0)))) > slack + 1e-6 * steps
    )
    gain += _OFF_GRID_GAIN * (off_grid & (steps > 0))
    # Densities in different columns compare once each is multiplied by that column's miss.
    common = found.log_marginal + np.log(np.abs(solved - values) + 1e-300)
    return found._replace(
        log_lift=found.log_lift + np.where(is_solved, common + is_input * gain, 0)
    )


def _suspects(models: ColumnModels, odds: CellOdds) -> tuple[Ints, ...]:
    """Rows, in order, and columns: the most suspect cells, and those in broken relations."""
    log_odds = np.where(models.is_judged[:, None], odds.log_odds, -np.inf)
    ranks = np.argsort(np.argsort(-log_odds, axis=0, kind="stable"), axis=0)
    chosen = (ranks < _N_SUSPECTS) & (log_odds > _LEAST_SUSPICION)
    for k in np.flatnonzero(odds.broken.any(axis=1)):
        columns = [j for j in models.relations[k].columns if models.is_judged[j]]
        chosen[columns] |= odds.broken[k] & (chosen.sum(axis=0) < _MOST_SUSPECTS)
    return np.nonzero((chosen | ((ranks == 0) & ~chosen.any(axis=0))).T)


def _corrected(models: ColumnModels, odds: CellOdds, suspects: Suspects) -> CellOdds:
    """For each suspect, the odds on the other cells of its row once it is put right."""
    at, found = (suspects.columns, np.arange(len(suspects.rows))), suspects.diagnosis
    values = odds.values.take(suspects.rows, axis=1)
    is_traced = (found.certainty > _TRACED) & (suspects.relations < 0)
    values[at] = np.where(is_traced, found.truths.clip(-LARGEST, LARGEST), suspects.expected)
    corrected = models.odds(values, odds.folds[suspects.rows])
    corrected.log_odds[at] = NO_EVIDENCE
    # Some value of the cell would keep an order, even if the expected one does not.
    for k, relation in enumerate(models.relations):
        if not relation.is_equation:
            corrected.broken[k] &= ~np.isin(suspects.columns, relation.columns)
    return corrected
