"""Trees, and what was fitted on them, in a model file. All is checked before a kernel sees it."""

from __future__ import annotations

import numpy as np

from oddrows.arrays import Ints
from oddrows.detectors.core.state import SavedState, State
from oddrows.forests.inputs import ForestInputs
from oddrows.kernels.forest.tree_walk import COLUMN, IF_MISSING, LEFT, RIGHT
from oddrows.methods.forest.cells import ResidualModel
from oddrows.methods.forest.class_densities import ClassDensities
from oddrows.methods.forest.labels import N_BASE_CLASSIFIERS, LabelModel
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
    splits = (np.arange(n_nodes) != children.T).any(axis=0)
    ways_in = np.bincount(np.append(children[splits], roots))
    saved.require(ways_in.max() == 1, "the trees have no loops")
    if_missing = np.where(saved.bools("missing_goes_left", n_nodes), *children.T)
    nodes = np.column_stack(
        [children, if_missing, saved.ints("split_columns", n_nodes, below=width)]
    )
    categories = saved.ints("left_categories", saved.whole("n_left_categories"), below=2**63 - 1)
    return Trees(
        nodes.astype(np.uint32), thresholds, categories, roots, np.append(0, sizes.cumsum())
    )


def inputs_state(inputs: ForestInputs) -> State:
    codes = inputs.codes
    return {"forest_columns": inputs.columns, "forest_codes": codes, "n_forest_codes": len(codes)}


def restore_inputs(saved: SavedState, width: int) -> ForestInputs:
    codes = saved.floats("forest_codes", saved.whole("n_forest_codes"), 3)
    saved.require(np.isin(codes[:, 0], np.arange(width)).all(), "codes belong to columns")
    return ForestInputs(saved.ints("forest_columns", width, below=width), codes)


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
        saved.floats("vote_baseline", n_classes),
        saved.ints("vote_classes", int(starts[-1]), below=n_classes),
        saved.floats("vote_weights", int(starts[-1])),
    )


def labels_state(model: LabelModel) -> State:
    shapes = {f"class_{name}": array for name, array in model.densities._asdict().items()}
    return shapes | dict(zip(("blend", "noise", "favour", "reach"), model[1:5], strict=True))


def restore_labels(saved: SavedState, counts: Ints, n_features: int) -> LabelModel:
    shapes = ClassDensities(
        saved.floats("class_axes", n_features, "axes"),
        saved.floats("class_means", len(counts), "axes"),
        saved.floats("class_whiteners", len(counts), "axes", "axes"),
        saved.floats("class_sizes", len(counts), positive=True),
    )
    saved.require((np.einsum("cii->ci", shapes.whiteners) > 0).all(), "class shapes have volume")
    blend = saved.floats("blend", N_BASE_CLASSIFIERS, positive=True)
    noise, favour = saved.number("noise", 0, 0.5), saved.number("favour", 0, 100)
    return LabelModel(shapes, blend, noise, favour, saved.number("reach"), counts)


def cells_state(model: ResidualModel) -> State:
    names = "cell_typical", "cell_spreads", "cell_slopes", "cell_allowances"
    return dict(zip(names, model, strict=True))


def restore_cells(saved: SavedState, n_classes: int, width: int) -> ResidualModel:
    return ResidualModel(
        saved.floats("cell_typical", n_classes, width),
        saved.floats("cell_spreads", width, positive=True),
        saved.floats("cell_slopes", width, width) if "cell_slopes" in saved else None,
        saved.floats("cell_allowances", n_classes, width, positive=True),
    )
