"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), kept as their splits alone.

scikit-learn's keep a number for every class in every node, which many classes cannot afford.
"""

import math

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.forest.extra_trees import grow_tree
from oddrows.kernels.forest.tree_walk import COLUMN
from oddrows.kernels.pool import map_blocks
from oddrows.methods.forest.trees import Trees

# The share of distinct rows in a bootstrap sample.
_SHARE_DRAWN = 1 - 1 / math.e
_MIN_LEAF_ROWS = 3
_ROWS_AT_ONCE = 50_000


def grow_extra_trees(
    values: Floats, labels: Ints, n_trees: int, seed: int | None, n_jobs: int | None
) -> tuple[Trees, Bools]:
    """The trees, and N x T: which trees drew each row. No tree draws a negative label."""
    by_label = np.argsort(labels, kind="stable")[np.count_nonzero(labels < 0) :]
    columns = np.ascontiguousarray(values[by_label].T, np.float32)
    classes, n_tried = labels[by_label].astype(np.int32), max(1, math.isqrt(len(columns)))
    in_bag = np.zeros((n_trees, len(values)), bool)
    seeds = np.random.SeedSequence(seed).generate_state(n_trees, np.uint64).astype(np.uint64)

    def grow_block(start: int, stop: int) -> list[tuple[np.ndarray, Floats]]:
        rng, grown = np.random.default_rng(seeds[start]), []
        room = 1 + 2 * len(classes) // _MIN_LEAF_ROWS
        nodes, thresholds = np.empty((room, 4), np.uint32), np.empty(room)
        for tree in range(start, stop):
            in_bag[tree, by_label] = drawn = rng.random(len(classes), np.float32) < _SHARE_DRAWN
            rows, state = np.flatnonzero(drawn).astype(np.uint32), seeds[[tree]]
            size = grow_tree(
                columns, classes, rows, n_tried, _MIN_LEAF_ROWS, state, nodes, thresholds
            )
            grown.append((nodes[:size].copy(), thresholds[:size].copy()))
        return grown

    block = 1 + _ROWS_AT_ONCE // len(values)
    grown = [t for b in map_blocks(grow_block, n_trees, block, n_jobs, "Growing trees") for t in b]
    starts = np.cumsum([0, *(len(nodes) for nodes, _ in grown)])
    for (nodes, _), start in zip(grown, starts, strict=False):
        nodes[:, :COLUMN] += np.uint32(start)
    nodes, thresholds = map(np.concatenate, zip(*grown, strict=True))
    return Trees(nodes, thresholds, np.empty(0, np.int64), starts[:-1], starts), in_bag.T
