"""Which cell is to blame in each row that departs from a dependency."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.checks.check import LEAST_LOG_ODDS, Diagnosis, SuspectCells
from oddrows.checks.named_cells import NamedCells, shown
from oddrows.checks.text.dependencies import Dependency
from oddrows.text import counted, quoted

_FEWEST_TO_FILL = 3  # a blank is reported if this many rows of its group have the usual value
_BLANK_LOG_ODDS = 0.5
# The weight of a dependency that a cell keeps, as evidence for it. A broken one has weight 1.
_KEPT_WEIGHT = 0.5
# The log odds from which the covariates settle which cell is wrong.
_DECISIVE_LOG_ODDS = 1.0


class _Outcome(NamedTuple):
    """A dependency, applied to a table."""

    dependency: Dependency
    groups: Ints
    #: The rows that depart from the dependency, and the log odds that each holds an error.
    rows: Ints
    log_odds: Floats
    is_kept: Bools


def departures(
    dependencies: Sequence[Dependency], cells: NamedCells, wrong: dict[str, Ints]
) -> Iterator[SuspectCells]:
    """Of the two cells of a broken dependency, the one that breaks more others, and keeps fewer.

    `wrong` has each column's rows that are known to be wrong, which are no evidence against others.
    """
    usable = [each for each in dependencies if all(map(cells.has, each.names))]
    outcomes = [_apply(dependency, cells, wrong) for dependency in usable]
    for outcome in outcomes:
        if not cells.is_measured(outcome.dependency.determinant):
            yield from _blanks(outcome, cells)
        if len(outcome.rows):
            yield from _blamed(outcome, outcomes, cells, wrong)


def _blamed(
    outcome: _Outcome, outcomes: list[_Outcome], cells: NamedCells, wrong: dict[str, Ints]
) -> Iterator[SuspectCells]:
    (first, second), rows = outcome.dependency.names, outcome.rows
    deciding = [other for other in outcomes if other.dependency.dependent == first]
    reverse = [other for other in deciding if other.dependency.determinant == second]
    is_mutual = _broken(reverse, rows)
    siblings = [
        o.dependency for o in outcomes if o.dependency.determinant == first and o is not outcome
    ]
    against_key, right_groups = outcome.dependency.likeliest_keys(cells, rows, siblings)
    for other in reverse:  # so that both directions come to one answer
        against_dependent = other.dependency.likeliest_keys(cells, rows[is_mutual])[0]
        against_key[is_mutual] = (against_key[is_mutual] - against_dependent) / 2
    against_second = _blame(second, rows, outcomes)
    lead = against_second - _blame(first, rows, outcomes)
    lead = np.where((lead == 0) & (np.abs(against_key) > _DECISIVE_LOG_ODDS), -against_key, lead)
    # What a key keeps is no evidence for it, if another key keeps that too and suits the row.
    lead = np.where((against_second <= 1) & (against_key > _DECISIVE_LOG_ODDS), -against_key, lead)
    # Where each decides the other, the later column is the name, and the earlier the code.
    is_later = cells.encoder.names.index(second) > cells.encoder.names.index(first)
    is_dependent = np.where(lead == 0, ~is_mutual | is_later, lead > 0)
    is_dependent |= np.isin(outcome.rows, wrong.get(second, []))
    # A dependency that decides the determinant reports the same fault, and with a suggestion.
    is_determinant = ~is_dependent & ~_broken(deciding, outcome.rows)
    for name, chosen, diagnose in (
        (second, is_dependent, _wrong_dependent),
        (first, is_determinant, partial(_wrong_determinant, right_groups)),
    ):
        diagnose_row = partial(diagnose, outcome, cells)
        yield SuspectCells(name, rows[chosen], outcome.log_odds[chosen], diagnose_row)


def _broken(outcomes: list[_Outcome], rows: Ints) -> Bools:
    return np.isin(rows, np.concatenate([rows[:0], *(outcome.rows for outcome in outcomes)]))


def _apply(dependency: Dependency, cells: NamedCells, wrong: dict[str, Ints]) -> _Outcome:
    groups, values = dependency.groups_of(cells), cells.values(dependency.dependent)
    groups[wrong.get(dependency.determinant, [])] = -1
    rows = np.flatnonzero(dependency.departs(groups, values))
    log_odds = dependency.log_odds_in(groups[rows])
    is_reported = log_odds > LEAST_LOG_ODDS
    is_kept = (groups >= 0) & (values == dependency.usual[groups])
    is_kept &= dependency.n_usual[groups] > 1
    return _Outcome(dependency, groups, rows[is_reported], log_odds[is_reported], is_kept)


def _blame(name: str, rows: Ints, outcomes: list[_Outcome]) -> Floats:
    """The other columns that each row's cell disagrees with, less those that it agrees with."""
    votes: dict[str, Floats] = {}
    for outcome in outcomes:
        pair = outcome.dependency.names
        if name in pair:
            if_unbroken = np.where(outcome.is_kept[rows], -_KEPT_WEIGHT, 0)
            vote = np.where(np.isin(rows, outcome.rows), 1.0, if_unbroken)
            other = pair[pair[0] == name]
            votes[other] = np.maximum(votes.get(other, vote), vote)
    return sum(votes.values(), np.zeros(len(rows)))


