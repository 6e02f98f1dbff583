import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture

from oddrows import InputError, MixtureDetector, OddrowsWarning, TooLargeError
from tests.reference import mixture as reference

capped = pytest.mark.filterwarnings("ignore:.*converge")


def clusters(rng, n_rows, n_columns=2, count=3):
    labels = rng.integers(0, count, n_rows)
    return rng.standard_normal((n_rows, n_columns)) + 9 * np.eye(count, n_columns)[labels], labels


def parameters(detector):
    return detector.weights_, detector.means_, detector.covariances_


def assert_same_parameters(found, wanted, tolerance):
    for ours, theirs in zip(found, wanted, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def plain(inference, start, **options):
    named = dict(zip(("weights_init", "means_init", "covariances_init"), start, strict=True))
    return MixtureDetector(inference, trim=0, ridge=1e-15, tol=0, **named, **options)


@capped
@given(st.integers(1, 9), st.integers(1, 3), st.sampled_from([0, 0.25]))
def test_a_step_and_its_scores_match_the_naive_version(width, count, share_missing):
    rng = np.random.default_rng([width, count])
    X = rng.standard_normal((50, width)) @ (np.eye(width) + 0.3)
    start = rng.dirichlet(np.full(count, 20)), X[:count] / 9, np.array([np.eye(width) + 2] * count)
    X[:, 1:][rng.random((50, width - 1)) < share_missing] = np.nan
    detector = plain("em", start, max_iter=1, scaling=None).fit(X)
    assert_same_parameters(parameters(detector), reference.em_step(X, *start), 1e-9)
    scores = [reference.score(row, *parameters(detector)) for row in X[:10]]
    np.testing.assert_allclose(detector.outlier_scores_[:10], scores, rtol=1e-9)


@capped
@pytest.mark.parametrize(("n_rows", "width"), [(500, 3), (30_000, 6), (900, 70)])
def test_em_matches_scikit_learn_in_the_users_units(n_rows, width, rng):
    X = 50 + clusters(rng, n_rows, width)[0] * np.geomspace(1, 9, width)
    start = np.full(3, 1 / 3), X[:3] / 2 + X.mean(0) / 2, np.array([np.diag(X.var(0) * 9)] * 3)
    theirs = GaussianMixture(
        3,
        reg_covar=0,
        tol=0,
        max_iter=4,
        init_params="random",
        weights_init=start[0],
        means_init=start[1],
        precisions_init=np.linalg.inv(start[2]),
    ).fit(X)
    ours = plain("em", start, max_iter=4).fit(X)
    assert_same_parameters(parameters(ours), parameters(theirs), 1e-7)
    np.testing.assert_allclose(ours.memberships(X), theirs.predict_proba(X), atol=1e-7)


@capped
def test_variational_steps_match_scikit_learn(rng):
    X, _ = clusters(rng, 300)
    first = GaussianMixture(5, random_state=0).fit(X)

    class FromTheSameStart(BayesianGaussianMixture):
        def _initialize_parameters(self, X, *_, **__):
            self._initialize(X, first.predict_proba(X))

    theirs = FromTheSameStart(n_components=5, reg_covar=0, tol=0, max_iter=15).fit(X)
    ours = plain("variational", parameters(first), max_iter=16, min_weight=0).fit(X)
    assert_same_parameters(parameters(ours), parameters(theirs), 1e-8)


def test_one_column_matches_mclust(expected):
    wanted = expected["noisy_signal"]
    detector = MixtureDetector("em", 2, trim=0, tol=1e-10, scaling=None)
    scores = detector.fit(np.array(wanted["values"])[:, None]).outlier_scores_
    assert -scores.sum() == pytest.approx(wanted["mixture"]["log_likelihood"], abs=1e-3)


@pytest.mark.parametrize("inference", ["em", "variational"])
@pytest.mark.parametrize("n_rows", [400, 35_000])
def test_clusters_are_found_and_scattered_outliers_flagged(inference, n_rows, rng):
    X, labels = clusters(rng, n_rows)
    angles = rng.uniform(0, 7, n_rows // 25)
    far = rng.uniform(30, 300, len(angles)) * np.array([np.cos(angles), np.sin(angles)])
    detector = MixtureDetector(inference).fit(np.vstack([X, far.T]))
    assert detector.is_outlier_[n_rows:].all()
    assert detector.is_outlier_[:n_rows].mean() < 0.005
    if inference == "em" or n_rows == 400:  # on many rows, variational Bayes prunes slowly
        assert adjusted_rand_score(labels, detector.clusters(X)) > 0.99


def test_trimming_barely_narrows_a_clean_fit_and_ignores_outliers(rng):
    X = rng.standard_normal((5000, 2))
    dirty = np.vstack([X, rng.normal(15, 1, (300, 2))])
    trimmed, distorted = (MixtureDetector("em", 1, trim=trim).fit(dirty) for trim in (0.1, 0))
    np.testing.assert_allclose(trimmed.covariances_[0], np.cov(X.T), atol=0.02)
    np.testing.assert_allclose(distorted.covariances_[0], np.cov(dirty.T, ddof=0), rtol=1e-5)


@pytest.mark.parametrize("inference", ["em", "variational"])
def test_a_far_value_does_not_get_one_of_two_components(inference, rng):
    X = np.append(rng.standard_normal(200), 50)[:, None]
    assert MixtureDetector(inference, 2).fit(X).outlier_scores_.argmax() == 200


@pytest.mark.parametrize("scaling", ["robust", None])
@pytest.mark.parametrize("share_missing", [0, 0.1])
def test_a_broken_sum_is_flagged_and_a_missing_part_is_not(scaling, share_missing, rng):
    parts = 1e6 * rng.standard_normal((600, 2))
    X = np.column_stack([parts, parts.sum(axis=1)])
    X[rng.random(X.shape) < share_missing] = np.nan
    X[0] = [5e5, 5e5, 1.2e6]
    detector = MixtureDetector(scaling=scaling).fit(X)
    assert np.nanargmax(detector.outlier_scores_) == 0
    assert detector.is_outlier_[0]
    assert detector.is_outlier_.sum() <= 3
    assert (detector.predict([[1e6, np.nan, 0], [np.nan, np.nan, 1e6]]) == 1).all()


def test_a_binary_column_does_not_collapse_a_component(rng):
    X = np.column_stack([rng.standard_normal((1000, 2)), rng.random((1000, 3)) < 0.08])
    X[0, 0] = 9
    detector = MixtureDetector().fit(X)
    assert detector.outlier_scores_.argmax() == 0
    assert detector.is_outlier_.sum() <= 10


def test_the_cap_is_reported_and_the_weight_floor_still_holds(davis):
    with pytest.warns(OddrowsWarning, match="did not converge in 2 iterations"):
        detector = MixtureDetector(max_iter=2, min_weight=0.2).fit(davis)
    assert (detector.n_iter_, detector.converged_) == (2, False)
    assert detector.weights_.min() >= 0.2
    assert detector.weights_.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 201}, "only 200 rows"),
        ({"means_init": [[1, 2, 3]]}, "means_init must hold 1 x 2"),
        ({"weights_init": [1]}, "need means_init"),
        ({"means_init": [[1, 2]], "covariances_init": [[[1, 2], [2, 1]]]}, "positive definite"),
    ],
)
def test_bad_parameters_are_refused(options, message, davis):
    with pytest.raises(InputError, match=message):
        MixtureDetector(**options).fit(davis)


def test_covariances_too_large_to_hold_are_refused(rng):
    with pytest.raises(TooLargeError, match="limit"):
        MixtureDetector(n_components=60).fit(rng.random((60, 1000)))
