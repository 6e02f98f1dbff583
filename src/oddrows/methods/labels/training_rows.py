"""Which training rows the label check learns from."""

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.grouping import place_in_group
from oddrows.methods.points import distinct_rows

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
    distinct, places = distinct_rows(values)
    repeats = np.zeros(len(labels), bool)
    if not _FEWEST_DISTINCT <= len(distinct) < len(labels):
        return repeats
    columns = distinct[:_ENOUGH_DISTINCT].T
    shares = (np.unique(column, return_counts=True)[1] / len(column) for column in columns)
    if np.prod([each @ each for each in shares]) * len(distinct) >= _MOST_EXPECTED_TIES:
        return repeats
    firsts = np.unique(places, return_index=True)[1][places]
    is_unanimous = np.bincount(places, labels != labels[firsts]) == 0
    return is_unanimous[places] & (firsts != np.arange(len(labels)))
