"""Columns that hold another column's values."""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.drift.two_sample import ks_distance, ks_noise
from oddrows.methods.subsets import spaced
from oddrows.monitoring.column import ComparedColumn, fewer_present
from oddrows.monitoring.comparison import FileComparison
from oddrows.monitoring.problems.problem import Problem
from oddrows.preprocess.columns import UNSEEN
from oddrows.preprocess.encoder import read_cells

_MOST_MOVED, _MOST_PAIRS = 6, 12
_ORDERED_ROWS, _MOST_COMPARISONS = (32, 256), 5_000_000
_FEWEST_ROWS = 5
# Columns that can be told apart less well than this might as well be each other.
_LEAST_SEPARATION = 0.1
_MOST_UNFIT = 0.1  # the share of a column's cells that the other may fail to read
_CHANGED = 0.3  # in `ComparedColumn.distance`


def swap_problems(comparison: FileComparison) -> Iterator[Problem]:
    """Each is yielded before the next is sought, so that the caller can set its columns aside."""
    for first, second in _exchanged_kinds(comparison):
        if not {first.name, second.name} & comparison.faulty:
            yield _problem(first, second, "each holds the kind of value that the other used to")
    found = [(_reversal(comparison, *both), both) for both in _candidates(comparison)]
    for reversal, (j, k) in sorted(found, reverse=True):
        first, second = comparison.columns[j], comparison.columns[k]
        if reversal and not {first.name, second.name} & comparison.faulty:
            yield _problem(first, second, _evidence(first, second))


def copy_problems(comparison: FileComparison) -> Iterator[Problem]:
    """A column that has become a copy of another."""
    originals: dict[bytes, ComparedColumn] = {}
    for column in sorted(comparison.sound, key=lambda column: column.distance):
        if not column.is_number or len(column.value_counts[0]) < 2 * _FEWEST_ROWS:
            continue
        original = originals.setdefault(column.after.tobytes(), column)
        before, after = column.before == original.before, column.after == original.after
        is_new_copy = original is not column and before.mean() < after.mean() / 2
        if is_new_copy and comparison.rose(before, after):
            shares = comparison.shares(before, after)
            message = f"{column.shown_name} equals {original.shown_name} in {shares}."
            yield Problem("relation", (column.name, original.name), message)


def _problem(first: ComparedColumn, second: ComparedColumn, evidence: str) -> Problem:
    message = f"{first.shown_name} and {second.shown_name} seem to be swapped: {evidence}."
    return Problem("swapped", (first.name, second.name), message)


def _are_later_dates(*columns: ComparedColumn) -> bool:
    return all(
        column.follows_in_time and column.is_later.any() and not column.is_number
        for column in columns
    )


def _evidence(first: ComparedColumn, second: ComparedColumn) -> str:
    if _are_later_dates(first, second):
        word = "after" if np.nanmedian(first.after - second.after) > 0 else "before"
        return f"{first.shown_name} now comes {word} {second.shown_name}"
    if max(column.distance for column in (first, second)) < _CHANGED:
        return "the rows are like the history's only if the two are exchanged"
    return (
        f"{first.shown_name} is now mostly {first.usual(first.after)}, and {second.shown_name} "
        f"{second.usual(second.after)}; in the history they are {first.usual(first.before)} and "
        f"{second.usual(second.before)}"
    )


def _exchanged_kinds(comparison: FileComparison) -> Iterator[tuple[ComparedColumn, ComparedColumn]]:
    """Where most cells are unreadable, unknown or far off, and another column's cells would do."""
    scored = [column for column in comparison.columns if column.fitted]
    unfit = [p for p in scored if np.mean(p.invalid_after | _is_unseen(p, p.after)) > 0.5]
    moved = [column for column in scored if column.distance > 0.5 and not column.follows_in_time]
    unscored = [column for column in comparison.columns if not column.fitted][:_MOST_PAIRS]
    unfit, moved = unfit[:_MOST_MOVED], moved[:_MOST_MOVED]
    for first, second in (*product(unfit, unfit + moved), *product(unfit + moved, unscored)):
        if first is not second and _fits(first, second) and _fits(second, first):
            yield (first, second) if first.position < second.position else (second, first)


def _is_unseen(column: ComparedColumn, values: Floats) -> np.ndarray:
    return (values == UNSEEN) & column.is_categorical


