"""Sentinels: the numbers and dates that people write in place of a missing value."""

import numpy as np

from oddrows.arrays import Bools, Floats

_NINES = [10.0**k - 1 for k in range(2, 16)] + [99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]
_INTEGER_LIMITS = [-(2.0**31), -32768.0, 32767.0, 65535.0, 2.0**31 - 1, 2.0**32 - 1]
_NUMBERS = np.array(sorted([0, -1, -9, *_NINES, *np.negative(_NINES), *_INTEGER_LIMITS]))
# The first and last days of Excel, Unix and SQL, and the usual ways to write "never".
_DAYS = (
    "0001-01-01 1753-01-01 1800-01-01 1899-12-30 1899-12-31 1900-01-01 1901-01-01 1904-01-01 "
    "1970-01-01 2099-01-01 2099-12-31 2999-01-01 2999-12-31 9999-01-01 9999-12-31"
)
_DATES = np.array(_DAYS.split(), "datetime64[D]").astype(np.float64)


def common_sentinels(is_date: bool) -> Floats:
    """In rising order. Dates are days since 1970."""
    return _DATES if is_date else _NUMBERS


def is_common_sentinel(values: Floats | float, is_date: bool) -> Bools:
    """Whether each value is one of the `common_sentinels`.

    >>> is_common_sentinel(np.array([-999, 998, 0.0]), is_date=False)
    array([ True, False,  True])
    """
    known = common_sentinels(is_date)
    return known.take(known.searchsorted(values), mode="clip") == values
