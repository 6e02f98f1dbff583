"""Elementary functions that the compiler can vectorise, as it cannot those of `math`."""

import numpy as np

from oddrows.kernels.jit import subroutine

_LOG2_E = 1.4426950408889634
# ln 2 in two parts, of which the first times any exponent is exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
# Adding this rounds to a whole number, and leaves it in the low bits as a biased exponent.
_ROUNDER = 1.5 * 2**52 + 1023
# Products of subnormal numbers are slow, so results stop well short of them.
_FLOOR = -600.0


# The flag is explicit because a caller's "reassoc" would be inherited, and cancel the rounder.
@subroutine(fastmath={"contract"})
def exp(x: float) -> float:
    """e to the x, within 1e-15 relative, for x up to 709. Exactly 0 below -600 and for -inf."""
    rounded = x * _LOG2_E + _ROUNDER
    power = rounded - _ROUNDER
    rest = x - power * _LN2_HIGH - power * _LN2_LOW
    # (e^rest - 1) / rest, interpolated at Chebyshev nodes for |rest| <= ln(2) / 2.
    series = 2.762165190148402e-07
    series = series * rest + 2.7634532585700476e-06
    series = series * rest + 2.4801517968128185e-05
    series = series * rest + 0.00019841186621014805
    series = series * rest + 0.0013888888919382167
    series = series * rest + 0.008333333369935065
    series = series * rest + 0.04166666666661973
    series = series * rest + 0.1666666666661033
    series = series * rest + 0.5000000000000001
    series = series * rest + 1.0000000000000013
    two_to_power = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
    return 0.0 if x < _FLOOR else (series * rest + 1.0) * two_to_power
