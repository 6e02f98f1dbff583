import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import oddrows
from oddrows.detectors.core.assessment import Assessment
from oddrows.report.slider import slider_stops
from oddrows.results import Results
from oddrows.scanning.digest import digest
from oddrows.table.adapters import as_table


def results_with(scores, threshold, certain=None):
    scores = np.array(scores, dtype=float)
    certain = np.zeros(len(scores), bool) if certain is None else np.array(certain)
    detector = oddrows.KNNDetector(threshold=threshold).fit(np.arange(9.0)[:, None])
    assessment = Assessment(scores, certain, certain, {}).at(threshold)
    return Results.of(detector, as_table(scores[:, None]), assessment)


SCORES = st.one_of(st.integers(-3, 3), st.floats(-1e300, 1e300), st.just(np.nan))


@given(
    st.lists(st.tuples(SCORES, st.booleans()), min_size=1), st.integers(-3, 3), st.integers(0, 9)
)
@example([(np.nan, False)], 0, 0)
@example([(0, False)] * 20, 0, 5)
def test_every_stop_counts_the_rows_that_it_flags(rows, threshold, n_listed):
    scores, certain = zip(*rows, strict=True)
    results = results_with(scores, threshold, certain)
    stops = slider_stops(results, n_listed)
    counts = [
        sum(score > stop.threshold or is_certain for score, is_certain in rows) for stop in stops
    ]
    assert [stop.count for stop in stops] == counts == sorted(set(counts))
    assert counts[0] == sum(certain)
    assert [stop.threshold for stop in stops if stop.is_original] == [threshold]


def test_one_extreme_score_does_not_crowd_the_stops(rng):
    results = results_with([1e300, *rng.normal(size=999)], threshold=5)
    counts = np.array([stop.count for stop in slider_stops(results, 200)])
    assert counts[:30].tolist() == list(range(30))
    assert counts[-1] == 200
    assert np.diff(counts).max() <= 5


@pytest.mark.parametrize("threshold", [0.5, 3])
def test_counts_from_a_sample_are_called_estimates(rng, threshold):
    whole = results_with(rng.normal(size=50_000), threshold)
    stops = slider_stops(digest([whole]), 2_000)
    assert any("about" in stop.text for stop in stops)
    for stop in stops:
        slack = 0.1 if "about" in stop.text else 0
        assert stop.count == pytest.approx((whole.scores > stop.threshold).sum(), rel=slack)
