"""A column in which a number or a word has begun to stand for a missing value."""

from collections import Counter

import numpy as np

from oddrows.arrays import Bools
from oddrows.conventions.placeholders import is_placeholder
from oddrows.conventions.sentinels import is_common_sentinel
from oddrows.methods.subsets import present
from oddrows.monitoring.column import FEW_LEVELS, ComparedColumn
from oddrows.monitoring.comparison import FileComparison
from oddrows.monitoring.problems.effect_sizes import (
    MANY_TIMES,
    MEDIUM_SHARE,
    SEVERAL_TIMES,
    SMALL_SHARE,
    faults_matter,
    rise_matters,
)
from oddrows.monitoring.problems.problem import Problem
from oddrows.preprocess.columns import Kind

_FEWEST_TO_BOUND = 100  # it takes this many earlier values to be sure of their range


def placeholder_problem(column: ComparedColumn, comparison: FileComparison) -> Problem | None:
    """A new category such as "unknown"."""
    rows = np.flatnonzero(column.is_new_category)
    words = np.array([column.cell(row).strip().lower() for row in rows.tolist()], object)
    for word, count in Counter(words).most_common(1):
        never, after = np.zeros(len(column.before), bool), np.zeros(len(column.after), bool)
        after[rows[words == word]] = True
        is_common = count > 1 and after.mean() >= SMALL_SHARE
        if is_placeholder(word) and is_common and comparison.rose(never, after):
            return _problem(column, comparison, never, after)
    return None


def sentinel_problem(column: ComparedColumn, comparison: FileComparison) -> Problem | None:
    if column.fitted is None:
        return None
    values, counts = column.value_counts
    if column.is_categorical:
        is_common = counts >= SMALL_SHARE * len(column.after)
        values, counts = values[is_common], counts[is_common]
        is_stand_in = [is_placeholder(column.fitted.format(v)) for v in values]
    else:
        is_stand_in = is_common_sentinel(values, column.fitted.kind == Kind.DATE).tolist()
    for value in values[is_stand_in][np.argsort(-counts[is_stand_in])]:
        before, after = column.before == value, column.after == value
        if column.is_categorical or value in column.fitted.sentinels:
            matters, is_certain = rise_matters(before.mean(), after.mean()), False
        else:
            matters, is_certain = _weigh_sentinel(column, value, before, after)
        if is_certain or (matters and comparison.rose(before, after)):
            return _problem(column, comparison, before, after)
    return None


def _weigh_sentinel(
    column: ComparedColumn, value: float, before: Bools, after: Bools
) -> tuple[bool, bool]:
    """Whether a number is common enough to matter; and whether even one is certainly wrong."""
    others = present(column.before[~before])
    if not len(others):
        return False, False
    # Among the filled cells, since every value grows commoner if a column was mostly blank.
    then, now = before.sum() / len(present(column.before)), after.sum() / len(present(column.after))
    if now < SEVERAL_TIMES * then:
        return False, False
    low, high = np.quantile(others, [0.01, 0.99])
    gap, has_many_levels = max(low - value, value - high), len(np.unique(others)) > FEW_LEVELS
    # A long tail may reach 999, but no tail crosses zero to reach -999.
    rest = np.r_[others, present(column.after[~after])]
    is_certain = value <= -99 and (rest.min() >= 0 or rest.min() - value > 3 * np.ptp(rest))
    is_certain |= value >= 999 and value - rest.max() > MANY_TIMES * np.ptp(rest)
    # Nor is it a sentinel where the whole column has moved out to it.
    if np.sum(abs(column.after - value) < gap / 2) > 2 * after.sum():
        return False, False
    # Counts that came near zero may well reach it.
    is_apart = gap > 0 and (value != 0 or gap > abs(np.median(others)) / MANY_TIMES)
    if (is_apart and has_many_levels) or gap > 2 * (high - low) + 1:
        matters = faults_matter(before, after) and now >= MANY_TIMES * then
    else:  # inside the usual range, 99 or 0 is a value like any other
        matters = has_many_levels and rise_matters(then, now) and after.mean() >= MEDIUM_SHARE
    return bool(matters), bool(is_certain and not before.any() and len(others) >= _FEWEST_TO_BOUND)


def _problem(
    column: ComparedColumn, comparison: FileComparison, before: Bools, after: Bools
) -> Problem:
    message = (
        f"{column.shown_name} is {column.shown(int(after.argmax()))} "
        f"in {comparison.shares(before, after)}. It probably stands for a missing value."
    )
    return Problem("sentinel", (column.name,), message)
