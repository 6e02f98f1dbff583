"""The automatic threshold: a row is rare only if it stands clear of the tail of the scores."""

import math

import numpy as np

from oddrows.arrays import Floats

#: How far a lone rare row's score is above the tail: its odds are 20 times as high.
CLEARANCE = 3.0
# A few rows leave wide gaps by chance, so a table of this many needs twice the clearance.
_FEW_ROWS = 30
#: Rows that only share a rare value, such as a 0/1 flag, can be clear of the rest up to here.
LEAST_THRESHOLD = 3 * CLEARANCE
#: A group of more rows than this is a part of the table, however far it lies from the rest.
MOST_RARE_SHARE = 0.05
_FALSE_DISCOVERY_RATE = 0.25


def automatic_threshold(scores: Floats) -> float:
    """Clear of the end of the tail: where it breaks off, or where it should end if that is lower.

    >>> scores = np.random.default_rng(0).exponential(0.5, 1000)
    >>> int((scores > automatic_threshold(scores)).sum())
    0
    >>> scores[:30] += 12
    >>> int((scores > automatic_threshold(scores)).sum())
    30
    """
    descending = np.sort(scores)[::-1]
    clearance = CLEARANCE * (1 + _FEW_ROWS / len(scores))
    most = min(math.ceil(MOST_RARE_SHARE * len(scores)), len(scores) - 1)
    # An exponential tail rises by its scale each time that the rows above it shrink by a factor e.
    scale = (descending[most] - descending[min(4 * most, len(scores) - 1)]) / math.log(4)
    expected_end = descending[most] + scale * math.log(most + 1)
    # Scores lie closer together further down the tail, so a break below several rows needs less.
    n_above = np.arange(most + 1)
    clear_of = descending[: most + 1] + clearance / np.sqrt(n_above.clip(1, 4))
    n_rare = n_above[1:][descending[:most] > clear_of[1:]].max(initial=0)
    return float(max(LEAST_THRESHOLD, min(expected_end + clearance, clear_of[n_rare])))


def count_beyond_tail(scores: Floats) -> int:
    """The most top scores, up to 3 in 10, of which the tail would explain only a small share.

    The tail is exponential. It is fitted from the 40% to the 70% point, below any outliers.

    >>> scores = np.random.default_rng(0).exponential(0.5, 1000)
    >>> count_beyond_tail(scores) < 5
    True
    >>> scores[:100] += 4
    >>> 100 <= count_beyond_tail(scores) < 200
    True
    """
    descending, n_top = np.sort(scores)[::-1], 3 * len(scores) // 10
    scale = (descending[n_top] - descending[2 * n_top]) / math.log(2)
    if not scale:
        return 0
    n_above = np.arange(1, n_top + 1)
    expected = n_top * np.exp((descending[n_top] - descending[:n_top]) / scale)
    return int(n_above[expected <= _FALSE_DISCOVERY_RATE * n_above].max(initial=0))
