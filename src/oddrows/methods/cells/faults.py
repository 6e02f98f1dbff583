"""Wrong cells as records, with all that a sentence about them needs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.methods.cells.blame import Blame
from oddrows.methods.cells.columns import CellOdds, ColumnModels, shrunk_log_odds
from oddrows.methods.cells.odds.clean import CleanValues
from oddrows.methods.cells.odds.error_model import ErrorModel, LikeliestSlip
from oddrows.methods.cells.odds.slips import Slip
from oddrows.methods.cells.prediction.regression import Prediction
from oddrows.methods.cells.relations.relation import Relation
from oddrows.methods.cells.suspects import Suspects

# A correction is offered from this probability that it is the true value, and these log odds that
# the cell is wrong at all.
_CERTAIN_ENOUGH = 0.8
_CLEARLY_WRONG = 1.1
_MOST_CONTEXT = 2


class WrongCell(NamedTuple):
    """A cell that may be wrong. Values are encoded."""

    row: int
    column: int
    log_odds: float
    expected: float
    #: The range that holds most clean values; NaN for a category or a column's common value.
    low: float
    high: float
    #: The power of ten to which the column is rounded, or 0.
    step: float
    #: The slip that explains it, with its detail, the true value and the probability of that.
    slip: Slip
    detail: float
    truth: float
    certainty: float
    #: The columns that say most about this one.
    context: tuple[int, ...] = ()
    relation: Relation | None = None
    #: False where another cell of the broken relation is about as likely to be the wrong one.
    is_singled_out: bool = True
    #: The column with which it has changed places, or -1.
    partner: int = -1
    #: Whether the column's values nearly all recur, and this one does not.
    is_novel: bool = False
    #: Whether the other columns say next to nothing, so that the range is the whole column's.
    is_marginal: bool = False
    #: Whether it is outside the column's limits, and so wrong whatever its row holds.
    is_outside: bool = False

    @property
    def is_explained(self) -> bool:
        """Whether the cell is wrong, and its true value known, surely enough to correct it."""
        is_clear = self.log_odds >= _CLEARLY_WRONG or self.relation is not None
        return is_clear and self.certainty >= _CERTAIN_ENOUGH and self.is_singled_out


def list_faults(models: ColumnModels, odds: CellOdds, found: Blame, rows: Ints) -> list[WrongCell]:
    """Each row's culprit, and any cell that it was swapped with."""
    faults = []
    culprits = _as_faults(models, odds, found.culprits, found.scores, rows)
    for i, fault in enumerate(culprits):
        partner = int(found.partners[i])
        fault = fault._replace(
            partner=partner, is_singled_out=bool(found.confidence[i] >= _CERTAIN_ENOUGH)
        )
        both = [fault]
        if partner >= 0:
            truth = float(odds.values[fault.column, i])
            both.append(fault._replace(column=partner, partner=fault.column, truth=truth))
        faults += sorted(both, key=lambda each: each.column)
    return faults


def without_wrong_context(faults: list[WrongCell]) -> list[WrongCell]:
    """The faults, with the cells that are themselves wrong left out of each one's context."""
    wrong = {(fault.row, fault.column) for fault in faults}
    return [
        fault._replace(context=tuple(j for j in fault.context if (fault.row, j) not in wrong))
        for fault in faults
    ]


def faults_from_prediction(
    errors: ErrorModel, rows: Ints, values: Floats, prediction: Prediction
) -> list[WrongCell]:
    """For cells of one column, given its `errors` and a widened `prediction` from elsewhere.

    The log odds are not shrunk: that factor was fitted to predictions from the row.
    """
    own = np.zeros(len(rows), np.int64)
    found = errors.likeliest_slip(values, own, prediction)
    expected = errors.clean.unscaled(prediction.centres, 0)
    usual = (*_usual_range(errors.clean, own, prediction), errors.clean.marginals.steps[own])
    return _faults(rows, own, found, expected, *usual)


