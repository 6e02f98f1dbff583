"""Columns that hold another column's values."""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.drift.chance import ks_distance, ks_noise, present
from oddrows.monitoring.comparison import ColumnPair, FileComparison
from oddrows.monitoring.problem import Problem
from oddrows.preprocess.columns import UNSEEN
from oddrows.preprocess.encoder import read_cells

_MOST_MOVED, _MOST_PAIRS, _MOST_ORDERED_ROWS = 6, 12, 256
_FEWEST_ROWS = 5
# Columns that can be told apart less well than this might as well be each other.
_LEAST_SEPARATION = 0.1
_MOST_UNFIT = 0.1
_CHANGED = 0.3


def swap_problems(comparison: FileComparison) -> Iterator[Problem]:
    """Each is yielded before the next is sought, so that the caller can set its columns aside."""
    for first, second in _exchanged_kinds(comparison):
        if not {first.name, second.name} & comparison.faulty:
            yield _problem(first, second, "each holds the kind of value that the other used to")
    found = [(_misfit(comparison, *pair), pair) for pair in _candidates(comparison)]
    for misfit, (j, k) in sorted(found, reverse=True):
        first, second = comparison.pairs[j], comparison.pairs[k]
        if misfit and not {first.name, second.name} & comparison.faulty:
            yield _problem(first, second, _evidence(first, second))


def copy_problems(comparison: FileComparison) -> Iterator[Problem]:
    """A column that has become a copy of another."""
    originals: dict[bytes, ColumnPair] = {}
    for pair in sorted(comparison.sound, key=lambda pair: pair.distance):
        if not pair.is_number or len(np.unique(present(pair.after))) < 2 * _FEWEST_ROWS:
            continue
        original = originals.setdefault(pair.after.tobytes(), pair)
        before, after = pair.before == original.before, pair.after == original.after
        if (
            original is not pair
            and before.mean() < after.mean() / 2
            and comparison.rose(before, after)
        ):
            message = f"{pair.label} equals {original.label} in {comparison.shares(before, after)}."
            yield Problem("relation", (pair.name, original.name), message)


def _problem(first: ColumnPair, second: ColumnPair, evidence: str) -> Problem:
    message = f"{first.label} and {second.label} seem to be swapped: {evidence}."
    return Problem("swapped", (first.name, second.name), message)


def _are_later_dates(*pairs: ColumnPair) -> bool:
    return all(pair.moves_on and pair.is_later.any() and not pair.is_number for pair in pairs)


def _evidence(first: ColumnPair, second: ColumnPair) -> str:
    if _are_later_dates(first, second):
        word = "after" if np.nanmedian(first.after - second.after) > 0 else "before"
        return f"{first.label} now comes {word} {second.label}"
    if max(pair.distance for pair in (first, second)) < _CHANGED:
        return "the rows are like the history's only if the two are exchanged"
    return (
        f"{first.label} is now mostly {first.usual(first.after)}, and {second.label} "
        f"{second.usual(second.after)}; in the history they are {first.usual(first.before)} and "
        f"{second.usual(second.before)}"
    )


def _exchanged_kinds(comparison: FileComparison) -> Iterator[tuple[ColumnPair, ColumnPair]]:
    """Where most cells are unreadable, unknown or far off, and another column's cells would do."""
    scored = [pair for pair in comparison.pairs if pair.column]
    unfit = [p for p in scored if np.mean(p.invalid_after | _is_unseen(p, p.after)) > 0.5]
    moved = [pair for pair in scored if pair.distance > 0.5 and not pair.moves_on][:_MOST_MOVED]
    unscored = [pair for pair in comparison.pairs if not pair.column][:_MOST_PAIRS]
    unfit = unfit[:_MOST_MOVED]
    for first, second in (*product(unfit, unfit + moved), *product(unfit + moved, unscored)):
        if first is not second and _fits(first, second) and _fits(second, first):
            yield (first, second) if first.position < second.position else (second, first)


def _is_unseen(pair: ColumnPair, values: Floats) -> np.ndarray:
    return (values == UNSEEN) & pair.is_categorical


