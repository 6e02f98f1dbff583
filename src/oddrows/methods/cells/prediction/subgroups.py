"""Widening the spread for the kinds of row that a prediction does not suit."""

from collections.abc import Iterator

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.cells.trees import N_BINS, N_FOLDS, N_LEAVES
from oddrows.methods.cells.concentration import are_in_one_period, concentration
from oddrows.methods.cells.prediction.trees import ObliviousTrees, TreeGrower

_MOST_TREES = 3
_LEAST_FAR = 1 / 3


def fit_subgroups(
    grower: TreeGrower, z: Floats, is_miss: Bools, is_far: Bools, times: Floats
) -> tuple[ObliviousTrees, Floats]:
    """Trees that add to the log of the spread where misses gather, and what they add to each row.

    `z` holds the standardised residuals. The trees seek the misses that are far.
    """
    splits: list[Ints] = []
    tables, added = [], np.zeros(len(z))
    while len(splits) < _MOST_TREES and np.count_nonzero(is_far) > 1:
        if (split := grower.grow((is_far - is_far.mean()).astype(np.float32), 1.0)) is None:
            break
        table = np.zeros(N_LEAVES)
        # The deepest node decides. A leaf's number has a bit for each level, from the lowest.
        for node, n_nodes in _nodes_that_miss(grower, split, is_miss, is_far):
            if not are_in_one_period(times, rows := grower.leaves % n_nodes == node):
                left = z[rows & is_far] / np.exp(added[rows & is_far])
                table[node::n_nodes] = np.log(np.mean(left**2).clip(1)) / 2
        if not table.any():
            break
        splits.append(split)
        tables.append(np.tile(table.astype(np.float32), N_FOLDS))
        added += tables[-1][grower.leaves]
        is_far = is_far & (table[grower.leaves] == 0)
    return ObliviousTrees.of(splits, tables), added


def _nodes_that_miss(
    grower: TreeGrower, split: Ints, is_miss: Bools, is_far: Bools
) -> Iterator[tuple[int, int]]:
    """Each node that stands out from the table and from its parent, and the nodes on its level."""
    by_leaf = np.array([np.bincount(grower.leaves, w, N_LEAVES) for w in (None, is_miss, is_far)])
    n_splits, shares = float(N_BINS * len(grower.columns)), np.array([is_miss.mean()])
    for level in range(1, 1 + np.count_nonzero(split[:, 1] < N_BINS)):
        n_rows, n_misses, n_far = by_leaf.reshape(3, -1, 2**level).sum(axis=1)
        evidence = np.minimum(
            concentration(n_misses, n_rows, is_miss.mean(), n_splits**level),
            concentration(n_misses, n_rows, np.tile(shares, 2), n_splits),
        )
        for node in np.flatnonzero((evidence > 0) & (n_far >= _LEAST_FAR * n_rows)).tolist():
            yield node, 2**level
        shares = n_misses / n_rows.clip(1)
