"""RF-GAP proximities (Rhodes, Cutler and Moon, 2023): the weights in a forest's own predictions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats, Ints
from oddrows.methods.forest.index import SparseRows


class GapProximities:
    """`p(i, k)` is the mean, over the trees that did not draw i, of k's share of the draws in i's
    leaf. It is the product of two sparse matrices: rows by leaves, and leaves by rows.
    """

    def __init__(self, leaves: NDArray[Any], sizes: Ints, in_bag: Floats) -> None:
        """`leaves` has the rows that `in_bag` counts, then any new rows to compare with them."""
        from scipy.sparse import csr_array

        self._leaves, self._starts = leaves, np.append(0, sizes.cumsum())
        self._is_drawn = in_bag > 0
        rows, trees = np.nonzero(self._is_drawn)
        numbers, counts = self._starts[trees] + leaves[rows, trees], in_bag[rows, trees]
        shares = counts / np.bincount(numbers, counts)[numbers]
        self._members = csr_array((shares, (numbers, rows)), (self._starts[-1], len(in_bag)))

    def rows(self, queries: Ints) -> SparseRows:
        """For these rows of the leaves. One that every tree drew has no proximities."""
        from scipy.sparse import csr_array

        counted = np.ones((len(queries), self._leaves.shape[1]), bool)
        is_old = queries < len(self._is_drawn)
        counted[is_old] = ~self._is_drawn[queries[is_old]]
        n_trees = counted.sum(axis=1)
        numbers = (self._leaves[queries].astype(np.int64) + self._starts[:-1])[counted]
        parts = np.repeat(1 / n_trees.clip(1), n_trees), numbers, np.append(0, n_trees.cumsum())
        found = csr_array(parts, (len(queries), self._starts[-1])) @ self._members
        return found.indptr.astype(np.int64), found.indices.astype(np.int32), found.data

    def typical_visits(self) -> float:
        """How many leaf members a row meets."""
        return float((np.diff(self._members.indptr) ** 2.0).sum() / self._members.shape[1])