def _fits(column: ComparedColumn, other: ComparedColumn) -> bool:
    """Whether the other's new cells could be this column's."""
    if column.fitted is None:
        return True
    values = read_cells(other.cells.table, other.position, column.fitted).values
    is_fit = ~np.isnan(values) & ~_is_unseen(column, values)
    if is_fit.mean() < np.mean(~np.isnan(column.before)) * (1 - _MOST_UNFIT) or not is_fit.any():
        return False
    if column.is_categorical or (column.later_range and not column.is_number):
        return True
    return ks_distance(column.before, values) < min(_CHANGED, (column.distance or 1) / 2)


def _candidates(comparison: FileComparison) -> list[tuple[int, int]]:
    """Pairs that have both moved, have changed their order, or go better with the rest swapped."""
    columns = comparison.columns
    usable = [
        j
        for j, column in enumerate(columns)
        if column.is_measured
        and column.name not in comparison.faulty
        and fewer_present(column.before, column.after) >= _FEWEST_ROWS
    ]
    if len(usable) < 2:
        return []
    moved = {j: columns[j].distance for j in usable}
    found = set(combinations(sorted(sorted(usable, key=lambda j: -moved[j])[:_MOST_MOVED]), 2))
    before = _orders(np.array([columns[j].before for j in usable]))
    found |= _leading(-before * _orders(np.array([columns[j].after for j in usable])), usable)
    features = comparison.features()
    measured = np.flatnonzero(np.isin(features.column_indices, usable))
    gains = features.exchange_gains()[np.ix_(measured, measured)]
    found |= _leading(gains, features.column_indices[measured].tolist())

    def would_fit(first: ComparedColumn, second: ComparedColumn, distance: float) -> bool:
        if _are_later_dates(first, second):
            return True
        noise = ks_noise(first.before, second.after, 0.001)
        # The other column's values may have drifted as far as this one's own.
        drifts = comparison.drifts_in_history(first)
        allowed = distance + noise if drifts else max(noise, 0.75 * distance)
        return ks_distance(first.before, second.after) <= allowed

    return [
        (j, k)
        for j, k in sorted(found)
        if columns[j].is_number == columns[k].is_number
        and would_fit(columns[j], columns[k], moved[j])
        and would_fit(columns[k], columns[j], moved[k])
    ]


def _orders(values: Floats) -> Floats:
    """For every two columns, the mean sign of their difference."""
    n_rows = np.clip(_MOST_COMPARISONS // len(values) ** 2, *_ORDERED_ROWS)
    values = spaced(values.T, n_rows).T.copy()
    above = np.array([np.mean(each > values, axis=1) for each in values])
    return above - above.T


def _leading(gains: Floats, column_indices: list[int]) -> set[tuple[int, int]]:
    firsts, seconds = np.nonzero(np.triu(gains, 1) > 0)
    best = np.argsort(-gains[firsts, seconds])[:_MOST_PAIRS]
    return {(column_indices[firsts[k]], column_indices[seconds[k]]) for k in best}


def _has_changed(column: ComparedColumn) -> bool:
    return max(column.distance, column.share_lost) > _CHANGED


def _reversal(comparison: FileComparison, j: int, k: int) -> float:
    """How much better the rows fit with the columns swapped: up to 2; 0 if not significantly."""
    first, second = comparison.columns[j], comparison.columns[k]
    both = np.c_[first.before, second.before], np.c_[first.after, second.after]
    if min(np.sum(~np.isnan(side).any(axis=1)) for side in both) < _FEWEST_ROWS:
        # They are seldom filled in together, so only their own values can tell.
        noise = min(ks_noise(p.before, p.after, comparison.tests.level) for p in (first, second))
        return float(min(p.distance for p in (first, second)) > max(noise, 0.5))
    # A third column that has changed would mislead, whatever its own fault.
    changed = [i for i, column in enumerate(comparison.columns) if _has_changed(column)]
    before, after = comparison.features().without(j, k, *changed).orientation(*both)
    if _are_later_dates(first, second):  # of which only the gaps can be compared
        gaps = [side[:, 0] - side[:, 1] for side in both]
        if ks_distance(gaps[0], -gaps[1]) > max(_CHANGED, ks_noise(gaps[0], gaps[1], 0.001)):
            return 0.0
        signs = [np.sign(gap) for gap in gaps]
        before, after = (sign * np.sign(np.nanmean(signs[0])) for sign in signs)
    usual, now = np.nanmean(before), np.nanmean(after)
    if usual < _LEAST_SEPARATION or now > -usual / 2:
        return 0.0
    # Sampling error could reverse any of the many pairs, but drift only the drifting ones.
    tests = comparison.tests
    by_chance = tests.without_drift().bonferroni(len(comparison.columns) / 2)
    is_significant = by_chance.mean_differs(before, after) and tests.mean_differs(before, after)
    return float(usual - now) if is_significant else 0.0
