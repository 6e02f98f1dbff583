import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import oddrows
from oddrows import KNNDetector, LOFDetector
from oddrows.detectors.bases import neighbours
from oddrows.errors import InputError
from oddrows.methods.neighbours import lof
from oddrows.persistence.serialiser import restore_entries, to_entries
from tests.reference import neighbours as reference

METRICS = ["euclidean", "manhattan", "mahalanobis"]


def count_detector(**parameters):
    return KNNDetector(criterion="count", **parameters)


each_score = pytest.mark.parametrize("make", [KNNDetector, count_detector, LOFDetector])
each_metric = pytest.mark.parametrize("metric", METRICS)


def scores(detector, X):
    return detector.fit(X).outlier_scores_


def test_two_clusters_match_r(expected):
    wanted = expected["two_clusters"]
    X = np.array(wanted["points"])
    assert_allclose(scores(LOFDetector(10, scaling=None), X), wanted["lof_k10"], rtol=1e-10)
    distances = scores(KNNDetector(10, scaling=None), X)
    assert_allclose(distances, wanted["distance_to_10th_neighbour"], rtol=1e-10)
    counts = -scores(count_detector(radius=1, scaling=None), X)
    assert_array_equal(counts, wanted["neighbours_within_radius_1"])


@each_metric
@given(st.integers(30, 90), st.integers(2, 5), st.integers(1, 8), st.booleans(), st.booleans())
def test_scores_follow_the_definitions(metric, n_rows, n_columns, k, on_grid, new):
    rows = 2 * np.random.default_rng(n_rows).standard_normal((n_rows + 10, n_columns))
    rows = rows.round() if on_grid else rows
    X, queries, shared = rows[10:], rows[:25], {"metric": metric, "scaling": None}
    for detector, definition, size, sign in [
        (KNNDetector(k, **shared), reference.kth_distance, k, 1),
        (count_detector(radius=2, **shared), reference.count_within, 2, -1),
        (LOFDetector(k, **shared), reference.local_outlier_factor, k, 1),
    ]:
        found = sign * detector.fit(X).outlier_score(queries, new=new)
        assert_allclose(found, definition(X, queries, size, metric, new), rtol=1e-9)
        assert_allclose(detector.outlier_scores_, detector.outlier_score(X), rtol=1e-12)


def test_copies_give_modest_factors(rng):
    X = np.vstack([np.zeros((30, 2)), rng.standard_normal((100, 2)), [[10, 10]]])
    factors = scores(LOFDetector(20), X)
    assert factors.argmax() == 130
    assert factors[:-1].max() < 4


@each_score
@each_metric
def test_a_huge_offset_changes_nothing(make, metric, rng):
    offset = 1.7e9 * (np.arange(20) == 0)
    shifted = rng.standard_normal((300, 20)) + offset
    detector = make(metric=metric, scaling=None)
    assert_allclose(scores(detector, shifted), scores(detector, shifted - offset), rtol=1e-9)


@each_score
@pytest.mark.parametrize("limit", [None, 200])
def test_neither_row_order_nor_units_break_ties(make, limit, rng):
    X = rng.integers(9, size=(600, 3)).astype(float)
    order, detector = rng.permutation(len(X)), make(max_reference_rows=limit)
    wanted = scores(detector, X)
    assert_array_equal(scores(detector, X[order]), wanted[order])
    assert_allclose(scores(detector, X * [0.1, 1e-9, 1e6] + [70, 0, 0]), wanted, rtol=1e-9)


@each_score
@pytest.mark.parametrize("n_copies", [1, 3])
def test_the_default_k_shrinks_with_the_table(make, n_copies, rng):
    X = np.vstack([np.tile(rng.standard_normal((11, 2)), (n_copies, 1)), [[100, 100]]])
    detector = make().fit(X)
    assert detector.n_neighbors_ <= len(X) // 3
    assert np.flatnonzero(detector.is_outlier_).tolist() == [len(X) - 1]


@each_score
def test_fresh_binary_rows_are_flagged_near_the_stated_share(make, rng):
    shares = []
    for _ in range(5):
        X, fresh = rng.integers(2, size=(2, 1000, 9)).astype(float)
        shares.append(np.mean(make(contamination=0.1).fit(X).predict(fresh) == -1))
    assert 0.05 < np.mean(shares) <= 0.15


@each_score
def test_a_row_between_two_tight_clusters_is_flagged(make, rng):
    X = np.vstack([rng.standard_normal((600, 2)) + 100 * (np.arange(600) % 2)[:, None], [[25, 25]]])
    assert np.flatnonzero(make().fit(X).is_outlier_).tolist() == [600]


