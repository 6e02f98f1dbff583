"""Fitting other libraries' forests."""

import warnings
from collections.abc import Sized
from typing import Any

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.errors import InputError
from oddrows.forests.libraries import scikit_learn_trees
from oddrows.methods.forest.trees import DecisionTree
from oddrows.methods.subsets import present
from oddrows.preprocess.labels import learn_classes
from oddrows.progress import progress

_MANY_ROWS = 100_000
_TREES_AT_ONCE = 10
_MOST_REGRESSED_CLASSES = 20
# A default tree draws at most this many rows, and fewer with many classes, for each of which
# scikit-learn keeps a number in every node.
_MOST_ROWS_DRAWN = 100_000
_MOST_ROWS_TIMES_CLASSES = 2_000_000


def default_forest(n_rows: int, has_targets: bool, classes: Sized | None) -> Any:
    """An unfitted forest for Breiman's measure: a classifier, or a regressor for other targets."""
    from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, RandomForestRegressor

    n_classes = 2 if classes is None else len(classes)
    most = min(_MOST_ROWS_DRAWN, _MOST_ROWS_TIMES_CLASSES // n_classes)
    drawn = most if n_rows > most else None
    if not has_targets:
        # Greedy splits give a cluster of outliers a pure leaf as large as any other, so that it
        # scores lowest. After a few random splits, a leaf's size follows the density.
        return ExtraTreesClassifier(max_features=1, max_depth=6, bootstrap=True, max_samples=drawn)
    if classes is None:  # Breiman's settings for regression
        return RandomForestRegressor(min_samples_leaf=5, max_features=1 / 3, max_samples=drawn)
    return RandomForestClassifier(max_samples=drawn)


def numeric_target(labels: Any, forest: Any) -> Floats | None:
    """The labels as numbers, with NaN for none, if they are a target for regression.

    They are if they cannot be classes, or if they take many values and the forest is a regressor.
    """
    from sklearn.base import is_classifier, is_regressor

    if labels is None or (forest is not None and is_classifier(forest)):
        return None
    try:
        numbers = np.array(labels, np.float64).ravel()
    except (TypeError, ValueError):
        return None
    numbers[np.isinf(numbers)] = np.nan
    n_distinct = len(np.unique(present(numbers)))
    if forest is not None and is_regressor(forest) and n_distinct > _MOST_REGRESSED_CLASSES:
        return numbers
    try:
        learn_classes(labels)
    except InputError:
        return numbers if n_distinct > 1 and np.ndim(np.squeeze(labels)) == 1 else None
    return None


def grow(model: Any, values: Any, targets: Ints) -> Any:
    """Fit a model. A long fit of independent trees goes in steps, to show its progress."""
    settings = model.get_params(deep=False)
    in_steps = {"bootstrap", "criterion"} <= settings.keys() and len(values) > _MANY_ROWS
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Some inputs do not have OOB|The number of unique classes"
        )
        if not in_steps or settings.get("class_weight") or settings["oob_score"]:
            return model.fit(values, targets)
        total = settings["n_estimators"]
        with progress("Growing trees", total) as advance:
            for done in range(0, total, _TREES_AT_ONCE):
                model.set_params(warm_start=True, n_estimators=min(total, done + _TREES_AT_ONCE))
                model.fit(values, targets)
                advance(model.n_estimators - done)
        return model.set_params(warm_start=settings["warm_start"])


def grow_best(model: Any, values: Any, targets: Ints, count: int) -> tuple[Any, Floats]:
    """Of `count` forests, the one with the best out-of-bag accuracy; and the accuracy of each."""
    from sklearn.base import clone

    if not (getattr(model, "bootstrap", False) and hasattr(model, "oob_score")):
        raise InputError(
            "n_forests compares out-of-bag accuracy, so it needs a forest that draws bootstrap "
            "samples, such as scikit-learn's RandomForestClassifier. Pass one, or leave it at 1."
        )
    seeds = np.random.default_rng(model.random_state).integers(2**31, size=count).tolist()
    best, accuracies = None, []
    with progress("Growing forests", count) as advance:
        for seed in seeds:
            forest = clone(model).set_params(random_state=seed, oob_score=model.oob_score or True)
            accuracies.append(grow(forest, values, targets).oob_score_)
            if best is None or forest.oob_score_ > best.oob_score_:
                best = forest
            advance(1)
    return best, np.array(accuracies)


def write_back(model: Any, trees: list[DecisionTree], classes: Any) -> None:
    """Make a scikit-learn forest take the user's units, and predict the user's `classes` if any.

    There is no public way: this needs `tree_.threshold` to be a writable view, which a test guards.
    """
    for (estimator, _), tree in zip(scikit_learn_trees(model), trees, strict=True):
        estimator.tree_.threshold[:] = tree.thresholds
    if classes is not None:
        model.classes_ = classes
