import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddrows.methods import projection
from tests.reference import projection as reference


def aligned(places, wanted):
    """An axis has no natural sign."""
    return places * np.sign((places * wanted).sum(axis=0))


def random_leaves(rng, n_rows, n_trees=30):
    """Each tree cuts a stretched cloud into slabs along a direction of its own."""
    points = rng.uniform(size=(n_rows, 3)) * [6, 3.5, 1]
    return np.floor(points @ rng.normal(size=(3, n_trees)) / 4 + 20).astype(np.int64)


@pytest.mark.parametrize("n_rows", [5, 60, 700])
def test_classical_scaling_matches_the_dense_version(rng, n_rows):
    leaves = random_leaves(rng, n_rows)
    wanted = reference.mds_plot(leaves)
    places = projection.classical_scaling(leaves)
    np.testing.assert_allclose(aligned(places, wanted), wanted, atol=1e-6)


@given(st.integers(2, 40), st.integers(1, 6), st.integers(0, 99))
def test_each_axis_has_the_dense_versions_length(n_rows, n_trees, seed):
    leaves = np.random.default_rng(seed).integers(0, 3, (n_rows, n_trees))
    lengths = np.linalg.norm(projection.classical_scaling(leaves), axis=0)
    np.testing.assert_allclose(
        lengths, np.linalg.norm(reference.mds_plot(leaves), axis=0), atol=1e-6
    )


def test_rows_beyond_the_landmarks_land_near_their_exact_places(rng, monkeypatch):
    monkeypatch.setattr(projection, "MOST_LANDMARKS", 350)
    leaves = random_leaves(rng, 700)
    places, wanted = projection.classical_scaling(leaves), reference.mds_plot(leaves)
    assert all(abs(np.corrcoef(places[:, i], wanted[:, i])[0, 1]) > 0.97 for i in (0, 1))


def test_memory_stays_far_under_a_square_matrix(rng, monkeypatch):
    monkeypatch.setattr(projection, "MOST_LANDMARKS", 300)
    leaves = random_leaves(rng, 6_000, n_trees=8)
    projection.classical_scaling(leaves[:5])
    tracemalloc.start()
    projection.classical_scaling(leaves)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(leaves) ** 2 / 20


def test_rows_that_share_every_leaf_share_one_place():
    assert not projection.classical_scaling(np.zeros((9, 4), np.int64)).any()


@pytest.mark.parametrize("n_columns", [2, 7, 300])
def test_principal_components_match_the_svd(rng, n_columns):
    points = rng.uniform(-1, 1, (400, n_columns)) * (0.5 + 4 / np.arange(1, n_columns + 1))
    wanted = reference.principal_components(points)
    places, directions = projection.principal_components(points)
    np.testing.assert_allclose(aligned(places, wanted), wanted, atol=1e-5)
    np.testing.assert_allclose(directions.T @ directions, np.eye(2), atol=1e-12)


def test_one_far_row_does_not_claim_a_component(rng):
    points = rng.normal(size=(1_000, 3)) * [2, 1, 0.1]
    points[0, 2] = 1e9
    _, directions = projection.principal_components(points)
    assert np.abs(directions).argmax(axis=0).tolist() == [0, 1]


def test_one_column_has_one_component():
    places, _ = projection.principal_components(np.array([[0.0], [1.0], [2.0]]))
    np.testing.assert_allclose(places, [[-1, 0], [0, 0], [1, 0]])