def _as_faults(
    models: ColumnModels, odds: CellOdds, cells: Suspects, log_odds: Floats, rows: Ints
) -> Iterator[WrongCell]:
    values, atoms = odds.values[cells.columns, cells.rows], models.atoms[cells.columns]
    low, high = np.full((2, len(values)), np.nan)
    contexts = {column: _context(models, column) for column in set(cells.columns.tolist())}
    is_marginal = np.array([not contexts[column] for column in cells.columns.tolist()])
    is_rare_zero = models.features.rare_zeros(odds.values)
    steps, (is_novel, is_outside) = np.zeros(len(values)), np.zeros((2, len(values)), bool)
    if (errors := models.errors) is not None:
        at = np.flatnonzero(models.number_of[cells.columns] >= 0)
        own = models.number_of[cells.columns[at]]
        low[at], high[at] = _usual_range(
            errors.clean, own, odds.prediction.take((own, cells.rows[at]))
        )
        steps[at] = errors.clean.marginals.steps[own]
        is_novel[at] = errors.clean.is_novel(values[at], own) & (values != atoms)[at]
        is_outside[at] = errors.clean.limits.are_passed(values[at], own)
        is_marginal[at] &= np.isnan(atoms[at])
    steps[cells.expected == atoms] = 0  # the step is that of the column's other values
    low[(values == atoms) | (cells.expected == atoms)] = np.nan
    found = cells.slip._replace(log_odds=shrunk_log_odds(log_odds))
    faults = _faults(rows[cells.rows], cells.columns, found, cells.expected, low, high, steps)
    for i, (fault, k) in enumerate(zip(faults, cells.relations.tolist(), strict=True)):
        yield fault._replace(
            context=tuple(j for j in contexts[fault.column] if not is_rare_zero[j, cells.rows[i]]),
            relation=models.relations[k] if k >= 0 else None,
            is_novel=bool(is_novel[i]),
            is_marginal=bool(is_marginal[i]),
            is_outside=bool(is_outside[i]),
        )


def _usual_range(clean: CleanValues, columns: Ints, prediction: Prediction) -> Floats:
    """2 x n: two spreads either side, but within the column's limits if the prediction is."""
    centres, spreads = prediction
    expected, *ends = clean.unscaled(centres + np.array([[0], [-2], [2]]) * spreads, columns)
    within = np.clip(ends, clean.limits.lows[columns], clean.limits.highs[columns])
    beyond = clean.limits.clip_near(np.array(ends), columns)
    return np.where(clean.limits.are_passed(expected, columns), beyond, within)


def _faults(rows: Ints, columns: Ints, found: LikeliestSlip, *expected: Floats) -> list[WrongCell]:
    """`expected` has the fields of `WrongCell` from that one to `step`."""
    slip = found.slips, found.details, found.truths, found.certainty
    fields = rows, columns, found.log_odds, *expected, *slip
    faults = (WrongCell(*cell) for cell in zip(*(field.tolist() for field in fields), strict=True))
    return [fault._replace(slip=Slip(fault.slip)) for fault in faults]


def _context(models: ColumnModels, column: int) -> tuple[int, ...]:
    """The model's first group, its steepest terms, and then its first splits."""
    found: list[int] = []
    regression, classifiers = models.regression, models.classifiers
    if regression is not None and (k := models.number_of[column]) >= 0:
        groups, slopes = regression.groups, np.abs(regression.linear.slopes[k])
        first = groups.n_effects[:k].sum()
        steepest = np.argsort(-slopes)[: (slopes > max(0.15, slopes.max() / 3)).sum()]
        found += groups.keys[first : first + min(groups.n_effects[k], 1)].tolist()
        found += (regression.linear.terms[k, steepest] % len(models.number_of)).tolist()
        found += [] if found else regression.centre_trees.leading_columns(k)
    if classifiers is not None and (k := models.classifier_of[column]) >= 0:
        found += [] if found else classifiers.trees.leading_columns(k)
    return tuple(dict.fromkeys(found))[:_MOST_CONTEXT]
