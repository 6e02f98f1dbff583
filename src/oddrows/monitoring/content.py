"""Columns that have lost their content: blank, unreadable, filled with a stand-in, or stuck."""

import re
from collections import Counter

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.conventions.placeholders import is_placeholder
from oddrows.methods.drift.chance import present
from oddrows.monitoring.comparison import ColumnPair, FileComparison
from oddrows.monitoring.history import cell_keys, ends_in_zeros, fingerprint
from oddrows.monitoring.problem import Problem
from oddrows.parsing.words import MISSING_VALUE, PLAIN_PLACEHOLDER
from oddrows.preprocess.columns import UNSEEN, Kind
from oddrows.preprocess.future import PERIOD_LABEL, may_differ_by_file
from oddrows.text import listed, quoted

# A trait matters once it takes this share of the rows that used to be free of it,
_LARGE_SHARE = 1 / 3
# or this share of all rows, if it is also so many times as common as it was.
_SMALL_SHARE, _MANY_TIMES = 0.05, 10
# Unreadable cells and sentinels are faults in themselves, so fewer of them matter.
_FAULTY_SHARE, _SEVERAL_TIMES = 0.01, 3
_IN_BULK, _NEARLY_ALL = 0.1, 0.95
_FEWEST_STUCK, _FEWEST_TO_BOUND = 5, 100
# With no more categories than this, a column is a closed list even if the history is sorted by it.
_SHORT_LIST = 12
_EXAMPLES = 3
_NO_CODE = re.compile(r"-9+(\.0)?|-1(\.0)?")
_DATE_LIKE = re.compile(r".*(\d{4}[-/.]?\d\d[-/.]?\d\d|\d\d?[-/.]\d\d?[-/.]\d{2,4}).*")


def content_problem(pair: ColumnPair, comparison: FileComparison) -> Problem | None:
    """The first that applies, since one fault would otherwise be told several times."""
    tests = (_unreadable, _blank, _changed, _rounded, _new_category, _sentinel, _stuck)
    return next(filter(None, (test(pair, comparison) for test in tests)), None)


def blanks(pair: ColumnPair) -> tuple[Bools, Bools]:
    return np.isnan(pair.before) & ~pair.invalid_before, np.isnan(pair.after) & ~pair.invalid_after


def differing_from_constant(pair: ColumnPair) -> Bools:
    keys = cell_keys(pair.table, pair.position)
    others = {key for key in set(keys) if key and fingerprint(key) != pair.constant}
    return np.array([key in others for key in keys])


def examples(pair: ColumnPair, rows: Bools) -> str:
    """The commonest of some new cells, as typed."""
    counts = Counter(map(pair.cell, np.flatnonzero(rows).tolist()))
    shown = listed([quoted(text) for text, _ in counts.most_common(_EXAMPLES)])
    return shown if len(counts) <= _EXAMPLES else f"{shown} and others"


def _matters(before: float, after: float) -> bool:
    is_large = after - before >= _LARGE_SHARE * (1 - before)
    return is_large or (after - before >= _SMALL_SHARE and after >= _MANY_TIMES * before)


def _is_faulty_share(before: Bools, after: Bools) -> bool:
    is_more = after.mean() >= max(_FAULTY_SHARE, _SEVERAL_TIMES * before.mean())
    return after.sum() > 1 and (is_more or _matters(before.mean(), after.mean()))


def _unreadable(pair: ColumnPair, comparison: FileComparison) -> Problem | None:
    before, after = pair.invalid_before, pair.invalid_after
    if not (pair.column and _is_faulty_share(before, after) and comparison.rose(before, after)):
        return None
    unit = f" in {unit}" if (unit := pair.column.cell_format.unit) else ""
    message = (
        f"{pair.label} cannot be read as a {pair.column.kind}{unit} in "
        f"{comparison.shares(before, after)}. It holds {examples(pair, after)}."
    )
    return Problem("unreadable", (pair.name,), message)


def _blank(pair: ColumnPair, comparison: FileComparison) -> Problem | None:
    before, after = blanks(pair)
    if not (_matters(before.mean(), after.mean()) and comparison.rose(before, after)):
        return None
    shares = comparison.shares(before, after)
    is_written = after & np.array([bool(pair.cell(row).strip()) for row in range(len(after))])
    held = f" It holds {examples(pair, is_written)}." if 2 * is_written.sum() > after.sum() else ""
    state = "has no value" if held else "is blank"
    return Problem("blank", (pair.name,), f"{pair.label} {state} in {shares}.{held}")


