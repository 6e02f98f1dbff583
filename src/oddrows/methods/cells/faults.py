"""Wrong cells as data, with all that a sentence about them needs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.methods.cells.blame import Blame, Suspects, describe_cells
from oddrows.methods.cells.errors import ErrorModel
from oddrows.methods.cells.evidence import CellEvidence, ColumnModels
from oddrows.methods.cells.forecast.regression import Forecast
from oddrows.methods.cells.relations.relation import Relation
from oddrows.methods.cells.slips import Slip

#: A correction is offered from this probability that it is the true value.
_CERTAIN_ENOUGH = 0.75
_MOST_CONTEXT = 2


class Fault(NamedTuple):
    """A cell that may be wrong. Values are encoded."""

    row: int
    column: int
    log_odds: float
    expected: float
    #: The range that holds most honest values; NaN for a category or a column's common value.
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

    @property
    def is_explained(self) -> bool:
        return self.certainty >= _CERTAIN_ENOUGH and self.is_singled_out


def list_faults(
    models: ColumnModels, evidence: CellEvidence, found: Blame, rows: Ints
) -> list[Fault]:
    """Each row's culprit, the cell that it was swapped with, and any that are still amiss."""
    faults = []
    culprits = _as_faults(models, evidence, found.culprits, found.scores, rows)
    for i, fault in enumerate(culprits):
        partner = int(found.partners[i])
        fault = fault._replace(
            partner=partner, is_singled_out=found.confidence[i] >= _CERTAIN_ENOUGH
        )
        faults.append(fault)
        if partner >= 0:
            truth = float(evidence.values[fault.column, i])
            faults.append(fault._replace(column=partner, partner=fault.column, truth=truth))
    log_odds = other_log_odds(evidence, found)
    columns, at = np.nonzero(log_odds > 0)
    if len(at):
        others = describe_cells(models, found.mended, at, columns)._replace(
            relations=np.full(len(at), -1)
        )
        faults += _as_faults(models, found.mended, others, log_odds[columns, at], rows)
    return faults


def other_log_odds(evidence: CellEvidence, found: Blame) -> Floats:
    """M x n: for unblamed cells, the lower of their log odds before and after mending."""
    log_odds = np.minimum(np.minimum(evidence.log_odds, found.mended.log_odds), found.scores - 1e-6)
    log_odds[found.culprits.columns, found.culprits.rows] = -np.inf
    swapped = np.flatnonzero(found.partners >= 0)
    log_odds[found.partners[swapped], swapped] = -np.inf
    return log_odds


def _as_faults(
    models: ColumnModels, evidence: CellEvidence, cells: Suspects, log_odds: Floats, rows: Ints
) -> Iterator[Fault]:
    values, numbers = evidence.values[cells.columns, cells.rows], models.number_of[cells.columns]
    low, high, steps = np.full((3, len(values)), np.nan)
    is_novel = np.zeros(len(values), bool)
    if (errors := models.errors) is not None:
        at = np.flatnonzero(numbers >= 0)
        own = numbers[at]
        centres, spreads = (
            part[own, cells.rows[at]] for part in (evidence.centres, evidence.spreads)
        )
        low[at], high[at] = (errors.scales.inverse(centres + k * spreads, own) for k in (-2, 2))
        steps[at], is_novel[at] = errors.frequencies.steps[own], errors.is_novel(values[at], own)
    atoms = models.atoms[cells.columns]
    low[(values == atoms) | (cells.expected == atoms)] = np.nan
    contexts = {column: _context(models, column) for column in set(cells.columns.tolist())}
    found = cells.diagnosis
    numeric = (log_odds, cells.expected, low, high, np.nan_to_num(steps))
    for i, column in enumerate(cells.columns.tolist()):
        yield Fault(
            int(rows[cells.rows[i]]),
            column,
            *(float(part[i]) for part in numeric),  # type: ignore[arg-type]
            Slip(found.slips[i]),
            float(found.details[i]),
            float(found.truths[i]),
            float(found.certainty[i]),
            contexts[column],
            models.relations[cells.relations[i]] if cells.relations[i] >= 0 else None,
            is_novel=bool(is_novel[i] and values[i] != atoms[i]),
        )


def _context(models: ColumnModels, column: int) -> tuple[int, ...]:
    """The model's first group, its steepest terms, and then its first splits."""
    found: list[int] = []
    regression, classifiers = models.regression, models.classifiers
    if regression is not None and (k := models.number_of[column]) >= 0:
        groups, slopes = regression.groups, np.abs(regression.lines.slopes[k])
        first = groups.n_effects[:k].sum()
        steepest = np.argsort(-slopes)[: (slopes > max(0.15, slopes.max() / 3)).sum()]
        found += groups.keys[first : first + min(groups.n_effects[k], 1)].tolist()
        found += (regression.lines.terms[k, steepest] % len(models.number_of)).tolist()
        found += [] if found else regression.centre_trees.leading_columns(k)
    if classifiers is not None and (k := models.classifier_of[column]) >= 0:
        found += [] if found else classifiers.trees.leading_columns(k)
    return tuple(dict.fromkeys(found))[:_MOST_CONTEXT]


def forecast_faults(
    errors: ErrorModel, rows: Ints, column: int, values: Floats, forecast: Forecast
) -> list[Fault]:
    """Faults for cells of one column, whose `errors` and widened `forecast` come from elsewhere."""
    own = np.zeros(len(rows), np.int64)
    found = errors.diagnose(own, values, forecast)
    low, expected, high = (
        errors.scales.inverse(forecast.centres + k * forecast.spreads, 0) for k in (-2, 0, 2)
    )
    parts = (
        rows,
        found.log_odds,
        expected,
        low,
        high,
        found.slips,
        found.details,
        found.truths,
        found.certainty,
    )
    step = float(errors.frequencies.steps[0])
    return [
        Fault(
            row, column, log_odds, centre, least, most, step, Slip(slip), detail, truth, certainty
        )
        for row, log_odds, centre, least, most, slip, detail, truth, certainty in zip(
            *(part.tolist() for part in parts), strict=True
        )
    ]
