"""Whether a model's misses gather in one kind of row.

Errors fall on rows of every kind. So where the misses gather, as in the few orders that carry a
fee, it is the model that is wrong.
"""

import numpy as np

from oddrows.arrays import Floats

_LEVEL = 0.01
#: With a smaller share of misses than this, a group may just be entered less carefully.
MANY = 1 / 3


def concentration(
    n_misses: Floats, n_rows: Floats, share: float, n_tried: float, least: float = MANY
) -> Floats:
    """For groups of rows: above 0 if a share `least` are misses, and chance cannot explain that.

    It is the log of how far Chernoff's bound on the p-value is below Bonferroni's level, where
    `share` of all rows are misses and the groups are the best of `n_tried`.

    >>> concentration(np.array([4, 4, 1]), np.array([4, 40, 1]), 0.02, 100) > 0
    array([ True, False, False])
    """
    own = (n_misses / np.maximum(n_rows, 1)).clip(1e-12, 1 - 1e-12)
    share = min(share, 1 - 1e-12)
    divergence = own * np.log(own / share) + (1 - own) * np.log((1 - own) / (1 - share))
    are_many = (own >= max(least, share)) & (n_misses > 1)
    return np.where(are_many, n_rows * divergence - np.log(n_tried / _LEVEL), -np.inf)