def _blanks(outcome: _Outcome, cells: NamedCells) -> Iterator[SuspectCells]:
    dependency, groups = outcome.dependency, outcome.groups
    rows = np.flatnonzero((groups >= 0) & np.isnan(cells.values(dependency.dependent)))
    rows = rows[dependency.n_usual[groups[rows]] >= _FEWEST_TO_FILL]
    if len(rows):
        rows = rows[cells.is_blank(dependency.dependent, rows)]
        log_odds = min(dependency.exact_log_odds, _BLANK_LOG_ODDS)
        yield SuspectCells(dependency.dependent, rows, log_odds, partial(_blank, outcome, cells))


def _usual(outcome: _Outcome, cells: NamedCells, row: int) -> tuple[str | None, str]:
    """The expected value, if the model may hold it, and a clause that quotes the dependency."""
    dependency, group = outcome.dependency, outcome.groups[row]
    column, value = cells.column(dependency.dependent), dependency.usual[group]
    right = column.format_as_copy(value) if column else dependency.texts.get(f"{value:.0f}")
    text = right if column and not column.is_categorical else right and quoted(right)
    determinant, n_usual = dependency.determinant, int(dependency.n_usual[group])
    return right, (
        f"{determinant} decides {dependency.dependent}, which is {text or 'one other value'} in "
        f"{counted(n_usual, 'row')} with {determinant} {cells.shown(determinant, row)}"
    )


def _wrong_dependent(outcome: _Outcome, cells: NamedCells, row: int) -> Diagnosis:
    name, (right, usual) = outcome.dependency.dependent, _usual(outcome, cells, row)
    cause = f"{name} disagrees with {outcome.dependency.determinant}"
    return Diagnosis(cause, f"{name} is {cells.shown(name, row)}, but {usual}", right)


def _wrong_determinant(
    right_groups: Ints, outcome: _Outcome, cells: NamedCells, row: int
) -> Diagnosis:
    """`right_groups` has the true group, or -1, for each row that departs."""
    name, other = outcome.dependency.names
    column, group = cells.column(name), right_groups[outcome.rows.searchsorted(row)]
    reason = (
        f"{name} is {cells.shown(name, row)} and {other} is {cells.shown(other, row)}, "
        f"but {_usual(outcome, cells, row)[1]}"
    )
    if column is None or group < 0:
        return Diagnosis(f"{name} disagrees with {other}", reason)
    key = outcome.dependency.keys[group]
    reason += f"; the row's numbers suit {name} {shown(column, key)}"
    return Diagnosis(f"{name} disagrees with {other}", reason, column.format_as_copy(key))


def _blank(outcome: _Outcome, cells: NamedCells, row: int) -> Diagnosis:
    name, (right, usual) = outcome.dependency.dependent, _usual(outcome, cells, row)
    is_sure = outcome.dependency.log_odds_in(outcome.groups[[row]])[0] > 0
    reason = f"{name} is missing, but {usual}"
    return Diagnosis(f"{name} is missing", reason, right if is_sure else None)
