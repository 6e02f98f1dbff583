"""A share of a column's values that are in another unit, such as grams among kilograms."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.conventions.names import name_words
from oddrows.conventions.units import CONVERSIONS, conversions_named
from oddrows.methods.arithmetic import significant
from oddrows.methods.ordered import between, shortest_run, sorted_median
from oddrows.methods.scaling import NORMAL_IQR
from oddrows.preprocess.systematic.sentinels import LEAST_SHARE
from oddrows.schema import Range
from oddrows.text import times_too

#: Cents and percentages. Genuine groups differ by this much too, so it takes more proof.
HUNDRED = 100.0

_ANY_QUANTITY = [HUNDRED, 1e3, 1e6]
_FEWEST_ROWS, _FEWEST_USUAL, _FEWEST_DISTINCT = 10, 20, 4
# In standard deviations of the usual values:
_LEAST_SEPARATION, _WIDEST_RADIUS, _SHIFT = 6.0, 5.0, 0.15
_MOST_BETWEEN = 0.1
# A few values match almost anything to within their sampling error, so that has a limit.
_LOOSEST_MATCH = 0.7
_LEAST_SEPARATION_FOR_HUNDRED = 8.0


class OtherUnit(NamedTuple):
    """Values from `low` to `high` are `factor` times what they should be, plus `offset`."""

    low: float
    high: float
    factor: Annotated[float, Range(above=0)]
    offset: float = 0.0

    def holds(self, values: Floats) -> Bools:
        return (values >= self.low) & (values <= self.high)

    def converted(self, value: float) -> float:
        """A value in the column's usual unit, with no more digits than it can claim."""
        exact = (float(value) - self.offset) / self.factor
        if not self.offset and math.log10(self.factor).is_integer():
            return significant(exact, 15)
        digits = len(f"{value:.12g}".replace(".", "").strip("-0"))
        return significant(exact, max(digits, 3))

    def describe(self) -> str:
        """Such as "1000 times too large"."""
        if self.offset:
            units = {(each.factor, each.offset): each.wrong for each in CONVERSIONS}
            return f"in {units.get((self.factor, self.offset), 'another unit')}"
        return times_too(self.factor)


