import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.utils.estimator_checks import check_estimator

from oddrows import GammaDetector, InputError


def test_davis_matches_the_reference_values(davis, expected):
    wanted = expected["davis"]
    for estimate in ("moments", "mle"):
        detector = GammaDetector(estimate).fit(davis[:, :1])
        found = {"shape": detector.shape_[0], "scale": detector.scale_[0]}
        assert found == pytest.approx(wanted[f"gamma_{estimate}"], rel=1e-8)
    scores = GammaDetector().fit(davis[:, :1]).outlier_scores_
    np.testing.assert_allclose(scores, wanted["gamma_moments_score"], rtol=1e-8)


@given(st.floats(0.05, 5000), st.integers(5, 300))
def test_the_likelihood_fit_and_its_scores_match_scipy(shape, n_rows):
    X = np.random.default_rng(n_rows).gamma(shape, 3, (n_rows, 2))
    detector = GammaDetector("mle").fit(X)
    fits = [stats.gamma.fit(column, floc=0) for column in X.T]
    np.testing.assert_allclose([detector.shape_, detector.scale_], np.transpose(fits)[::2], 1e-7)
    surprise = -sum(stats.gamma.logpdf(x, *fit) for x, fit in zip(X.T, fits, strict=True))
    np.testing.assert_allclose(np.diff(detector.outlier_scores_), np.diff(surprise), atol=1e-5)


def test_sums_over_several_blocks_give_the_moments_of_the_present_cells(rng):
    X = rng.gamma(2, 5, (120_000, 2))
    X[::7, 1] = np.nan
    mean, variance = np.nanmean(X, axis=0), np.nanvar(X, axis=0)
    detector = GammaDetector().fit(X)
    np.testing.assert_allclose(detector.shape_, mean**2 / variance, rtol=1e-10)
    np.testing.assert_allclose(detector.scale_, variance / mean, rtol=1e-10)


@pytest.mark.parametrize("estimate", ["moments", "mle"])
def test_a_zero_counts_as_half_the_smallest_positive_value(estimate):
    with_zero, with_half = ([[first], [4.0], [6], [9], [15]] for first in (0, 2))
    scores = (GammaDetector(estimate).fit(X).outlier_scores_ for X in (with_zero, with_half))
    np.testing.assert_allclose(*scores)


def test_a_negative_training_value_is_refused_by_row_and_column():
    frame = pd.DataFrame({"size": [np.nan, 2, 3, 4.5], "gain": [np.nan, 1, -2.5, 3]})
    with pytest.raises(InputError, match=r"Row 2 .* -2.5 in column 'gain'"):
        GammaDetector().fit(frame)


def test_a_negative_new_value_is_an_outlier(rng):
    detector = GammaDetector().fit(rng.gamma(0.5, 2, (300, 2)))
    fresh = [[1, -1e-9], [1, -5], [1, -1e308]]
    assert (detector.predict(fresh) == -1).all()
    assert (np.diff(detector.outlier_score(fresh)) > 0).all()
    assert all(reason.startswith("x1 is -") for reason in detector.reasons(fresh))


@pytest.mark.parametrize("estimate", ["moments", "mle"])
@pytest.mark.parametrize("constant", [0, 7])
def test_a_constant_column_changes_no_ranking(estimate, constant, rng):
    X = np.column_stack([rng.gamma(3, 2, 50), np.full(50, constant)])
    both, alone = (GammaDetector(estimate).fit(part).outlier_scores_ for part in (X, X[:, :1]))
    assert np.isfinite(both).all()
    assert both.argmax() == alone.argmax()


def test_a_missing_cell_scores_as_an_average_one(rng):
    X = rng.gamma(20, 2, (20_000, 2))
    detector = GammaDetector().fit(X)
    X[:, 0] = 40
    average = detector.outlier_score(X).mean()
    assert detector.outlier_score([[40, np.nan]])[0] == pytest.approx(average, abs=0.02)


def test_shares_follow_each_columns_score(rng):
    detector = GammaDetector().fit(rng.gamma(9, 1, (500, 3)))
    (explanation,) = detector.explain([[9, 60, np.nan]])
    assert explanation.shares["x1"] > 0.99
    assert explanation.expected["x1"] == pytest.approx(9, abs=0.5)


class ShiftedGamma(GammaDetector):
    """Moves scikit-learn's test data, which is often negative, above zero."""

    def _check_training_values(self, values, positions):
        super()._check_training_values(values + 100, positions)

    def _fit_blocks(self, data):
        super()._fit_blocks(data.mapped(lambda block: block + 100))

    def _score_block(self, block):
        return super()._score_block(block + 100)


@pytest.mark.filterwarnings("ignore:.*does not inherit from")
def test_passes_scikit_learns_checks_on_positive_data():
    check_estimator(ShiftedGamma(contamination=0.1), on_skip=None)


def test_a_blunder_does_not_hide_a_smaller_one(rng):
    X = rng.gamma(9, 5, (500, 1))
    X[:2, 0] = [45_000, 190]
    detector = GammaDetector().fit(X)
    assert np.flatnonzero(detector.is_outlier_).tolist() == [0, 1]
    np.testing.assert_allclose(detector.shape_, X[1:].mean() ** 2 / X[1:].var())
    assert detector.notes_ == ["The fit leaves out 1 extreme value of x0."]
