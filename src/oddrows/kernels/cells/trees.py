"""Oblivious trees on byte-sized bins: every node of a level makes the same test.

A split is three integers: a feature, and the lowest and highest bin that go right. A tree's
splits are shared by all folds, and each fold has its own leaf values, learnt without its rows.
"""

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats32, Ints
from oddrows.kernels.jit import REORDER, kernel

Bytes = NDArray[np.uint8]

N_BINS = 32
DEPTH = 5
N_LEAVES = 1 << DEPTH
N_FOLDS = 5


@kernel(fastmath=REORDER)
def grow_tree(
    bins: Bytes,
    features: Ints,
    unordered: Bools,
    targets: Floats32,
    first: int,
    last: int,
    smoothing: float,
    histogram: Floats32,
    splits: Ints,
    leaves: Bytes,
) -> int:
    """Choose `splits` on rows `first` to `last`, put every row in `leaves`, and give the depth.

    A level is added only while it explains more of `targets` than the best of so many splits would
    of pure noise. `histogram` is scratch space of 2 x N_BINS x N_LEAVES / 2.
    """
    prior_rows = np.float32(smoothing)
    noise = np.float32(0)
    for i in range(first, last):
        noise += targets[i] * targets[i]
    noise /= np.float32(last - first)
    for i in range(len(leaves)):
        leaves[i] = 0
    window, nodes = targets[first:last], leaves[first:last]
    flat = histogram.reshape(-1)
    log_n_splits = np.log(4.0 * len(features)) + 1.5
    for level in range(DEPTH):
        best, occupied = np.float32(0), 0
        for feature in features:
            for k in range(len(flat)):
                flat[k] = 0
            column = bins[feature, first:last]
            for i in range(len(window)):
                histogram[0, column[i], nodes[i]] += window[i]
                histogram[1, column[i], nodes[i]] += np.float32(1)
            for b in range(1, N_BINS):
                for node in range(N_LEAVES // 2):
                    histogram[0, b, node] += histogram[0, b - 1, node]
                    histogram[1, b, node] += histogram[1, b - 1, node]
            unsplit, occupied = np.float32(0), 0
            for node in range(N_LEAVES // 2):
                total, size = histogram[0, N_BINS - 1, node], histogram[1, N_BINS - 1, node]
                unsplit += total * total / (size + prior_rows)
                occupied += size > prior_rows
            for b in range(N_BINS - 1):
                low = b if unordered[feature] else 0
                before, is_inner, gain = max(low - 1, 0), np.float32(low > 0), -unsplit
                for node in range(N_LEAVES // 2):
                    inside = histogram[0, b, node] - is_inner * histogram[0, before, node]
                    size = histogram[1, b, node] - is_inner * histogram[1, before, node]
                    outside = histogram[0, N_BINS - 1, node] - inside
                    rest = histogram[1, N_BINS - 1, node] - size
                    gain += inside * inside / (size + prior_rows) + outside * outside / (
                        rest + prior_rows
                    )
                if gain > best:
                    best = gain
                    splits[level, 0], splits[level, 1], splits[level, 2] = feature, low, b
        # About the largest of that many chi-squared variables, with a degree for each node.
        if best <= noise * (0.7 * occupied + np.sqrt(occupied * log_n_splits) + log_n_splits):
            splits[level, 0], splits[level, 1], splits[level, 2] = 0, N_BINS, N_BINS
            return level
        column = bins[splits[level, 0]]
        lowest, highest = np.uint8(splits[level, 1]), np.uint8(splits[level, 2])
        bit = np.uint8(1 << level)
        for i in range(len(leaves)):
            leaves[i] |= bit if (column[i] >= lowest) & (column[i] <= highest) else np.uint8(0)
    return DEPTH


@kernel(fastmath=REORDER)
def update_residuals(
    leaves: Bytes,
    folds: Bytes,
    withheld: Bytes,
    cap: float,
    rate: float,
    smoothing: float,
    residuals: Floats32,
    values: Floats32,
    targets: Floats32,
) -> float:
    """One step of boosting in every fold, with residuals clipped at `cap`.

    `residuals` is folds x rows. Each fold's leaf `values` come from the rows not `withheld` from
    it. `targets` gets each row's clipped residual in its own fold; their mean size is returned.
    """
    limit = np.float32(cap)
    sums = np.zeros((2, N_FOLDS + 1, N_LEAVES), np.float32)
    for i in range(len(leaves)):
        leaf = leaves[i]
        sums[1, withheld[i], leaf] += np.float32(1)
        for fold in range(N_FOLDS):
            clipped = min(max(residuals[fold, i], -limit), limit)
            sums[0, fold, leaf] += clipped * np.float32(withheld[i] != fold)
    for leaf in range(N_LEAVES):
        size = smoothing
        for fold in range(N_FOLDS + 1):
            size += sums[1, fold, leaf]
        for fold in range(N_FOLDS):
            values[fold, leaf] = rate * sums[0, fold, leaf] / (size - sums[1, fold, leaf])
    total = np.float32(0)
    for i in range(len(leaves)):
        for fold in range(N_FOLDS):
            residuals[fold, i] -= values[fold, leaves[i]]
        targets[i] = min(max(residuals[folds[i], i], -limit), limit)
        total += np.abs(targets[i])
    return float(total) / len(leaves)


@kernel
def add_trees(
    bins: Bytes,
    own_bins: Bytes,
    folds: Bytes,
    n_trees: Ints,
    n_outputs: Ints,
    splits: Ints,
    values: Floats32,
    sums: Floats32,
) -> None:
    """Add up each model's trees, for every row, in the row's fold.

    Model m has the next `n_trees[m]` of `splits` and the next `n_outputs[m]` rows of `sums`; each
    of its trees has a row of `values` (folds x leaves, flat) for each output. Feature -1 is
    `own_bins[m]`.
    """
    places = np.empty(len(folds), np.uint8)
    tree = table = output = 0
    for model in range(len(n_trees)):
        for _ in range(n_trees[model]):
            for i in range(len(places)):
                places[i] = folds[i] * np.uint8(N_LEAVES)
            for level in range(DEPTH):
                feature = splits[tree, level, 0]
                column = bins[feature] if feature >= 0 else own_bins[model]
                low, high = np.uint8(splits[tree, level, 1]), np.uint8(splits[tree, level, 2])
                bit = np.uint8(1 << level)
                for i in range(len(places)):
                    places[i] |= bit if (column[i] >= low) & (column[i] <= high) else np.uint8(0)
            for k in range(n_outputs[model]):
                leaf_values, out = values[table], sums[output + k]
                for i in range(len(places)):
                    out[i] += leaf_values[places[i]]
                table += 1
            tree += 1
        output += n_outputs[model]
