import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from oddrows.methods.drift.regressions import PairedFeatures
from oddrows.methods.drift.two_sample import TwoSampleTests, excess_p_value, ks_distance


@given(st.integers(0, 40), st.integers(40, 500), st.integers(0, 30), st.integers(30, 300))
def test_an_excess_has_the_beta_binomials_tail(count_before, n_before, count, n):
    expected = stats.betabinom.sf(count - 1, n, count_before + 0.5, n_before - count_before + 0.5)
    found = excess_p_value(count_before, n_before, count, n)
    assert found == pytest.approx(expected, rel=1e-6, abs=1e-11)


def test_the_distance_is_kolmogorovs(rng):
    first, second = rng.integers(9, size=200) * 1.0, rng.normal(5, 2, 70).round()
    expected = stats.ks_2samp(first, second).statistic
    assert ks_distance(np.r_[first, np.nan], second) == pytest.approx(expected)


@pytest.mark.parametrize("drift", [0, 0.5])
def test_false_alarms_come_at_the_stated_level_with_or_without_drift(drift, rng):
    tests = TwoSampleTests.of(np.arange(1_000), 100, level=0.05)
    segments = rng.normal(size=(400, 11, 100)) + drift * rng.normal(size=(400, 11, 1))
    alarms = [tests.mean_differs(each[:10].ravel(), each[10]) for each in segments]
    assert 0.02 < np.mean(alarms) < 0.08


@pytest.fixture
def features(rng):
    values = rng.normal(size=(90, 4)) @ rng.normal(size=(4, 4))
    return PairedFeatures.of(values[:60], values[60:], np.arange(4))


def test_each_residual_is_that_of_a_regression_without_its_row(features):
    before, after, _ = features.all_residuals()

    def weights(rows, j):
        others = np.delete(rows, j, axis=1)
        return np.linalg.solve(others.T @ others + np.eye(3), others.T @ rows[:, j])

    for j in range(4):
        row, rest = features.before[0], features.before[1:]
        assert_allclose(before[0, j], row[j] - np.delete(row, j) @ weights(rest, j))
        predicted = np.delete(features.after, j, axis=1) @ weights(features.before, j)
        assert_allclose(after[:, j], features.after[:, j] - predicted)


def test_the_gain_of_an_exchange_is_the_fall_in_mean_squared_distance(features):
    precision = 60 * np.linalg.inv(features.before.T @ features.before + np.eye(4))
    plain, exchanged = (
        np.mean([row @ precision @ row for row in features.after[:, order]])
        for order in ([0, 1, 2, 3], [0, 3, 2, 1])
    )
    assert features.exchange_gains()[1, 3] == pytest.approx(plain - exchanged)
