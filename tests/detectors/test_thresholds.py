import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

import oddrows
from oddrows.detectors.core import thresholds
from oddrows.detectors.core.calibration import benjamini_hochberg, conformal_p_values

tied_scores = st.lists(st.integers(-3, 6), min_size=2, max_size=40).map(lambda v: np.array(v) / 3)


@given(tied_scores, st.floats(0, 0.99))
def test_no_other_cut_comes_nearer_to_the_share(scores, share):
    flagged = (scores > thresholds.threshold_for_share(scores, share)).sum()
    possible = [len(scores), *((scores > cut).sum() for cut in scores)]
    wanted = share * len(scores)
    assert abs(flagged - wanted) <= min(abs(count - wanted) for count in possible) + 1e-5


def test_without_ties_the_cut_is_the_percentile(rng):
    scores = rng.random(200)
    assert thresholds.threshold_for_share(scores, 0.01) == pytest.approx(np.percentile(scores, 99))


@given(tied_scores, st.integers(1, 50))
def test_the_top_rows_are_flagged_with_their_ties(scores, count):
    last = sorted(scores, reverse=True)[:count][-1]
    np.testing.assert_array_equal(
        scores > thresholds.threshold_for_count(scores, count), scores >= last
    )


@given(tied_scores, tied_scores)
def test_p_values_count_the_scores_at_least_as_high(scores, calibration):
    counted = [(1 + (calibration >= score).sum()) / (1 + len(calibration)) for score in scores]
    np.testing.assert_allclose(conformal_p_values(scores, np.sort(calibration)), counted)


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5])
def test_discoveries_match_scipy(rate, rng):
    p_values = rng.random(300) ** 3
    flags = benjamini_hochberg(p_values, rate)
    np.testing.assert_array_equal(flags, false_discovery_control(p_values) <= rate)


def test_few_discoveries_are_false(rng):
    detector = oddrows.KNNDetector().fit(rng.standard_normal((4000, 3)))
    fresh = rng.standard_normal((2000, 3))
    assert not detector.discoveries(fresh, fdr=0.1).any()
    fresh[:200] += 4
    flags = detector.discoveries(fresh, fdr=0.1)
    assert flags[:200].mean() > 0.95
    assert flags[200:].sum() <= 0.15 * flags.sum()
