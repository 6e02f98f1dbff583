import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from oddrows import InputError, NoisyNormalDetector, OddrowsWarning
from tests.reference.mixture import em_step

START = {"weights_init": [0.5, 0.5], "means_init": [5, -5], "sds_init": [1, 5]}


@pytest.fixture
def noisy(expected):
    return np.array(expected["noisy_signal"]["values"])[:, None]


@pytest.mark.parametrize("start", [{}, START])
def test_the_fit_matches_mclust(start, noisy, expected):
    wanted = expected["noisy_signal"]["mixture"]
    detector = NoisyNormalDetector(**start).fit(noisy)
    for name in ("weights", "means", "sds"):
        np.testing.assert_allclose(getattr(detector, f"{name}_")[0, ::-1], wanted[name], atol=1e-3)
    terms = detector.weights_ * norm.pdf(noisy, detector.means_, detector.sds_)
    assert np.log(terms.sum(axis=1)).sum() == pytest.approx(wanted["log_likelihood"], abs=1e-3)
    np.testing.assert_allclose(detector.memberships(noisy)[:, 0], terms / terms.sum(1)[:, None])
    z = (noisy[:, 0] - detector.means_[0, 0]) / detector.sds_[0, 0]
    np.testing.assert_allclose(detector.outlier_scores_, z**2)


@pytest.mark.filterwarnings("ignore::oddrows.OddrowsWarning")
@given(st.integers(0, 1000))
def test_the_history_is_the_start_and_then_plain_em_steps(seed):
    X = np.random.default_rng(seed).normal(1, 3, (20, 1))
    (history,) = NoisyNormalDetector(max_iter=1, **START).fit(X).history_
    weights, means, sds = (np.array(values, float) for values in START.values())
    np.testing.assert_allclose(np.array(history)[:, 0], [weights, means, sds])
    weights, means, variances = em_step(X, weights, means[:, None], sds[:, None, None] ** 2)
    wanted = [weights, means.ravel(), np.sqrt(variances.ravel())]
    np.testing.assert_allclose(np.array(history)[:, 1], wanted, rtol=1e-8)


def test_it_can_stop_when_no_row_changes_component(noisy):
    (history,) = NoisyNormalDetector(stop="assignments", **START).fit(noisy).history_
    steps = zip(*history, strict=True)
    components = [(w * norm.pdf(noisy, m, s)).argmax(axis=1) for w, m, s in steps]
    moved = np.diff(components[:-1], axis=0).any(axis=1)
    assert moved.tolist() == [True] * (len(moved) - 1) + [False]


def test_columns_are_fitted_one_by_one_on_their_present_cells(noisy, rng):
    X = np.column_stack([noisy, rng.permutation(noisy) * 100])
    X[:30, 1] = np.nan
    together = NoisyNormalDetector().fit(X)
    first, second = (NoisyNormalDetector().fit(part) for part in (X[:, :1], X[30:, 1:]))
    np.testing.assert_allclose(together.sds_, np.vstack([first.sds_, second.sds_]))
    added = first.outlier_scores_ + np.append(np.ones(30), second.outlier_scores_)
    np.testing.assert_allclose(together.outlier_scores_, added)
    np.testing.assert_allclose(together.memberships(X)[0, 1], together.weights_[1])


def test_normal_values_have_no_noise_component(rng):
    X = rng.normal(5, 2, (2000, 3))
    detector = NoisyNormalDetector().fit(X)
    np.testing.assert_array_equal(detector.weights_, [[1, 0]] * 3)
    np.testing.assert_allclose(detector.sds_[:, 0], X.std(axis=0))


def test_a_narrow_component_under_a_tenth_is_not_the_signal(rng):
    X = np.append(rng.normal(0, 1, 950), rng.normal(8, 0.01, 50))[:, None]
    detector = NoisyNormalDetector(means_init=[8, 0]).fit(X)
    assert detector.signal_.tolist() == [1]
    assert detector.is_outlier_[950:].all()


def test_noise_far_from_the_signal_is_flagged_however_common(noisy):
    flags, gaps = NoisyNormalDetector().fit(noisy).is_outlier_, np.abs(noisy[:, 0] - 3)
    assert flags[gaps > 2.5].all()
    assert not flags[gaps < 1.5].any()


@pytest.mark.parametrize("kind", ["uniform", "clusters", "lognormal", "mostly zero"])
def test_a_columns_own_shape_is_not_flagged_as_noise(kind, rng):
    shape = (2000, 3)
    X = {
        "uniform": rng.random(shape),
        "clusters": rng.normal(8 * rng.integers(0, 3, shape)),
        "lognormal": rng.lognormal(size=shape),
        "mostly zero": rng.normal(size=shape) * (rng.random(shape) < 0.3),
    }[kind]
    assert NoisyNormalDetector().fit(X).is_outlier_.mean() <= 0.01


def test_the_cap_is_reported(noisy):
    with pytest.warns(OddrowsWarning, match="'x0' did not converge in 3 iterations"):
        assert NoisyNormalDetector(max_iter=3).fit(noisy).n_iter_.tolist() == [3]


@pytest.mark.parametrize("bad", [{"means_init": [1]}, {"sds_init": [1, 0]}, {"means_init": ["a"]}])
def test_bad_starting_values_are_refused_by_name(bad, noisy):
    with pytest.raises(InputError, match=f"{next(iter(bad))} must hold 1 x 2"):
        NoisyNormalDetector(**bad).fit(noisy)


def test_the_tail_of_an_exponential_column_is_no_background(rng):
    assert NoisyNormalDetector().fit(rng.exponential(size=(2000, 3))).is_outlier_.mean() < 0.02


def test_one_extreme_value_does_not_take_the_noise_component(rng):
    values = np.append(rng.normal(3, 0.5, 600), rng.normal(0, 3, 400))[:, None]
    usual, detector = (NoisyNormalDetector().fit(X) for X in (values, np.vstack([values, [1e4]])))
    np.testing.assert_allclose(detector.sds_, usual.sds_, rtol=1e-2)
    assert detector.outlier_scores_.argmax() == 1000
