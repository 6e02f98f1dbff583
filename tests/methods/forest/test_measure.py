from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from oddrows import (
    InputError,
    OddrowsWarning,
    TooLargeError,
    outlier_measure,
    prototypes,
    proximity,
)
from oddrows.methods.forest import squared_sums
from oddrows.methods.forest.neighbourhoods import LeafNeighbourhoods
from tests.reference import forest as reference

WAYS = {
    "comparing": {"MOST_COMPARED": squared_sums.MOST_COMPARED},
    "by row": {"MOST_COMPARED": 0, "_PAIR_STEP_COST": np.inf},
    "by tree": {"MOST_COMPARED": 0, "_PAIR_STEP_COST": -1},
}
each_way = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)


@st.composite
def forests(draw):
    """Leaves, labels and in-bag counts."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    shape = draw(st.integers(1, 25)), draw(st.sampled_from([1, 2, 7, 70]))
    leaves = rng.integers(draw(st.integers(1, 12)), size=shape)
    return leaves, rng.integers(draw(st.integers(1, 4)), size=shape[0]), rng.poisson(1, shape)


@pytest.fixture
def iris(expected):
    return {name: np.array(values) for name, values in expected["forest_iris"].items()}


@each_way
def test_matches_the_reference_values(iris, way):
    leaves, labels = iris["leaves"], iris["labels"]
    with patch.multiple(squared_sums, **way):
        assert_allclose(outlier_measure(leaves, labels, raw=True), iris["raw"], 0, 1e-9)
        assert_allclose(outlier_measure(leaves, labels), iris["score"], 0, 1e-9)


@pytest.mark.parametrize("form", ["all_trees", "oob"])
def test_matches_r_and_is_finite_where_r_is_not(iris, form):
    inbag = iris["inbag"] if form == "oob" else None
    scores = outlier_measure(iris["leaves"], iris["labels"], inbag, mad_scale=1.4826)
    in_r = iris[f"r_outlier_{form}"].astype(float)
    assert_allclose(scores[np.isfinite(in_r)], in_r[np.isfinite(in_r)], 0, 1e-9)
    assert np.isfinite(scores).all()


def test_out_of_bag_proximity_matches_r(iris):
    assert_allclose(proximity(iris["leaves"], iris["inbag"])[0], iris["r_oob_proximity_row_0"])


@each_way
@given(forests())
def test_measure_agrees_with_the_triple_loop(way, forest):
    leaves, labels, _ = forest
    raw = reference.raw_scores(leaves, labels)
    with patch.multiple(squared_sums, **way):
        assert_allclose(outlier_measure(leaves, labels, raw=True), raw)
        scores = outlier_measure(leaves, labels)
    assert_allclose(scores, reference.normalised(raw, labels, raw, labels), atol=1e-7)


@given(forests())
def test_out_of_bag_measure_agrees_with_the_triple_loop(forest):
    assert_allclose(outlier_measure(*forest, raw=True), reference.raw_scores(*forest))


@each_way
@pytest.mark.parametrize("out_of_bag", [False, True])
def test_new_rows_count_themselves_once(way, out_of_bag, rng):
    leaves, new = rng.integers(5, size=(2, 40, 9))
    labels, new_labels = 2 * rng.integers(2, size=40), rng.integers(-2, 4, size=40)
    in_bag = rng.random(leaves.shape) < 0.6 if out_of_bag else None
    with patch.multiple(squared_sums, **way):
        training = squared_sums.SquaredProximities(leaves, np.full(9, 5), labels, in_bag, None)
        raw = 40 / training.new_sums(new, new_labels, None)
    assert_allclose(raw, reference.new_raw_scores(leaves, labels, new, new_labels, in_bag))


def test_every_way_gives_the_same_bits_on_any_number_of_threads(rng):
    leaves, labels = rng.integers(40, size=(6_000, 60)), rng.integers(4, size=6_000)
    alone = outlier_measure(leaves, labels, n_jobs=1)
    for way in WAYS.values():
        with patch.multiple(squared_sums, **way):
            assert_array_equal(outlier_measure(leaves, labels, n_jobs=3), alone)


def test_huge_leaves_need_no_pass_over_pairs():
    leaves = np.zeros((400_000, 4), np.int8)
    leaves[0] = 1
    assert_allclose(outlier_measure(leaves, raw=True)[:2], [400_000, 400_000 / 399_999])


def test_the_out_of_bag_form_warns_of_huge_leaves(monkeypatch):
    monkeypatch.setattr(squared_sums, "_MANY_VISITS", 1_000)
    with pytest.warns(OddrowsWarning, match="leaves are huge"):
        outlier_measure(np.zeros((100, 2)), inbag=np.zeros((100, 2)))


def test_leaf_numbers_and_labels_may_be_of_any_type(rng):
    leaves, labels = rng.integers(4, size=(30, 6)), rng.integers(3, size=30)
    scores = outlier_measure(leaves, labels)
    for same in (
        leaves - 9,
        leaves * 10**15,
        leaves.astype("f4"),
        leaves.astype("u8"),
        leaves.tolist(),
    ):
        assert_array_equal(outlier_measure(same, labels), scores)
    for names in (np.array(["a", 2, 3.5], object)[labels], pd.Series(labels).astype(str)):
        assert_array_equal(outlier_measure(leaves, names), scores)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"leaves": [[0.5, 1]]}, r"leaves\[0, 0\] is 0.5"),
        ({"leaves": np.empty((0, 3))}, "a row for each row"),
        ({"labels": [1, 2, 3]}, "one label for each row"),
        ({"labels": ["a", None]}, "Row 1 has no label"),
        ({"labels": [np.nan, 1]}, "Row 0 has no label"),
        ({"inbag": [[1, 0, 1]]}, "shape of the leaves"),
        ({"mad_scale": 0}, "above 0"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        outlier_measure(**{"leaves": [[0, 1], [0, 2]]} | arguments)


@given(forests(), st.booleans(), st.booleans())
def test_every_form_of_proximity_agrees_with_the_triple_loop(forest, out_of_bag, fresh):
    leaves, _, inbag = forest
    options = {"inbag": inbag if out_of_bag else None, "new": leaves[::-2] + 1 if fresh else None}
    matrix = reference.proximity(leaves, **options)
    assert_allclose(proximity(leaves, **options), matrix)
    sparse = proximity(leaves, sparse=True, **options)
    assert_allclose(sparse.toarray(), matrix)
    assert sparse.nnz == np.count_nonzero(matrix)

    if not fresh:
        np.fill_diagonal(matrix, 0)
    closest = np.argsort(-matrix, axis=1, kind="stable")[:, :3]
    largest = np.take_along_axis(matrix, closest, axis=1)
    rows, values = proximity(leaves, top_k=3, **options)
    assert_array_equal(rows, np.where(largest > 0, closest, -1))
    assert_allclose(values, largest)
    assert_allclose(proximity(leaves, top_k=3, sparse=True, **options).sum(1), largest.sum(1))


def test_a_matrix_too_large_for_memory_is_refused_with_the_alternatives():
    leaves = np.zeros((120_000, 3), np.int8)
    with patch("psutil.virtual_memory") as memory:
        memory().available = 32e9
        with pytest.raises(TooLargeError, match=r"115.2 GB.*sparse=True or top_k"):
            proximity(leaves)
        with pytest.raises(TooLargeError, match=r"sparse matrix.*top_k"):
            proximity(leaves, sparse=True)


def test_new_rows_must_come_from_the_same_forest():
    assert_allclose(proximity([[0, 1], [0, 2]], new=[0, 2]), [[0.5, 1]])
    with pytest.raises(InputError, match="same forest"):
        proximity([[0, 1]], new=[[0, 1, 2]])


@given(forests())
def test_neighbourhoods_weigh_each_leaf_by_its_size(forest):
    leaves, labels, _ = forest
    weights = reference.leaf_size_weights(leaves)
    neighbourhoods = LeafNeighbourhoods(leaves, leaves.max(axis=0) + 1, labels, 4, None)
    found = neighbourhoods.find(leaves, np.arange(len(leaves)), labels, 1, None)
    classes, sums = found.candidates
    assert_array_equal(classes[0], labels)
    assert_array_equal(np.sort(classes, axis=0), np.indices(classes.shape)[0])
    assert_allclose(sums.T, np.take_along_axis(weights**2 @ np.eye(4)[labels], classes.T, axis=1))
    assert_allclose(found.weights[:, 0], weights.max(axis=1))


@given(forests(), st.booleans())
def test_every_form_of_gap_proximity_agrees_with_the_loops(forest, fresh):
    leaves, _, inbag = forest
    new = leaves[::-2] + 1 if fresh else None
    matrix, options = reference.gap_proximity(leaves, inbag, new), {"kind": "gap", "new": new}
    assert_allclose(proximity(leaves, inbag, **options), matrix)
    assert_allclose(proximity(leaves, inbag, sparse=True, **options).toarray(), matrix)
    rows, values = proximity(leaves, inbag, top_k=3, **options)
    assert_allclose(values, -np.sort(-matrix, axis=1)[:, :3])
    assert_allclose(np.take_along_axis(matrix, rows, axis=1)[rows >= 0], values[rows >= 0])


@pytest.mark.parametrize("least_leaf", [1, 7])
def test_gap_proximities_give_the_forests_own_predictions(least_leaf, rng):
    X, fresh = rng.normal(size=(200, 4)), rng.normal(size=(20, 4))
    y, settings = X[:, 0] + rng.normal(size=200), {"oob_score": True, "random_state": 0}
    classes = np.digitize(y, [-1, 1])
    for forest, targets, out_of_bag, predict in [
        (RandomForestRegressor(40).set_params(**settings), y, "oob_prediction_", "predict"),
        (
            RandomForestClassifier(40, **settings),
            classes,
            "oob_decision_function_",
            "predict_proba",
        ),
    ]:
        forest.set_params(min_samples_leaf=least_leaf).fit(X, targets)
        inbag = np.column_stack([np.bincount(s, minlength=200) for s in forest.estimators_samples_])
        targets = targets if targets is y else np.eye(3)[targets]
        own = proximity(forest.apply(X), inbag, kind="gap", sparse=True)
        assert_allclose(own @ targets, getattr(forest, out_of_bag), rtol=0, atol=1e-9)
        new = proximity(forest.apply(X), inbag, kind="gap", new=forest.apply(fresh))
        assert_allclose(new @ targets, getattr(forest, predict)(fresh), rtol=0, atol=1e-9)


def test_gap_needs_in_bag_counts_and_other_kinds_are_refused():
    with pytest.raises(InputError, match="needs inbag"):
        proximity([[0, 1]], kind="gap")
    with pytest.raises(InputError, match="kind must be"):
        proximity([[0, 1]], kind="oob")


@given(forests(), st.integers(1, 3), st.integers(1, 6))
def test_prototypes_agree_with_the_loops(forest, count, k):
    leaves, labels, _ = forest
    X = np.sin(np.arange(len(leaves) + 1.0))[1:, None]
    assume(len(X) > 1)
    found = prototypes(X, labels, leaves, n_prototypes=count, n_neighbors=k)
    groups = reference.prototype_groups(leaves, labels, count, k)
    assert [list(each.rows) for each in found] == groups
    for each, rows in zip(found, groups, strict=True):
        assert each.label == labels[rows[0]]
        quartiles = [each.lower["x0"], each.median["x0"], each.upper["x0"]]
        assert_allclose(quartiles, np.quantile(X[rows], [0.25, 0.5, 0.75]), atol=1e-12)


def test_prototypes_of_a_long_table_come_from_a_sample_with_every_class(rng, monkeypatch):
    monkeypatch.setattr("oddrows.detectors.forest.prototypes._MOST_ROWS", 100)
    labels = (np.arange(2_000) >= 1_995).astype(int)
    common, rare = prototypes(rng.normal(size=(2_000, 2)), labels, labels)
    assert labels[list(common.rows)].tolist() == [0] * 21
    assert sorted(rare.rows) == list(range(1_995, 2_000))


def test_labels_are_read_as_the_detectors_read_them():
    leaves = np.random.default_rng(0).integers(3, size=(30, 5))
    spelt = outlier_measure(leaves, ["Red", "red ", "blue"] * 10)
    assert np.array_equal(spelt, outlier_measure(leaves, [0, 0, 1] * 10))
    assert not outlier_measure(leaves, np.arange(30) / 7).any()
    with pytest.raises(InputError, match="mad_scale"):
        outlier_measure(leaves, mad_scale=True)
