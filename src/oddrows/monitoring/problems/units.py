"""A column of numbers that is now in another unit, in all of its rows or in some."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.conventions.names import name_words
from oddrows.conventions.units import conversions_into
from oddrows.methods.arithmetic import significant
from oddrows.methods.drift.grid import conversion_factor
from oddrows.methods.drift.two_sample import TwoSampleTests, ks_distance, ks_noise
from oddrows.methods.ordered import sorted_quantiles
from oddrows.methods.subsets import present
from oddrows.monitoring.column import ComparedColumn, fewer_present
from oddrows.monitoring.comparison import FileComparison
from oddrows.monitoring.problems.effect_sizes import MANY_TIMES
from oddrows.monitoring.problems.problem import Problem
from oddrows.monitoring.problems.ranges import LEAST_SHARE_OUTSIDE
from oddrows.preprocess.systematic.units import find_other_units
from oddrows.text import times

# Prices and counts grow by less than this in the ordinary way; further if they also did so within
# the history, or if they take other columns along.
_LEAST_FACTOR, _LEAST_FACTOR_IF_DRIFTING, _COMMON_GROWTH = 1.4, 2.0, math.log(2)
_BEYOND_ANY_SEASON = 30.0
_MOST_ZEROS, _SIGN_TOLERANCE = 0.9, 0.15
# The least factor that counts where the values have also gained decimal places.
_LEAST_CONVERSION = 1.1
FEWEST_VALUES, _MOST_LISTED_VALUES = 5, 20
_QUANTILES = np.linspace(0.05, 0.95, 19)
_MOST_DECIMALS = 8


class _Shift(NamedTuple):
    """A difference of mean logarithms, and its standard error."""

    size: float
    error: float

    @classmethod
    def between(cls, before: Floats, after: Floats, tests: TwoSampleTests) -> _Shift:
        size = float(np.nanmean(after) - np.nanmean(before))
        return cls(size, tests.standard_error(before, after))


def new_unit_problem(column: ComparedColumn, comparison: FileComparison) -> Problem | None:
    before, after = _log_sizes(column.before), _log_sizes(column.after)
    if fewer_present(before, after) < FEWEST_VALUES:
        return None
    levels = column.levels
    if len(levels) <= _MOST_LISTED_VALUES and np.isin(present(column.after), levels).mean() > 0.5:
        return None
    shift = _Shift.between(before, after, comparison.tests)
    sign = _relative_sign(column, comparison)
    if sign < 0 and abs(shift.size) < math.log(_LEAST_FACTOR):
        message = f"{column.shown_name} has changed its sign: {column.ranges()}."
        return Problem("rescaled", (column.name,), message, -1.0)
    found = _shift_of_grid(column, comparison, before, after)
    is_visible = abs(shift.size) + 2 * shift.error >= math.log(_LEAST_CONVERSION)
    is_candidate = not found and is_visible and _keeps_shape(before, after, shift)
    if is_candidate and _keeps_signs(column, sign, shift):
        found = _shift_of_mean(column, comparison, before, after)
    if not found:
        return None
    factor, hint = _round_factor(column.name, *found)
    flipped = ", with the other sign" if sign < 0 else ""
    size = f"{times(factor)} its usual size{hint}{flipped}"
    message = f"{column.shown_name} is about {size}: {column.ranges()}."
    return Problem("rescaled", (column.name,), message, sign * factor)


def _shift_of_grid(
    column: ComparedColumn, comparison: FileComparison, before: Floats, after: Floats
) -> _Shift | None:
    """The change in the step between values, if the column's size could have changed as much."""
    factor = conversion_factor(column.before, column.after)
    if factor is None or abs(size := math.log(factor)) < math.log(_LEAST_FACTOR):
        return None
    mean_shift = np.nanmean(after) - np.nanmean(before)
    is_nearer = abs(mean_shift - size) < abs(mean_shift)
    is_supported = is_nearer or not comparison.tests.mean_differs(before, after - size)
    return _Shift(size, 0.0) if is_supported else None


def _shift_of_mean(
    column: ComparedColumn, comparison: FileComparison, before: Floats, after: Floats
) -> _Shift | None:
    """The change in the logarithms, if it is more than ordinary growth."""
    tests, drift = comparison.tests, comparison.tests.drift(before).variance
    shift = _Shift.between(before, after, tests)
    least = math.log(_LEAST_FACTOR_IF_DRIFTING if drift else _LEAST_FACTOR)
    if is_finer := _has_gained_decimals(column):
        # That is rare in itself, so a weaker sign of a new size will do.
        tests, least = tests.without_drift()._replace(level=0.05), math.log(_LEAST_CONVERSION)
    if abs(shift.size) + 2 * shift.error < least:
        return None
    is_significant = tests.mean_differs(before, after)

    # What the other columns predict measures the factor more finely, if they have not moved too.
    left = comparison.features().without(comparison.columns.index(column)).residuals(before, after)
    own = _Shift.between(*left, tests)
    if abs(own.size) < least / 2 and abs(shift.size) < _COMMON_GROWTH and not is_finer:
        return None
    agree = abs(own.size - shift.size) <= min(3 * shift.error, abs(shift.size) + shift.error)
    if agree and own.error < shift.error:
        shift, is_significant = own, is_significant or tests.mean_differs(*left)
    if not is_significant or abs(shift.size) < least:
        return None
    return shift._replace(error=math.sqrt(shift.error**2 + drift))


