"""Numbers and dates that lie far from any that came before."""

import math
from collections.abc import Iterator

import numpy as np

from oddrows.methods.subsets import present
from oddrows.monitoring.column import ComparedColumn
from oddrows.monitoring.comparison import FileComparison
from oddrows.monitoring.problems.problem import Problem
from oddrows.monitoring.summary import FileSummary
from oddrows.text import duration, listed

LEAST_SHARE_OUTSIDE = 0.02

_FAR_RANGES = 3  # a value is far outside at this many times the history's range
_FEWEST_DATES = 10
# A date is too far ahead past so many times the spread of the file's later half, and so many days.
_SPREADS, _DAYS = 10, 60


def shifted_problem(column: ComparedColumn, comparison: FileComparison) -> Problem | None:
    """Most values lie outside the history's range, or some lie far outside."""
    known = present(column.before)
    low, high = np.quantile(known, [0.002, 0.998], method="nearest")
    span = high - low
    if column.later_range and not column.later_range.whole:
        high = max(high, column.later_range.until)
    if not span:
        return None
    # In units of the range. The logarithm keeps one wild value from deciding a mean.
    before, after = (
        np.log1p(np.maximum(np.maximum(low - values, values - high), 0) / span)
        for values in (column.before, np.where(column.is_later, np.nan, column.after))
    )
    centred = (
        np.arcsinh((v - np.median(known)) / known.std()) for v in (column.before, column.after)
    )
    is_outside, is_far = after > 0, after > math.log1p(_FAR_RANGES)
    # A number of a month or a day has a fixed range, so drift is no excuse for leaving it.
    is_in_calendar = column.later_range is not None and column.later_range.after == 0
    tests = comparison.tests.without_drift() if is_in_calendar else comparison.tests
    is_most = is_outside.sum() > len(present(column.after)) / 2
    if is_most and tests.mean_differs(*centred) and comparison.rose(before > 0, is_outside):
        message = f"{column.shown_name} has left its usual range: {column.ranges()}."
        return Problem("shifted", (column.name,), message)
    was_far = before > math.log1p(_FAR_RANGES)
    is_common = is_far.sum() > 1 and is_far.mean() >= LEAST_SHARE_OUTSIDE
    if not (is_common and comparison.rose(was_far, is_far)):
        return None
    message = (
        f"{column.shown_name} is far outside its usual range in {comparison.rows(is_far)}: "
        f"those are mostly {column.usual(column.after[is_far])}, and the history is mostly "
        f"{column.usual(column.before)}."
    )
    return Problem("shifted", (column.name,), message)


def far_future_dates(comparison: FileComparison, summary: FileSummary) -> Iterator[Problem]:
    """A later date that time would explain, were it not so far from the file's others."""
    for column in comparison.sound:
        days, latest = present(column.after), summary.latest.get(column.name)
        if not (latest and column.fitted and column.later_range and len(days) >= _FEWEST_DATES):
            continue
        middle, high = np.quantile(days, [0.5, 0.85], method="lower")
        # Some dates, such as when a bill is due, ran ahead of the rest in the history too.
        lead = (
            max(column.later_range.seen, default=column.later_range.after)
            - column.later_range.after
        )
        margin = max(_SPREADS * (high - middle), _DAYS, 2 * lead)
        rest = days[days <= max(high, column.later_range.after) + margin].max()
        limit = max(rest, column.later_range.after) + margin
        if ahead := [(day, row) for day, row in latest if day > limit]:
            (day, row), *others = ahead
            message = (
                f"{column.shown_name} is {column.fitted.format(day)} in row {row}, "
                f"{duration(round(day - rest))} after the rest of the file."
            )
            more = f" Also far ahead: {listed([f'row {row}' for _, row in others])}."
            yield Problem("cell", (column.name,), message + (more if others else ""))
