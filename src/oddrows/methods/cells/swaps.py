"""Two cells of a row that have changed places."""

import numpy as np

from oddrows.arrays import Ints
from oddrows.methods.cells.blame import SUSPICIOUS, Blame, excess_log_odds
from oddrows.methods.cells.columns import CellOdds, ColumnModels
from oddrows.methods.cells.odds.error_model import ErrorModel
from oddrows.methods.cells.odds.slips import Slip

# Each value must be within so many spreads of the other's prediction, and beyond that of its own.
_FITTING = 3.0


def blame_swaps(models: ColumnModels, odds: CellOdds, found: Blame) -> None:
    """Amend `found` wherever two cells both fit once they are changed back."""
    errors, culprits, numbers = models.errors, found.culprits, models.number_of
    if errors is None:
        return
    partners = _partners(models, errors, odds, culprits.columns)
    first, second = numbers[culprits.columns], numbers[partners]
    is_alike = (first >= 0) & (errors.is_date[first] == errors.is_date[second])
    # Where one correction mends the whole row, that is the likelier cause.
    is_unexplained = (found.remaining > 1) | (culprits.slip.certainty < 0.9)
    if not len(rows := np.flatnonzero((partners >= 0) & is_alike & is_unexplained)):
        return
    pair, each = np.array([culprits.columns[rows], partners[rows]]), np.arange(len(rows))
    swapped = odds.values.take(rows, axis=1)
    swapped[pair, each] = swapped[pair[::-1], each]
    after = models.odds(swapped, odds.folds[rows])
    centres, spreads = after.prediction.take((numbers[pair], each))
    now, before = (
        np.abs(errors.clean.scales.forward(swapped[columns, each], numbers[pair]) - centres)
        / spreads
        for columns in (pair, pair[::-1])
    )
    fits = ((now < _FITTING) & (before > _FITTING)).all(axis=0) & ~after.broken.any(axis=0)
    fits &= excess_log_odds(after.log_odds) <= found.remaining[rows]

    rows, at = rows[fits], (pair[0, fits], each[fits])
    found.partners[rows], found.confidence[rows] = partners[rows], 1.0
    culprits.slip.slips[rows], culprits.slip.certainty[rows] = Slip.SWAPPED_CELLS, 1.0
    culprits.slip.truths[rows] = swapped[at]
    culprits.expected[rows] = models.expected(after)[at]
    found.corrected.put(rows, after.take(at[1]))


def _partners(models: ColumnModels, errors: ErrorModel, odds: CellOdds, culprits: Ints) -> Ints:
    """Each row's most suspect number after its culprit, or -1 if no other is suspicious."""
    log_odds = odds.log_odds.copy()
    for k in np.flatnonzero(odds.broken.any(axis=1)):
        if not (relation := models.relations[k]).is_equation:
            at = np.ix_(relation.columns, odds.broken[k])
            log_odds[at] = np.maximum(log_odds[at], 0)
    # A wild culprit blurs the other predictions, so a value beyond its column's limits counts too.
    numbers = np.flatnonzero(models.number_of >= 0)
    is_beyond = errors.clean.limits.are_passed(
        odds.values[numbers], models.number_of[numbers, None]
    )
    log_odds[numbers] = np.maximum(log_odds[numbers], np.where(is_beyond, SUSPICIOUS + 1, -np.inf))
    log_odds[models.number_of < 0] = log_odds[culprits, np.arange(len(culprits))] = -np.inf
    return np.where(log_odds.max(axis=0) > SUSPICIOUS, log_odds.argmax(axis=0), -1)
