"""Widening the spread for the kinds of row that a prediction does not suit."""

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.cells.trees import N_BINS, N_FOLDS, N_LEAVES
from oddrows.methods.cells.concentration import concentration
from oddrows.methods.cells.prediction.trees import ObliviousTrees, TreeGrower

_MOST_TREES = 3


def fit_subgroups(grower: TreeGrower, z: Floats, is_miss: Bools) -> tuple[ObliviousTrees, Floats]:
    """Trees that add to the log of the spread where misses gather, and what they add to each row.

    `z` holds the standardised residuals.
    """
    splits: list[Ints] = []
    tables, added = [], np.zeros(len(z))
    while len(splits) < _MOST_TREES and np.count_nonzero(is_miss) > 1:
        if (split := grower.grow((is_miss - is_miss.mean()).astype(np.float32), 1.0)) is None:
            break
        depth = int(np.count_nonzero(split[:, 1] < N_BINS))
        table = _log_factors(grower, depth, z / np.exp(added), is_miss)
        if not table.any():
            break
        splits.append(split)
        tables.append(np.tile(table.astype(np.float32), N_FOLDS))
        added += tables[-1][grower.leaves]
        is_miss = is_miss & (table[grower.leaves] == 0)
    return ObliviousTrees.of(splits, tables), added


def _log_factors(grower: TreeGrower, depth: int, z: Floats, is_miss: Bools) -> Floats:
    """For each leaf, the log of the misses' root mean square in the deepest node that has many."""
    parts = None, is_miss, is_miss * z**2
    by_leaf = np.array([np.bincount(grower.leaves, part, N_LEAVES) for part in parts])
    factors = np.zeros(N_LEAVES)
    for level in range(1, depth + 1):
        # A leaf's number has a bit for each level, from the lowest.
        n_rows, n_misses, squares = by_leaf.reshape(3, -1, 2**level).sum(axis=1)
        n_tried = float(N_BINS * len(grower.columns)) ** level
        has_many = concentration(n_misses, n_rows, is_miss.mean(), n_tried) > 0
        own = np.log((squares / n_misses.clip(1)).clip(1)) / 2
        nodes = np.arange(N_LEAVES) % 2**level
        factors = np.where(has_many[nodes], own[nodes], factors)
    return factors
