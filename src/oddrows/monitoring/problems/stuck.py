"""A column that used to vary, and now holds one value."""

import numpy as np

from oddrows.arrays import Floats
from oddrows.conventions.names import may_differ_by_file
from oddrows.methods.grouping import factorise, group_value_counts
from oddrows.methods.subsets import present
from oddrows.monitoring.column import FEW_LEVELS, ComparedColumn
from oddrows.monitoring.comparison import FileComparison
from oddrows.monitoring.problems.effect_sizes import LARGE_SHARE, MANY_TIMES
from oddrows.monitoring.problems.problem import Problem
from oddrows.preprocess.columns import UNSEEN

_FEWEST_STUCK = 5
_NEARLY_ALL = 0.95


def stuck_problem(column: ComparedColumn, comparison: FileComparison) -> Problem | None:
    values, counts = column.value_counts
    if column.constant or counts.sum() < _FEWEST_STUCK or not len(present(column.before)):
        return None
    value, share = values[counts.argmax()], counts.max() / counts.sum()
    is_unseen = column.is_categorical and value == UNSEEN
    if share < LARGE_SHARE or is_unseen or _is_time_of_file(column, value):
        return None
    is_usual = _is_commonest_in_segment(column.before, comparison)
    usual = np.nanmean(is_usual)
    is_whole = share >= _NEARLY_ALL and (share == 1 or usual < 0.5)
    # A measurement that seldom repeats may also be stuck for part of a file.
    is_part = column.is_measured and share >= MANY_TIMES * usual
    after = column.after == value
    known = ~np.isnan(column.after)
    if not ((is_whole or is_part) and comparison.rose(is_usual, after[known])):
        return None
    then = f"is mostly {column.usual(column.before)}" if column.is_measured else "varies"
    message = (
        f"{column.shown_name} is stuck at {column.shown(int(after.argmax()))} in "
        f"{comparison.after.rows(counts.max())}. In the history it {then}."
    )
    return Problem("stuck", (column.name,), message)


def _is_time_of_file(column: ComparedColumn, value: float) -> bool:
    """A file of one day has one date, one month and one batch number."""
    if column.later_range is None or column.is_categorical:
        is_short_list = len(column.levels) <= FEW_LEVELS or not column.is_measured
        return bool(column.later_range) or (is_short_list and may_differ_by_file(column.name))
    is_whole_days = column.later_range.whole or bool(np.all(present(column.before) % 1 == 0))
    is_timestamp = column.is_measured and not column.is_number and not is_whole_days
    return not is_timestamp and column.follows_in_time and value >= column.later_range.after


def _is_commonest_in_segment(values: Floats, comparison: FileComparison) -> Floats:
    """1 for each row of the history that has its segment's commonest value, or else 0."""
    segments, codes = comparison.tests.segments, factorise(values)[1]
    groups, modes, counts, first = group_value_counts(segments[codes >= 0], codes[codes >= 0])
    commonest = np.full(segments.max() + 1, -1)
    commonest[groups[first]] = np.where(counts[first] > 1, modes[first], -1)
    return np.where(codes >= 0, codes == commonest[segments], np.nan)