class _Group(NamedTuple):
    centre: float
    spread: float
    size: int

    @classmethod
    def of(cls, ordered: Floats) -> _Group:
        n, at = len(ordered), ordered.item
        middle = float(sorted_median(ordered))
        return cls(middle, (at((3 * n - 1) // 4) - at(n // 4)) / NORMAL_IQR, n)


def find_other_units(name: str, ordered: Floats, leniency: float = 1.0) -> list[OtherUnit]:
    """Groups that lie apart from the usual values, and match them after a known conversion.

    `ordered` and `leniency` are as for `find_sentinels`.

    >>> kilos = np.linspace(40, 90, 200)
    >>> [unit.factor for unit in find_other_units("w", np.r_[kilos, 1000 * kilos[::10]])]
    [1000.0]
    """
    factors, scales = _conversions(name)
    if scales:
        return [
            OtherUnit(low, high, *scales[k])
            for k, low, high in _matching_groups(ordered, scales, leniency)
        ]
    positive = ordered[ordered.searchsorted(0, "right") :]
    if ordered.searchsorted(0) > _MOST_BETWEEN * len(positive):
        return []
    if not (len(positive) and may_hold_other_units(name, positive[0], positive[-1], leniency)):
        return []
    found = _matching_groups(
        np.log(positive), [(1.0, math.log(factor)) for factor in factors], leniency
    )
    return [OtherUnit(math.exp(low), math.exp(high), factors[k]) for k, low, high in found]


def may_hold_other_units(name: str, low: float, high: float, leniency: float) -> bool:
    """Whether the range is wide enough for two groups that differ by the smallest factor."""
    factors, scales = _conversions(name)
    return bool(scales or high >= low * factors[0] ** (1 - 2 * leniency / _LEAST_SEPARATION))


@lru_cache(maxsize=4_096)
def _conversions(name: str) -> tuple[list[float], list[tuple[float, float]]]:
    """The factors between a column's units, from the least above 1; and any temperature scales."""
    named = conversions_named(name_words(name))
    rising = sorted({*_ANY_QUANTITY, *(each.factor for each in named if each.factor > 1)})
    factors = [*rising, *(1 / factor for factor in rising)]
    return factors, [(each.factor, each.offset) for each in named if each.offset]


def _matching_groups(
    ordered: Floats, conversions: list[tuple[float, float]], leniency: float
) -> list[tuple[int, float, float]]:
    """Each group's conversion and range. Of those that overlap, the best match stands."""
    if len(ordered) < _FEWEST_USUAL + _FEWEST_ROWS or not (usual := _main_group(ordered)).spread:
        return []
    fewest = max(_FEWEST_ROWS, LEAST_SHARE * len(ordered)) / leniency**2
    matches = []
    for k, (factor, offset) in enumerate(conversions):
        expected = _Group(factor * usual.centre + offset, factor * usual.spread, usual.size)
        separation = 2 * abs(expected.centre - usual.centre) / (expected.spread + usual.spread)
        is_hundred = math.isclose(abs(offset), math.log(HUNDRED))
        least = _LEAST_SEPARATION_FOR_HUNDRED if is_hundred else _LEAST_SEPARATION
        if leniency * separation < least:
            continue
        if len(near := _around(ordered, expected.centre, 2 * expected.spread)) < fewest / 2:
            continue
        # Where a value is as likely to be of either group, if both are normal.
        radius = separation / 2 - math.log(usual.size / len(near)) / separation
        radius = min(max(radius, 2), _WIDEST_RADIUS) * expected.spread
        group = _around(ordered, expected.centre, radius)
        edge = expected.centre + math.copysign(radius, usual.centre - expected.centre)
        n_between = len(_around(ordered, edge, expected.spread / 2))
        is_group = fewest <= len(group) < leniency * usual.size
        if is_group and n_between <= leniency**2 * _MOST_BETWEEN * len(group):
            mismatch = 0.0 if leniency > 1 else _mismatch(group, expected)
            matches.append((mismatch, k, expected.centre - radius, expected.centre + radius))
    if not matches:
        return []
    found: list[tuple[int, float, float]] = []
    for mismatch, k, low, high in sorted(matches):
        if mismatch <= 1 and all(high < start or stop < low for _, start, stop in found):
            found.append((k, float(low), float(high)))
    # A long tail has clusters too, but then many values are in no group at all.
    radius = _WIDEST_RADIUS * usual.spread
    spans = [(usual.centre - radius, usual.centre + radius)]
    in_group = _is_within(ordered, [span[1:] for span in found])
    n_elsewhere = np.count_nonzero(~in_group & ~_is_within(ordered, spans)) if found else 0
    return found if leniency > 1 or 2 * n_elsewhere <= in_group.sum() else []


def _is_within(values: Floats, spans: Sequence[tuple[float, float]]) -> Bools:
    inside = np.zeros(len(values), bool)
    for low, high in spans:
        inside |= (values >= low) & (values <= high)
    return inside


def _mismatch(group: Floats, expected: _Group) -> float:
    """How far a group's centre and spread are from those wanted: 1 is three standard errors."""
    found = _Group.of(group)
    if len(np.unique(group)) < _FEWEST_DISTINCT or not found.spread:
        return math.inf
    # The standard error of a median is 1.25 times that of a mean.
    error = 1.25 * math.sqrt(1 / found.size + 1 / expected.size)
    shift = abs(found.centre - expected.centre) / expected.spread
    stretch = abs(math.log(found.spread / expected.spread))
    return max(shift, stretch) / min(3 * error + _SHIFT, _LOOSEST_MATCH)


def _main_group(ordered: Floats) -> _Group:
    """Grown from the shortest half, which a smaller group of values does not reach."""
    main = _Group.of(shortest_run(ordered, len(ordered) // 2))
    for _ in range(3):
        main = _Group.of(_around(ordered, main.centre, 4 * main.spread)) if main.spread else main
    return main


def _around(ordered: Floats, centre: float, radius: float) -> Floats:
    return between(ordered, centre - radius, centre + radius)