def _changed(pair: ColumnPair, comparison: FileComparison) -> Problem | None:
    if pair.constant is None:
        return None
    before, after = np.zeros(len(pair.before), bool), differing_from_constant(pair)
    if not (_is_faulty_share(before, after) and comparison.rose(before, after)):
        return None
    cells = [pair.cell(row) for row in np.flatnonzero(after).tolist()]
    if may_differ_by_file(pair.name) or all(map(_DATE_LIKE.fullmatch, cells)):
        return None
    message = (
        f"{pair.label} had one value throughout the history, and has another in "
        f"{comparison.after.rows(len(cells))}: {examples(pair, after)}."
    )
    return Problem("changed", (pair.name,), message)


def _rounded(pair: ColumnPair, comparison: FileComparison) -> Problem | None:
    """Identifiers that have lost their last digits, as long ones do in a spreadsheet."""
    if pair.column or pair.constant or pair.round_share > _SMALL_SHARE:
        return None
    after = ends_in_zeros(cell_keys(pair.table, pair.position))
    counts = comparison.before.n_sampled, int(after.sum()), len(after)
    if after.mean() < 0.5 or not comparison.baseline.exceeds(pair.round_share, *counts):
        return None
    if len(np.unique(pair.after[after])) < _FEWEST_STUCK:
        return None
    message = (
        f"{pair.label} ends in 000 in {comparison.after.rows(int(after.sum()))}, which it seldom "
        f"did in the history: {examples(pair, after)}."
    )
    return Problem("changed", (pair.name,), message)


def unseen(pair: ColumnPair) -> Bools:
    """The new cells in a category that the history lacks, other than later periods."""
    after = pair.after == UNSEEN
    for row in np.flatnonzero(after).tolist() if pair.future else ():
        after[row] = not re.match(PERIOD_LABEL, pair.cell(row))
    return after


def _new_category(pair: ColumnPair, comparison: FileComparison) -> Problem | None:
    if not (pair.column and pair.is_categorical and (after := unseen(pair)).sum() > 1):
        return None
    # Good and Turing's estimate, or what the history's own last rows brought.
    counts = np.array(pair.column.counts)
    expected = np.sum(counts == 1) / counts.sum()
    if len(counts) > _SHORT_LIST:
        expected = max(expected, pair.novelty)
    words = Counter(pair.cell(row).strip().lower() for row in np.flatnonzero(after).tolist())
    ((word, count),) = words.most_common(1)
    if _is_placeholder(word) and count > 1 and count >= _SMALL_SHARE * len(after):
        is_word = np.array([pair.cell(row).strip().lower() == word for row in range(len(after))])
        never = np.zeros(len(pair.before), bool)
        if comparison.rose(never, is_word):
            return _stand_in(pair, comparison, never, is_word)
    # Rows come in runs of one category where the history is sorted, and a run counts once.
    run_length = 1 / max(_change_rate(pair.before), 1 / comparison.before.n_sampled)
    n = max(1, round(len(after) / run_length)) if len(counts) > _SHORT_LIST else len(after)
    is_beyond = comparison.baseline.exceeds(expected, counts.sum(), round(n * after.mean()), n)
    is_open = (expected >= _LARGE_SHARE and run_length > 2) or may_differ_by_file(pair.name)
    if is_open or not (is_beyond and _matters(expected, after.mean()) and after.mean() >= _IN_BULK):
        return None
    what = "a category" if len(words) == 1 else "categories"
    message = (
        f"{pair.label} has {what} that the history lacks in "
        f"{comparison.after.rows(int(after.sum()))}: {examples(pair, after)}."
    )
    return Problem("new_category", (pair.name,), message)


def _change_rate(codes: Floats) -> float:
    """How often a row's category differs from the one above, as a share of how often by chance."""
    known = present(codes)
    shares = np.unique(known, return_counts=True)[1] / max(len(known), 1)
    by_chance = 1 - shares @ shares
    return min(float(np.mean(np.diff(known) != 0) / by_chance), 1.0) if 0 < by_chance < 1 else 1.0


def _is_placeholder(word: str) -> bool:
    return word in MISSING_VALUE or any(p.fullmatch(word) for p in (PLAIN_PLACEHOLDER, _NO_CODE))


def _sentinel(pair: ColumnPair, comparison: FileComparison) -> Problem | None:
    if pair.column is None:
        return None
    values, counts = np.unique(present(pair.after), return_counts=True)
    if pair.is_categorical:
        is_stand_in = [_is_placeholder(pair.column.format(value).lower()) for value in values]
    else:
        is_stand_in = is_placeholder(values, pair.column.kind == Kind.DATE).tolist()
    for value in values[is_stand_in][np.argsort(-counts[is_stand_in])]:
        before, after = pair.before == value, pair.after == value
        if pair.is_categorical or value in pair.column.sentinels:
            matters, is_plain = _matters(before.mean(), after.mean()), False
        else:
            matters, is_plain = _weigh_sentinel(pair, value, before, after)
        if is_plain or (matters and comparison.rose(before, after)):
            return _stand_in(pair, comparison, before, after)
    return None


