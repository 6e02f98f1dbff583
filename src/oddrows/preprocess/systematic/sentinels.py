"""Numbers and dates that stand for "no value", such as -999 and 1900-01-01."""

import re

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.conventions.names import name_words
from oddrows.conventions.sentinels import common_sentinels
from oddrows.methods.ordered import between, runs_of, sorted_quantiles
from oddrows.methods.scaling import NORMAL_IQR
from oddrows.methods.subsets import spaced

#: A lone value is an ordinary error, which the detectors find without help.
FEWEST_REPEATS = 2
#: Rarer faults could be missed by the sample that screens a long table.
LEAST_SHARE = 0.005

_MAY_BE_ZERO = re.compile(
    r"(hour|hr|minute|day|week|fee|charge|tip|toll|bonu|discount|tax|sale|amount|count|refund|"
    r"dose|exemption|payment|spend|income|earning|wage|salary|power|speed|score|qty|quantity)s?"
)
_FEWEST_OTHERS = 10
_MANY_DISTINCT = 20  # distinct values, above which a column is no rating scale or code
_TAIL = 0.01
_LEAST_RATIO = 3.0
_NEARBY_SHARE = 0.1
_ZERO_DEVIATIONS = 4.5


def may_hold_sentinels(low: Floats, high: Floats, is_date: bool) -> Bools:
    """For columns with these least and greatest values."""
    candidates = common_sentinels(is_date)
    return candidates.searchsorted(low) < candidates.searchsorted(high, "right")


def find_sentinels(name: str, ordered: Floats, is_date: bool, leniency: float = 1.0) -> list[float]:
    """The common sentinels that repeat, and lie apart from a column's rest.

    `ordered` is the column, sorted and without NaN. A `leniency` above 1 loosens every test, so
    that a sample passes whenever the whole column would.

    >>> find_sentinels("age", np.sort(np.r_[-999, -999, 99, 99, 20:99]), is_date=False)
    [-999.0]
    """
    candidates = common_sentinels(is_date)
    starts, stops = ordered.searchsorted(candidates), ordered.searchsorted(candidates, "right")
    counts = stops - starts
    if counts.max() < FEWEST_REPEATS:
        return []
    is_extreme = (starts == 0) | (stops == len(ordered))
    is_common = is_extreme | (leniency * counts >= LEAST_SHARE * len(ordered))
    repeated = np.flatnonzero((counts >= FEWEST_REPEATS) & is_common)
    if not len(repeated):
        return []
    is_plain = np.ones(len(ordered), bool)
    for k in repeated:
        is_plain[starts[k] : stops[k]] = False
    plain = ordered[is_plain]
    # Each is compared with the values that are not in doubt, so that 999 does not hide 9999.
    # In a column of 0, 1 and 999, that leaves too little, and the zeros join them.
    if len(plain) and plain[0] == plain[-1]:
        plain = ordered[is_plain | (ordered == 0)]
    if leniency * len(plain) < _FEWEST_OTHERS:
        return []
    return [
        value
        for value, count in zip(candidates[repeated].tolist(), counts[repeated], strict=True)
        if _is_sentinel(name, value, count, plain, is_date, leniency)
    ]


def _is_sentinel(
    name: str, value: float, count: int, rest: Floats, is_date: bool, leniency: float
) -> bool:
    if is_date:
        return _lies_apart(value, count, rest, leniency)
    if value == 0:
        return _is_impossible_zero(name, count, rest, leniency)
    if value < 0 and _is_only_negative(value, count, rest, leniency):
        return True
    # 99 may cap a count that reaches 40, and 999 may be the dearest of 99, 199 and 299.
    is_beyond = value < 0 or leniency * value > _LEAST_RATIO * _high_value(rest)
    return (
        is_beyond
        and _lies_apart(value, count, rest, leniency)
        and _n_distinct(rest) >= (2 if abs(value) > 1 else _MANY_DISTINCT / leniency)
        and not _end_in_nine(rest)
    )


def _lies_apart(value: float, count: int, rest: Floats, leniency: float) -> bool:
    """Whether the gap to the rest is wider than the rest, and its nearer half is all but empty."""
    low, high = sorted_quantiles(rest, [_TAIL, 1 - _TAIL]).tolist()
    gap = max(low - value, value - high)
    nearby = len(between(rest, value - gap / 2, value + gap / 2))
    return leniency * gap > high - low and nearby <= leniency * _NEARBY_SHARE * count


def _is_only_negative(value: float, count: int, rest: Floats, leniency: float) -> bool:
    """-1 may also be a rating's lowest step, and is then not much commoner than 1 and 2."""
    is_spike = value < -1 or leniency * count > len(between(rest, 0, 2))
    is_alone = rest.searchsorted(0) <= leniency * _NEARBY_SHARE * count
    return bool(is_spike and is_alone and leniency * _n_distinct(rest) >= _MANY_DISTINCT)


def _is_impossible_zero(name: str, count: int, rest: Floats, leniency: float) -> bool:
    """Whether the rest measure something, like a pulse, that never comes near zero."""
    least, low, middle, high = sorted_quantiles(rest, [_TAIL, 0.25, 0.5, 0.75]).tolist()
    return (
        leniency * middle > _ZERO_DEVIATIONS * (high - low) / NORMAL_IQR > 0
        and len(between(rest, -middle / 3, middle / 3)) <= leniency * _NEARBY_SHARE * count
        and least * leniency > middle / 2
        and count < leniency * len(rest)
        and leniency * _n_distinct(rest) >= _MANY_DISTINCT
        and not any(map(_MAY_BE_ZERO.fullmatch, name_words(name)))
    )


def _high_value(rest: Floats) -> float:
    """Of the positive values alone, since zeros may be nearly all of a column."""
    positive = rest[rest.searchsorted(0, "right") :]
    return sorted_quantiles(positive, [1 - _TAIL]).item() if len(positive) else 0.0


def _end_in_nine(rest: Floats) -> bool:
    distinct = np.unique(rest)
    some = spaced(distinct, _MANY_DISTINCT).tolist()
    return 2 * sum(f"{value:.15g}".endswith("9") for value in some) > len(some)


def _n_distinct(ordered: Floats) -> int:
    return len(runs_of(ordered)[0])
