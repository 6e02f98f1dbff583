"""Rows or keys that were loaded twice."""

from collections.abc import Mapping

from scipy import special

from oddrows.methods.drift.two_sample import excess_p_value
from oddrows.monitoring.comparison import FALSE_ALARM_RATE
from oddrows.monitoring.history import ROWS_BUT_KEYS, WHOLE_ROWS
from oddrows.monitoring.problems.problem import Problem
from oddrows.monitoring.repeats import MOST_HASHES, Repeats
from oddrows.monitoring.shares import RowCounts
from oddrows.text import printable

_LEVEL = FALSE_ALARM_RATE / 10
_LEAST_SHARE = 0.01
# Rows that repeat by chance do so in clusters, so their count varies more than a binomial's.
_MARGIN = 3


def duplicate_problem(
    before: Mapping[str, Repeats],
    after: Mapping[str, Repeats],
    growth: float,
    n_rows: int,
    is_intact: bool,
) -> Problem | None:
    """`growth` is how many times as long the file is as the rows that `before` was counted in.

    A column that is blank or stuck makes more rows equal. So unless the file `is_intact`, it takes
    more than equal rows: rows that come in pairs, or that share a key as well.
    """
    is_keyed = any(
        name in before and _rose(before[name], now, growth)
        for name, now in after.items()
        if name not in (WHOLE_ROWS, ROWS_BUT_KEYS)
    )
    for name in sorted(after, key=lambda name: (name != WHOLE_ROWS, name == ROWS_BUT_KEYS)):
        then, now = before.get(name), after[name]
        is_doubled = _come_in_pairs(now) and not (then and 2 * then.n_even > then.n_distinct)
        is_comparable = is_intact or (is_keyed and name != ROWS_BUT_KEYS)
        if not (is_doubled or (then and is_comparable and _rose(then, now, growth))):
            continue
        n_counted = now.n_values if now.n_distinct >= MOST_HASHES else n_rows
        rows = RowCounts(n_rows, n_counted).rows(now.n_repeats)
        earlier = then and RowCounts(then.n_values, then.n_values).in_history(then.n_repeats)
        usually = f", against {earlier}" if earlier else ""
        if name not in (WHOLE_ROWS, ROWS_BUT_KEYS):
            message = f"{rows} have the same {printable(name, 60)} as an earlier row{usually}."
            return Problem("duplicates", (name,), f"Keys are repeated: {message}")
        apart = " but for their identifiers" if name == ROWS_BUT_KEYS else ""
        twice = "The file seems to be loaded twice" if is_doubled else "Rows are repeated"
        return Problem("duplicates", (), f"{twice}: {rows} are copies{apart}{usually}.")
    return None


def _come_in_pairs(repeats: Repeats) -> bool:
    """Among rows drawn independently, however few kinds there are, odd counts are the commoner."""
    n, n_even = repeats.n_distinct, repeats.n_even
    return n_even >= 0.9 * n > 0 and special.bdtrc(n_even - 1, n, 0.5) < _LEVEL


def _rose(before: Repeats, after: Repeats, growth: float) -> bool:
    """The share of chance repeats grows no faster than the number of rows."""
    if not (before.n_values and after.n_values):
        return False
    growth = max(growth, 1)
    expected = (before.n_repeats + 0.5) / before.n_values * growth
    share = after.share
    if share < max(_LEAST_SHARE, min(_MARGIN * expected, expected + 0.2)):
        return False
    n_before = round(before.n_values / growth)
    return excess_p_value(before.n_repeats, n_before, after.n_repeats, after.n_values) < _LEVEL
