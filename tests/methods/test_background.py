import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from oddrows.kernels.similar import find_similar
from oddrows.methods.background.filling import Imputer
from oddrows.methods.background.sample import BackgroundSample
from oddrows.methods.ordered import typical_values

seeds = st.integers(0, 10_000).map(np.random.default_rng)


def with_gaps(rng, values):
    return np.where(rng.random(values.shape) < 0.2, np.nan, values)


def slow_distance(row, other, categorical):
    gaps = np.where(categorical, 2.0 * (row != other), np.abs(row - other))
    gaps = np.nan_to_num(gaps, nan=2)[~np.isnan(row)]
    return np.where(gaps < 2, gaps, 2 + 0.05 * (gaps - 2)).sum()


@given(seeds)
def test_the_most_similar_background_rows_are_found(rng):
    size = rng.choice([6, 30, 200])
    rows, background = (with_gaps(rng, rng.integers(0, 9, (n, 4))).astype("f4") for n in (5, size))
    categorical = np.array([True, False, False, False])
    penalties, left_out = rng.choice([0, 3], (2, size)).astype("f4"), rng.integers(-1, 1, 5)
    compiled = np.zeros((5, 6), np.int64)
    find_similar(rows, background.T.copy(), categorical, penalties, left_out, compiled)
    for row, penalty, found in zip(rows, penalties[left_out], compiled, strict=True):
        distances = penalty + [slow_distance(row, other, categorical) for other in background]
        np.testing.assert_allclose(distances[found], np.sort(distances)[:6], rtol=1e-5)


def test_typical_values_are_medians_and_commonest_categories():
    group = np.array([[1, 0, np.nan], [2, 1, np.nan], [np.nan, 3, np.nan], [9, 3, np.nan]])
    typical = typical_values(group[None], np.array([False, True, True]))
    np.testing.assert_array_equal(typical, [[2, 3, np.nan]])


def test_a_missing_cell_follows_clusters_and_sums(rng):
    parts = rng.standard_normal((2000, 2)) + rng.choice([-20, 20], (2000, 1))
    truth = np.column_stack([parts, parts.sum(axis=1)])
    values = truth.copy()
    values[:50, 2] = values[50:100, 0] = np.nan
    background = BackgroundSample.draw(values, np.zeros(3, bool), seed=0)
    filled = Imputer(background).fill(values, np.isnan(values), n_jobs=1)
    assert np.quantile(np.abs(filled - truth)[np.isnan(values)], 0.95) < 0.05
