"""From scores to flags. A row is flagged when its score is above the cut."""

from __future__ import annotations

import numpy as np

from oddrows.arrays import Bools, Floats

# Scores this close, relatively, are one tied group: rounding must not split equal rows.
_TIE = 1e-10


def cut_for_share(scores: Floats, share: float) -> float:
    """The cut that flags `share` of the scores: their percentile, unless that splits a tie.

    A group tied at the cut is flagged whole if that brings the share nearer to the request.
    """
    ordered = np.sort(scores)
    steps = np.flatnonzero(np.diff(ordered) > _margin(ordered[1:])) + 1
    kept_counts = np.concatenate(([len(ordered)], steps[::-1], [0]))
    kept = kept_counts[np.argmin(np.abs(kept_counts - (1 - share) * len(ordered)).round(6))]
    if kept == len(ordered):
        return just_above(ordered[-1])
    if kept == 0:
        return -just_above(-ordered[0])
    highest_kept, lowest_flagged = ordered[kept - 1], ordered[kept]
    percentile = np.quantile(ordered, 1 - share)
    if just_above(highest_kept) < percentile < -just_above(-lowest_flagged):
        return float(percentile)
    return float(highest_kept / 2 + lowest_flagged / 2)


def cut_for_count(scores: Floats, count: int) -> float:
    """The cut that flags the `count` highest scores, and any that tie with the last of them."""
    last = np.sort(scores)[-min(count, len(scores))]
    return cut_for_share(scores, np.mean(scores > -just_above(-last), dtype=float))


def tail_cut(scores: Floats, reach: float = 4.5) -> float:
    """A cut that clean rows rarely pass: `reach` times the 50%-90% gap beyond the 90% point.

    If scores have an exponential tail, the default leaves about 1 clean row in 14,000 above it.
    Up to a tenth of the rows can be outliers without moving it far.
    """
    middle, upper = np.quantile(scores, [0.5, 0.9])
    return just_above(upper + reach * (upper - middle))


def just_above(score: float) -> float:
    """A cut that `score` stays under, however it is rounded."""
    return float(score + _margin(np.asarray(score)))


def conformal_p_values(scores: Floats, sorted_calibration: Floats) -> Floats:
    """(1 + calibration scores at least as high) / (1 + calibration scores)."""
    n = len(sorted_calibration)
    as_high = n - np.searchsorted(sorted_calibration, scores - _margin(scores))
    return np.where(np.isnan(scores), np.nan, (1 + as_high) / (1 + n))


def benjamini_hochberg(p_values: Floats, rate: float) -> Bools:
    """The most rows that can be flagged with an expected share `rate` of false flags."""
    ordered = np.sort(p_values[~np.isnan(p_values)])
    passing = ordered[ordered * len(ordered) <= rate * np.arange(1, len(ordered) + 1)]
    return p_values <= passing.max(initial=-1)


def _margin(scores: Floats) -> Floats:
    return _TIE * np.abs(scores) + np.finfo(float).tiny
