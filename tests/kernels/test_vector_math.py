import numpy as np

from oddrows.kernels.asinh import asinh, fill_asinh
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


def test_asinh_agrees_with_numpy_and_does_not_depend_on_its_place():
    rng = np.random.default_rng(0)
    edges = [0.0, -0.0, np.inf, -np.inf, np.nan, 2.0**40, np.finfo(float).max, 1e-300]
    sizes = 10 ** np.append(rng.uniform(-300, 308, 20_000), rng.uniform(-3, 14, 20_000))
    values = np.append(edges, sizes * rng.choice([-1, 1], len(sizes)))
    found, alone = np.empty(len(values)), np.empty((100, 1))
    fill_asinh(values, found)
    np.testing.assert_allclose(found, np.arcsinh(values), rtol=1e-15, atol=0)
    for i, each in enumerate(alone):
        fill_asinh(values[i : i + 1], each)
    np.testing.assert_array_equal(alone[:, 0], found[:100])
    np.testing.assert_allclose(asinh(values.reshape(4, -1).T), found.reshape(4, -1).T, rtol=1e-15)
