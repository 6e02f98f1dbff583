import numpy as np
import pytest
from scipy.spatial.distance import cdist

from oddrows.methods.rbf import cloud as cloud_module
from oddrows.methods.rbf.cloud import Cloud


@pytest.mark.parametrize("shape", [(2, 1), (64, 3), (65, 2), (900, 5), (300, 70)])
def test_every_pass_agrees_with_the_full_matrix(shape, rng, monkeypatch):
    monkeypatch.setattr(cloud_module, "_BLOCK_WORK", 1)  # many blocks, in several stretches
    points, weights = rng.normal(size=shape), rng.uniform(1, 3, shape[0])
    cloud, rate = Cloud(points, weights), 1 / shape[1]
    squares = cdist(points, points, "sqeuclidean")
    np.testing.assert_allclose(cloud.squared_distances(), squares, rtol=1e-13)
    sums = np.exp(-rate * squares) @ weights
    np.testing.assert_allclose(cloud.sums(points, rate, n_jobs=2), sums, rtol=1e-13)

    np.fill_diagonal(squares, np.inf)
    np.testing.assert_allclose(cloud.nearest_squares(n_jobs=2), squares.min(axis=1), rtol=1e-13)
    mutual = cloud.mutual_sums(rate, n_jobs=3)
    np.testing.assert_allclose(mutual, np.exp(-rate * squares) @ weights, rtol=1e-13)
    np.testing.assert_array_equal(mutual, cloud.mutual_sums(rate, n_jobs=1))
    shift = squares.min()
    totals = [weights @ np.exp(-r * (squares - shift)) @ weights / 2 for r in (rate, 2 * rate)]
    np.testing.assert_allclose(cloud.pair_totals(np.array([rate]), shift, 2).ravel(), totals)
