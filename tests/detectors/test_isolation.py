import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import IsolationForest

from oddrows import InputError, IsolationDetector, TooLargeError, scan
from tests.conftest import ROOT
from tests.reference import isolation as reference


@pytest.mark.parametrize(("n_rows", "decimals"), [(2, 9), (3, 9), (33, 9), (64, 0)])
def test_scores_are_those_of_a_plain_walk(n_rows, decimals, rng):
    X = rng.standard_normal((n_rows, 3)).round(decimals)
    fresh = rng.uniform(X.min(axis=0), X.max(axis=0), (10, 3))
    detector = IsolationDetector(n_estimators=7).fit(X)
    rows, forest = np.vstack([X, fresh]), detector._forest
    points = forest.scaler.apply(rows).astype(np.float32)
    expected = reference.scores(points, points[:n_rows], forest.columns, forest.thresholds)
    assert_allclose(detector.outlier_score(rows), expected, rtol=1e-12)


@pytest.mark.parametrize("max_samples", ["auto", 50, 0.5])
def test_scores_agree_with_scikit_learns_as_two_of_its_own_forests_do(max_samples, rng):
    X = np.column_stack([rng.normal(size=600), rng.lognormal(size=600), rng.poisson(0.3, 600)])
    detector = IsolationDetector(300, max_samples).fit(X)
    first, second = (
        IsolationForest(n_estimators=300, max_samples=max_samples, random_state=seed).fit(X)
        for seed in (0, 1)
    )
    theirs = -first.score_samples(X)
    sampling_error = np.abs(theirs + second.score_samples(X)).mean()
    assert detector.max_samples_ == first.max_samples_
    assert np.abs(detector.outlier_scores_ - theirs).mean() < 2 * sampling_error


def test_one_far_cell_of_a_new_row_stands_out_among_many_columns(rng):
    detector = IsolationDetector().fit(rng.standard_normal((1000, 10)))
    rows = np.zeros((4, 10))
    rows[:, 3] = [5, 10, 30, 1e300]
    scores = detector.outlier_score(rows)
    assert (np.diff(scores) > 0).all()
    assert detector.threshold_ < scores[-1] < 1


def test_a_large_table_gets_the_same_scores_in_any_order(rng):
    X, order = rng.integers(0, 40, (30_000, 3)).astype(float), rng.permutation(30_000)
    scores = IsolationDetector(10).fit(X).outlier_scores_
    assert (IsolationDetector(10).fit(X[order]).outlier_scores_ == scores[order]).all()


def test_bad_sizes_are_refused(rng):
    X = rng.standard_normal((300, 2))
    with pytest.raises(InputError, match="max_samples must be"):
        IsolationDetector(max_samples=1.5).fit(X)
    with pytest.raises(TooLargeError, match="limit"):
        IsolationDetector(n_estimators=10**6).fit(X)


def test_the_swapped_row_is_flagged_among_all_of_davis():
    assert scan(ROOT / "examples/davis.csv", method="isolation").is_outlier[11]
