"""Breiman's class-wise outlier measure, without the proximity matrix."""

from __future__ import annotations

import math
import threading
import warnings
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats, Ints
from oddrows.errors import InputError, OddrowsWarning
from oddrows.kernels.forest.shared_leaves import (
    MOST_COMPARED,
    VECTOR,
    squares_by_comparing,
    squares_by_row,
    squares_by_tree,
)
from oddrows.kernels.pool import map_blocks
from oddrows.methods.forest.index import (
    LeafIndex,
    Queries,
    checked_in_bag,
    checked_leaves,
    group_by_leaf,
    small_numbers,
)
from oddrows.methods.ordered import group_quantiles

# One step of counting by pairs of trees takes about this many visits to a leaf's member.
_PAIR_STEP_COST = 0.8
# The out-of-bag form takes some tens of seconds from here on.
_MANY_VISITS = 5e9
# A MAD this small beside its median is rounding error.
_ROUNDING = 1e-12


def outlier_measure(
    leaves: Any,
    labels: Any = None,
    inbag: Any = None,
    mad_scale: float = 1.0,
    *,
    raw: bool = False,
    n_jobs: int | None = None,
) -> Floats:
    """How far each row is from the rest of its class, by Breiman's measure. Exact, in linear time.

    `raw(i)` is N over the sum of `prox(i, k)^2` for the rows k of i's class, i included. The score
    is `(raw - class median) / class MAD`, or `raw - median` where the MAD is 0.

    Parameters
    ----------
    leaves
        N x T: the leaf that each row reaches in each tree, as `forest_leaves` gives them.
    labels
        Each row's class. Without them all rows form one class.
    inbag
        N x T: how often each tree drew each row. With it proximities are out-of-bag ones, as in R.
        That form alone costs the sum of squared leaf sizes, and warns if that is huge.
    mad_scale
        Multiplies the MAD. 1.4826 gives the scores of R's `randomForest::outlier`.
    raw
        Give the raw scores, before they are centred and scaled.
    n_jobs
        Threads to use. None is every core that the process may use.

    Returns
    -------
    N scores, higher for more outlying rows.

    Examples
    --------
    >>> outlier_measure([[0, 0], [0, 0], [1, 1]], raw=True).tolist()
    [1.5, 1.5, 3.0]
    """
    leaves = checked_leaves(leaves)
    if not (isinstance(mad_scale, Real) and 0 < float(mad_scale) < math.inf):
        raise InputError(f"mad_scale must be a number above 0, not {mad_scale!r}.")
    classes = _class_codes(labels, len(leaves))
    in_bag = checked_in_bag(inbag, leaves)
    scores = ClassMeasure(*small_numbers(leaves), classes, in_bag, n_jobs).own_raw_scores(n_jobs)
    return scores if raw else ClassScale.fit(scores, classes, mad_scale).apply(scores, classes)


