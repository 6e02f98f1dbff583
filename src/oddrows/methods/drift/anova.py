"""How much groups of rows differ, beyond what sampling gives."""

from typing import NamedTuple

import numpy as np
from scipy import special

from oddrows.arrays import Bools, Floats, Ints

_LEVEL = 0.01


class BetweenVariance(NamedTuple):
    #: Of a new group's true mean about the mean of all rows; and its degrees of freedom.
    variance: float = 0.0
    df: int = 1


def between_variance(values: Floats | Bools, groups: Ints) -> BetweenVariance:
    """By one-way analysis of variance. It is 0 unless the groups differ, or rise or fall in turn.

    >>> between_variance(np.array([1.0, 2, 1, 2]), np.array([0, 0, 1, 1])).variance
    0.0
    """
    known = ~np.isnan(values)
    numbers, groups = values[known].astype(np.float64), groups[known]
    sizes = np.bincount(groups)
    means = np.bincount(groups, numbers) / sizes.clip(1)
    residuals, means, sizes = numbers - means[groups], means[sizes > 0], sizes[sizes > 0]
    n, k = len(numbers), len(sizes)
    if not 1 < k < n:
        return BetweenVariance()
    between = sizes @ (means - numbers.mean()) ** 2 / (k - 1)
    within = np.sum(residuals**2) / (n - k)
    # A steady trend is one contrast among the means, which the general test may well miss.
    times = np.arange(k) - np.average(np.arange(k), weights=sizes)
    trend = ((sizes * times) @ means) ** 2 / (sizes @ times**2)
    limits = within * special.fdtri([k - 1, 1], n - k, 1 - _LEVEL)
    if between <= within or (between <= limits[0] and trend <= limits[1]):
        return BetweenVariance()
    size = (n - sizes @ sizes / n) / (k - 1)
    return BetweenVariance((between - within) / size * (1 + 1 / k), k - 1)
