"""Faults that other tools have, checked on every detector that they can reach."""

import numpy as np
import pytest

from tests.detectors.samples import (
    ALL,
    FORESTS,
    UNLABELLED,
    each,
    labels_for,
    mixed_frame,
    ordinary_rows,
)


@each(UNLABELLED)
def test_the_swapped_row_of_davis_is_first_and_flagged(detector_type, davis):
    detector = detector_type().fit(davis)
    assert detector.outlier_scores_.argmax() == 11
    assert detector.is_outlier_[11]
    assert detector.is_outlier_.sum() <= 4


@each(UNLABELLED)
def test_copies_do_not_outrank_a_far_row(detector_type, rng):
    X = np.vstack([np.full((30, 2), 10.0), ordinary_rows(rng, 100, 2), [[18, 18]]])
    scores = detector_type().fit(X).outlier_scores_
    assert np.isfinite(scores).all()
    assert scores.argmax() == 130


@each(UNLABELLED)
def test_a_far_row_is_first_in_a_tiny_table(detector_type, rng):
    X = np.vstack([ordinary_rows(rng, 11, 2), [[110, 110]]])
    assert detector_type().fit(X).outlier_scores_.argmax() == 11


@each(UNLABELLED)
def test_one_far_value_does_not_explain_itself(detector_type, rng):
    X = np.vstack([ordinary_rows(rng, 200, 1), [[60]]])
    detector = detector_type().fit(X)
    assert detector.outlier_scores_.argmax() == 200
    assert detector.is_outlier_[200]


@each(ALL)
def test_clean_rows_are_left_alone(detector_type, rng):
    X = ordinary_rows(rng, 500)
    y = labels_for(detector_type, X)
    assert detector_type().fit(X, y).is_outlier_.sum() <= 5
    assert not detector_type(contamination=0).fit(X, y).is_outlier_.any()


@each(ALL)
def test_equal_rows_score_equally(detector_type, rng):
    X = rng.integers(1, 6, (400, 2)).astype(float)
    scores = detector_type().fit(X).outlier_scores_
    _, first, group = np.unique(X, axis=0, return_index=True, return_inverse=True)
    np.testing.assert_allclose(scores, scores[first][group], rtol=1e-12, atol=1e-13)


@each(UNLABELLED, but=["SVDDDetector"])
def test_scores_keep_rising_far_out(detector_type, rng):
    detector = detector_type().fit(ordinary_rows(rng, 300, 2))
    scores = detector.outlier_score([[10 + sds, 10] for sds in (12, 100, 1e6)])
    assert np.isfinite(scores).all()
    assert detector.threshold_ < scores[0] < scores[1] < scores[2]


@each(ALL)
def test_the_largest_floats_get_finite_scores(detector_type, rng):
    X = ordinary_rows(rng, 100)
    extreme = np.array([[1.7e308, 10, 10], [10, 1e-308, 10], [1e200, 1e200, 1e200]])
    assert np.isfinite(detector_type().fit(X).outlier_score(extreme)).all()
    detector = detector_type().fit(np.vstack([X, extreme[:1]]))
    assert np.isfinite(detector.outlier_scores_).all()
    assert detector.reasons(extreme[:1])[0]


@each(UNLABELLED, but=["GammaDetector", "NoisyNormalDetector"])
def test_a_column_that_sums_two_others_can_be_fitted(detector_type, rng):
    parts = 1e6 * rng.standard_normal((300, 2))
    X = np.column_stack([parts, parts.sum(axis=1)])
    X[0] = [2e6, 2e6, -4e6]
    assert detector_type().fit(X).outlier_scores_.argmax() == 0


@each(UNLABELLED)
def test_fresh_discrete_rows_are_flagged_near_the_stated_share(detector_type, rng):
    X, fresh = (1.0 + (rng.random((1000, 9)) < np.linspace(0.2, 0.5, 9)) for _ in range(2))
    detector = detector_type(contamination=0.1).fit(X)
    assert np.mean(detector.predict(fresh) == -1) <= 0.15


@each(ALL)
@pytest.mark.parametrize("shape", [(2, 1), (3, 2), (5, 40), (40, 1)])
@pytest.mark.filterwarnings("ignore::oddrows.OddrowsWarning")
def test_the_smallest_tables_work(detector_type, shape, rng):
    X = ordinary_rows(rng, *shape)
    detector = detector_type().fit(X)
    assert np.isfinite(detector.outlier_scores_).all()
    assert np.isfinite(detector.p_values(X)).all()
    assert all(detector.reasons(X))


@each(
    UNLABELLED,
    but=[*FORESTS, "GammaDetector", "NoisyNormalDetector", "MixtureDetector", "HotellingDetector"],
)
def test_rare_and_unseen_categories_are_evidence(detector_type):
    frame = mixed_frame(500)
    frame.loc[9, "colour"] = "teal"
    detector = detector_type().fit(frame)
    assert detector.outlier_scores_[9] > np.quantile(detector.outlier_scores_, 0.98)
    assert "teal" in detector.reasons(frame[9:10])[0]
    unseen = frame[:1].assign(colour="mauve")
    assert detector.outlier_score(unseen)[0] > np.quantile(detector.outlier_scores_, 0.98)
    assert '"mauve", which no training row has' in detector.reasons(unseen)[0]


@each(["GammaDetector", "NoisyNormalDetector", "MixtureDetector", "HotellingDetector"])
def test_a_method_says_which_columns_it_cannot_use(detector_type):
    assert "cannot" in detector_type().fit(mixed_frame(100)).left_out_["colour"]
