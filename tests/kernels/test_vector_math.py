import numpy as np

from oddrows.kernels.jit import REORDER, kernel
from oddrows.kernels.vector_math import exp


@kernel(fastmath=REORDER)
def exponentials(values):
    results = np.empty(len(values))
    for i in range(len(values)):
        results[i] = exp(values[i])
    return results


def test_exp_is_accurate_even_in_a_kernel_that_may_reorder_sums(rng):
    values = np.concatenate([rng.uniform(-600, 709, 50_000), rng.normal(size=50_000)])
    np.testing.assert_allclose(exponentials(values), np.exp(values), rtol=1e-15)


def test_exp_is_one_at_zero_and_zero_far_below():
    values = np.array([0.0, -601, -1e4, -1e300, -np.inf])
    assert exponentials(values).tolist() == [1, 0, 0, 0, 0]
