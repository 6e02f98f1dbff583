"""Telling rows that were duplicated from rows that are equal by chance."""

from __future__ import annotations

import numpy as np

from oddrows.arrays import Bools
from oddrows.methods.points import RowLookup

_FEWEST_DISTINCT, _ENOUGH_DISTINCT = 100, 1_000
_MOST_EXPECTED_TIES = 0.01


def duplicated_rows(lookup: RowLookup) -> Bools:
    """The rows that only repeat an earlier one, label and all, as after a join.

    Where rows could be equal by chance, or equal rows differ in label, each is evidence.
    """
    repeats = np.zeros(len(lookup.order), bool)
    is_first = np.append(True, lookup.hashes[1:] != lookup.hashes[:-1])
    firsts = np.flatnonzero(is_first)
    if not _FEWEST_DISTINCT <= len(firsts) < len(repeats):
        return repeats
    distinct = lookup.rows[lookup.order[firsts[:_ENOUGH_DISTINCT]]]
    shares = (np.unique(column, return_counts=True)[1] / len(column) for column in distinct.T)
    if np.prod([each @ each for each in shares]) * len(firsts) < _MOST_EXPECTED_TIES:
        is_unanimous = lookup.keys[firsts] == lookup.keys[np.append(firsts[1:], 0) - 1]
        repeats[lookup.order] = ~is_first & is_unanimous[is_first.cumsum() - 1]
    return repeats
