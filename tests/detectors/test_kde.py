import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oddrows
from oddrows import InputError, KDEDetector
from oddrows.detectors import kde
from tests.reference import density as naive

TILTED = np.array([[1.0, 0.6], [0.6, 0.5]])


def unscaled(X, **parameters):
    return KDEDetector(scaling=None, **parameters).fit(X)


def test_davis_scores_match_the_reference(davis, expected):
    scores = unscaled(davis, bandwidth=4).outlier_scores_
    np.testing.assert_allclose(scores, expected["davis"]["kde_score"], rtol=1e-12)


def test_the_search_finds_the_exact_minimum(expected):
    reference = expected["noisy_signal"]
    detector = unscaled(np.array(reference["values"])[:, None])
    assert detector.bandwidth_ == pytest.approx(reference["lscv_bandwidth"], rel=1e-6)
    assert detector.lscv_criterion_.min() == pytest.approx(reference["lscv_criterion"], rel=1e-10)
    assert detector.candidates_[detector.lscv_criterion_.argmin()] == detector.bandwidth_
    assert (np.diff(detector.candidates_) > 0).all()
    assert not detector.notes_


@given(
    seed=st.integers(0, 999),
    n_rows=st.integers(2, 450),
    n_columns=st.integers(1, 5),
    width=st.floats(0.01, 10),
    decimals=st.sampled_from([0, 1, 9]),
    is_matrix=st.booleans(),
)
def test_scores_agree_with_the_definition(seed, n_rows, n_columns, width, decimals, is_matrix):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)).round(decimals)
    X[0] = 9
    fresh = np.vstack([X[:3], 5 * rng.normal(size=(20, n_columns))])
    bandwidth = width * np.atleast_2d(np.cov(fresh.T)) / 25 if is_matrix else width
    detector = unscaled(X, bandwidth=bandwidth)
    tolerance = {"rtol": 1e-10, "atol": 1e-10}
    own, new = naive.training_scores(X, bandwidth), naive.fresh_scores(fresh, X, bandwidth)
    np.testing.assert_allclose(detector.outlier_scores_, own, **tolerance)
    np.testing.assert_allclose(detector.outlier_score(fresh, new=True), new, **tolerance)
    np.testing.assert_allclose(detector.outlier_score(fresh), [*own[:3], *new[len(own[:3]) :]])


@pytest.mark.parametrize("candidates", [[3, 0.2, 0.7], [TILTED, TILTED / 5], [0.5, TILTED]])
def test_the_best_of_the_given_candidates_is_chosen(candidates, rng):
    X = rng.multivariate_normal([0, 0], TILTED, 150).round(1)
    detector = unscaled(X, candidates=candidates)
    criterion = [naive.lscv_criterion(X, candidate) for candidate in candidates]
    np.testing.assert_allclose(detector.lscv_criterion_, criterion, rtol=1e-10)
    np.testing.assert_array_equal(detector.bandwidth_, detector.candidates_[np.argmin(criterion)])
    np.testing.assert_allclose(
        detector.outlier_scores_, naive.training_scores(X, candidates[np.argmin(criterion)])
    )


@pytest.mark.parametrize("bandwidth", [1.0, np.eye(20) + 0.5])
def test_an_offset_and_a_very_far_row_cost_no_digits(bandwidth, rng):
    X = rng.normal(size=(300, 20))
    X[:, 0] += 1.7e9
    X[0, 1] = 1e15
    scores = unscaled(X, bandwidth=bandwidth).outlier_scores_
    np.testing.assert_allclose(scores, naive.training_scores(X, bandwidth), rtol=1e-12)


def test_row_order_changes_no_score(rng):
    X, order = rng.integers(0, 9, (600, 3)), rng.permutation(600)
    for limit in (None, 200):
        scores = KDEDetector(max_reference_rows=limit).fit(X).outlier_scores_
        shuffled = KDEDetector(max_reference_rows=limit).fit(X[order]).outlier_scores_
        np.testing.assert_array_equal(shuffled, scores[order])


def test_far_queries_get_the_exact_log_density(rng):
    X = rng.normal(size=(1000, 8))
    queries = np.outer([3, 12, 100, 1e6], np.ones(8))
    scores = unscaled(X, bandwidth=0.3).outlier_score(queries)
    np.testing.assert_allclose(scores, naive.fresh_scores(queries, X, 0.3), rtol=1e-13)


