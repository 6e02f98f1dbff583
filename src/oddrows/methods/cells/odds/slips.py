"""The slips of data entry: for each, what the true value would have been, and its prior share."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.conventions.calendar import DAYS_IN_A_YEAR, FIRST_DAY, LAST_DAY
from oddrows.conventions.sentinels import is_common_sentinel
from oddrows.conventions.units import CONVERSIONS


class Slip(IntEnum):
    """How a wrong cell came about. The first three do not say what the true value was."""

    PLAUSIBLE = 0  # a value that would suit another row
    WILD = 1
    SENTINEL = 2
    POWER = 3
    UNIT = 4
    SIGN = 5
    EXCHANGED_DIGITS = 6
    WRONG_DIGIT = 7
    YEAR = 8
    DAY_AND_MONTH = 9
    SWAPPED_CELLS = 10


#: Prior shares of the slips that leave no trace of the true value.
PLAUSIBLE_SHARE, WILD_SHARE = 0.15, 0.08
_ZERO_SHARE, _SENTINEL_SHARE, _DATE_SENTINEL_SHARE = 0.08, 0.01, 0.04
# Of the slips that multiply or divide by each of these.
_POWER_SHARES = {10.0: 0.08, 100.0: 0.02, 1e3: 0.025, 1e6: 0.003}
# Of those that take either unit for the other.
_UNIT_SHARES = {
    ("centimetres", "inches"): 0.02,
    ("pounds", "kilograms"): 0.02,
    ("kilometres", "miles"): 0.005,
    ("feet", "metres"): 0.005,
    ("months", "years"): 0.003,
    ("minutes", "hours"): 0.003,
    ("Fahrenheit", "Celsius"): 0.003,
}

#: The factors of the slips that move the decimal point.
POWERS = (*_POWER_SHARES, *(1 / power for power in _POWER_SHARES))


class SlipCandidates(NamedTuple):
    """C ways in which each of n cells could have come about."""

    #: C: the kind of slip, and its detail: the factor, the position in CONVERSIONS, or the years.
    kinds: list[tuple[Slip, float]]
    #: C x n: the true value; the cell's own where the slip cannot apply.
    truths: Floats
    #: C: the slip's prior share, and how much it stretches the value (1 if it only moves it).
    shares: Floats
    factors: Floats


def sentinel_share(values: Floats, is_date: bool) -> Floats:
    """The share of all slips that give just this value, whatever the truth."""
    shares = np.where(values == 0, _ZERO_SHARE, _SENTINEL_SHARE)
    return np.where(
        is_common_sentinel(values, is_date), _DATE_SENTINEL_SHARE if is_date else shares, 0
    )


def wild_density(z: Floats, spreads: Floats, jacobian: Floats) -> Floats:
    """For an arbitrary value: half within a few `spreads`, and half evenly along the scale."""
    near = 1 / (2 * np.pi * spreads * (1 + np.minimum(np.abs(z), 1e9) ** 2 / 4))
    return (near + 1 / (20 * jacobian)) / 2


def number_slips(
    values: Floats, expected: Floats, shared_factors: Iterable[float] = ()
) -> SlipCandidates:
    """What each number may have been meant to be.

    A rarer change of unit is a candidate only if it is among the factors that many rows share.
    """
    rows: list[tuple[Slip, float, float, Floats, float]] = []
    for power, share in _POWER_SHARES.items():
        rows += [(Slip.POWER, k, k, values / k, share) for k in (power, 1 / power)]
    for position, (wrong, right, factor, offset) in enumerate(CONVERSIONS):
        if share := _UNIT_SHARES.get((wrong, right), _UNIT_SHARES.get((right, wrong), 0)):
            rows.append((Slip.UNIT, position, factor, (values - offset) / factor, share))
    others = set(shared_factors) - {row[2] for row in rows}
    for position, unit in enumerate(CONVERSIONS):
        if unit.factor in others:
            rows.append((Slip.UNIT, position, unit.factor, values / unit.factor, 0))
    rows.append((Slip.SIGN, 0, 1, -values, 0.08))
    sizes, signs = np.abs(values), np.sign(values)
    leading = 10 ** np.floor(np.log10(np.maximum(sizes, 1e-100)) + 1e-12)
    for k, share in enumerate((0.05, 0.025, 0.015)):
        place = leading / 10**k
        first, second = _digit(sizes, place), _digit(sizes, place / 10)
        exchanged = values + signs * (second - first) * 0.9 * place
        truths = np.where(second + k > 0, exchanged, values)
        rows.append((Slip.EXCHANGED_DIGITS, k, 1, truths, share))
    # The first digit may have been a 0 that changed places, or have been exchanged to the front.
    truths = values + signs * _digit(sizes, leading) * 9 * leading
    rows.append((Slip.EXCHANGED_DIGITS, -1, 1, truths, 0.05))
    # In a short number, another digit is just another value.
    is_long = (sizes >= 1_000) & (sizes == np.rint(sizes))
    for k in range(3):
        place = np.maximum(leading, 1) / 10**k
        digit = _digit(sizes, place)
        right = (digit + np.rint((signs * expected - sizes) / place)).clip(k == 0, 9)
        truths = values + is_long * signs * (right - digit) * place
        rows.append((Slip.WRONG_DIGIT, k, 1, truths, 0.002))
    return _candidates(rows)


def date_slips(days: Floats, expected: Floats) -> SlipCandidates:
    """What each date may have been meant to be: in another year, or with day and month swapped."""
    years = years_to(expected, days)
    likeliest = np.sign(years) * 10 ** np.rint(np.log10(np.abs(years).clip(1, 1000))).astype(int)
    months, into_month = _by_month(days)
    day, month = into_month.clip(0, 31).astype(np.int64), months % 12
    exchanged = _first_days(months + day - month) + month + into_month % 1
    rows = [
        (Slip.YEAR, 0, 1, add_years(days, likeliest), 0.08),
        # With the years on either side, so that none is suggested unless the row tells them apart.
        *(
            (Slip.YEAR, 0, 1, add_years(days, other * (other != likeliest)), 0.005)
            for other in (years - 1, years, years + 1)
        ),
        (Slip.DAY_AND_MONTH, 0, 1, np.where(day < 12, exchanged, days), 0.15),
    ]
    return _candidates(rows)  # type: ignore[arg-type]


def years_to(expected: Floats, days: Floats) -> Ints:
    """The whole years that bring each date nearest to `expected`."""
    return np.rint((expected - days).clip(-4e6, 4e6) / DAYS_IN_A_YEAR).astype(np.int64)


def add_years(days: Floats, years: Ints) -> Floats:
    """The same day and month in another year. A 29 February that has none stays as it is."""
    months, into_month = _by_month(days)
    moved = _first_days(months + 12 * years) + into_month
    return np.where(moved < _first_days(months + 12 * years + 1), moved, days)


def _by_month(days: Floats) -> tuple[Ints, Floats]:
    """Whole months since 1970, and the days that are left."""
    dates = np.floor(days.clip(FIRST_DAY, LAST_DAY)).astype(np.int64).astype("datetime64[D]")
    months = dates.astype("datetime64[M]").astype(np.int64)
    return months, days - _first_days(months)


def _first_days(months: Ints) -> Ints:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)


def _digit(sizes: Floats, place: Floats) -> Floats:
    whole = np.floor(sizes / place + 1e-7)
    return whole - 10 * np.floor(whole / 10)


def _candidates(rows: list[tuple[Slip, float, float, Floats, float]]) -> SlipCandidates:
    slips, details, factors, truths, shares = zip(*rows, strict=True)
    kinds = list(zip(slips, details, strict=True))
    return SlipCandidates(kinds, np.array(truths), np.array(shares), np.array(factors, float))
