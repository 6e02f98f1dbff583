"""Which cell of a row is at fault.

One wrong cell makes every cell that is predicted from it miss too. So each suspect in turn is given
its expected value and the row is judged again; the blame goes to the one that leaves least amiss.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.methods.cells.errors import Diagnosis
from oddrows.methods.cells.evidence import CellEvidence, ColumnModels
from oddrows.methods.cells.forecast.regression import Forecast
from oddrows.methods.cells.knobs import K
from oddrows.methods.cells.scales import LARGEST
from oddrows.methods.cells.slips import Slip

_N_SUSPECTS = 4
_MOST_SUSPECTS = 14
_LEAST_SUSPICION = -6.0
# Log odds above this count as something still amiss.
_AMISS = -3.0


class Suspects(NamedTuple):
    """Cells, each with what it should be if it is the wrong one of its row."""

    rows: Ints
    columns: Ints
    expected: Floats
    #: The broken relation that it takes part in, an equation for preference; or -1.
    relations: Ints
    diagnosis: Diagnosis

    def take(self, chosen: Ints) -> Suspects:
        diagnosis = Diagnosis._make(part[chosen] for part in self.diagnosis)
        return Suspects(*(part[chosen] for part in self[:4]), diagnosis)  # type: ignore[call-arg]


class Blame(NamedTuple):
    """For each of n rows."""

    #: The log odds that it holds an error.
    scores: Floats
    culprits: Suspects
    #: The probability that this cell, and no other, is the wrong one.
    confidence: Floats
    #: The column whose value the culprit's has changed places with, or -1.
    partners: Ints
    #: The rows once mended.
    mended: CellEvidence


def describe_cells(
    models: ColumnModels, evidence: CellEvidence, rows: Ints, columns: Ints
) -> Suspects:
    """What is expected of each cell, and the slip that would explain it."""
    values = evidence.values[columns, rows]
    expected = models.expected(evidence)[columns, rows]
    relations, slack = np.full(len(rows), -1), np.full(len(rows), np.nan)
    for k in np.flatnonzero(evidence.broken.any(axis=1))[::-1]:
        relation = models.relations[k]
        for column in relation.columns:
            at = np.flatnonzero((columns == column) & evidence.broken[k, rows])
            relations[at] = k
            if relation.is_equation and len(at):
                solved, allowed = relation.solve(evidence.values[:, rows[at]], column)
                known = solved == solved
                expected[at[known]] = solved[known].clip(-LARGEST, LARGEST)
                slack[at[known]] = allowed[known]

    none = np.zeros(len(rows))
    diagnosis = Diagnosis(
        evidence.log_odds[columns, rows],
        none + K["classlift"],
        none.astype(np.int64),
        none.copy(),
        none + np.nan,
        none.copy(),
    )
    numbers, is_solved = models.number_of[columns], slack == slack
    # A number that is merely where its column's common value should be has no slip to find.
    at = np.flatnonzero(
        (numbers >= 0) & (values == values) & (is_solved | (values != models.atoms[columns]))
    )
    if (errors := models.errors) is not None and len(at):
        own = numbers[at]
        forecast = Forecast(evidence.centres[own, rows[at]], evidence.spreads[own, rows[at]])
        stretch = errors.scales.stretch(expected[at], own)
        exact = errors.widen(
            Forecast(errors.scales.forward(expected[at], own), slack[at] / stretch), own
        )
        chosen = Forecast(
            *(np.where(is_solved[at], *pair) for pair in zip(exact, forecast, strict=True))
        )
        found = errors.diagnose(own, values[at], chosen)
        # A value that an equation implies must also be one that the rest of the row allows.
        z = (exact.centres - forecast.centres) / forecast.spreads
        fit = errors.log_fit(own, z, expected[at]) * (expected[at] != models.atoms[columns[at]])
        is_result = np.array(
            [
                k >= 0 and models.relations[k].result.column == j
                for k, j in zip(relations[at], columns[at], strict=True)
            ]
        )
        found = found._replace(
            log_lift=found.log_lift + np.where(is_solved[at] & ~is_result, K["fit"] * fit, 0)
        )
        for whole, part in zip(diagnosis[1:], found[1:], strict=True):
            whole[at] = part
    return Suspects(rows, columns, expected, relations, diagnosis)


def blame(models: ColumnModels, evidence: CellEvidence) -> Blame:
    """Find the likeliest culprit in every row."""
    n_rows, everyone = len(evidence.folds), np.arange(len(evidence.folds))
    relation_log_odds = np.array([relation.log_odds for relation in models.relations])[:, None]
    suspects = describe_cells(models, evidence, *_suspects(models, evidence))
    rows, columns, each = suspects.rows, suspects.columns, np.arange(len(suspects.rows))

    mended = evidence.values.take(rows, axis=1)
    is_sure = (suspects.diagnosis.certainty > 0.5) & (suspects.relations < 0)
    mended[columns, each] = np.where(
        is_sure, suspects.diagnosis.truths.clip(-LARGEST, LARGEST), suspects.expected
    )
    after = models.evidence(mended, evidence.folds[rows])
    after.log_odds[columns, each] = np.minimum(after.log_odds[columns, each], -20)
    # Some value of the cell would keep an order, even if the expected one does not.
    for k, relation in enumerate(models.relations):
        if not relation.is_equation:
            after.broken[k] &= ~np.isin(columns, relation.columns)
    left = _amiss(after.log_odds) + _amiss(np.where(after.broken, relation_log_odds, -np.inf))
    own, lift = suspects.diagnosis.log_odds, suspects.diagnosis.log_lift
    in_equation = np.array([relation.is_equation for relation in models.relations] + [False])[
        suspects.relations
    ]
    related = np.append(relation_log_odds, -np.inf)[suspects.relations]
    weights = (
        np.where(
            in_equation,
            related + K["eqown"] * np.maximum(own + 7, 0) + lift,
            K["lam"] * np.minimum(own, K["cap"]) + K["lift"] * lift,
        )
        - K["left"] * left
    )

    weights += np.where(
        in_equation | (suspects.relations < 0), 0, K["ordb"] * np.maximum(related + 7, 0)
    )
    best = np.lexsort((-weights, rows))[np.searchsorted(rows, everyone)]
    confidence = 1 / np.bincount(rows, np.exp(weights - weights[best][rows]), n_rows)
    scores = models.row_log_odds(evidence)
    found = Blame(scores, suspects.take(best), confidence, np.full(n_rows, -1), after.take(best))
    return _with_swaps(models, evidence, found, left[best])


def _suspects(models: ColumnModels, evidence: CellEvidence) -> tuple[Ints, Ints]:
    """Rows, in order, and columns: the most suspect cells, and those in broken relations."""
    ranks = np.argsort(np.argsort(-evidence.log_odds, axis=0, kind="stable"), axis=0)
    chosen = (ranks == 0) | ((ranks < _N_SUSPECTS) & (evidence.log_odds > _LEAST_SUSPICION))
    for k in np.flatnonzero(evidence.broken.any(axis=1)):
        room = chosen.sum(axis=0) < _MOST_SUSPECTS
        chosen[models.relations[k].columns] |= evidence.broken[k] & room
    is_judged = (models.number_of >= 0) | (models.classifier_of >= 0)
    chosen &= is_judged[:, None] | (chosen & is_judged[:, None]).sum(axis=0).__eq__(0)
    rows, columns = np.nonzero(chosen.T)
    return rows, columns


def _amiss(log_odds: Floats) -> Floats:
    """For each row, how far its cells or relations exceed the usual, with diminishing weight."""
    excess = np.maximum(log_odds - _AMISS, 0)
    # A running sum adds in one order, whatever the number of rows.
    return (
        np.cumsum(K["dim"] * np.log1p(excess / K["dim"]), axis=0)[-1]
        if len(excess)
        else np.zeros(excess.shape[1])
    )


def _with_swaps(models: ColumnModels, evidence: CellEvidence, found: Blame, left: Floats) -> Blame:
    """Blame two cells that have changed places, where both fit once they are changed back."""
    errors, culprits = models.errors, found.culprits
    if errors is None:
        return found
    numbers = models.number_of
    others = np.where(numbers[:, None] >= 0, evidence.log_odds, -np.inf)
    for k in np.flatnonzero(evidence.broken.any(axis=1)):
        if not (relation := models.relations[k]).is_equation:
            at = np.ix_(relation.columns, evidence.broken[k])
            others[at] = np.maximum(others[at], 0)
    everyone = np.arange(len(left))
    others[culprits.columns, everyone] = -np.inf
    partners = others.argmax(axis=0)
    first, second = numbers[culprits.columns], numbers[partners]
    is_possible = (others[partners, everyone] > _AMISS) & (first >= 0) & (second >= 0)
    rows = np.flatnonzero(is_possible & (errors.is_date[first] == errors.is_date[second]))
    if not len(rows):
        return found
    each, pair = np.arange(len(rows)), np.array([culprits.columns[rows], partners[rows]])
    swapped = evidence.values.take(rows, axis=1)
    swapped[pair, each] = swapped[pair[::-1], each]
    after = models.evidence(swapped, evidence.folds[rows])
    own = numbers[pair]
    misses = (
        errors.scales.forward(swapped[pair, each], own) - after.centres[own, each]
    ) / after.spreads[own, each]
    fits = (np.abs(misses) < 3).all(axis=0) & ~after.broken.any(axis=0)
    before = (
        errors.scales.forward(swapped[pair[::-1], each], own) - after.centres[own, each]
    ) / after.spreads[own, each]
    fits &= (_amiss(after.log_odds) <= left[rows]) & (np.abs(before) > 3).all(axis=0)
    # Where one correction mends the row as well, the swap must be the likelier story.
    fits &= (left[rows] > 1) | (culprits.diagnosis.certainty[rows] < 0.9)
    rows, kept = rows[fits], each[fits]
    found.partners[rows], found.confidence[rows] = partners[rows], 1.0
    culprits.diagnosis.slips[rows], culprits.diagnosis.certainty[rows] = Slip.SWAPPED_CELLS, 1.0
    culprits.diagnosis.truths[rows] = swapped[pair[0], each][kept]
    culprits.expected[rows] = models.expected(after)[pair[0], each][kept]
    for whole, part in zip(found.mended, after, strict=True):
        whole[..., rows] = part[..., kept]
    return found
