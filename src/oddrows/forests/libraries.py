"""Which library a model is from, whether it is fitted, and where it keeps its trees."""

from typing import Any, Literal

import numpy as np

from oddrows.arrays import Ints
from oddrows.errors import InputError

Library = Literal["xgboost", "lightgbm", "scikit-learn"]


def library_of(model: Any) -> Library:
    """Found by name, so that neither optional library is imported."""
    packages = {ancestor.__module__.partition(".")[0] for ancestor in type(model).__mro__}
    if "xgboost" in packages:
        return "xgboost"
    return "lightgbm" if "lightgbm" in packages else "scikit-learn"


def unfrozen(model: Any) -> Any:
    """The model inside a `FrozenEstimator`, or the model itself."""
    return model.estimator if type(model).__name__ == "FrozenEstimator" else model


def is_fitted(model: Any) -> bool:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    if isinstance(model, type) or not (hasattr(model, "fit") or type(model).__name__ == "Booster"):
        raise not_a_forest(model)
    try:
        if hasattr(model, "fit"):
            check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def not_a_forest(model: Any) -> InputError:
    return InputError(
        f"{type(model).__name__} is not a forest whose leaves can be read. Use scikit-learn's "
        "random forest, extra trees, isolation forest or GradientBoosting, XGBoost or LightGBM."
    )


def scikit_learn_trees(model: Any) -> list[tuple[Any, Ints]]:
    """Each tree of a fitted model, with the columns that it was given."""
    trees = getattr(model, "estimators_", [model])
    trees = trees.ravel() if isinstance(trees, np.ndarray) else trees
    if not all(hasattr(tree, "tree_") for tree in trees):
        raise not_a_forest(model)
    every_column = [np.arange(model.n_features_in_)] * len(trees)
    return list(zip(trees, getattr(model, "estimators_features_", every_column), strict=True))


def xgboost_booster(model: Any) -> tuple[Any, int]:
    """The booster, and its rounds up to the best. A slice of it would lose its categories."""
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    best = booster.attr("best_iteration")
    return booster, booster.num_boosted_rounds() if best is None else int(best) + 1
