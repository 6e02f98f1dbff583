"""What the proximity and label detectors share, and the proximity detector's own scores."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine
from sklearn.ensemble import (
    ExtraTreesClassifier,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier

from oddrows import InputError, ProximityDetector, forest_leaves, load, outlier_measure, save, scan
from oddrows.forests import growing
from tests.detectors.samples import FORESTS, each
from tests.reference import forest as reference

X, Y = load_iris(return_X_y=True)
NAMES = np.array(["setosa", "versicolor", "virginica"], object)[Y]
BOOSTERS = [
    XGBClassifier(n_estimators=8, n_jobs=1),
    LGBMClassifier(n_estimators=8, n_jobs=1, verbose=-1),
]
each_booster = pytest.mark.parametrize("booster", BOOSTERS, ids=["xgboost", "lightgbm"])


def small_forest(**settings):
    return RandomForestClassifier(12, random_state=1, **settings)


@pytest.mark.parametrize("labels", [NAMES, None], ids=["labelled", "unlabelled"])
@pytest.mark.parametrize("forest", [None, small_forest(), IsolationForest(n_estimators=9)])
def test_scores_are_the_textbooks_for_the_exposed_forest(forest, labels):
    detector = ProximityDetector(forest).fit(X, labels)
    leaves = forest_leaves(detector.forest_, X)
    assert_array_equal(detector.leaves_, leaves)
    assert_array_equal(detector.outlier_scores_, outlier_measure(leaves, labels))
    assert_array_equal(detector.raw_scores_, outlier_measure(leaves, labels, raw=True))


def test_an_unfitted_forest_is_cloned_and_grown_as_the_user_would_grow_it():
    forest = small_forest(class_weight={"setosa": 1, "versicolor": 5, "virginica": 1})
    detector = ProximityDetector(forest).fit(X, NAMES)
    assert not hasattr(forest, "estimators_")
    assert_array_equal(detector.leaves_, forest.fit(X, NAMES).apply(X))
    assert_array_equal(detector.forest_.predict(X), forest.predict(X))


def test_scikit_learn_still_lets_thresholds_and_classes_be_written_back():
    """`write_back` leans on internals. Pass this before raising the bound on scikit-learn."""
    rows = 1e3 * X + 5e4
    assert (ProximityDetector().fit(rows, NAMES).forest_.predict(rows) == NAMES).all()


def test_growing_in_steps_gives_the_same_trees(monkeypatch):
    at_once = ProximityDetector(small_forest()).fit(X, Y).leaves_
    monkeypatch.setattr(growing, "_MANY_ROWS", 0)
    assert_array_equal(ProximityDetector(small_forest()).fit(X, Y).leaves_, at_once)


@pytest.mark.parametrize("out_of_bag", [False, True])
@pytest.mark.parametrize("fitted", [False, True])
def test_training_and_new_rows_agree_with_the_triple_loop(out_of_bag, fitted, tmp_path):
    (known, y), (fresh, fresh_y) = (X[::3], Y[::3]), (X[1::6] + 0.01, Y[1::6])
    forest = small_forest().fit(known, y)
    drawn = np.column_stack([np.bincount(s, minlength=50) for s in forest.estimators_samples_])
    leaves, inbag = forest.apply(known), drawn if out_of_bag else None
    raw = reference.raw_scores(leaves, y, inbag)
    new_raw = reference.new_raw_scores(leaves, y, forest.apply(fresh), fresh_y, inbag)

    detector = ProximityDetector(forest if fitted else small_forest(), out_of_bag=out_of_bag)
    save(detector.fit(known, y), tmp_path / "model")
    for model in (detector, load(tmp_path / "model")):
        assert_allclose(model.raw_scores_, raw)
        scores = model.outlier_score(fresh, fresh_y)
        assert_allclose(scores, reference.normalised(new_raw, fresh_y, raw, y), atol=1e-9)


@pytest.mark.parametrize("load_table", [load_iris, load_wine])
def test_the_automatic_cut_is_quiet_where_breimans_rule_is_not(load_table):
    rows, y = load_table(return_X_y=True)
    assert not ProximityDetector().fit(rows, y).is_outlier_.any()
    by_rule = ProximityDetector(threshold=10).fit(rows, y)
    assert by_rule.is_outlier_.sum() == (by_rule.outlier_scores_ > 10).sum() > 3


def test_the_automatic_cut_flags_a_plainly_wrong_label_and_says_why():
    labels = NAMES.copy()
    labels[20] = "virginica"
    detector = ProximityDetector().fit(X, labels)
    assert np.flatnonzero(detector.is_outlier_).tolist() == [20]
    assert detector.reasons(X[[20]], ["virginica"]) == [
        "labelled virginica, but all of its 10 closest rows are setosa"
    ]


@each(FORESTS)
def test_separate_classes_and_a_class_of_one_get_finite_scores_and_a_note(detector_type, rng):
    rows = np.vstack([rng.normal(size=(60, 2)), rng.normal(50, size=(60, 2)), [[-50, 50]]])
    labels = np.repeat(["a", "b", "lone"], [60, 60, 1])
    labels[0] = "b"
    detector = detector_type().fit(rows, labels)
    assert (np.abs(detector.outlier_scores_) < 1e6).all()
    assert detector.outlier_scores_[:-1].argmax() == 0
    assert "lone (1 row)" in " ".join(detector.notes_)


def test_the_only_row_of_a_class_is_flagged_unless_many_rows_are_alone():
    labels = NAMES.copy()
    labels[20] = "setsoa"
    detector = ProximityDetector().fit(X, labels)
    assert np.flatnonzero(detector.is_outlier_).tolist() == [20]
    assert detector.findings(X[[20]], ["setsoa"])[0][0].suggested == "setosa"
    labels[:20] = list("abcdefghijklmnopqrst")
    assert not ProximityDetector().fit(X, labels).is_outlier_[:21].any()


def test_a_far_row_leads_its_labelled_table_but_a_far_class_does_not(rng, tmp_path):
    rows, labels = rng.normal(size=(600, 2)), np.arange(600) % 2
    rows[:, 0] += 9 * labels
    rows[:4, 0], labels[:4] = 500 + rows[:4, 1], 2
    rows[7, 1] = 40
    detector = ProximityDetector().fit(rows, labels)
    assert detector.outlier_scores_.argmax() == 7
    assert detector.is_outlier_[:8].tolist() == [False] * 7 + [True]
    assert detector.reasons(rows[[7]], [1])[0].startswith("x1 is 40")
    save(detector, tmp_path / "model")
    scores = load(tmp_path / "model").outlier_score([[0, 30], [0, 1e3], [0, 1e308]], [0, 0, 0])
    assert (np.diff(scores, prepend=detector.threshold_) > 0).all()


def test_without_labels_a_cluster_of_outliers_scores_highest(rng):
    rows = np.vstack([rng.normal(6, 0.1, (30, 4)), rng.normal(size=(470, 4))])
    scores = ProximityDetector().fit(rows).outlier_scores_
    assert scores[:30].min() > np.quantile(scores[30:], 0.95)


def test_trees_of_one_leaf_are_left_out(rng):
    labels = np.repeat([0, 1], 40)
    rows = rng.normal(size=(80, 2)) + 20 * labels[:, None]
    detector = ProximityDetector(XGBClassifier(n_estimators=60, n_jobs=1)).fit(rows, labels)
    leaves = forest_leaves(detector.forest_, rows)
    splitting = leaves[:, np.ptp(leaves, axis=0) > 0]
    assert splitting.shape[1] < 30
    assert_array_equal(detector.raw_scores_, outlier_measure(splitting, labels, raw=True))
    assert "single leaf" in " ".join(detector.notes_)


@each(FORESTS)
@each_booster
def test_any_headers_and_labels_work_with_boosters(detector_type, booster):
    frame = pd.DataFrame(X, columns=["length [cm]", "width, <cm>", 'a "b": {c}', "é"])
    plain = detector_type(booster).fit(X, Y).outlier_scores_
    for labels in (Y + 1, NAMES):
        assert_allclose(detector_type(booster).fit(frame, labels).outlier_scores_, plain)


@pytest.mark.parametrize("forest", [small_forest(), *BOOSTERS], ids=["sklearn", "xgb", "lgbm"])
def test_float32_does_not_blind_a_users_forest(forest, rng):
    labels = np.repeat([0, 1], 50)
    telling = labels + rng.random(100) / 2
    for column in (telling * 1e-9, telling + 1.7e9):
        rows = np.column_stack([column, rng.random(100)])
        detector = ProximityDetector(forest).fit(rows, labels)
        assert_array_equal(detector.outlier_score(rows), detector.outlier_scores_)


@each(FORESTS)
def test_unlabelled_rows_unseen_labels_and_empty_rows(detector_type):
    rows, labels = X.copy(), NAMES.copy()
    labels[::10], rows[1] = None, np.nan
    detector = detector_type().fit(rows, labels)
    assert np.flatnonzero(np.isnan(detector.outlier_scores_)).tolist() == [1]
    assert not detector.is_outlier_[::10].any()
    assert (detector.leaves_[1] == -1).all()
    assert_array_equal(detector.outlier_score(rows, labels), detector.outlier_scores_)

    assert detector.predict(X[[2, 2, 2]], ["setosa", None, "rose"]).tolist() == [1, 1, -1]
    assert detector.reasons(X[[2]], ["rose"]) == [
        "no training row has its label; all of its 10 closest rows are setosa"
    ]


@each(FORESTS)
def test_200_classes(detector_type, rng):
    labels = np.repeat(np.arange(200), 10)
    rows = 10 * rng.normal(size=(200, 6))[labels] + rng.normal(size=(2000, 6))
    labels[0] = 150
    detector = detector_type(ExtraTreesClassifier(20, min_samples_leaf=3, bootstrap=True))
    assert (detector.fit(rows, labels).outlier_scores_ > detector.outlier_scores_[0]).sum() < 5


@each(FORESTS)
@pytest.mark.parametrize("labels", [["a", "a"], ["a", "b"], ["a", None], None])
def test_two_rows(detector_type, labels):
    detector = detector_type().fit(X[[0, 60]], labels)
    assert not detector.is_outlier_.any()
    assert np.isfinite(detector.outlier_score(X)).all()
    assert len(detector.reasons(X[:3])) == 3


@pytest.mark.parametrize(
    ("settings", "rows", "message"),
    [
        ({"forest": make_pipeline(small_forest())}, X, "not a pipeline"),
        ({"forest": "big"}, X, "must be None or a scikit-learn"),
        ({"forest": BOOSTERS[0], "out_of_bag": True}, X, "bootstrap samples"),
        ({"forest": BOOSTERS[0], "n_forests": 2}, X, "bootstrap samples"),
        ({"forest": small_forest().fit(X, Y), "n_forests": 2}, X, "unfitted forest"),
        ({"forest": small_forest().fit(X[::2], Y[::2]), "out_of_bag": True}, X, "training rows"),
        ({"forest": small_forest().fit(X, Y)}, X[:, :3], "fitted on 4 columns"),
        (
            {"forest": small_forest().fit(pd.DataFrame(X, columns=list("abcd")), Y)},
            pd.DataFrame(X, columns=list("abcz")),
            "column 'd', which the table lacks",
        ),
    ],
)
def test_a_forest_that_cannot_do_what_is_asked_is_refused(settings, rows, message):
    with pytest.raises(InputError, match=message):
        ProximityDetector(**settings).fit(rows, Y)


@pytest.mark.parametrize(("child", "message"), [(0, "no loops"), (-1, "its own nodes")])
def test_saved_trees_that_would_mislead_the_walker_are_refused(child, message):
    trees = ProximityDetector(small_forest()).fit(X, Y)._trees
    trees.nodes[0, [0, 2]] = child % len(trees.nodes)
    with pytest.raises(InputError, match=message):
        trees.validate()


@pytest.mark.parametrize("fitted", [False, True])
def test_a_regression_forest_judges_all_rows_as_one_class(fitted, tmp_path):
    rows, target = X[:, :3], X[:, 3] + np.arange(150) / 1e3
    forest = RandomForestRegressor(12, min_samples_leaf=5, random_state=0)
    leaves = clone(forest).fit(rows, target).apply(rows)
    detector = ProximityDetector(forest.fit(rows, target) if fitted else forest).fit(rows, target)
    assert not hasattr(detector, "classes_")
    save(detector, tmp_path / "model")
    assert_allclose(load(tmp_path / "model").outlier_score(rows), outlier_measure(leaves))


def test_a_continuous_label_gets_a_regression_forest_by_default():
    frame = pd.DataFrame(X[:, :3], columns=list("abc")).assign(y=X[:, 3] + np.arange(150) / 1e3)
    frame.loc[5, "y"] = None
    found = scan(frame, label="y", method="proximity", top=3)
    assert found.detector.forest_.score(X[:, :3], X[:, 3]) > 0.9
    assert len(found.findings) >= 3


def test_the_automatic_threshold_finds_a_few_rows_cut_off_from_a_large_class(rng):
    """They have each other for company, and no other class is near."""
    rows, labels = rng.normal(size=(3000, 3)), np.arange(3000) % 2
    rows[:, 0] += 20 * labels
    rows[:24:2, 0] += 40
    detector = ProximityDetector(small_forest(max_features=None)).fit(rows, labels)
    assert np.flatnonzero(detector.is_outlier_).tolist() == list(range(0, 24, 2))


@each(FORESTS)
def test_a_detectors_prototypes_are_in_the_users_terms(detector_type):
    frame = pd.DataFrame(X, columns=list("abcd")).assign(big=np.where(X[:, 2] > 2, "yes!", "no!"))
    frame.loc[::3, "a"] = None
    found = detector_type().fit(frame, NAMES).prototypes(2)
    assert [each.label for each in found] == np.repeat(np.unique(NAMES), 2).tolist()
    for one in found:
        group = frame.iloc[list(one.rows)]
        assert set(NAMES[group.index]) == {one.label}
        assert one.median["a"] == pytest.approx(group["a"].median())
        assert (one.median["big"], one.lower["big"]) == (group["big"].iloc[0], None)
    assert detector_type().fit(frame).prototypes() == []
