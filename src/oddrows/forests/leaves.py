"""The leaf that each row reaches in each tree, in one form whatever library grew the forest."""

from typing import Any

import numpy as np

from oddrows.arrays import Ints
from oddrows.errors import InputError
from oddrows.forests.libraries import (
    is_fitted,
    library_of,
    scikit_learn_trees,
    unfrozen,
    xgboost_booster,
)
from oddrows.kernels.forest.tree_walk import COLUMN
from oddrows.methods.forest.trees import Trees


def forest_leaves(model: Any, X: Any) -> Ints:
    """The leaf that each row reaches in each tree, up to the best iteration of early stopping.

    Parameters
    ----------
    model
        A fitted scikit-learn tree, forest, isolation forest, bagging of trees or gradient boosting;
        an XGBoost or LightGBM estimator or booster; or a pipeline that ends in one of those.
    X
        N rows, in a form that the model takes.

    Returns
    -------
    An N x T array of integers.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> forest_leaves(DecisionTreeClassifier().fit([[0], [1]], ["a", "b"]), [[0], [7]]).tolist()
    [[1], [2]]
    """
    model = unfrozen(model)
    if isinstance(model, Trees):
        return _own_leaves(model, X)
    if hasattr(model, "steps"):
        return forest_leaves(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    if not is_fitted(model):
        raise InputError(f"This {type(model).__name__} is not fitted. Call its fit method first.")
    find = {"xgboost": _xgboost, "lightgbm": _lightgbm, "scikit-learn": _scikit_learn}
    leaves = np.asarray(find[library_of(model)](model, X))
    n_rows = X.num_row() if hasattr(X, "num_row") else np.shape(X)[0]
    return np.ascontiguousarray(leaves.reshape(n_rows, -1), dtype=np.int64)


def _scikit_learn(model: Any, X: Any) -> Any:
    from sklearn.utils.validation import validate_data

    trees = scikit_learn_trees(model)
    if hasattr(model, "apply") and np.ndim(getattr(model, "estimators_", ())) < 2:
        return model.apply(X)
    X = validate_data(
        model, X, reset=False, dtype=np.float32, accept_sparse="csr", ensure_all_finite="allow-nan"
    )
    return np.column_stack([tree.apply(X[:, columns]) for tree, columns in trees])


def _xgboost(model: Any, X: Any) -> Any:
    from xgboost import DMatrix

    if not isinstance(X, DMatrix):
        types = getattr(model, "feature_types", None)
        missing = getattr(model, "missing", np.nan)
        X = DMatrix(X, missing=missing, feature_types=types, enable_categorical=True)
    (booster, n_rounds), has_names = xgboost_booster(model), X.feature_names is not None
    rounds = 0, n_rounds
    return booster.predict(X, pred_leaf=True, iteration_range=rounds, validate_features=has_names)


def _lightgbm(model: Any, X: Any) -> Any:
    booster = getattr(model, "booster_", model)
    # LightGBM itself takes columns by position, and keeps their names without spaces.
    given = {str(name).replace(" ", "_"): name for name in getattr(X, "columns", ())}
    if set(names := booster.feature_name()) == set(given):
        X = X[[given[name] for name in names]]
    return booster.predict(X, pred_leaf=True)


def _own_leaves(trees: Trees, X: Any) -> Ints:
    values, width = np.asarray(X, dtype=np.float64), trees.nodes[:, COLUMN].max() + 1
    if values.ndim != 2 or values.shape[1] < width:
        raise InputError(f"The trees read {width:,} columns, but X has the shape {values.shape}.")
    return trees.walk(values).astype(np.int64)
