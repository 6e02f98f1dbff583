"""Approximate functional dependencies: rows that share one column's value share another's too.

Each group of rows is either pure, so that a departure from its commonest value is an error, or
mixed, like the towns that share a name. EM gives the rate of errors and the share of mixed groups.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats, Ints
from oddrows.methods.arithmetic import expit
from oddrows.methods.grouping import factorise, group_value_counts
from oddrows.methods.subsets import spaced

#: Columns farther apart are not compared, so that the time is linear in a table's width.
MOST_COLUMNS_APART = 150

_FEWEST_PAIRS, _MOST_PAIRS = 12, 256
# A screened pair disagrees at most this often, as a share of what chance would give.
_SCREENED = 0.55
_FEWEST_EXPECTED = 6
_CONCENTRATION = 0.5
# The chance that a second error in a group has the same wrong value is at least this.
_SAME_ERROR = 0.1
_ROUNDS = 15


class KeyGroups(NamedTuple):
    """The rows that share a key, for each key that has several."""

    keys: Ints
    #: The commonest value, its rows, and all the group's rows.
    usual: Ints
    n_usual: Ints
    sizes: Ints
    #: The log odds that a departure from `usual` is an error: in these rows, and in a new one.
    log_odds: Floats
    new_log_odds: Floats
    #: The share of rows that depart from their group, over the share that would by chance.
    relative_error: float
    #: The number of equally common values that would agree by chance as often.
    effective_values: float


def screen(sample: Floats) -> list[tuple[float, int, int]]:
    """The pairs of columns in which the first may decide the second, as (relative_error, i, j).

    `sample` is rows in a random order, with NaN for missing cells. Rows with the same key are
    paired off, and a second column passes if they disagree in it far less than any two rows do.
    """
    # Small integers compare several times faster.
    codes = np.column_stack([factorise(column)[1] for column in sample.T]).astype(np.int16)
    n_unlike, n_known = _disagreements(codes[1:], codes[:-1])
    by_chance = n_unlike / np.maximum(n_known, 1)
    found = []
    for i, column in enumerate(codes.T):
        order = np.argsort(column, kind="stable")
        keys = column[order]
        pairs = np.flatnonzero((keys[1:] == keys[:-1]) & (keys[1:] >= 0))
        if len(pairs) < _FEWEST_PAIRS:
            continue
        pairs = spaced(pairs, _MOST_PAIRS)
        near = slice(max(i - MOST_COLUMNS_APART, 0), i + MOST_COLUMNS_APART + 1)
        first, second = codes[order[pairs], near], codes[order[pairs + 1], near]
        n_unlike, n_known = _disagreements(first, second)
        expected = n_known * by_chance[near]
        passes = (expected >= _FEWEST_EXPECTED) & (n_unlike <= _SCREENED * expected)
        for k in np.flatnonzero(passes).tolist():
            if near.start + k != i:
                found.append(((n_unlike[k] + 1) / expected[k], i, near.start + k))
    return sorted(found)


def fit_groups(keys: Ints, values: Ints) -> KeyGroups | None:
    """Group two columns of codes, which have -1 where missing. None if no group could tell.

    >>> groups = fit_groups(np.repeat([0, 1, 2], 30), np.repeat([5, 7, 7, 6], [29, 1, 30, 30]))
    >>> groups.usual, groups.n_usual, groups.log_odds[0] > 0
    (array([5, 7, 6]), array([29, 30, 30]), np.True_)
    """
    is_known = (keys >= 0) & (values >= 0)
    keys, values = keys[is_known], values[is_known]
    is_shared = np.bincount(keys)[keys] > 1
    keys, values = keys[is_shared], values[is_shared]
    shares = np.bincount(values) / max(len(values), 1)
    if np.count_nonzero(shares) < 2:
        return None
    pair_keys, pair_values, counts, starts = group_value_counts(keys, values)
    sizes, n_usual = np.add.reduceat(counts, starts), counts[starts]

    repeats = (counts - 1) * np.log(np.maximum(shares[pair_values], _SAME_ERROR))
    repeats[starts] = 0
    # A mixed group draws its values by the Chinese restaurant process.
    steps = np.arange(1, sizes.max())
    log_factorial = np.append([0, 0], np.cumsum(np.log(steps)))
    log_rising = np.append([0, 0], np.cumsum(np.log(steps + _CONCENTRATION)))
    mixed = np.add.reduceat(log_factorial[counts] + math.log(_CONCENTRATION), starts)
    mixed -= math.log(_CONCENTRATION) + log_rising[sizes]
    log_odds, rate = _purity(n_usual, sizes - n_usual, np.add.reduceat(repeats, starts) - mixed)
    new_log_odds = log_odds + np.log(rate * (sizes + _CONCENTRATION) / _CONCENTRATION)

    # One row of each group agrees with it whatever the data.
    departing = (sizes - n_usual).sum() / (sizes - 1).sum()
    relative_error, effective_values = departing / (1 - shares.max()), 1 / (shares**2).sum()
    groups = pair_keys[starts], pair_values[starts], n_usual, sizes
    return KeyGroups(*groups, log_odds, new_log_odds, relative_error, effective_values)


def _purity(n_usual: Ints, n_other: Ints, offsets: Floats) -> tuple[Floats, float]:
    """Each group's log odds of being pure, and the rate of errors in pure groups."""
    n_rows = n_usual + n_other
    is_pure = np.where(4 * n_other <= n_rows, 1.0, 0.0)
    for _ in range(_ROUNDS):
        rate = (is_pure @ n_other + 0.5) / (is_pure @ n_rows + 10)
        prior = (is_pure.sum() + 2) / (len(is_pure) - is_pure.sum() + 0.2)
        log_odds = (
            math.log(prior) + n_usual * math.log1p(-rate) + n_other * math.log(rate) + offsets
        )
        is_pure = expit(log_odds)
    return log_odds, float(rate)


def _disagreements(first: NDArray[np.int16], second: NDArray[np.int16]) -> tuple[Ints, Ints]:
    is_known = (first >= 0) & (second >= 0)
    return (is_known & (first != second)).sum(axis=0), is_known.sum(axis=0)
