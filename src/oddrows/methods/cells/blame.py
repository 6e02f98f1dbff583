"""Which cell of a row is at fault.

One wrong cell spoils the predictions that depend on it. So each suspect in turn is given its
expected value and the row is judged again; the blame goes to the one that leaves the lowest odds.
"""

from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.methods.cells.columns import CellOdds, ColumnModels
from oddrows.methods.cells.odds.error_model import NO_EVIDENCE
from oddrows.methods.cells.scales import LARGEST
from oddrows.methods.cells.suspects import Suspects, find_suspects

# Above this probability, the true value that a slip implies is taken as known.
_SURE_SLIP = 0.5
#: Log odds above this make a cell suspicious.
SUSPICIOUS = -3.0
# The log odds of an ordinary cell, from which a broken relation raises those of its cells.
_ORDINARY = -7.0


class Blame(NamedTuple):
    """For each of n rows."""

    #: The log odds that it holds an error.
    scores: Floats
    culprits: Suspects
    #: The probability that this cell, and no other, is the wrong one.
    confidence: Floats
    #: The column whose value the culprit's has changed places with, or -1.
    partners: Ints
    #: The rows once corrected, and their `excess_log_odds` then.
    corrected: CellOdds
    remaining: Floats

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
    suspects = find_suspects(models, odds)
    corrected = _corrected(models, odds, suspects)
    related = np.array([relation.log_odds for relation in models.relations])
    remaining = excess_log_odds(corrected.log_odds) + excess_log_odds(
        np.where(corrected.broken, related[:, None], NO_EVIDENCE)
    )

    # In an equation every cell is off by as much, so they differ only in how a slip fits.
    own, log_ratio = suspects.slip[:2]
    is_equation = np.array([*(relation.is_equation for relation in models.relations), False])
    broken = np.append(related, _ORDINARY)[suspects.relations]
    in_equation = broken - _ORDINARY / 2 + log_ratio
    elsewhere = own + np.maximum(broken - _ORDINARY, 0) + log_ratio / 2
    weights = np.where(is_equation[suspects.relations], in_equation, elsewhere) - 1.5 * remaining

    rows = suspects.rows
    best = np.lexsort((-weights, rows))[np.searchsorted(rows, np.arange(n_rows))]
    confidence = 1 / np.bincount(rows, np.exp(weights - weights[best][rows]), n_rows)
    scores, partners = models.row_log_odds(odds), np.full(n_rows, -1)
    culprits, corrected = suspects.take(best), corrected.take(best)
    _blank_guesses(models, culprits, corrected)
    return Blame(scores, culprits, confidence, partners, corrected, remaining[best])


def _blank_guesses(models: ColumnModels, culprits: Suspects, corrected: CellOdds) -> None:
    """Where other cells are still suspect, the culprit's expected value may be the cause.

    Their odds are then the lower of those with that value and those with a blank.
    """
    is_guess = (culprits.slip.certainty <= _SURE_SLIP) & (culprits.relations < 0)
    if len(rows := np.flatnonzero(is_guess & (corrected.log_odds.max(axis=0) > 0))):
        values = corrected.values.take(rows, axis=1)
        values[culprits.columns[rows], np.arange(len(rows))] = np.nan
        blanked = models.odds(values, corrected.folds[rows])
        np.minimum(blanked.log_odds, corrected.log_odds[:, rows], out=blanked.log_odds)
        corrected.put(rows, blanked)


def excess_log_odds(log_odds: Floats) -> Floats:
    """For each row, how far its cells or relations exceed the usual, with diminishing weight."""
    return (4 * np.log1p(np.maximum(log_odds - SUSPICIOUS, 0) / 4)).sum(axis=0)


def _corrected(models: ColumnModels, odds: CellOdds, suspects: Suspects) -> CellOdds:
    """For each suspect, the odds on the other cells of its row once it is put right."""
    at, found = (suspects.columns, np.arange(len(suspects.rows))), suspects.slip
    values = odds.values.take(suspects.rows, axis=1)
    is_traced = (found.certainty > _SURE_SLIP) & (suspects.relations < 0)
    values[at] = np.where(is_traced, found.truths.clip(-LARGEST, LARGEST), suspects.expected)
    corrected = models.odds(values, odds.folds[suspects.rows])
    corrected.log_odds[at] = NO_EVIDENCE
    # Some value of the cell would keep an order, even if the expected one does not.
    for k, relation in enumerate(models.relations):
        if not relation.is_equation:
            corrected.broken[k] &= ~np.isin(suspects.columns, relation.columns)
    return corrected
