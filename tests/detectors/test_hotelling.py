import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.decomposition import PCA

from oddrows import HotellingDetector, InputError


def correlated(rng, n_rows, width=5):
    mixing = np.eye(width) + np.tri(width, k=-1) * 0.8
    return rng.standard_normal((n_rows, width)) @ mixing.T * np.logspace(-2, 3, width) + 50


def mahalanobis(rows, mean, covariance):
    return np.array([(row - mean) @ np.linalg.solve(covariance, row - mean) for row in rows])


@pytest.mark.parametrize("shape", [(30, 1), (200, 5), (40_000, 3), (300, 70)])
def test_without_trimming_the_score_is_the_formula(shape, rng):
    X, fresh = correlated(rng, *shape), correlated(rng, 20, shape[1])
    X[0] += 5 * X.std(axis=0)
    detector = HotellingDetector(trim=0).fit(X)
    mean, covariance = X.mean(axis=0), np.atleast_2d(np.cov(X.T, bias=True))
    rows = np.vstack([X[:20], fresh])
    assert_allclose(detector.outlier_score(rows), mahalanobis(rows, mean, covariance), rtol=1e-7)
    assert_allclose(detector.mean_, mean)
    assert_allclose(detector.covariance_, covariance, rtol=1e-8)


def test_the_threshold_is_that_of_the_f_distribution(rng):
    n, m = 200, 5
    detector = HotellingDetector(trim=0).fit(correlated(rng, n, m))
    assert detector.threshold_ == pytest.approx(m * (n + 1) / (n - m) * stats.f.isf(1e-4, m, n - m))


@pytest.mark.parametrize("spread", [1, 0.05])
@pytest.mark.parametrize("direction", [np.eye(8)[0] * 9, np.full(8, 3.5)])
def test_a_fifth_of_the_rows_cannot_hide_each_other(direction, spread, rng):
    X = rng.standard_normal((1000, 8))
    X[:200] = spread * X[:200] + direction
    detector = HotellingDetector().fit(X)
    assert detector.is_outlier_[:200].mean() > 0.98
    assert detector.is_outlier_[200:].sum() <= 2
    assert np.abs(detector.mean_).max() < 0.15
    assert not HotellingDetector(trim=0).fit(X).is_outlier_[:200].any()


def test_trimming_costs_clean_rows_almost_nothing(rng):
    X = correlated(rng, 2000)
    robust, plain = (HotellingDetector(trim).fit(X).outlier_scores_ for trim in (0.25, 0))
    assert_allclose(robust, plain, rtol=0.06, atol=0.05)


@pytest.mark.parametrize("skew", [0.5, 1, 2])
def test_a_skewed_table_is_not_held_to_the_normal_threshold(skew, rng):
    X = rng.lognormal(0, skew, (2000, 3))
    X[0] = 30 * X.max(axis=0)
    flags = HotellingDetector().fit(X).is_outlier_
    assert flags[0]
    assert flags.mean() < 0.01


@pytest.mark.parametrize("base", [0, 1])
@pytest.mark.parametrize(("n_off", "n_flagged"), [(10, 10), (200, 0)])
def test_rows_off_an_exact_relation_are_outliers_only_if_few(n_off, n_flagged, base, rng):
    """The last column is mostly 0, or mostly equal to the first."""
    X = rng.standard_normal((1000, 4))
    X[:, 3] = base * X[:, 0]
    X[:n_off, 3] += rng.uniform(1, 2, n_off)
    assert HotellingDetector().fit(X).is_outlier_.sum() == pytest.approx(n_flagged, abs=1)


@pytest.mark.parametrize("seed", range(3))
def test_collinear_columns_with_missing_cells_can_be_fitted(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((500, 4)) @ rng.standard_normal((4, 12))
    X[rng.random(X.shape) < 0.02] = X[:100, 2:] = np.nan
    assert np.isfinite(HotellingDetector().fit(X).outlier_scores_).all()


def test_components_are_those_of_probabilistic_pca(rng):
    X = correlated(rng, 300)
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    pca = PCA(2).fit(standard)
    detector = HotellingDetector(trim=0, n_components=2).fit(X)
    along, unbias = pca.transform(standard), 299 / 300
    t_squared = np.square(along) @ (1 / (pca.explained_variance_ * unbias))
    residual = np.square(standard - pca.inverse_transform(along)).sum(axis=1)
    assert_allclose(detector.decompose(X), [t_squared, residual], rtol=1e-7)
    expected = t_squared + residual / (pca.noise_variance_ * unbias)
    assert_allclose(detector.outlier_scores_, expected, rtol=1e-7)
    assert_allclose(detector.components_, pca.components_, atol=1e-8)
    with pytest.raises(InputError, match="n_components is 6"):
        HotellingDetector(n_components=6).fit(X)


def test_components_serve_a_table_that_is_wider_than_it_is_long(rng):
    loadings = rng.standard_normal((3, 120))
    X, fresh = (
        rng.normal(size=(n, 3)) @ loadings + rng.normal(0, 0.3, (n, 120)) for n in (60, 500)
    )
    fresh[0] = rng.permutation(fresh[0])
    flags = HotellingDetector(n_components=3).fit(X).predict(fresh) == -1
    assert flags[0]
    assert flags.mean() < 0.02


def test_a_missing_cell_adds_one_to_the_score_of_the_others(rng):
    detector = HotellingDetector().fit(correlated(rng, 200, 3))
    row = correlated(rng, 1, 3)
    expected = mahalanobis(row[:, :2], detector.mean_[:2], detector.covariance_[:2, :2]) + 1
    row[0, 2] = np.nan
    assert_allclose(detector.outlier_score(row), expected)


def test_the_reason_names_the_cell_that_breaks_a_correlation(rng):
    X = rng.standard_normal((500, 1)) + 0.1 * rng.standard_normal((500, 4))
    X[0] = [1, 1, -1, 1]
    detector = HotellingDetector().fit(X)
    assert detector.outlier_scores_.argmax() == 0
    assert detector.reasons(X[:1])[0].startswith("x2 is -1")