def _fits(pair: ColumnPair, other: ColumnPair) -> bool:
    """Whether the other's new cells could be this column's."""
    if pair.column is None:
        return True
    values = read_cells(other.table, other.position, pair.column).values
    is_fit = ~np.isnan(values) & ~_is_unseen(pair, values)
    if is_fit.mean() < np.mean(~np.isnan(pair.before)) * (1 - _MOST_UNFIT) or not is_fit.any():
        return False
    if pair.is_categorical or (pair.future and not pair.is_number):
        return True
    return ks_distance(pair.before, values) < min(_CHANGED, (pair.distance or 1) / 2)


def _candidates(comparison: FileComparison) -> list[tuple[int, int]]:
    """Pairs that have both moved, have changed their order, or go better with the rest swapped."""
    pairs = comparison.pairs
    usable = [
        j
        for j, pair in enumerate(pairs)
        if pair.is_measured
        and pair.name not in comparison.faulty
        and min(len(present(pair.before)), len(present(pair.after))) >= _FEWEST_ROWS
    ]
    if len(usable) < 2:
        return []
    moved = {j: pairs[j].distance for j in usable}
    found = set(combinations(sorted(sorted(usable, key=lambda j: -moved[j])[:_MOST_MOVED]), 2))
    before = _orders(np.array([pairs[j].before for j in usable]))
    found |= _leading(-before * _orders(np.array([pairs[j].after for j in usable])), usable)
    features = comparison.features()
    measured = np.flatnonzero(np.isin(features.owners, usable))
    gains = features.exchange_gains()[np.ix_(measured, measured)]
    found |= _leading(gains, features.owners[measured].tolist())

    def would_fit(first: ColumnPair, second: ColumnPair, distance: float) -> bool:
        if _are_later_dates(first, second):
            return True
        noise = ks_noise(first.before, second.after, 0.001)
        return ks_distance(first.before, second.after) <= max(noise, 0.75 * distance)

    return [
        (j, k)
        for j, k in sorted(found)
        if pairs[j].is_number == pairs[k].is_number
        and would_fit(pairs[j], pairs[k], moved[j])
        and would_fit(pairs[k], pairs[j], moved[k])
    ]


def _orders(columns: Floats) -> Floats:
    """For every two columns, the mean sign of their difference."""
    columns = columns[:, :: 1 + columns.shape[1] // _MOST_ORDERED_ROWS]
    above = np.array([np.mean(column > columns, axis=1) for column in columns])
    return above - above.T


def _leading(gains: Floats, owners: list[int]) -> set[tuple[int, int]]:
    firsts, seconds = np.nonzero(np.triu(gains, 1) > 0)
    best = np.argsort(-gains[firsts, seconds])[:_MOST_PAIRS]
    return {(owners[firsts[k]], owners[seconds[k]]) for k in best}


def _has_changed(pair: ColumnPair) -> bool:
    lost = np.isnan(pair.after).mean() - np.isnan(pair.before).mean()
    return bool(max(pair.distance, lost) > _CHANGED)


def _misfit(comparison: FileComparison, j: int, k: int) -> float:
    """How surely the rows point the wrong way round, in standard errors; 0 if they do not."""
    first, second = comparison.pairs[j], comparison.pairs[k]
    both = np.c_[first.before, second.before], np.c_[first.after, second.after]
    if min(np.sum(~np.isnan(side).any(axis=1)) for side in both) < _FEWEST_ROWS:
        # They are seldom filled in together, so only their own values can tell.
        noise = min(ks_noise(p.before, p.after, comparison.baseline.level) for p in (first, second))
        return float(min(p.distance for p in (first, second)) > max(noise, 0.5))
    # A third column that has changed would mislead, whatever its own fault.
    changed = [i for i, pair in enumerate(comparison.pairs) if _has_changed(pair)]
    before, after = comparison.features().without(j, k, *changed).orientation(*both)
    if _are_later_dates(first, second):  # of which only the gaps can be compared
        gaps = [side[:, 0] - side[:, 1] for side in both]
        if ks_distance(gaps[0], -gaps[1]) > max(_CHANGED, ks_noise(gaps[0], gaps[1], 0.001)):
            return 0.0
        signs = [np.sign(gap) for gap in gaps]
        before, after = (sign * np.sign(np.nanmean(signs[0])) for sign in signs)
    usual, now = np.nanmean(before), np.nanmean(after)
    baseline = comparison.baseline.among(len(comparison.pairs) / 2)
    if usual < _LEAST_SEPARATION or now > -usual / 2 or not baseline.mean_differs(before, after):
        return 0.0
    return float(usual - now)