def _weigh_sentinel(
    pair: ColumnPair, value: float, before: Bools, after: Bools
) -> tuple[bool, bool]:
    """Whether a number is common enough to matter; and whether even one would be plainly wrong."""
    others = present(pair.before[~before])
    if not len(others) or after.mean() < _SEVERAL_TIMES * before.mean():
        return False, False
    low, high = np.quantile(others, [0.01, 0.99])
    gap, is_graded = max(low - value, value - high), len(np.unique(others)) > _SHORT_LIST
    # A long tail may reach 999, but no tail crosses zero to reach -999.
    rest = np.r_[others, present(pair.after[~after])]
    is_plain = value <= -99 and (rest.min() >= 0 or rest.min() - value > 3 * np.ptp(rest))
    is_plain |= value >= 999 and value - rest.max() > _MANY_TIMES * np.ptp(rest)
    # Nor is it a stand-in where the whole column has moved out to it.
    if np.sum(abs(pair.after - value) < gap / 2) > 2 * after.sum():
        return False, False
    # Counts that came near zero may well reach it.
    is_apart = gap > 0 and (value != 0 or gap > abs(np.median(others)) / _MANY_TIMES)
    if (is_apart and is_graded) or gap > 2 * (high - low) + 1:
        is_rare = after.mean() >= _MANY_TIMES * before.mean()
        matters = _is_faulty_share(before, after) and is_rare
    else:  # inside the usual range, 99 or 0 is a value like any other
        matters = is_graded and _matters(before.mean(), after.mean()) and after.mean() >= _IN_BULK
    return bool(matters), bool(is_plain and not before.any() and len(others) >= _FEWEST_TO_BOUND)


def _stand_in(pair: ColumnPair, comparison: FileComparison, before: Bools, after: Bools) -> Problem:
    message = (
        f"{pair.label} is {pair.shown(int(after.argmax()))} in {comparison.shares(before, after)}. "
        "It probably stands for a missing value."
    )
    return Problem("sentinel", (pair.name,), message)


def _stuck(pair: ColumnPair, comparison: FileComparison) -> Problem | None:
    values, counts = np.unique(present(pair.after), return_counts=True)
    if pair.constant or counts.sum() < _FEWEST_STUCK or not len(present(pair.before)):
        return None
    value, share = values[counts.argmax()], counts.max() / counts.sum()
    if _is_time_of_file(pair, value) or (pair.is_categorical and value == UNSEEN):
        return None
    is_usual = _is_commonest_in_stretch(pair.before, comparison)
    usual = np.nanmean(is_usual)
    is_whole = share >= _NEARLY_ALL and (share == 1 or usual < 0.5)
    # A measurement that seldom repeats may also be stuck for part of a file.
    is_part = pair.is_measured and share >= _LARGE_SHARE and share >= _MANY_TIMES * usual
    after = pair.after == value
    known = ~np.isnan(pair.after)
    if not ((is_whole or is_part) and comparison.rose(is_usual, after[known])):
        return None
    then = f"is mostly {pair.usual(pair.before)}" if pair.is_measured else "varies"
    message = (
        f"{pair.label} is stuck at {pair.shown(int(after.argmax()))} in "
        f"{comparison.after.rows(counts.max())}. In the history it {then}."
    )
    return Problem("stuck", (pair.name,), message)


def _is_time_of_file(pair: ColumnPair, value: float) -> bool:
    """A file of one day has one date, one month and one batch number."""
    if pair.future is None or pair.is_categorical:
        is_short_list = len(np.unique(present(pair.before))) <= _SHORT_LIST or not pair.is_measured
        return bool(pair.future) or (is_short_list and may_differ_by_file(pair.name))
    is_whole_days = pair.future.whole or bool(np.all(present(pair.before) % 1 == 0))
    is_timestamp = pair.column is not None and pair.column.kind == Kind.DATE and not is_whole_days
    return not is_timestamp and pair.moves_on and value >= pair.future.after


def _is_commonest_in_stretch(values: Floats, comparison: FileComparison) -> Floats:
    """1 for each row of the history that has its stretch's commonest value, or else 0."""
    known = ~np.isnan(values)
    stretches = comparison.baseline.stretches[known]
    codes = np.unique(values[known], return_inverse=True)[1]
    groups, places, counts = np.unique(
        stretches * len(values) + codes, return_inverse=True, return_counts=True
    )
    order = np.lexsort((-counts, groups // len(values)))
    leaders = order[np.unique(groups[order] // len(values), return_index=True)[1]]
    result = np.full(len(values), np.nan)
    result[known] = np.isin(places, leaders) & (counts[places] > 1)
    return result
