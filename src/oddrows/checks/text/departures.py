"""The rows that break a dependency, and which of their cells is to blame."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.checks.check import Diagnosis, SuspectCells
from oddrows.checks.named_cells import NamedCells
from oddrows.checks.text.dependencies import Dependency
from oddrows.text import counted, quoted

_FEWEST_TO_FILL = 3
_LEAST_LOG_ODDS, _BLANK_LOG_ODDS = -2.5, 0.5
# A dependency that a cell keeps speaks for it half as loudly as a broken one speaks against it.
_KEPT = 0.5


class _Test(NamedTuple):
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

    `wrong` has each column's rows that are known to be wrong, and so are not held against others.
    """
    usable = [
        dependency
        for dependency in dependencies
        if cells.has(dependency.determinant) and cells.has(dependency.dependent)
    ]
    tests = [_test(dependency, cells, wrong) for dependency in usable]
    for test in tests:
        if not cells.is_measured(test.dependency.determinant):
            yield from _blanks(test, cells)
        if len(test.rows):
            yield from _blamed(test, tests, cells, wrong)


def _blamed(
    test: _Test, tests: list[_Test], cells: NamedCells, wrong: dict[str, Ints]
) -> Iterator[SuspectCells]:
    first, second = test.dependency.determinant, test.dependency.dependent
    deciding = [other for other in tests if other.dependency.dependent == first]
    is_mutual = _broken(
        [other for other in deciding if other.dependency.determinant == second], test.rows
    )
    lead = _blame(second, test.rows, tests) - _blame(first, test.rows, tests)
    # Where each decides the other, the later column is the name, and the earlier the code.
    is_later = cells.encoder.names.index(second) > cells.encoder.names.index(first)
    is_dependent = np.where(lead == 0, ~is_mutual | is_later, lead > 0)
    is_dependent |= np.isin(test.rows, wrong.get(second, []))
    # A dependency that decides the determinant tells the same fault, and with a suggestion.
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


def _test(dependency: Dependency, cells: NamedCells, wrong: dict[str, Ints]) -> _Test:
    groups, values = dependency.groups_of(cells), cells.values(dependency.dependent)
    groups[wrong.get(dependency.determinant, [])] = -1
    rows = np.flatnonzero(dependency.departs(groups, values))
    log_odds = dependency.log_odds_in(groups[rows])
    is_told = log_odds > _LEAST_LOG_ODDS
    is_kept = (
        (groups >= 0) & (values == dependency.usual[groups]) & (dependency.n_usual[groups] > 1)
    )
    return _Test(dependency, groups, rows[is_told], log_odds[is_told], is_kept)


def _blame(name: str, rows: Ints, tests: list[_Test]) -> Floats:
    """The other columns that each row's cell disagrees with, less those that it agrees with."""
    votes: dict[str, Floats] = {}
    for test in tests:
        pair = (test.dependency.determinant, test.dependency.dependent)
        if name in pair:
            vote = np.where(np.isin(rows, test.rows), 1.0, np.where(test.is_kept[rows], -_KEPT, 0))
            other = pair[pair[0] == name]
            votes[other] = np.maximum(votes.get(other, vote), vote)
    return sum(votes.values(), np.zeros(len(rows)))


def _blanks(test: _Test, cells: NamedCells) -> Iterator[SuspectCells]:
    dependency, groups = test.dependency, test.groups
    rows = np.flatnonzero((groups >= 0) & np.isnan(cells.values(dependency.dependent)))
    rows = rows[dependency.n_usual[groups[rows]] >= _FEWEST_TO_FILL]
    if len(rows):
        rows = rows[cells.is_blank(dependency.dependent, rows)]
        log_odds = min(dependency.belief, _BLANK_LOG_ODDS)
        yield SuspectCells(dependency.dependent, rows, log_odds, partial(_blank, test, cells))


def _usual(test: _Test, cells: NamedCells, row: int) -> tuple[str | None, str]:
    """The expected value, if the model may hold it, and a clause that quotes the dependency."""
    dependency, group = test.dependency, test.groups[row]
    column, value = cells.column(dependency.dependent), dependency.usual[group]
    right = column.format(value) if column else dependency.spellings.get(f"{value:.0f}")
    shown = right if column and not column.is_categorical else right and quoted(right)
    determinant, n_usual = dependency.determinant, int(dependency.n_usual[group])
    return right, (
        f"{determinant} decides {dependency.dependent}, which is {shown or 'one other value'} in "
        f"{counted(n_usual, 'row')} with {determinant} {cells.shown(determinant, row)}"
    )


def _wrong_dependent(test: _Test, cells: NamedCells, row: int) -> Diagnosis:
    name, (right, usual) = test.dependency.dependent, _usual(test, cells, row)
    cause = f"{name} disagrees with {test.dependency.determinant}"
    return Diagnosis(cause, f"{name} is {cells.shown(name, row)}, but {usual}", right)


def _wrong_determinant(test: _Test, cells: NamedCells, row: int) -> Diagnosis:
    name, other = test.dependency.determinant, test.dependency.dependent
    return Diagnosis(
        f"{name} disagrees with {other}",
        f"{name} is {cells.shown(name, row)} and {other} is {cells.shown(other, row)}, "
        f"but {_usual(test, cells, row)[1]}",
    )


def _blank(test: _Test, cells: NamedCells, row: int) -> Diagnosis:
    name, (right, usual) = test.dependency.dependent, _usual(test, cells, row)
    is_sure = test.dependency.log_odds_in(test.groups[[row]])[0] > 0
    reason = f"{name} is missing, but {usual}"
    return Diagnosis(f"{name} is missing", reason, right if is_sure else None)
