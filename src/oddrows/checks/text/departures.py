"""The rows that break a dependency, and which of their cells is to blame."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.checks.check import Diagnosis, SuspectCells
from oddrows.checks.text.cells import NamedCells
from oddrows.checks.text.dependencies import Dependency
from oddrows.text import counted, quoted

_FEWEST_TO_FILL = 3
_LEAST_LOG_ODDS, _BLANK_LOG_ODDS = -2.5, 0.5
# A rule that a cell keeps speaks for it half as loudly as a broken one speaks against it.
_KEPT = 0.5


class _Test(NamedTuple):
    rule: Dependency
    groups: Ints
    #: The rows that depart from the rule, and the log odds that each holds an error.
    rows: Ints
    log_odds: Floats
    is_kept: Bools


def departures(
    rules: Sequence[Dependency], cells: NamedCells, wrong: dict[str, Ints]
) -> Iterator[SuspectCells]:
    """Of the two cells of a broken rule, the one that breaks more rules, and keeps fewer.

    `wrong` has each column's rows that are known to be wrong, and so are not held against others.
    """
    usable = [rule for rule in rules if cells.has(rule.determinant) and cells.has(rule.dependent)]
    tests = [_test(rule, cells, wrong) for rule in usable]
    for test in tests:
        if not cells.is_measured(test.rule.determinant):
            yield from _blanks(test, cells)
        if len(test.rows):
            yield from _blamed(test, tests, cells, wrong)


def _blamed(
    test: _Test, tests: list[_Test], cells: NamedCells, wrong: dict[str, Ints]
) -> Iterator[SuspectCells]:
    first, second = test.rule.determinant, test.rule.dependent
    deciding = [other for other in tests if other.rule.dependent == first]
    is_mutual = _broken(
        [other for other in deciding if other.rule.determinant == second], test.rows
    )
    lead = _blame(second, test.rows, tests) - _blame(first, test.rows, tests)
    # Where each decides the other, the later column is the name, and the earlier the code.
    is_later = cells.encoder.names.index(second) > cells.encoder.names.index(first)
    is_dependent = np.where(lead == 0, ~is_mutual | is_later, lead > 0)
    is_dependent |= np.isin(test.rows, wrong.get(second, []))
    # A rule that decides the determinant tells the same fault, and with a suggestion.
    is_determinant = ~is_dependent & ~_broken(deciding, test.rows)
    for name, chosen, diagnose in (
        (second, is_dependent, _wrong_dependent),
        (first, is_determinant, _wrong_determinant),
    ):
        yield SuspectCells(
            name, test.rows[chosen], test.log_odds[chosen], partial(diagnose, test, cells)
        )


def _broken(tests: list[_Test], rows: Ints) -> Bools:
    return np.isin(rows, np.concatenate([rows[:0], *(test.rows for test in tests)]))


def _test(rule: Dependency, cells: NamedCells, wrong: dict[str, Ints]) -> _Test:
    groups, values = rule.groups_of(cells), cells.values(rule.dependent)
    groups[wrong.get(rule.determinant, [])] = -1
    rows = np.flatnonzero(rule.departs(groups, values))
    log_odds = rule.log_odds_in(groups[rows])
    is_told = log_odds > _LEAST_LOG_ODDS
    is_kept = (groups >= 0) & (values == rule.usual[groups]) & (rule.n_usual[groups] > 1)
    return _Test(rule, groups, rows[is_told], log_odds[is_told], is_kept)


def _blame(name: str, rows: Ints, tests: list[_Test]) -> Floats:
    """The other columns that each row's cell disagrees with, less those that it agrees with."""
    votes: dict[str, Floats] = {}
    for test in tests:
        pair = (test.rule.determinant, test.rule.dependent)
        if name in pair:
            vote = np.where(np.isin(rows, test.rows), 1.0, np.where(test.is_kept[rows], -_KEPT, 0))
            other = pair[pair[0] == name]
            votes[other] = np.maximum(votes.get(other, vote), vote)
    return sum(votes.values(), np.zeros(len(rows)))


def _blanks(test: _Test, cells: NamedCells) -> Iterator[SuspectCells]:
    rule, groups = test.rule, test.groups
    rows = np.flatnonzero((groups >= 0) & np.isnan(cells.values(rule.dependent)))
    rows = rows[rule.n_usual[groups[rows]] >= _FEWEST_TO_FILL]
    if len(rows):
        rows = rows[cells.is_blank(rule.dependent, rows)]
        log_odds = min(rule.belief, _BLANK_LOG_ODDS)
        yield SuspectCells(rule.dependent, rows, log_odds, partial(_blank, test, cells))


def _usual(test: _Test, cells: NamedCells, row: int) -> tuple[str | None, str]:
    """The expected value, if the model may hold it, and a clause that quotes the rule."""
    rule, group = test.rule, test.groups[row]
    column, value = cells.column(rule.dependent), rule.usual[group]
    right = column.format(value) if column else rule.spellings.get(f"{value:.0f}")
    shown = right if column and not column.is_categorical else right and quoted(right)
    n_usual = int(rule.n_usual[group])
    return right, (
        f"{rule.determinant} decides {rule.dependent}, which is {shown or 'one other value'} in "
        f"{counted(n_usual, 'row')} with {rule.determinant} {cells.shown(rule.determinant, row)}"
    )


def _wrong_dependent(test: _Test, cells: NamedCells, row: int) -> Diagnosis:
    name, (right, rule) = test.rule.dependent, _usual(test, cells, row)
    cause = f"{name} disagrees with {test.rule.determinant}"
    return Diagnosis(cause, f"{name} is {cells.shown(name, row)}, but {rule}", right)


def _wrong_determinant(test: _Test, cells: NamedCells, row: int) -> Diagnosis:
    name, other = test.rule.determinant, test.rule.dependent
    return Diagnosis(
        f"{name} disagrees with {other}",
        f"{name} is {cells.shown(name, row)} and {other} is {cells.shown(other, row)}, "
        f"but {_usual(test, cells, row)[1]}",
    )


def _blank(test: _Test, cells: NamedCells, row: int) -> Diagnosis:
    name, (right, rule) = test.rule.dependent, _usual(test, cells, row)
    is_sure = test.rule.log_odds_in(test.groups[[row]])[0] > 0
    reason = f"{name} is missing, but {rule}"
    return Diagnosis(f"{name} is missing", reason, right if is_sure else None)
