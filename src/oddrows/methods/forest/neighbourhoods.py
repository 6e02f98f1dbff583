"""The training rows that a forest finds closest to a row, in time that no leaf's size can raise."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints, Ints32
from oddrows.kernels.forest.leaf_neighbours import weigh_neighbours
from oddrows.kernels.pool import map_blocks
from oddrows.methods.forest.index import LeafIndex

#: A larger leaf is represented by a sample of this many rows.
MOST_MEMBERS = 32
ROWS_AT_ONCE = 1024


class ForestNeighbours(NamedTuple):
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

    def find(
        self, leaves: Ints32, selves: Ints, count: int, n_classes: int, n_jobs: int | None
    ) -> ForestNeighbours:
        """`selves` holds the training row that each equals, or -1.

        A tree is skipped for a row whose leaf is given as that tree's size.
        """
        index, n_rows = self._index, len(leaves)
        rows, weights = np.full((n_rows, count), -1), np.zeros((n_rows, count))
        class_sums = np.zeros((n_rows, n_classes))

        def find_block(start: int, stop: int) -> None:
            weigh_neighbours(
                index.number(leaves[start:stop]),
                self._places[selves[start:stop]],
                index.starts,
                index.members,
                self._labels,
                MOST_MEMBERS,
                np.zeros(len(self._order)),
                (rows[start:stop], weights[start:stop], class_sums[start:stop]),
            )

        map_blocks(find_block, n_rows, ROWS_AT_ONCE, n_jobs, "Comparing rows")
        return ForestNeighbours(np.where(rows >= 0, self._order[rows], -1), weights, class_sums)
