"""Whether a model's misses gather in one kind of row.

Errors fall on rows of every kind. So where nearly all rows of one kind miss, as the few orders that
carry a fee do, it is the model that is wrong.
"""

import numpy as np

from oddrows.arrays import Bools, Floats, Ints

FEWEST_MISSES = 3
_LEVEL = 0.01
# A rule holds for all rows of its kind. A careless clerk's rows are only often wrong.
_NEARLY_ALL = 0.8


def concentration(
    n_misses: Ints | Floats, n_rows: Ints | Floats, share: Floats | float, n_tried: float
) -> Floats:
    """For groups of rows: above 0 if nearly all are misses, and chance cannot explain that.

    It is the log of how far Chernoff's bound on the p-value is below Bonferroni's level, where
    `share` of all rows are misses and the groups are the best of `n_tried`.

    >>> concentration(np.array([4, 20, 1]), np.array([4, 40, 1]), 0.02, 100) > 0
    array([ True, False, False])
    """
    own = (n_misses / np.maximum(n_rows, 1)).clip(1e-12, 1 - 1e-12)
    share = np.clip(share, 1e-12, 1 - 1e-12)
    divergence = own * np.log(own / share) + (1 - own) * np.log((1 - own) / (1 - share))
    are_many = (own >= np.maximum(_NEARLY_ALL, share)) & (n_misses >= FEWEST_MISSES)
    return np.where(are_many, n_rows * divergence - np.log(n_tried / _LEVEL), -np.inf)


def are_in_one_period(times: Floats, is_member: Bools) -> bool:
    """Whether these rows lie closer in time than chance allows, by any row of k x n `times`.

    Misses that do are a fault, such as a month that was billed wrongly.
    """
    for column in times:
        own = column[is_member & (column == column)]
        if len(own) > 1:
            share = np.mean((column >= own.min()) & (column <= own.max()), where=column == column)
            if share < 0.5 and len(own) * share ** (len(own) - 1) < _LEVEL:
                return True
    return False