def test_mahalanobis_ignores_a_redundant_column_until_a_row_breaks_it(rng):
    X = 1e6 * rng.standard_normal((200, 2))
    with_sum = np.column_stack([X, X.sum(axis=1)])
    detector = KNNDetector(metric="mahalanobis")
    assert_allclose(scores(detector, X), scores(detector, with_sum), rtol=1e-8)
    assert detector.predict([[1e5, 1e5, 2e5], [1e5, 1e5, 2.1e5]]).tolist() == [1, -1]


@each_score
def test_mahalanobis_takes_more_columns_than_rows(make, rng):
    detector = make(metric="mahalanobis").fit(rng.standard_normal((8, 30)))
    assert not detector.is_outlier_.any()
    assert np.isfinite(detector.outlier_score(rng.standard_normal((3, 30)))).all()


def test_gaps_whose_squares_underflow_give_finite_factors(rng):
    X = np.vstack([1e-200 * rng.standard_normal((60, 2)), [[1, 1]]])
    factors = scores(LOFDetector(5, scaling=None), X)
    assert np.isfinite(factors).all()
    assert factors.argmax() == 60


def test_lists_that_are_too_long_to_keep_give_the_same_factors(rng, monkeypatch):
    X = rng.integers(2, size=(300, 12)).astype(float)
    wanted = scores(LOFDetector(3), X)
    monkeypatch.setattr(lof, "_LONGEST_KEPT", 0)
    assert_allclose(scores(LOFDetector(3), X), wanted, rtol=1e-12)


@each_score
def test_a_sample_of_reference_rows_is_seeded_and_noted(make, rng):
    X = np.vstack([rng.standard_normal((500, 3)), [[20, 20, 20]]])
    detector = make(max_reference_rows=100).fit(X)
    assert "100 of the 501" in detector.notes_[0]
    assert detector.outlier_scores_.argmax() == 500
    assert_allclose(detector.outlier_score(X), detector.outlier_scores_, rtol=1e-12)
    reseeded = scores(make(max_reference_rows=100, random_state=1), X)
    assert (reseeded != detector.outlier_scores_).any()


def test_only_quadratic_work_is_sampled_unasked(rng, monkeypatch):
    monkeypatch.setattr(neighbours, "_MOST_COMPARED_CELLS", 400_000)
    monkeypatch.setattr(neighbours, "_FEWEST_REFERENCE_ROWS", 10)
    wide = rng.standard_normal((400, 20))
    assert "50 of the 400" in KNNDetector().fit(wide).notes_[0]
    assert "200 of the 400" in count_detector().fit(wide[:, :3]).notes_[0]
    assert not KNNDetector(max_reference_rows=None).fit(wide).notes_
    assert not KNNDetector().fit(wide[:, :3]).notes_
    assert not KNNDetector().fit(np.tile(wide[:100], (4, 1))).notes_


@each_score
def test_more_neighbours_than_rows_is_refused(make, rng):
    with pytest.raises(InputError, match="only 9 others"):
        make(n_neighbors=10).fit(rng.standard_normal((10, 2)))


def test_notes_say_when_a_parameter_could_not_be_followed(rng):
    X = rng.standard_normal((100, 2))
    assert "lowered from 20 to 4" in LOFDetector(20).fit(np.tile(X[:5], (10, 1))).notes_[0]
    assert "radius was not used" in KNNDetector(radius=1).fit(X).notes_[0]
    assert "try a larger radius" in count_detector(radius=0.01).fit(X).notes_[0]


@each_score
@each_metric
def test_a_loaded_model_scores_identically(make, metric, rng, tmp_path):
    X, fresh = rng.standard_normal((2, 400, 3)).round(1)
    detector = make(metric=metric).fit(X)
    wanted = detector.outlier_score(fresh)
    oddrows.save(detector.set_params(metric="euclidean", n_neighbors=2), tmp_path / "model")
    assert_array_equal(oddrows.load(tmp_path / "model").outlier_score(fresh), wanted)


@pytest.mark.parametrize(
    ("damage", "claim"),
    [
        (lambda rows: rows._replace(points=0 * rows.points), "distinct"),
        (lambda rows: rows._replace(points=1e200 * rows.points), "points is from"),
        (lambda rows: rows._replace(points=np.tile(rows.points, 2)), "match the columns"),
        (lambda rows: rows._replace(counts=0 * rows.counts), "counts is from"),
    ],
)
def test_damaged_reference_rows_are_refused(damage, claim, rng):
    detector = LOFDetector().fit(rng.standard_normal((50, 2)))
    saved = detector.saved_attributes()
    state = {name: getattr(detector, name) for name in saved}
    state["_references"] = damage(state["_references"])
    with pytest.raises(InputError, match=claim):
        LOFDetector().restore(restore_entries(saved, to_entries(state)))


def test_one_far_row_among_a_few_copies_is_flagged():
    X = np.vstack([np.ones((30, 2)), [[1e6, 1e6]]])
    assert KNNDetector().fit(X).is_outlier_.tolist() == [False] * 30 + [True]
