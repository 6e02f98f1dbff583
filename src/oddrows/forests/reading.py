"""The trees of a fitted scikit-learn, XGBoost or LightGBM model, as plain arrays."""

import json
import warnings
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.errors import InputError
from oddrows.forests.leaves import forest_leaves
from oddrows.forests.libraries import library_of, scikit_learn_trees, xgboost_booster
from oddrows.methods.forest.trees import DecisionTree, Trees

#: The size of the sample for `check_leaves`.
ROWS_CHECKED = 500


class Forest(NamedTuple):
    trees: list[DecisionTree]
    #: Whether the library rounds a value to float32 before it compares it with a threshold.
    uses_float32: bool
    #: The votes for each class before any tree's. Meaningless unless the model is a classifier.
    baseline: Floats
    #: For each column that the library took as pandas categories, their names in its order.
    categories: dict[int, list[Any]]


def read_forest(model: Any, names_in: Callable[[int], list[str]] = lambda column: []) -> Forest:
    """`names_in` gives the categories that a table has in one of the model's columns, in order."""
    if library_of(model) == "xgboost":
        return _xgboost(model, names_in)
    return _lightgbm(model) if library_of(model) == "lightgbm" else _scikit_learn(model)


def check_leaves(model: Any, forest: Forest, values: Floats, theirs: Any) -> None:
    """Refuse a forest unless `values` reach the leaves that its library gives for `theirs`."""
    trees = Trees.join(forest.trees)
    if forest.uses_float32:
        trees = trees._replace(thresholds=double_thresholds(trees.thresholds))
    if library_of(model) == "scikit-learn":  # it refuses huge values, and some trees NaN
        values = theirs = np.nan_to_num(values).clip(-1e38, 1e38)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about column names
        n_different = (trees.walk(values, 1) != forest_leaves(model, theirs)).any(axis=1).sum()
    if n_different:
        raise _unreadable(
            f"sends {n_different} of {len(values)} sample rows to other leaves than its splits say"
        )


def double_thresholds(thresholds: Floats) -> Floats:
    """For each t, the greatest double x for which `float32(x) <= t`."""
    with np.errstate(over="ignore"):
        below = thresholds.astype(np.float32)
        below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
        halfway = below / np.float64(2) + np.nextafter(below, np.float32(np.inf)) / np.float64(2)
        return np.where(halfway.astype(np.float32) > below, np.nextafter(halfway, -np.inf), halfway)


def _scikit_learn(model: Any) -> Forest:
    is_boosted = isinstance(getattr(model, "estimators_", None), np.ndarray)
    width = model.estimators_.shape[1] if is_boosted else 1
    trees = []
    for number, (estimator, columns) in enumerate(scikit_learn_trees(model)):
        tree, votes = estimator.tree_, estimator.tree_.value[:, 0]
        trees.append(
            DecisionTree(
                columns[tree.feature.clip(0)],
                tree.threshold.copy(),
                tree.children_left,
                tree.children_right,
                tree.missing_go_to_left,
                model.learning_rate * votes if is_boosted else votes,
                _boosted_class(number, width) if is_boosted else 0,
            )
        )
    if not (is_boosted and hasattr(model, "classes_")):
        return Forest(trees, True, np.zeros(trees[0].votes.shape[1]), {})
    row = np.zeros((1, model.n_features_in_))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about column names
        return Forest(trees, True, _baseline(trees, row, model.decision_function(row)), {})


def _xgboost(model: Any, names_in: Callable[[int], list[str]]) -> Forest:
    from xgboost import DMatrix

    booster, n_rounds = xgboost_booster(model)
    learner = json.loads(booster.save_raw("json"))["learner"]
    outer = learner["gradient_booster"]
    saved = outer.get("gbtree", outer)["model"]
    if "trees" not in saved or any("leaf_weights" in tree for tree in saved["trees"]):
        raise _unreadable("has no trees with one value in each leaf")
    if not np.isnan(model.missing):
        raise _unreadable(f"takes {model.missing} for a missing value")
    row = np.full((1, booster.num_features()), np.nan)
    margins = booster.predict(
        DMatrix(row), output_margin=True, iteration_range=(0, n_rounds), validate_features=False
    )
    # Newer versions keep DART's weights beside the trees.
    weights = (outer | saved).get("weight_drop", np.ones(len(saved["trees"])))
    trees = [
        _xgboost_tree(tree, weight, _boosted_class(group, margins.size))
        for tree, weight, group in zip(saved["trees"], weights, saved["tree_info"], strict=True)
    ][: saved["iteration_indptr"][n_rounds]]
    listed = enumerate(saved.get("cats", {}).get("enc", []))
    categories = {j: _xgboost_categories(c, names_in(j)) for j, c in listed if c["values"]}
    return Forest(trees, True, _baseline(trees, row, margins), categories)