class ClassMeasure:
    """Training rows, arranged so that any row's raw score is quick to find."""

    def __init__(
        self,
        leaves: NDArray[Any],
        sizes: Ints,
        classes: Ints,
        in_bag: Bools | None,
        n_jobs: int | None,
    ) -> None:
        # Within a class, sorting by one tree's leaves brings similar rows together in memory.
        self._order = np.lexsort((leaves[:, 0], classes))
        self._classes = classes[self._order]
        self._index: LeafIndex | None = None
        is_short = sizes.max(initial=len(sizes)) < 2**16
        if in_bag is None and is_short and np.bincount(classes).max() <= MOST_COMPARED:
            self._by_tree = np.zeros((len(sizes), len(classes) + VECTOR), np.uint16)
            self._by_tree[:, : len(classes)] = leaves.astype(np.uint16)[self._order].T
        else:
            self._index = LeafIndex.build(leaves, sizes, self._order, in_bag, n_jobs)

    def own_raw_scores(self, n_jobs: int | None) -> Floats:
        spans = self._spans(self._classes)
        if self._index is None:
            return self._raw(self._compare(self._by_tree.T, spans, n_jobs), self._order)
        return self._raw(_sums(self._index, self._index.own_queries(spans), n_jobs), self._order)

    def new_raw_scores(self, leaves: NDArray[Any], classes: Ints, n_jobs: int | None) -> Floats:
        """Scores of other rows, each of which adds 1 for its proximity to itself."""
        order = np.lexsort((leaves[:, 0], classes))
        leaves, spans = leaves[order], self._spans(classes[order])
        if self._index is None:
            return self._raw(1 + self._compare(leaves, spans, n_jobs), order)
        return self._raw(
            1 + _sums(self._index, self._index.new_queries(leaves, spans), n_jobs), order
        )

    def _raw(self, sums: Floats, order: Ints) -> Floats:
        scores = np.empty(len(sums))
        scores[order] = len(self._classes) / sums
        return scores

    def _spans(self, classes: Ints) -> Ints:
        return np.searchsorted(self._classes, classes[:, None] + [0, 1])

    def _compare(self, leaves: NDArray[Any], spans: Ints, n_jobs: int | None) -> Floats:
        """Sums of squared proximities where classes are so small that they need no index."""
        sums, n_trees = np.empty(len(spans), np.int64), len(self._by_tree)

        def compare_block(start: int, stop: int) -> None:
            queries = leaves[start:stop].astype(np.uint16, order="C")
            squares_by_comparing(queries, spans[start:stop], self._by_tree, sums[start:stop])

        map_blocks(compare_block, len(spans), 1 + 100_000 // n_trees, n_jobs, "Comparing rows")
        return sums / n_trees**2


class ClassScale(NamedTuple):
    """Each class's median and MAD of the raw scores."""

    medians: Floats
    mads: Floats

    @classmethod
    def fit(cls, raw: Floats, classes: Ints, mad_scale: float = 1.0) -> ClassScale:
        n_classes = classes.max() + 1
        medians = np.nan_to_num(group_quantiles(raw, classes, n_classes, 0.5)[0])
        mads = group_quantiles(np.abs(raw - medians[classes]), classes, n_classes, 0.5)[0]
        return cls(medians, np.where(mads > _ROUNDING * medians, mad_scale * mads, 1.0))

    def apply(self, raw: Floats, classes: Ints) -> Floats:
        return (raw - self.medians[classes]) / self.mads[classes]


def _sums(index: LeafIndex, queries: Queries, n_jobs: int | None) -> Floats:
    """Each query's sum of squared proximities, by the way that costs least."""
    (n_rows, n_trees), n_queries = index.leaves.shape, len(queries.leaves)
    visits = index.typical_visits(queries) * n_queries
    if index.is_out_of_bag:
        return _out_of_bag_sums(index, queries, visits, n_jobs)
    pair_steps = (n_rows + n_queries) * n_trees**2 / 2
    count = _count_by_tree if _PAIR_STEP_COST * pair_steps < visits else _count_by_row
    return count(index, queries, n_jobs) / n_trees**2


def _count_by_row(index: LeafIndex, queries: Queries, n_jobs: int | None) -> Ints:
    sums = np.empty(len(queries.leaves), np.int64)

    def count_block(rows: slice) -> None:
        scratch = np.zeros(len(index.leaves), np.uint32)
        leaves, spans = queries.leaves[rows], queries.spans[rows]
        squares_by_row(leaves, spans, index.starts, index.members, scratch, sums[rows])

    index.map_queries(count_block, queries, n_jobs)
    return sums


def _count_by_tree(index: LeafIndex, queries: Queries, n_jobs: int | None) -> Ints:
    n_queries, n_trees = queries.leaves.shape
    indexed = queried = index.leaves, index.starts, index.members
    if queries.leaves is not index.leaves:
        queried = group_by_leaf(queries.leaves, index.tree_starts, n_jobs)
    # Each thread takes its trees in ascending order, so it can keep one array of counters.
    scratch: dict[int, tuple[Any, Ints]] = {}

    def count_block(first: int, stop: int) -> None:
        if (thread := threading.get_ident()) not in scratch:
            scratch[thread] = np.zeros_like(index.starts), np.zeros(n_queries, np.int64)
        for tree in range(first, stop):
            squares_by_tree(
                tree, index.tree_starts, indexed, queried, queries.spans, *scratch[thread]
            )

    block = 1 + 2_000_000 // (n_trees * (n_queries + len(index.leaves)))
    map_blocks(count_block, n_trees, block, n_jobs, "Comparing rows")
    return np.sum([sums for _, sums in scratch.values()], axis=0)


def _out_of_bag_sums(
    index: LeafIndex, queries: Queries, visits: float, n_jobs: int | None
) -> Floats:
    if visits > _MANY_VISITS:
        warnings.warn(
            f"The leaves are huge, so the out-of-bag measure must compare rows {visits:.0e} times "
            "and will be slow. The measure over all trees takes linear time.",
            OddrowsWarning,
            stacklevel=5,
        )

    def sum_block(rows: slice) -> Floats:
        ends, _, values = index.proximities(queries.take(rows))
        owners = np.repeat(np.arange(len(ends) - 1), np.diff(ends))
        return np.bincount(owners, values**2, len(ends) - 1).astype(np.float64)

    return np.concatenate(index.map_queries(sum_block, queries, n_jobs))


def _class_codes(labels: Any, n_rows: int) -> Ints:
    if labels is None:
        return np.zeros(n_rows, np.int64)
    labels = np.asarray(labels)
    if labels.shape not in [(n_rows,), (n_rows, 1)]:
        raise InputError(
            f"There are {n_rows:,} rows of leaves, but the labels have shape {labels.shape}. "
            "Give one label for each row."
        )
    labels = labels.ravel()
    if labels.dtype != object:
        classes, codes = np.unique(labels, return_inverse=True)
    else:
        seen: dict[object, int] = {}
        codes = np.array([seen.setdefault(label, len(seen)) for label in labels])
        classes = np.array(list(seen), dtype=object)
    # NaN, NaT and pandas' NA do not equal themselves.
    absent = np.array([c is None or (c == c) is not True for c in classes.tolist()])
    if absent.any():
        raise InputError(
            f"Row {absent[codes].argmax()} has no label. Leave such rows out, or use "
            "ProximityDetector, which judges them against the class that the forest predicts."
        )
    return codes
