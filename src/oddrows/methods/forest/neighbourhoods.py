"""The training rows that a forest finds closest to a row, in time that no leaf's size can raise."""

from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints, Ints32
from oddrows.kernels.forest.leaf_neighbours import weigh_neighbours
from oddrows.kernels.pool import map_blocks
from oddrows.methods.forest.index import LeafIndex

#: A larger leaf is represented by a sample of this many rows.
MOST_MEMBERS = 32
ROWS_AT_ONCE = 1024
# A row is judged among so many classes, which bounds the cost however many there are.
_N_CANDIDATES = 8


class Candidates(NamedTuple):
    """K x n: the classes that each row could belong to, its label first if it has one."""

    classes: Ints
    #: The sum of squared weights over all the rows of each class.
    sums: Floats


class ForestNeighbours(NamedTuple):
    #: n x k: the closest training rows, closest first; -1 where there are too few.
    rows: Ints
    #: n x k: their weights p(i, k), times the number of trees.
    weights: Floats
    candidates: Candidates


class LeafNeighbourhoods:
    """p(i, k) is the mean over trees of [same leaf] / (other rows in that leaf).

    The rows must come in random order, so that the first few of any leaf are a fair sample, and
    leaves that overlap are represented by the same rows.
    """

    def __init__(
        self, leaves: Ints32, sizes: Ints, labels: Ints, n_classes: int, n_jobs: int | None
    ) -> None:
        self.labels, self.counts = labels, np.bincount(labels[labels >= 0], minlength=n_classes)
        self._common = np.argsort(-self.counts, kind="stable")[:_N_CANDIDATES]
        self._index = LeafIndex.build(leaves, sizes, np.arange(len(leaves)), n_jobs=n_jobs)

    def find(
        self, leaves: Ints32, selves: Ints, labels: Ints, count: int, n_jobs: int | None
    ) -> ForestNeighbours:
        """`selves` holds the indexed row that each equals, or -1.

        A tree is skipped for a row whose leaf is given as that tree's size.
        """
        index, n_rows, width = self._index, len(leaves), len(self._common)
        rows, weights = np.full((n_rows, count), -1), np.zeros((n_rows, count))
        classes, sums = np.zeros((n_rows, width), np.int64), np.full((n_rows, width), -1.0)

        def find_block(start: int, stop: int) -> None:
            part = slice(start, stop)
            weigh_neighbours(
                index.number(leaves[part]),
                selves[part],
                labels[part],
                index.starts,
                index.members,
                self.labels,
                MOST_MEMBERS,
                self._common,
                (np.zeros(len(self.labels)), np.zeros(len(self.counts))),
                (rows[part], weights[part], classes[part], sums[part]),
            )

        map_blocks(find_block, n_rows, ROWS_AT_ONCE, n_jobs, "Comparing rows")
        return ForestNeighbours(rows, weights, Candidates(classes.T.copy(), sums.T.copy()))
