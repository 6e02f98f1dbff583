"""From scores to flags. A row is flagged when its score is above the threshold."""

from collections.abc import Callable

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.ordered import TIE, interpolated_quantile
from oddrows.methods.points import thin_ties

_FEW_SHARE = 0.003


def threshold_for_share(scores: Floats, share: float, counts: Floats | None = None) -> float:
    """The threshold that flags `share` of the rows: their percentile, unless that splits a tie.

    A group tied at the threshold is flagged whole if that brings the share nearer to the request.
    With `counts`, the scores are ascending and each stands for so many rows.
    """
    ordered, rows_under = np.sort(scores), _rows_under(len(scores), counts)
    steps = np.flatnonzero(np.diff(ordered) > tie_margin(ordered[1:])) + 1
    choices, n_rows = np.concatenate(([len(ordered)], steps[::-1], [0])), rows_under[-1]
    kept = choices[np.argmin(np.abs(rows_under[choices] - (1 - share) * n_rows).round(6))]
    if kept == len(ordered):
        return just_above(ordered[-1])
    if kept == 0:
        return -just_above(-ordered[0])
    highest_kept, lowest_flagged = ordered[kept - 1], ordered[kept]
    part_way = np.clip((1 - share) * (n_rows - 1) - (rows_under[kept] - 1), 0, 1)
    percentile = (1 - part_way) * highest_kept + part_way * lowest_flagged
    if just_above(highest_kept) < percentile < -just_above(-lowest_flagged):
        return float(percentile)
    return float(highest_kept / 2 + lowest_flagged / 2)


def threshold_for_count(scores: Floats, count: int, counts: Floats | None = None) -> float:
    """The threshold that flags the `count` highest rows, and any that tie with the last of them."""
    ordered, rows_under = np.sort(scores), _rows_under(len(scores), counts)
    n_rows = rows_under[-1]
    last = ordered[np.searchsorted(rows_under, max(n_rows - count, 0), "right") - 1]
    n_kept = rows_under[np.searchsorted(ordered, -just_above(-last), "right")]
    return threshold_for_share(ordered, 1 - n_kept / n_rows, counts)


def _rows_under(n_scores: int, counts: Floats | None) -> Floats:
    """How many rows come before each of the ascending scores, and then how many there are."""
    return np.arange(n_scores + 1.0) if counts is None else np.append(0, np.cumsum(counts))


def tail_threshold(scores: Floats, n_gaps: float = 4.5) -> float:
    """A threshold that clean rows rarely pass: `n_gaps` times the 50%-90% gap beyond the 90% point.

    If scores have an exponential tail, the default leaves about 1 clean row in 14,000 above it.
    Up to a tenth of the rows can be outliers without moving it far.
    """

    def beyond_tail(some: Floats) -> float:
        middle, upper = (interpolated_quantile(some, share) for share in (0.5, 0.9))
        return just_above(upper + n_gaps * (upper - middle))

    return allowing_for_copies(beyond_tail, scores)


def allowing_for_copies(threshold_of: Callable[[Floats], float], scores: Floats) -> float:
    """The scores' threshold, raised if it flags many rows only because most others are copies."""
    threshold = threshold_of(scores)
    if flags_few(scores, threshold, few_rows=4):
        return threshold
    return max(threshold, threshold_of(thin_ties(scores)))


def flags_few(scores: Floats, threshold: float, few_rows: int) -> bool:
    """Whether the flagged rows are few enough, in number or in share, to all be outliers."""
    return bool(np.count_nonzero(scores > threshold) <= max(few_rows, _FEW_SHARE * len(scores)))


def just_above(score: float) -> float:
    """A threshold that `score` stays under, however it is rounded."""
    return float(score + tie_margin(np.asarray(score)))


def tie_margin(scores: Floats) -> Floats:
    return TIE * np.abs(scores) + np.finfo(float).tiny