def test_a_rows_own_kernel_does_not_drown_the_others(rng):
    X = rng.normal(size=(200, 30))
    X[5] += 50
    scores = unscaled(X, bandwidth=0.2).outlier_scores_
    np.testing.assert_allclose(scores, naive.training_scores(X, 0.2), rtol=1e-12)
    assert KDEDetector().fit(X).outlier_scores_.argmax() == 5


@pytest.mark.parametrize("sd", [1, 3, 10])
def test_the_bandwidth_is_no_finer_than_rounded_values(sd, rng):
    assert 1 <= unscaled(rng.normal(0, sd, (100, 1)).round()).bandwidth_ <= 2 * sd


@pytest.mark.parametrize("n_columns", [1, 3])
def test_copies_do_not_shrink_the_bandwidth(n_columns, rng):
    X = rng.normal(size=(200, n_columns))
    detector = unscaled(np.repeat(X, 3, axis=0))
    assert detector.bandwidth_ == pytest.approx(unscaled(X).bandwidth_, rel=1e-4)
    assert "counted once" in detector.notes_[0]


@pytest.mark.parametrize("n_columns", [30, 1500])
def test_a_near_copy_does_not_shrink_the_bandwidth_of_a_wide_table(n_columns, rng):
    X = rng.normal(size=(100, n_columns))
    assert 0.7 < unscaled(X).bandwidth_ < 2
    X[1] = X[0] + 1e-9
    assert unscaled(X).bandwidth_ > 0.4


def test_a_lone_value_in_a_constant_column_is_flagged():
    X = np.append(np.zeros(99), 1000)[:, None]
    assert KDEDetector().fit(X).is_outlier_.nonzero()[0].tolist() == [99]


def test_a_sample_stands_in_for_a_large_table(rng, monkeypatch):
    monkeypatch.setattr(kde, "MOST_REFERENCE_ROWS", 600)
    monkeypatch.setattr(kde, "_MOST_SEARCH_ROWS", 300)
    X = rng.normal(size=(1500, 2))
    X[7] = 12
    sampled, exact = KDEDetector().fit(X), KDEDetector(max_reference_rows=None).fit(X)
    assert "600 of the 1,500" in sampled.notes_[0]
    assert "sample of 300 rows" in sampled.notes_[1]
    assert not exact.notes_
    assert sampled.outlier_scores_.argmax() == 7
    assert np.median(np.abs(sampled.outlier_scores_ - exact.outlier_scores_)) < 0.2
    np.testing.assert_array_equal(sampled.outlier_score(X), sampled.outlier_scores_)


@pytest.mark.parametrize("parameters", [{}, {"bandwidth": TILTED}, {"candidates": [1, TILTED]}])
def test_a_model_file_keeps_the_bandwidth_and_its_search(parameters, davis, tmp_path):
    detector = KDEDetector(**parameters).fit(davis)
    oddrows.save(detector, tmp_path / "model")
    loaded = oddrows.load(tmp_path / "model")
    for name in ("bandwidth_", "candidates_", "lscv_criterion_"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(detector, name))
    rows = np.vstack([davis, davis + 0.5])
    np.testing.assert_array_equal(loaded.outlier_score(rows), detector.outlier_score(rows))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"bandwidth": 0}, "bandwidth must be 'lscv', a number"),
        ({"bandwidth": "scott"}, "bandwidth must be 'lscv', a number"),
        ({"bandwidth": [1, 2]}, "2 x 2 matrix"),
        ({"bandwidth": [[1, 2], [3]]}, "2 x 2 matrix"),
        ({"bandwidth": [[1, 2], [2, 1]]}, "positive definite"),
        ({"bandwidth": [[1, 0.5], [0, 1]]}, "symmetric"),
        ({"candidates": []}, "candidates is empty"),
        ({"candidates": [1, -1]}, r"candidates\[1\] must be a number above 0"),
        ({"bandwidth": 1, "candidates": [1]}, "not both"),
    ],
)
def test_a_bad_bandwidth_is_refused(parameters, message, davis):
    with pytest.raises(InputError, match=message):
        KDEDetector(**parameters).fit(davis)
