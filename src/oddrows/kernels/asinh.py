"""The inverse hyperbolic sine, which NumPy vectorises only with AVX-512. Elsewhere it is slow."""

from functools import cache

import numpy as np

from oddrows.arrays import Floats
from oddrows.kernels.jit import as_input, kernel

_LN2, _ROOT_2 = 0.6931471805599453, 1.4142135623730951
# Past this, asinh(x) is ln(2x) to the last bit. Such an x is scaled down, so that none overflows.
_LARGE, _SHIFT = 2.0**40, 10
# With these bits above it, a small whole number reads as that number plus 2^52.
_BITS_OF_2_TO_52 = 0x4330000000000000


def asinh(values: Floats) -> Floats:
    """As `np.arcsinh`, within 1e-15 relative, in a new C-ordered array."""
    if _is_vectorised_by_numpy():
        return np.arcsinh(values, order="C")
    results = np.empty(np.shape(values))
    fill_asinh(as_input(values).reshape(-1), results.reshape(-1))
    return results


@cache
def _is_vectorised_by_numpy() -> bool:
    from numpy.lib.introspect import opt_func_info

    loops = opt_func_info("^arcsinh$", "float64").get("arcsinh", {})
    return any(not loop["current"].startswith("baseline") for loop in loops.values())


@kernel
def fill_asinh(values: Floats, results: Floats) -> None:
    """As ln(1 + u) = k ln 2 + 2 atanh(s), where 2^k is the power of two nearest to 1 + u."""
    for i in range(len(values)):
        size = np.abs(values[i])
        is_large = size > _LARGE
        u = size + size * size / (1 + np.sqrt(1 + size * size))
        u = size * 0.5**_SHIFT - 1 if is_large else u
        exponent = np.float64((1 + u) * _ROOT_2).view(np.int64) >> 52 & 2047
        power = np.int64(exponent << 52).view(np.float64)
        k = np.int64(exponent | _BITS_OF_2_TO_52).view(np.float64) - (2.0**52 + 1023)
        s = (u - (power - 1)) / (u + (power + 1))
        t = s * s
        low = 1 / 3 + t * (1 / 5 + t * (1 / 7 + t * (1 / 9 + t * (1 / 11))))
        high = 1 / 13 + t * (1 / 15 + t * (1 / 17 + t * (1 / 19)))
        series = t * (low + t * (t * t) * (t * t) * high)
        result = (k + (_SHIFT + 1.0) * is_large) * _LN2 + (2 * s + 2 * s * series)
        results[i] = np.copysign(result if size < np.inf else size, values[i])
