import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from oddrows.methods.neighbours.search import NeighbourSearch
from tests.reference import neighbours as reference

# Each turns normal rows into a table on which float32 alone would go wrong.
HARD = {
    "plain": lambda X, rng: X,
    "offset": lambda X, rng: X + 1.7e12 * (np.arange(X.shape[1]) == 0),
    "far row": lambda X, rng: np.vstack([X[:1] + 1e12, X[1:]]),
    "far half": lambda X, rng: X + 1e9 * (X[:, :1] > 0),
    "scales": lambda X, rng: X * np.geomspace(1e9, 1e-9, X.shape[1]),
    "tiny": lambda X, rng: X * 1e-60,
    "grid": lambda X, rng: X.round(),
    "copies": lambda X, rng: X[rng.integers(1 + len(X) // 10, size=len(X))],
    "near copies": lambda X, rng: X[rng.integers(3, size=len(X))] + 1e-9 * X,
    "every magnitude": lambda X, rng: X * 10.0 ** rng.integers(-60, 60, X.shape),
    "past float32": lambda X, rng: X * 10.0 ** np.where(X > 1.5, 60 * rng.random(X.shape) + 20, 0),
}


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize("n_columns", [1, 3, 27])
def test_answers_are_exact_on_hard_tables(kind, metric, n_columns, rng):
    rows = HARD[kind](rng.standard_normal((1530, n_columns)), rng)
    X, queries = rows[:1500], np.vstack([rows[:30], rows[1500:]])
    search = NeighbourSearch(X, metric == "manhattan")
    for new in (False, True):
        wanted = reference.kth_distance(X, queries, 7, metric, new)
        assert_allclose(search.kth_distance(queries, 7, new, 1), wanted, rtol=1e-14)
    own = search.kth_distance(None, 7, False, 1)[search.places[:30]]
    assert_allclose(own, reference.kth_distance(X, X[:30], 7, metric), rtol=1e-14)
    for radius in np.quantile(wanted, [0.1, 0.9]) * [1.0123, 4.321]:
        wanted_counts = reference.count_within(X, queries, radius, metric)
        assert_array_equal(search.count_within(queries, radius, False, 1), wanted_counts)


@given(st.integers(2, 300), st.integers(1, 15), st.floats(0, 1), st.sampled_from(list(HARD)))
def test_any_shape_and_k_agree_with_the_definition(n_rows, n_columns, share, kind):
    rng = np.random.default_rng(n_rows)
    X = HARD[kind](rng.standard_normal((n_rows + 3, n_columns)), rng)
    k = 1 + int(share * (n_rows - 2))
    found = NeighbourSearch(X[3:], False).kth_distance(X[:40], k, False, 1)
    assert_allclose(found, reference.kth_distance(X[3:], X[:40], k), rtol=1e-14)


@pytest.mark.parametrize("radius", [0, 1, 2**0.5, 5, 1e25, 1e300])
def test_a_row_exactly_at_the_radius_counts(radius, rng):
    X = np.vstack([np.full((1, 2), 1e28), rng.integers(20, size=(900, 2))])
    search = NeighbourSearch(X, False)
    counts = search.count_within(None, radius, False, 1)[search.places]
    assert_array_equal(counts[:200], reference.count_within(X, X[:200], radius))


@pytest.mark.parametrize("kind", ["offset", "far row", "far half", "scales", "near copies"])
def test_rounding_does_not_make_candidate_lists_long(kind, rng):
    search = NeighbourSearch(HARD[kind](rng.standard_normal((6000, 3)), rng), False)
    lengths = search.summarise(None, lambda near: np.diff(near.starts), 1, k=10)
    assert lengths.mean() < 15


def test_a_row_that_ties_with_all_others_lists_them_all(rng):
    X = rng.standard_normal((20_000, 2))
    far = np.array([[1e30, 0], [0, 0], [0, 1e30]])
    lengths = NeighbourSearch(X, False).summarise(far, lambda near: np.diff(near.starts), 1, k=3)
    assert lengths.tolist() == [20_000, 4, 20_000]


def test_threads_and_blocks_change_nothing(rng):
    X = rng.standard_normal((10_000, 2))
    search = NeighbourSearch(X, False)
    own = search.kth_distance(None, 5, False, 1)[search.places]
    assert_array_equal(search.kth_distance(X, 5, False, 3), own)
