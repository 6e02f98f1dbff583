"""Sums, products, orders and dependencies that a model has learnt, and that a file breaks."""

from collections.abc import Iterator, Sequence

import numpy as np

from oddrows.arrays import Floats
from oddrows.checks.later_dates import Gap
from oddrows.checks.named_cells import NamedCells
from oddrows.checks.text.dependencies import Dependency
from oddrows.explain.relations import formula
from oddrows.methods.cells.relations.relation import Relation
from oddrows.monitoring.comparison import FileComparison
from oddrows.monitoring.problems.problem import Problem
from oddrows.preprocess.columns import Column
from oddrows.text import duration, percent, printable

_RISE_FACTOR = 5
_LEAST_SHARE = 0.02
# An order among numbers, or a list of prices, may change in time without any fault.
_LEAST_SHARE_IF_LOOSE = 0.25
_FEWEST_ROWS = 3


def equation_problems(
    comparison: FileComparison, relations: Sequence[Relation], fitted: Sequence[Column]
) -> Iterator[Problem]:
    columns = comparison.by_name
    for relation in relations:
        names = tuple(dict.fromkeys(fitted[j].name for j in relation.columns))
        exempting = [exemption.column for exemption in relation.exemptions]
        read = {j: fitted[j].name for j in relation.columns + exempting}
        if any(name in comparison.faulty or name not in columns for name in read.values()):
            continue
        own = {j: columns[fitted[j].name] for j in relation.columns}
        before = _breaks(relation, {j: columns[name].before for j, name in read.items()})
        after = _breaks(relation, {j: columns[name].after for j, name in read.items()})
        count, n = int(np.nansum(after)), int(np.sum(~np.isnan(after)))
        least = _LEAST_SHARE
        if relation.kind == "order":
            has_moved = any(comparison.has_drifted(column) for column in own.values())
            least = np.inf if has_moved else _LEAST_SHARE_IF_LOOSE
        matters = _matters(count, n, relation.n_broken / relation.n_rows, least)
        if matters and comparison.tests.share_rose(before, count, n):
            row = int(np.nanargmax(after))
            cells = ", ".join(f"{column.shown_name} {column.shown(row)}" for column in own.values())
            message = (
                f'The relation "{printable(formula(relation, fitted))}" is broken in '
                f"{comparison.shares(before == 1, after == 1)}. One such row has {cells}."
            )
            yield Problem("relation", names, message)


def gap_problems(
    comparison: FileComparison, gaps: Sequence[Gap], fitted: Sequence[Column]
) -> Iterator[Problem]:
    for gap in gaps:
        columns = {column.name: column for column in comparison.sound}
        first, second = (columns.get(fitted[j].name) for j in gap[:2])
        if not (first and second):
            continue
        days = second.before - first.before, second.after - first.after
        before, after = (gap.log_odds(side) > 0 for side in days)
        if _matters(int(after.sum()), len(after), before.mean()) and comparison.rose(before, after):
            middle = float(np.median(days[1][after]))
            side = "after" if middle > 0 else "before"
            message = (
                f"{second.shown_name} is about {duration(abs(middle))} {side} "
                f"{first.shown_name} in {comparison.rows(after)}. In the history it is "
                f"typically {duration(float(np.nanmedian(days[0])))} after it."
            )
            yield Problem("relation", (second.name, first.name), message)


def dependency_problems(
    comparison: FileComparison, dependencies: Sequence[Dependency], cells: NamedCells
) -> Iterator[Problem]:
    """`cells` are the file's sampled rows."""
    times = {column.name for column in comparison.columns if column.later_range}
    for dependency in dependencies:
        names = dependency.dependent, dependency.determinant
        # A price, a stock level or a date goes with its key only for a time.
        if cells.is_measured(dependency.dependent) or set(names) & (comparison.faulty | times):
            continue
        n, count = dependency.count_departures(cells)
        rate, n_before = dependency.rate, int(dependency.n_usual.sum())
        if _matters(count, n, rate) and comparison.tests.exceeds(rate, n_before, count, n):
            dependent, determinant = (printable(name, 60) for name in names)
            message = (
                f"{determinant} no longer decides {dependent}: in {comparison.after.rows(count)}, "
                f"{dependent} is not the one that goes with it in "
                f"{percent(1 - dependency.rate)} of the history."
            )
            yield Problem("relation", names, message)


def _matters(count: int, n: int, usual: float, least: float = _LEAST_SHARE_IF_LOOSE) -> bool:
    """Whether `count` of n rows is at least a share `least`, and far above the `usual` share."""
    return count >= max(_FEWEST_ROWS, n * max(least, _RISE_FACTOR * usual))


def _breaks(relation: Relation, values: dict[int, Floats]) -> Floats:
    """1 for a row that breaks it, 0 for one that keeps it, and NaN if a cell is missing."""
    matrix = np.zeros((max(values) + 1, len(values[relation.result.column])))
    matrix[list(values)] = list(values.values())
    kept, broken = relation.status(matrix)
    return np.where(kept | broken, broken, np.nan)