def mixed_units_problem(column: ComparedColumn, comparison: FileComparison) -> Problem | None:
    for unit in find_other_units(column.name, np.sort(present(column.after))):
        before, after = unit.holds(column.before), unit.holds(column.after)
        is_new = after.mean() >= max(LEAST_SHARE_OUTSIDE, MANY_TIMES * before.mean())
        if is_new and not unit.offset and comparison.rose(before, after):
            message = (
                f"{column.shown_name} is {times(unit.factor)} its usual size in "
                f"{comparison.rows(after)}: those are mostly "
                f"{column.usual(column.after[after])}, "
                f"against {column.usual(column.before)} before."
            )
            return Problem("rescaled", (column.name,), message, unit.factor)
    return None


def _nonzero(values: Floats) -> Floats:
    return np.where(values == 0, np.nan, values)


def _log_sizes(values: Floats) -> Floats:
    """Winsorised, so that a few tiny or wild values move no mean. A zero has no size."""
    logs = np.log(np.abs(_nonzero(values)))
    ordered = np.sort(present(logs))
    return logs.clip(*sorted_quantiles(ordered, [0.05, 0.98])) if len(ordered) else logs


def _relative_sign(column: ComparedColumn, comparison: FileComparison) -> int:
    """-1 if nearly all values had one sign, and nearly all now have the other."""
    before, after = (np.sign(_nonzero(v)) for v in (column.before, column.after))
    is_flipped = np.nanmean(before) * np.nanmean(after) < -0.8
    return -1 if is_flipped and comparison.tests.mean_differs(before, after) else 1


def _keeps_shape(before: Floats, after: Floats, shift: _Shift) -> bool:
    """A new unit moves every quantile of the logarithms alike, and a new season does not."""
    gaps = np.nanquantile(after, _QUANTILES) - np.nanquantile(before, _QUANTILES)
    allowed = max(0.25 * np.nanstd(before) + 2 * shift.error, 0.1 * abs(shift.size))
    top = gaps[-len(gaps) // 3 :].mean() * np.sign(shift.size)
    return bool(np.abs(gaps - shift.size).mean() <= allowed and top >= abs(shift.size) / 2)


def _keeps_signs(column: ComparedColumn, sign: int, shift: _Shift) -> bool:
    """A new unit does not change the shares of zeros and of negative values, unless by rounding."""
    before, after = np.sign(column.before), sign * np.sign(column.after)
    if abs(shift.size) > math.log(_BEYOND_ANY_SEASON):
        return True
    # In a column that is nearly all zeros, such as rainfall, the rest may be a single event.
    is_sparse = np.mean(present(after) == 0) > _MOST_ZEROS
    noise = ks_noise(before, after, 0.05)
    return not is_sparse and ks_distance(before, after) <= max(_SIGN_TOLERANCE, noise)


def _has_gained_decimals(column: ComparedColumn) -> bool:
    """Whether most new values have more decimal places than nearly all earlier ones."""
    before, after = (present(_nonzero(v)) for v in (column.before, column.after))
    # Numbers that were once held in 32 bits have only seven true digits.
    precision = 2e-7 if np.abs(before).max() < 1e5 else 1e-13
    for places in range(_MOST_DECIMALS):
        then, now = (
            np.isclose(values, values.round(places), rtol=precision, atol=0).mean()
            for values in (before, after)
        )
        if then >= 0.99:
            return bool(now <= 0.5)
    return False


def _round_factor(name: str, shift: float, error: float) -> tuple[float, str]:
    """The factor, to the digits that are known; and the change of unit, if one suits the name."""
    margin, hint = 3 * error + 0.02, ""
    power = round(shift / math.log(10))
    if power and abs(shift - power * math.log(10)) <= min(margin, 0.7):
        return 10.0**power, ""
    units = [
        unit
        for unit in conversions_into(name_words(name))
        if not unit.offset and abs(shift - math.log(unit.factor)) <= margin <= 0.08
    ]
    if units:
        shift, error = math.log(units[0].factor), 0.0
        hint = f" ({' or '.join(f'{unit.wrong} in place of {unit.right}' for unit in units)})"
    return significant(math.exp(abs(shift)), 2 if error else 3) ** float(np.sign(shift)), hint
