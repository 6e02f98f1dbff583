"""Row order changes nothing, a stated share holds for fresh rows, and copies do not mislead."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oddrows
from tests.detectors.samples import ALL, UNLABELLED, each, labels_for, mixed_frame, ordinary_rows


@each(ALL)
def test_shuffled_rows_get_the_same_scores_and_p_values(detector_type, rng):
    frame = mixed_frame(1200).drop(columns="id")
    frame.iloc[100:130] = frame.iloc[[7] * 30].to_numpy()
    frame.loc[rng.choice(1200, 40), "length"] = np.nan
    order = rng.permutation(len(frame))
    first, second = (
        detector_type().fit(rows.drop(columns="grade"), rows["grade"])
        for rows in (frame, frame.iloc[order])
    )
    assert_allclose(second.outlier_scores_, first.outlier_scores_[order], rtol=1e-7, atol=1e-9)
    assert_array_equal(second.is_outlier_, first.is_outlier_[order])
    fresh = mixed_frame(20, seed=1)
    assert_array_equal(second.p_values(fresh), first.p_values(fresh))


@pytest.mark.parametrize(
    "detector",
    [
        oddrows.MixtureDetector(n_components=3, tol=1e-2),
        oddrows.HotellingDetector(),
        oddrows.NoisyNormalDetector(tol=1e-2),
        oddrows.KNNDetector(max_reference_rows=300),
        oddrows.SVDDDetector(max_reference_rows=300),
    ],
    ids=repr,
)
def test_order_does_not_choose_the_sample_of_a_long_table(detector, rng):
    X, order = rng.standard_t(5, (32_000, 6)), rng.permutation(32_000)
    X[-3_000:] = X[:3_000]
    scores = detector.fit(X).outlier_scores_
    assert_allclose(detector.fit(X[order]).outlier_scores_, scores[order], rtol=1e-7, atol=1e-9)


def fresh_share(detector_type, draw, n_rows, n_tables):
    """The mean over several tables, since the 90% point of 100 rows is itself only within 3%."""
    shares = []
    for _ in range(n_tables):
        X, fresh = draw(n_rows), draw(1000)
        detector = detector_type(contamination=0.1).fit(X, labels_for(detector_type, X))
        shares.append(np.mean(detector.predict(fresh, labels_for(detector_type, fresh)) == -1))
    return np.mean(shares)


@each(ALL)
@pytest.mark.parametrize(("n_rows", "width", "n_tables"), [(100, 40, 3), (600, 6, 1)])
def test_a_stated_share_holds_for_fresh_continuous_rows(
    detector_type, n_rows, width, n_tables, rng
):
    share = fresh_share(detector_type, lambda n: ordinary_rows(rng, n, width), n_rows, n_tables)
    assert 0.05 <= share <= 0.15


@each(ALL)
def test_a_stated_share_is_not_passed_by_fresh_binary_rows(detector_type, rng):
    assert fresh_share(detector_type, lambda n: 10.0 + (rng.random((n, 12)) < 0.3), 400, 1) <= 0.15


def test_in_sample_bias_changes_no_training_flag_and_is_saved(rng, tmp_path):
    X, fresh = ordinary_rows(rng, 100, 40), ordinary_rows(rng, 50, 40)
    plain, detector = (oddrows.HotellingDetector(contamination=c).fit(X) for c in ("auto", 0.1))
    raised = detector.outlier_scores_ - plain.outlier_scores_
    assert_allclose(raised, raised[0])
    assert raised[0] > 10
    assert (detector.is_outlier_.sum(), (detector.predict(X) == -1).sum()) == (10, 10)
    assert_array_equal(detector.outlier_score(fresh), plain.outlier_score(fresh))
    assert_allclose(detector.p_values(fresh), plain.p_values(fresh))
    oddrows.save(detector, tmp_path / "model")
    assert_allclose(oddrows.load(tmp_path / "model").outlier_score(X), detector.outlier_scores_)


@each(ALL)
@pytest.mark.parametrize(("n_copies", "n_originals"), [(900, 1), (900, 10), (1000, 20)])
def test_a_table_that_is_mostly_copies_is_left_alone(detector_type, n_copies, n_originals, rng):
    X = ordinary_rows(rng, 1000)
    X[:n_copies] = X[np.arange(n_copies) % n_originals]
    assert detector_type().fit(X, labels_for(detector_type, X)).is_outlier_.sum() <= 6


@each(UNLABELLED, but=["CellDetector"])  # such a row is rare, and no cell of it is wrong
@pytest.mark.parametrize("n_copies", [30, 1000])
def test_one_far_row_among_nothing_but_copies_is_flagged(detector_type, n_copies):
    X = np.vstack([np.full((n_copies, 3), 10.0), [[22, 22, 22]]])
    assert np.flatnonzero(detector_type().fit(X).is_outlier_).tolist() == [n_copies]


@each(UNLABELLED)
def test_a_far_row_does_not_hide_by_being_entered_twice(detector_type, rng):
    X = np.vstack([ordinary_rows(rng, 500, 6), np.full((2, 6), 20.0)])
    assert detector_type().fit(X).is_outlier_[-2:].all()
