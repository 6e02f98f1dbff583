"""Guards what `lanes` takes from Numba's low-level API. Run it before raising Numba's bound."""

import numba
import numpy as np
import pytest

from oddrows.kernels import lanes


@numba.njit
def every_operation(table, results):
    x, y = lanes.load(table, 0), lanes.load(table, 1)
    lanes.prefetch(table, 1_000)
    lanes.store(results, 0, x * y + x - 2)
    lanes.store(results, 1, lanes.root(lanes.magnitude(x)) + lanes.magnitude(y))
    lanes.store(results, 2, lanes.maximum(x, y) - lanes.minimum(x, 0))
    lanes.store(results, 3, lanes.one_if_at_most(x, y) + lanes.filled(x, 3))
    lanes.store(results, 4, lanes.replace_where_above(lanes.minimum(x, 0), 0, 7, y, 0))
    return lanes.at_most(x, y), lanes.count_bits(lanes.at_most(x, y))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lanes_agree_with_numpy(dtype, rng):
    x, y = table = rng.normal(size=(2, lanes.LANES)).astype(dtype)
    results = lanes.aligned_empty((5, lanes.LANES), dtype)
    bits, count = every_operation(table, results)
    expected = [x * y + x - 2, abs(x) ** 0.5 + abs(y), np.fmax(x, y) - np.fmin(x, 0), (x <= y) + 3]
    expected.append(np.where((x >= 0) & (y > 0), 7, np.fmin(x, 0)))
    np.testing.assert_allclose(results, expected, atol=1e-6)
    assert (bits, count) == (sum(2 ** np.flatnonzero(x <= y)), (x <= y).sum())
