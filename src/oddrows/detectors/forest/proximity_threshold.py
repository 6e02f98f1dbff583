"""The automatic threshold for Breiman's measure.

Clean rows' scores have a tail like a power law, since a tight class has a tiny MAD. So the scores
alone allow only a high threshold, which is then lowered while the rows above it are plainly odd.
"""

from collections.abc import Callable

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.detectors.core.thresholds import just_above, tail_threshold
from oddrows.methods.grouping import group_quantiles

BREIMANS_THRESHOLD = 10.0

# A row is in a dense part if its squared proximities to its class add up to this many rows.
_DENSE_SUM = 10
# A row is isolated if that sum is this many times smaller than in all but this share of its class.
_ISOLATION, _SPARSEST_SHARE = 10, 0.02
# A row is misplaced if no more of its 10 closest rows than this are of its class.
_MOST_AGREEING = 2


def automatic_threshold(
    scores: Floats,
    sums: Floats,
    classes: Ints,
    highest: float,
    count_agreeing: Callable[[Ints], Ints],
) -> float:
    """A threshold from Breiman's up to just under `highest`, the formula's greatest score.

    `sums` are the rows' sums of squared proximities. `count_agreeing` gives, for some of the rows,
    how many of their 10 closest rows are of their class.
    """
    sparsest = group_quantiles(sums, classes, classes.max() + 1, _SPARSEST_SHARE)[0]
    is_isolated = _ISOLATION * sums < sparsest[classes]
    is_dense = (sums > _DENSE_SUM) & ~is_isolated & (scores < highest)
    tail = np.sinh(tail_threshold(np.arcsinh(scores), n_gaps=2))
    ceiling = just_above(scores.max(where=is_dense, initial=max(tail, BREIMANS_THRESHOLD)))
    ceiling = min(ceiling, -just_above(-highest))
    high = np.flatnonzero((scores > BREIMANS_THRESHOLD) & (scores < highest))
    if not (len(high) and classes.any()):
        return ceiling
    high = high[np.argsort(-scores[high], kind="stable")]
    is_odd = is_isolated[high] | ((count_agreeing(high) <= _MOST_AGREEING) & ~is_dense[high])
    # Each odd row above the threshold is a gain, and each other row an equal loss.
    n_flagged = np.append(0, np.cumsum(2 * is_odd - 1)).argmax()
    return min(ceiling, just_above(np.append(scores[high], BREIMANS_THRESHOLD)[n_flagged]))