def _xgboost_tree(saved: dict[str, Any], weight: float, voted_class: int) -> DecisionTree:
    conditions = np.array(saved["split_conditions"], np.float32)  # or, at a leaf, its value
    # XGBoost goes left below a threshold, and right for the categories that it lists.
    thresholds = np.nextafter(conditions, np.float32(-np.inf)).astype(np.float64)
    left, right = np.array(saved["left_children"]), np.array(saved["right_children"])
    missing_goes_left, listing = np.array(saved["default_left"], bool), saved["categories_nodes"]
    thresholds[listing], missing_goes_left[listing] = np.nan, ~missing_goes_left[listing]
    left[listing], right[listing] = right[listing], left[listing]
    owners = np.repeat(listing, saved["categories_sizes"]).tolist()
    return DecisionTree(
        np.array(saved["split_indices"]),
        thresholds,
        left,
        right,
        missing_goes_left,
        weight * conditions[:, None].astype(np.float64),
        voted_class,
        left_categories=list(zip(owners, saved["categories"], strict=True)),
    )


def _xgboost_categories(saved: dict[str, Any], expected: list[str]) -> list[Any]:
    """Numbers as they are, and text from Arrow's layout of offsets into bytes.

    From pandas, XGBoost takes offsets in characters and drops the bytes past the last one. Names
    that are not ASCII are then lost, and can only be recognised.
    """
    if "offsets" not in saved:
        return saved["values"]
    offsets, text = saved["offsets"], np.array(saved["values"]).astype(np.uint8).tobytes()
    if offsets[1:] == [*accumulate(map(len, expected))] and "".join(expected).encode().startswith(
        text
    ):
        return expected
    names = [text[start:stop].decode(errors="replace") for start, stop in pairwise(offsets)]
    if not (text.isascii() or set(expected) <= set(names)):
        raise _unreadable("has lost its categories' names, and the table has other categories")
    return names


def _lightgbm(model: Any) -> Forest:
    saved = model.booster_.dump_model()
    width = saved["num_tree_per_iteration"]
    trees = [
        _lightgbm_tree(tree, _boosted_class(number, width))
        for number, tree in enumerate(saved["tree_info"])
    ]
    # The names are saved without their columns, which are those that list their values.
    listing = [
        saved["feature_infos"].get(name, {}).get("values") for name in saved["feature_names"]
    ]
    columns, names = [j for j, found in enumerate(listing) if found], saved["pandas_categorical"]
    if names and len(names) != len(columns):
        raise _unreadable("has categorical columns that are ordered or were never used")
    categories = dict(zip(columns, names, strict=True)) if names else {}
    return Forest(trees, False, np.zeros(max(2, width)), categories)


def _lightgbm_tree(saved: dict[str, Any], voted_class: int) -> DecisionTree:
    n_leaves = saved["num_leaves"]
    size = 2 * n_leaves - 1

    def number(node: dict[str, Any]) -> int:
        return (
            n_leaves + node["split_index"] if "split_index" in node else node.get("leaf_index", 0)
        )

    columns, left, right = np.full((3, size), -1)
    thresholds, missing_goes_left, votes = np.zeros(size), np.zeros(size, bool), np.zeros((size, 1))
    left_categories, waiting = [], [saved["tree_structure"]]
    for node in waiting:
        i = number(node)
        if "split_index" not in node:
            votes[i] = node["leaf_value"]
            continue
        children = node["left_child"], node["right_child"]
        waiting += children
        columns[i], (left[i], right[i]) = node["split_feature"], map(number, children)
        if node["decision_type"] == "==":
            thresholds[i] = np.nan
            left_categories += [(i, int(code)) for code in str(node["threshold"]).split("||")]
        elif node["missing_type"] == "Zero":
            raise _unreadable("takes 0 for a missing value")
        else:
            thresholds[i] = node["threshold"]
            met_missing = node["missing_type"] == "NaN"
            missing_goes_left[i] = node["default_left"] if met_missing else thresholds[i] >= 0
    parts = columns, thresholds, left, right, missing_goes_left, votes
    return DecisionTree(*parts, voted_class, number(waiting[0]), left_categories)


def _boosted_class(number: int, trees_in_round: int) -> int:
    """A round has a tree for each class or, with two classes, one tree for the second."""
    return number % trees_in_round if trees_in_round > 1 else 1


def _baseline(trees: list[DecisionTree], row: Floats, margins: Floats) -> Floats:
    """What the library's margins for one row hold besides the trees' votes."""
    baseline = np.append(np.zeros(int(margins.size == 1)), margins)
    for tree, leaf in zip(trees, Trees.join(trees).walk(row)[0], strict=True):
        baseline[tree.first_class] -= tree.votes[leaf, 0]
    return baseline.round(5)  # or float32's error would break ties between classes


def _unreadable(trouble: str) -> InputError:
    return InputError(
        f"The forest {trouble}, which a detector cannot follow. Pass another forest, or use "
        "outlier_measure(forest_leaves(forest, X), y)."
    )
