import numpy as np
import pytest
from scipy.spatial.distance import cdist

from oddrows.methods.rbf import weighted_points
from oddrows.methods.rbf.weighted_points import WeightedPoints


@pytest.mark.parametrize("shape", [(2, 1), (64, 3), (65, 2), (900, 5), (300, 70)])
def test_every_pass_agrees_with_the_full_matrix(shape, rng, monkeypatch):
    monkeypatch.setattr(weighted_points, "_BLOCK_WORK", 1)  # many blocks, in several stretches
    monkeypatch.setattr(weighted_points, "_FEWEST_BLOCK_ROWS", 7)
    points, weights = rng.normal(size=shape), rng.uniform(1, 3, shape[0])
    weighted, gamma = WeightedPoints(points, weights), 1 / shape[1]
    squares = cdist(points, points, "sqeuclidean")
    np.testing.assert_allclose(weighted.squared_distances(), squares, rtol=1e-13)
    sums = np.exp(-gamma * squares) @ weights
    np.testing.assert_allclose(weighted.sums(points, gamma, n_jobs=2), sums, rtol=1e-13)

    np.fill_diagonal(squares, np.inf)
    np.testing.assert_allclose(weighted.nearest_squares(n_jobs=2), squares.min(axis=1), rtol=1e-13)
    mutual = weighted.mutual_sums(gamma, n_jobs=3)
    np.testing.assert_allclose(mutual, np.exp(-gamma * squares) @ weights, rtol=1e-13)
    np.testing.assert_array_equal(mutual, weighted.mutual_sums(gamma, n_jobs=1))
    shift = squares.min()
    totals = [weights @ np.exp(-r * (squares - shift)) @ weights / 2 for r in (gamma, 2 * gamma)]
    np.testing.assert_allclose(weighted.pair_totals(np.array([gamma]), shift, 2).ravel(), totals)
