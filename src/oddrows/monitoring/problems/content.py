"""Columns whose cells have lost their content: unreadable, blank, replaced or cut short."""

import numpy as np

from oddrows.checks.text.constants import names_the_file
from oddrows.monitoring.column import ComparedColumn
from oddrows.monitoring.comparison import FileComparison
from oddrows.monitoring.history import ends_in_zeros
from oddrows.monitoring.problems.effect_sizes import SMALL_SHARE, faults_matter, rise_matters
from oddrows.monitoring.problems.problem import Problem
from oddrows.text import listed

_FEWEST_ROUNDED = 5


def unreadable_problem(column: ComparedColumn, comparison: FileComparison) -> Problem | None:
    before, after = column.invalid_before, column.invalid_after
    if not (column.fitted and faults_matter(before, after) and comparison.rose(before, after)):
        return None
    unit = f" in {unit}" if (unit := column.fitted.cell_format.unit) else ""
    message = (
        f"{column.shown_name} cannot be read as a {column.fitted.kind}{unit} in "
        f"{comparison.shares(before, after)}. It holds {column.examples(after)}."
    )
    return Problem("unreadable", (column.name,), message)


def blank_problem(column: ComparedColumn, comparison: FileComparison) -> Problem | None:
    before, after = column.blanks
    if not (rise_matters(before.mean(), after.mean()) and comparison.rose(before, after)):
        return None
    shares = comparison.shares(before, after)
    is_written = after & np.array([bool(column.cell(row).strip()) for row in range(len(after))])
    held = f" It holds {column.examples(is_written)}." if 2 * is_written.sum() > after.sum() else ""
    state = "has no value" if held else "is blank"
    return Problem("blank", (column.name,), f"{column.shown_name} {state} in {shares}.{held}")


def changed_constant_problem(column: ComparedColumn, comparison: FileComparison) -> Problem | None:
    """A flag counts too. One row in which it is set is no error, but many show a changed file."""
    if column.constant is None:
        return None
    before, after = np.zeros(len(column.before), bool), column.differs_from_constant
    if not (faults_matter(before, after) and comparison.rose(before, after)):
        return None
    cells = {column.cell(row) for row in np.flatnonzero(after).tolist()}
    if all(names_the_file(column.name, cell) for cell in cells):
        return None
    message = (
        f"{column.shown_name} had one value throughout the history, and has another in "
        f"{comparison.rows(after)}: {column.examples(after)}."
    )
    return Problem("changed", (column.name,), message)


def rounded_identifier_problem(
    column: ComparedColumn, comparison: FileComparison
) -> Problem | None:
    """Identifiers that have lost their last digits, as long ones do in a spreadsheet."""
    if column.fitted or column.constant or column.round_share > SMALL_SHARE:
        return None
    after = column.cells.distinct(column.name).where(ends_in_zeros)
    counts = comparison.before.n_sampled, int(after.sum()), len(after)
    if after.mean() < 0.5 or not comparison.tests.exceeds(column.round_share, *counts):
        return None
    if len(np.unique(column.after[after])) < _FEWEST_ROUNDED:
        return None
    message = (
        f"{column.shown_name} ends in 000 in {comparison.rows(after)}, which it seldom "
        f"did in the history: {column.examples(after)}."
    )
    return Problem("changed", (column.name,), message)


def with_blanks_joined(problems: list[Problem], comparison: FileComparison) -> list[Problem]:
    """Columns that are blank in the same rows have one fault."""
    columns = comparison.by_name
    groups: dict[object, list[Problem]] = {}
    for problem in problems:
        is_blank = problem.kind == "blank"
        key = columns[problem.columns[0]].blanks[1].tobytes() if is_blank else problem
        groups.setdefault(key, []).append(problem)
    joined = []
    for first, *others in groups.values():
        if others:
            names = tuple(problem.columns[0] for problem in (first, *others))
            rows = comparison.rows(columns[names[0]].blanks[1])
            message = f"{listed(names)} are blank in {rows}, far more than in the history."
            first = Problem("blank", names, message)
        joined.append(first)
    return joined
