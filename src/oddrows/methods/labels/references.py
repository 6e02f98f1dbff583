"""Which training rows the label check learns from."""

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.ordered import place_in_group
from oddrows.methods.points import RowLookup

FEWEST_OF_A_CLASS = 64

_FEWEST_DISTINCT, _ENOUGH_DISTINCT = 100, 1_000
_MOST_EXPECTED_TIES = 0.01


def with_every_class(labels: Ints, size: int) -> Bools:
    """Of rows in random order, the first `size`, and more of any class that those have few of."""
    places = np.arange(len(labels))
    return (places < size) | (place_in_group(labels, places) < FEWEST_OF_A_CLASS)


def duplicated_rows(values: Floats, labels: Ints) -> Bools:
    """The rows that only repeat an earlier one, label and all, as after a join.

    Where rows could be equal by chance, or equal rows differ in label, each is evidence.
    """
    lookup, repeats = RowLookup(values, labels), np.zeros(len(labels), bool)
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
