"""Our leaves and predictions, beside those of the libraries that grew the trees."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from sklearn import ensemble
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from oddrows import InputError, ProximityDetector, forest_leaves, load, save
from oddrows.forests.reading import double_thresholds
from oddrows.methods.forest.extra_trees import grow_extra_trees
from oddrows.methods.forest.votes import Votes

XGBOOST = xgboost.XGBClassifier(n_estimators=4, n_jobs=1)
LIGHTGBM = lightgbm.LGBMClassifier(n_estimators=4, n_jobs=1, verbose=-1, min_data_per_group=5)
BOOSTING = ensemble.GradientBoostingClassifier(n_estimators=4)
MODELS = {
    "random forest": ensemble.RandomForestClassifier(5, min_samples_leaf=4),
    "extra trees": ensemble.ExtraTreesRegressor(5),
    "one tree": DecisionTreeClassifier(max_depth=4),
    "bagging": ensemble.BaggingClassifier(n_estimators=5, max_features=2),
    "isolation": ensemble.IsolationForest(n_estimators=5, max_features=2),
    "gradient boosting": BOOSTING,
    "xgboost": XGBOOST,
    "xgboost, one tree": clone(XGBOOST).set_params(n_estimators=1),
    "xgboost, dart": clone(XGBOOST).set_params(booster="dart", rate_drop=0.5),
    "xgboost, forest": xgboost.XGBRFClassifier(n_estimators=3, n_jobs=1),
    "lightgbm": LIGHTGBM,
}


def table(rng, n_classes=2):
    """Values on a grid, so that some lie exactly on thresholds."""
    X = rng.normal(size=(300, 4)).round(1)
    return X, np.digitize(X[:, 0] + X[:, 1] + rng.normal(size=300), [-0.6, 1][: n_classes - 1])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", MODELS)
def test_a_saved_detector_follows_its_library(name, n_classes, rng, tmp_path):
    (X, y), (fresh, _) = table(rng, n_classes), table(rng)
    if name != "gradient boosting":
        X[::7, 0] = fresh[::5, 0] = fresh[1::5, 1] = np.nan
    model = clone(MODELS[name]).set_params(random_state=0).fit(X, y)
    leaves = forest_leaves(model, fresh)
    assert (leaves.dtype, leaves.ndim, len(leaves)) == (np.int64, 2, 300)

    save(ProximityDetector(model).fit(X, y), tmp_path / "model")
    detector = load(tmp_path / "model")
    leaves = leaves[:, leaves.any(axis=0)]  # the detector drops a tree that never splits
    assert_array_equal(detector.leaves(fresh), leaves)
    assert_array_equal(forest_leaves(detector.forest_, fresh), leaves)
    if hasattr(model, "classes_"):
        predicted = detector.outlier_score(fresh, model.predict(fresh))
        assert_array_equal(detector.outlier_score(fresh), predicted)


@pytest.mark.parametrize(
    "model", [clone(XGBOOST).set_params(enable_categorical=True), LIGHTGBM], ids=["xgb", "lgbm"]
)
def test_splits_on_categories_and_booleans_are_followed_in_any_column_order(model, rng):
    colours, sizes = rng.choice(list("abcdefg"), 400), rng.choice([10, 30, 20, 50, 40, 60], 400)
    frame = pd.DataFrame({"a length": rng.normal(size=400), "colour": colours, "size": sizes})
    frame = frame.astype({"colour": "category", "size": "category"}).assign(big=sizes > 25)
    frame.loc[::11, "colour"] = None
    y = (np.isin(colours, list("beg")) ^ np.isin(sizes, [10, 40])) | (rng.random(400) < 0.1)
    model = clone(model).fit(frame, y)
    detector = ProximityDetector(model).fit(frame.iloc[:, ::-1].assign(extra=1.5), y)
    assert_array_equal(detector.leaves_, forest_leaves(model, frame))


@pytest.mark.filterwarnings("ignore:The argument .eval_set")  # older LightGBM has no other
def test_trees_past_the_best_iteration_are_left_out(rng):
    (X, y), held_out = table(rng), table(rng)
    eager = {"n_estimators": 40, "learning_rate": 0.9, "early_stopping_rounds": 5}
    xgb = clone(XGBOOST).set_params(**eager).fit(X, y, eval_set=[held_out], verbose=False)
    lgbm = clone(LIGHTGBM).set_params(**eager).fit(X, y, eval_set=[held_out])
    for model, booster, best in [
        (xgb, xgb.get_booster(), xgb.best_iteration + 1),
        (lgbm, lgbm.booster_, lgbm.best_iteration_),
    ]:
        assert forest_leaves(model, X).shape == (300, best)
        assert_array_equal(forest_leaves(booster, X), ProximityDetector(model).fit(X, y).leaves_)


def test_pipelines_and_frozen_estimators_are_unwrapped(rng):
    X, y = table(rng)
    pipeline = make_pipeline(StandardScaler(), clone(BOOSTING)).fit(X, y)
    scaled = pipeline[0].transform(X)
    assert_array_equal(forest_leaves(pipeline, X), pipeline[1].apply(scaled)[:, :, 0])
    frozen = clone(ProximityDetector(FrozenEstimator(pipeline[1])))
    assert_array_equal(frozen.fit(scaled, y).leaves_, forest_leaves(pipeline, X))


def test_a_model_without_leaves_is_refused(rng):
    X, y = table(rng)
    with pytest.raises(InputError, match="not fitted"):
        forest_leaves(XGBOOST, X)
    for model in (LogisticRegression().fit(X, y), "forest"):
        with pytest.raises(InputError, match="not a forest"):
            forest_leaves(model, X)


def test_double_thresholds_part_values_as_float32_does(rng):
    thresholds = np.append(rng.normal(size=500), rng.normal(size=500).astype(np.float32))
    last_left = double_thresholds(thresholds)
    assert (last_left.astype(np.float32) <= thresholds).all()
    assert (np.nextafter(last_left, np.inf).astype(np.float32) > thresholds).all()


def test_lightgbm_gets_its_columns_by_name(rng):
    X, y = table(rng)
    frame = pd.DataFrame(X, columns=["a length", "b", "c", "d"])
    model = clone(LIGHTGBM).fit(frame, y)
    assert_array_equal(forest_leaves(model, frame.iloc[:, ::-1]), forest_leaves(model, frame))


@pytest.mark.parametrize(
    "names",
    [
        ["None", "NA", "Stone", "Wood"],
        ["Red", "red", " red", "red "],
        ["01", "1", "1.0", "2"],
        ["Zürich", "Köln", "東京", "a"],
        [3, 5, 1, 0],
    ],
    ids=["missing words", "case and padding", "numerals", "not ASCII", "numbers"],
)
@pytest.mark.parametrize("library", ["xgboost", "xgboost, stopped early", "lightgbm"])
def test_categories_are_told_apart_just_as_the_booster_does(library, names, rng, tmp_path):
    codes, a = rng.integers(4, size=200), rng.normal(size=200)
    frame = pd.DataFrame({"kind": pd.Categorical.from_codes(codes, names), "a": a})
    y, model, options = (codes % 2) ^ (a > 1), clone(LIGHTGBM), {}
    if library != "lightgbm":
        model = clone(XGBOOST).set_params(enable_categorical=True)
    if "early" in library:
        model.set_params(n_estimators=30, early_stopping_rounds=2)
        options = {"eval_set": [(frame, y ^ (rng.random(200) < 0.2))], "verbose": False}
    leaves = forest_leaves(model.fit(frame, y, **options), frame)
    save(ProximityDetector(model).fit(frame, y), tmp_path / "model")
    batch = frame[codes > 0].astype({"kind": object})
    assert_array_equal(load(tmp_path / "model").leaves(batch), leaves[codes > 0])
    if library != "lightgbm" and str(names).isascii():
        batch = batch.astype({"kind": "category"})
        assert_array_equal(forest_leaves(model, batch), model.apply(frame)[codes > 0])


def test_names_that_xgboost_lost_are_never_guessed(rng):
    frame = pd.DataFrame({"city": pd.Categorical(rng.choice(["Zürich", "Köln", "東京"], 99))})
    model = clone(XGBOOST).set_params(enable_categorical=True).fit(frame, frame.city == "Köln")
    with pytest.raises(InputError, match="lost its categories"):
        ProximityDetector(model).fit(frame[frame.city != "Köln"].astype(str))


@pytest.mark.parametrize("is_fitted", [True, False])
def test_a_forest_that_we_would_walk_otherwise_is_refused(is_fitted, rng, monkeypatch):
    X, y = table(rng)
    monkeypatch.setattr("oddrows.forests.reading.double_thresholds", lambda splits: splits + 0.5)
    with pytest.raises(InputError, match="other leaves"):
        ProximityDetector(clone(XGBOOST).fit(X, y) if is_fitted else XGBOOST).fit(X, y)


def test_xgboost_is_not_given_zeros_for_absent_cells(rng):
    X, y = table(rng)
    with pytest.raises(InputError, match="sparse"):
        ProximityDetector(clone(XGBOOST).fit(csr_array(X), y)).fit(csr_array(X), y)


def test_extra_trees_split_until_pure_or_small_and_predict_as_well_as_scikit_learns(rng):
    (X, y), (fresh, fresh_y) = table(rng, 3), table(rng, 3)
    X, fresh = X + rng.random(X.shape) / 99, fresh + rng.random(X.shape) / 99
    y[:20] = -1
    trees, in_bag = grow_extra_trees(X, y, 100, 0, None)
    trees.validate()
    assert not in_bag[:20].any()
    assert in_bag[20:].mean() == pytest.approx(0.632, abs=0.01)
    leaves = trees.walk(X.astype(np.float32))
    for column, drawn in zip(leaves.T, in_bag.T, strict=True):
        assert np.unique(column[drawn], return_counts=True)[1].min() >= 3
    ours = Votes.of_rows(trees, leaves, y, 3).predict(trees, trees.walk(fresh), None)
    theirs = ensemble.ExtraTreesClassifier(50, min_samples_leaf=3, bootstrap=True, random_state=0)
    assert np.mean(ours == theirs.fit(X[20:], y[20:]).predict(fresh)) > 0.85
    assert np.mean(ours == fresh_y) > theirs.score(fresh, fresh_y) - 0.03
