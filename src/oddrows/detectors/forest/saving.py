"""Trees and their votes in a model file. Nothing reaches the walker that could lead it astray."""

from __future__ import annotations

import numpy as np

from oddrows.detectors.state import SavedState, State
from oddrows.kernels.tree_walk import COLUMN, IF_MISSING, LEFT, RIGHT
from oddrows.methods.forest.trees import Trees, Votes

_MOST_NODES = 2**31


def trees_state(trees: Trees) -> State:
    return {
        "tree_sizes": trees.sizes,
        "roots": trees.roots,
        "children": trees.nodes[:, [LEFT, RIGHT]],
        "missing_goes_left": trees.nodes[:, IF_MISSING] == trees.nodes[:, LEFT],
        "split_columns": trees.nodes[:, COLUMN],
        "thresholds": trees.thresholds,
        "left_categories": trees.left_categories,
        "n_left_categories": len(trees.left_categories),
    }


def restore_trees(saved: SavedState, width: int) -> Trees:
    sizes = saved.ints("tree_sizes", "trees", low=1, below=_MOST_NODES)
    n_nodes = int(sizes.sum())
    thresholds = saved.floats("thresholds", n_nodes, finite=False)
    roots = saved.ints("roots", "trees", below=n_nodes)
    children = saved.ints("children", n_nodes, 2, below=n_nodes)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    saved.require(
        (owners[roots] == np.arange(len(sizes))).all() and (owners[children.T] == owners).all(),
        "each tree keeps to its own nodes",
    )
    splits = (children.T != np.arange(n_nodes)).any(axis=0)
    ways_in = np.bincount(np.append(children[splits], roots))
    saved.require(ways_in.max() == 1, "the trees have no loops")
    if_missing = np.where(saved.bools("missing_goes_left", n_nodes), *children.T)
    nodes = np.column_stack([children, if_missing, saved.ints("split_columns", n_nodes, below=width)])
    categories = saved.ints("left_categories", saved.whole("n_left_categories"), below=2**63 - 1)
    return Trees(nodes.astype(np.uint32), thresholds, categories, roots, np.append(0, sizes.cumsum()))


def votes_state(votes: Votes) -> State:
    return {
        "vote_counts": np.diff(votes.starts),
        "vote_classes": votes.classes,
        "vote_weights": votes.weights,
        "vote_baseline": votes.baseline,
    }


def restore_votes(saved: SavedState, trees: Trees, n_classes: int) -> Votes:
    starts = np.append(0, saved.ints("vote_counts", len(trees.nodes), below=n_classes + 1).cumsum())
    return Votes(
        starts,
        saved.ints("vote_classes", int(starts[-1]), below=n_classes),
        saved.floats("vote_weights", int(starts[-1])),
        saved.floats("vote_baseline", n_classes),
    )
