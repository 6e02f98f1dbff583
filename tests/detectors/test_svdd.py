import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import OneClassSVM

import oddrows
from oddrows import InputError, OddrowsWarning, SVDDDetector
from tests.reference.svdd import squared_distances_to_centre

both_kernels = pytest.mark.parametrize("kernel", ["rbf", "linear"])


def unscaled(X, **parameters):
    return SVDDDetector(scaling=None, **parameters).fit(X)


@pytest.mark.parametrize(("tol", "error"), [("auto", 1e-4), (1e-3, 1e-3), (1e-10, 1e-7)])
def test_davis_matches_libsvm(tol, error, davis, expected):
    reference = expected["davis"]
    detector = SVDDDetector(nu=0.05, gamma=0.5, tol=tol, scaling="standard").fit(davis)
    np.testing.assert_allclose(detector.outlier_scores_, reference["svdd_score"], atol=error)
    assert detector.radius_squared_ == pytest.approx(reference["svdd_radius_squared"], abs=error)
    assert detector.is_outlier_[11]


@given(
    seed=st.integers(0, 999),
    n_rows=st.integers(3, 30),
    nu=st.floats(0.01, 0.95),
    gamma=st.none() | st.floats(0.05, 2),
    decimals=st.sampled_from([0, 9]),
)
def test_the_ball_agrees_with_a_general_optimiser(seed, n_rows, nu, gamma, decimals):
    X = np.random.default_rng(seed).normal(size=(n_rows, 2)).round(decimals)
    X[0] = 4
    kernel = {"kernel": "linear"} if gamma is None else {"gamma": gamma}
    detector = unscaled(X, nu=nu, tol=1e-8, **kernel)
    distances = squared_distances_to_centre(X, nu, gamma)
    scores = detector.outlier_scores_
    np.testing.assert_allclose(scores + detector.radius_squared_, distances, atol=1e-4)
    assert np.mean(scores > 0) <= nu <= np.mean(scores > -1e-6)


@pytest.mark.parametrize(("nu", "gamma"), [(0.05, 0.3), (0.5, 0.3), (0.1, 3)])
def test_a_table_larger_than_the_working_set_matches_libsvm(nu, gamma, rng):
    X, fresh = rng.normal(size=(1500, 3)), 2 * rng.normal(size=(200, 3))
    peer = OneClassSVM(nu=nu, gamma=gamma, tol=1e-6).fit(X)
    scores = unscaled(X, nu=nu, gamma=gamma).outlier_score(fresh)
    np.testing.assert_allclose(scores, -2 * peer.decision_function(fresh) / nu / 1500, atol=5e-5)


def test_the_linear_ball_with_no_row_outside_is_the_smallest_circle():
    X = np.array([[3.0, 0], [-3, 0], [0, 1], [1, -2], [0, 0]]) + 1.7e9
    detector = unscaled(X, kernel="linear", nu=0.01)
    assert detector.radius_squared_ == pytest.approx(9)
    assert detector.support_.tolist() == [0, 1]
    assert detector.outlier_score(np.array([[0.0, 5]]) + 1.7e9) == pytest.approx(25 - 9)


@both_kernels
@pytest.mark.parametrize("nu", [0.001, 0.01, 0.1, 1])
@pytest.mark.parametrize("limit", [None, 100])
def test_rows_on_the_boundary_are_inside(kernel, nu, limit, rng):
    X = rng.normal(size=(300, 10))
    detector = SVDDDetector(nu=nu, kernel=kernel, threshold=0, max_reference_rows=limit).fit(X)
    assert detector.is_outlier_.mean() <= nu
    np.testing.assert_array_equal(detector.outlier_score(X), detector.outlier_scores_)
    assert bool(detector.notes_) == bool(limit)


@both_kernels
def test_an_offset_and_the_row_order_change_nothing(kernel, rng):
    X, order = rng.integers(0, 9, (900, 4)).astype(float), rng.permutation(900)
    settings = {"kernel": kernel, "nu": 0.1, "tol": 1e-7}
    scores = unscaled(X, **settings).outlier_scores_
    np.testing.assert_array_equal(unscaled(X[order], **settings).outlier_scores_, scores[order])
    np.testing.assert_allclose(unscaled(X + 1.7e9, **settings).outlier_scores_, scores, atol=1e-6)


@both_kernels
@pytest.mark.parametrize("far", [100, 1e12])
def test_a_far_row_is_first_and_flagged_in_a_tiny_table(kernel, far, rng):
    detector = SVDDDetector(kernel=kernel).fit(np.vstack([rng.normal(size=(11, 2)), [far, far]]))
    assert detector.outlier_scores_.argmax() == 11
    assert detector.is_outlier_.nonzero()[0].tolist() == [11]


def test_support_vectors_are_training_rows_in_their_own_units(davis):
    davis[0] = np.nan
    detector = SVDDDetector(nu=0.05).fit(davis)
    np.testing.assert_array_equal(detector.support_vectors_, davis[detector.support_])
    assert set(np.flatnonzero(detector.outlier_scores_ > 0)) < set(detector.support_)
    assert detector.outlier_scores_[detector.support_].min() > -1e-4


def test_a_solver_that_reaches_its_cap_says_so(rng):
    with pytest.warns(OddrowsWarning, match="did not converge in 3 iterations"):
        detector = SVDDDetector(nu=0.05, max_iter=3).fit(rng.normal(size=(300, 4)))
    assert detector.n_iter_ == 3
    assert "raise max_iter" in detector.notes_[0]
    assert np.mean(detector.outlier_scores_ > 0) <= 0.05


def test_a_tolerance_finer_than_floats_ends_with_a_warning(rng):
    with pytest.warns(OddrowsWarning, match="did not converge"):
        SVDDDetector(gamma=1, tol=1e-300, max_iter=50_000).fit(rng.normal(size=(100, 4)))


@pytest.mark.parametrize("parameters", [{}, {"kernel": "linear"}, {"nu": 0.01, "gamma": 0.1}])
def test_p_values_are_calibrated(parameters, rng):
    def shares():
        detector = SVDDDetector(**parameters).fit(rng.normal(size=(500, 10)))
        return np.mean(detector.p_values(rng.normal(size=(2000, 10)))[:, None] <= [0.01, 0.1], 0)

    np.testing.assert_allclose(np.mean([shares() for _ in range(8)], 0), [0.01, 0.1], rtol=0.4)


@both_kernels
def test_a_model_file_keeps_the_ball(kernel, davis, tmp_path):
    detector = SVDDDetector(kernel=kernel).fit(davis)
    oddrows.save(detector, tmp_path / "model")
    loaded = oddrows.load(tmp_path / "model")
    for name in ("radius_squared_", "support_", "support_vectors_", "nu_", "gamma_", "n_iter_"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(detector, name))
    np.testing.assert_array_equal(loaded.outlier_score(davis), detector.outlier_scores_)


@pytest.mark.parametrize("parameter", [{"nu": 0}, {"nu": 1.5}, {"kernel": "poly"}, {"gamma": -1}])
def test_a_bad_parameter_is_refused(parameter, davis):
    with pytest.raises(InputError, match=f"{next(iter(parameter))} must be"):
        SVDDDetector(**parameter).fit(davis)
