"""Every test of a file's columns, in the order that reports each fault once."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from oddrows.monitoring.column import ComparedColumn, fewer_present
from oddrows.monitoring.comparison import FileComparison
from oddrows.monitoring.problems import content
from oddrows.monitoring.problems.categories import new_category_problem
from oddrows.monitoring.problems.problem import Problem
from oddrows.monitoring.problems.ranges import shifted_problem
from oddrows.monitoring.problems.regressions import regression_problems
from oddrows.monitoring.problems.sentinels import placeholder_problem, sentinel_problem
from oddrows.monitoring.problems.stuck import stuck_problem
from oddrows.monitoring.problems.swaps import copy_problems, swap_problems
from oddrows.monitoring.problems.units import FEWEST_VALUES, mixed_units_problem, new_unit_problem

_Test = Callable[[ComparedColumn, FileComparison], Problem | None]

_CONTENT_TESTS: tuple[_Test, ...] = (
    content.unreadable_problem,
    content.blank_problem,
    content.changed_constant_problem,
    content.rounded_identifier_problem,
    placeholder_problem,
    new_category_problem,
    sentinel_problem,
    stuck_problem,
)


def column_problems(comparison: FileComparison, learnt: Iterable[Problem]) -> list[Problem]:
    """A column that one problem names is set aside, in `comparison.faulty`, for the next tests.

    `learnt` gives, when its turn comes, the problems with the relations that the model knows.
    """
    problems = []
    for problem in _in_turn(comparison, learnt):
        comparison.faulty.update(problem.columns)
        problems.append(problem)
    return content.with_blanks_joined(problems, comparison)


def _in_turn(comparison: FileComparison, learnt: Iterable[Problem]) -> Iterator[Problem]:
    def first_problem(column: ComparedColumn, tests: Iterable[_Test]) -> Iterator[Problem]:
        return islice(filter(None, (test(column, comparison) for test in tests)), 1)

    yield from copy_problems(comparison)
    yield from swap_problems(comparison)
    for column in comparison.sound:
        yield from first_problem(column, _CONTENT_TESTS)
    # The column that moved most goes first, so that it cannot mislead the others' predictions.
    for column in sorted(comparison.sound, key=lambda column: -column.distance):
        n_values = fewer_present(column.before, column.after)
        if column.is_measured and n_values >= FEWEST_VALUES and not column.follows_in_time:
            units = (new_unit_problem, mixed_units_problem) if column.is_number else ()
            yield from first_problem(column, (*units, shifted_problem))
    yield from learnt
    yield from regression_problems(comparison)
