"""The training rows that a forest finds closest to a row, in time that no leaf's size can raise."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints, Ints32
from oddrows.kernels.leaf_neighbours import weigh_neighbours
from oddrows.methods.forest.index import LeafIndex

#: A larger leaf is represented by a sample of this many rows.
MOST_MEMBERS = 32


class Neighbours(NamedTuple):
    #: n x k: the closest training rows, closest first; -1 where there are too few.
    rows: Ints
    #: n x k: their weights p(i, k), times the number of trees.
    weights: Floats
    #: n x classes: the sum of squared weights over all the rows of each class.
    class_sums: Floats


class Neighbourhoods:
    """p(i, k) is the mean over trees of [same leaf] / (other rows in that leaf)."""

    def __init__(self, leaves: Ints32, sizes: Ints, labels: Ints, n_jobs: int | None) -> None:
        # Rows are listed in one scrambled order, so the first few of any leaf are a fair sample,
        # and leaves that overlap are represented by the same rows.
        self._order = np.argsort(np.arange(len(leaves), dtype=np.uint64) * 0x9E3779B97F4A7C15)
        self._places = np.append(np.argsort(self._order), -1)
        self._labels = labels[self._order]
        self._index = LeafIndex.build(leaves, sizes, self._order, n_jobs=n_jobs)

    def find(self, leaves: Ints32, selves: Ints, count: int, n_classes: int) -> Neighbours:
        """For one block of rows. `selves` holds the training row that each equals, or -1."""
        index, shape = self._index, (len(leaves), count)
        found = np.full(shape, -1), np.zeros(shape), np.zeros((len(leaves), n_classes))
        weigh_neighbours(
            index.number(leaves),
            self._places[selves],
            index.starts,
            index.members,
            self._labels,
            MOST_MEMBERS,
            np.zeros(len(self._order)),
            found,
        )
        return Neighbours(np.where(found[0] >= 0, self._order[found[0]], -1), *found[1:])
