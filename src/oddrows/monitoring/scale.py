"""Columns whose values are of another size: in another unit, or far from any that came before."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.conventions.units import CM_PER_INCH, FEET_PER_METRE, KM_PER_MILE, POUNDS_PER_KG
from oddrows.methods.arithmetic import significant
from oddrows.methods.drift.chance import Baseline, ks_distance, ks_noise, present
from oddrows.monitoring.comparison import ColumnPair, FileComparison
from oddrows.monitoring.problem import Problem
from oddrows.preprocess.systematic.units import find_other_units

# Prices and counts grow by less than this in the ordinary way; further if they also did so within
# the history, or if they take other columns along.
_LEAST_FACTOR, _LEAST_FACTOR_IF_DRIFTING, _COMMON_GROWTH = 1.4, 2.0, math.log(2)
_BEYOND_ANY_SEASON = 30.0
_MOST_ZEROS, _SIGN_TOLERANCE = 0.9, 0.15
# The least factor that counts where the values have also gained decimal places.
_LEAST_CONVERSION = 1.1
_FEWEST_VALUES, _FEW_LEVELS = 5, 20
_LEAST_SHARE_OUTSIDE, _MANY_TIMES = 0.02, 10
_QUANTILES = np.linspace(0.05, 0.95, 19)
_CONVERSIONS = {
    KM_PER_MILE: "a mile is 1.61 kilometres",
    POUNDS_PER_KG: "a kilogram is 2.2 pounds",
    CM_PER_INCH: "an inch is 2.54 centimetres",
    FEET_PER_METRE: "a metre is 3.28 feet",
    60.0: "an hour is 60 minutes",
}
_MOST_DECIMALS = 8


class _Shift(NamedTuple):
    """A difference of mean logarithms, and its standard error."""

    size: float
    error: float

    @classmethod
    def between(cls, before: Floats, after: Floats, baseline: Baseline) -> _Shift:
        size = float(np.nanmean(after) - np.nanmean(before))
        return cls(size, baseline.standard_error(before, after))


def scale_problem(pair: ColumnPair, comparison: FileComparison) -> Problem | None:
    enough = min(len(present(pair.before)), len(present(pair.after))) >= _FEWEST_VALUES
    if not (pair.is_measured and enough) or pair.moves_on:
        return None
    tests = (_rescaled, _rescaled_in_part, _shifted) if pair.is_number else (_shifted,)
    return next(filter(None, (test(pair, comparison) for test in tests)), None)


def _rescaled(pair: ColumnPair, comparison: FileComparison) -> Problem | None:
    before, after = _log_sizes(pair.before), _log_sizes(pair.after)
    if min(len(present(before)), len(present(after))) < _FEWEST_VALUES:
        return None
    levels = np.unique(present(pair.before))
    if len(levels) <= _FEW_LEVELS and np.isin(present(pair.after), levels).mean() > 0.5:
        return None
    shift = _Shift.between(before, after, comparison.baseline)
    sign = _relative_sign(pair, comparison)
    if sign < 0 and abs(shift.size) < math.log(_LEAST_FACTOR):
        message = f"{pair.label} has changed its sign: {_ranges(pair)}."
        return Problem("rescaled", (pair.name,), message, -1.0)
    if abs(shift.size) + 2 * shift.error < math.log(_LEAST_CONVERSION):
        return None
    if not (_keeps_shape(before, after, shift) and _keeps_signs(pair, sign, shift)):
        return None
    if (found := _new_unit(pair, comparison, before, after)) is None:
        return None
    factor, hint = _round_factor(*found)
    flipped = ", with the other sign" if sign < 0 else ""
    message = (
        f"{pair.label} is about {_times(factor)} its usual size{hint}{flipped}: {_ranges(pair)}."
    )
    return Problem("rescaled", (pair.name,), message, sign * factor)


def _new_unit(
    pair: ColumnPair, comparison: FileComparison, before: Floats, after: Floats
) -> _Shift | None:
    """The change in the logarithms, if it is more than ordinary growth."""
    baseline, drift = comparison.baseline, comparison.baseline.drift(before).variance
    shift = _Shift.between(before, after, baseline)
    least = math.log(_LEAST_FACTOR_IF_DRIFTING if drift else _LEAST_FACTOR)
    if is_finer := _has_gained_decimals(pair):
        # That is rare in itself, so a weaker sign of a new size will do.
        baseline, least = Baseline(0 * baseline.stretches, 0.05), math.log(_LEAST_CONVERSION)
    if abs(shift.size) + 2 * shift.error < least:
        return None
    is_beyond = baseline.mean_differs(before, after)

    # What the other columns predict measures the factor more finely, if they have not moved too.
    left = comparison.features().without(comparison.pairs.index(pair)).residuals(before, after)
    own = _Shift.between(*left, baseline)
    if abs(own.size) < least / 2 and abs(shift.size) < _COMMON_GROWTH and not is_finer:
        return None
    agree = abs(own.size - shift.size) <= min(3 * shift.error, abs(shift.size) + shift.error)
    if agree and own.error < shift.error:
        shift, is_beyond = own, is_beyond or baseline.mean_differs(*left)
    if not is_beyond or abs(shift.size) < least:
        return None
    return shift._replace(error=math.sqrt(shift.error**2 + drift))


def _rescaled_in_part(pair: ColumnPair, comparison: FileComparison) -> Problem | None:
    for block in find_other_units(pair.name, np.sort(present(pair.after))):
        before, after = block.holds(pair.before), block.holds(pair.after)
        is_new = after.mean() >= max(_LEAST_SHARE_OUTSIDE, _MANY_TIMES * before.mean())
        if is_new and not block.offset and comparison.rose(before, after):
            message = (
                f"{pair.label} is {_times(block.factor)} its usual size in "
                f"{comparison.after.rows(int(after.sum()))}: those are mostly "
                f"{pair.usual(pair.after[after])}, against {pair.usual(pair.before)} before."
            )
            return Problem("rescaled", (pair.name,), message, block.factor)
    return None


def _times(factor: float) -> str:
    size = f"{significant(max(factor, 1 / factor), 3):,.15g}"
    return f"{size} times" if factor > 1 else f"1/{size} of"


def _log_sizes(values: Floats) -> Floats:
    """Winsorised, so that a few tiny or wild values move no mean. A zero has no size."""
    logs = np.log(np.abs(np.where(values == 0, np.nan, values)))
    return np.clip(logs, *np.quantile(known, [0.05, 0.98])) if len(known := present(logs)) else logs


def _relative_sign(pair: ColumnPair, comparison: FileComparison) -> int:
    """-1 if nearly all values had one sign, and nearly all now have the other."""
    before, after = (np.sign(np.where(v == 0, np.nan, v)) for v in (pair.before, pair.after))
    is_flipped = np.nanmean(before) * np.nanmean(after) < -0.8
    return -1 if is_flipped and comparison.baseline.mean_differs(before, after) else 1


def _keeps_shape(before: Floats, after: Floats, shift: _Shift) -> bool:
    """A new unit moves every quantile of the logarithms alike, and a new season does not."""
    gaps = np.nanquantile(after, _QUANTILES) - np.nanquantile(before, _QUANTILES)
    allowed = max(0.25 * np.nanstd(before) + 2 * shift.error, 0.1 * abs(shift.size))
    top = gaps[-len(gaps) // 3 :].mean() * np.sign(shift.size)
    return bool(np.abs(gaps - shift.size).mean() <= allowed and top >= abs(shift.size) / 2)


def _keeps_signs(pair: ColumnPair, sign: int, shift: _Shift) -> bool:
    """Nor does it change the shares of zeros and of negative values, unless by rounding."""
    before, after = np.sign(pair.before), sign * np.sign(pair.after)
    if abs(shift.size) > math.log(_BEYOND_ANY_SEASON):
        return True
    # In a column that is nearly all zeros, such as rainfall, the rest may be a single event.
    is_sparse = np.mean(present(after) == 0) > _MOST_ZEROS
    noise = ks_noise(before, after, 0.05)
    return not is_sparse and ks_distance(before, after) <= max(_SIGN_TOLERANCE, noise)


def _has_gained_decimals(pair: ColumnPair) -> bool:
    """Whether most new values have more decimal places than nearly all earlier ones."""
    before, after = (present(np.where(v == 0, np.nan, v)) for v in (pair.before, pair.after))
    for places in range(_MOST_DECIMALS):
        then, now = (
            np.isclose(values, values.round(places), rtol=2e-7, atol=0).mean()
            for values in (before, after)
        )
        if then >= 0.99:
            return bool(now <= 0.5)
    return False


def _round_factor(shift: float, error: float) -> tuple[float, str]:
    """The factor, to the digits that are known; and the change of unit, if only one fits."""
    margin = 3 * error + 0.02
    power = round(shift / math.log(10))
    if power and abs(shift - power * math.log(10)) <= min(margin, 0.7):
        return 10.0**power, ""
    for factor, units in _CONVERSIONS.items():
        if abs(abs(shift) - math.log(factor)) <= margin <= 0.08:
            return significant(factor, 3) ** float(np.sign(shift)), f" ({units})"
    return significant(math.exp(abs(shift)), 2) ** float(np.sign(shift)), ""


def _shifted(pair: ColumnPair, comparison: FileComparison) -> Problem | None:
    """Most values lie outside the history's range, or a block of them lies far outside."""
    known = present(pair.before)
    low, high = np.quantile(known, [0.002, 0.998], method="nearest")
    span = high - low
    if pair.future and not pair.future.whole:
        high = max(high, pair.future.until)
    if not span:
        return None
    # In units of the range. The logarithm keeps one wild value from deciding a mean.
    before, after = (
        np.log1p(np.maximum(np.maximum(low - values, values - high), 0) / span)
        for values in (pair.before, np.where(pair.is_later, np.nan, pair.after))
    )
    centred = (np.arcsinh((v - np.median(known)) / known.std()) for v in (pair.before, pair.after))
    is_outside, is_far = after > 0, after > math.log1p(3)
    # No drift takes a month or a day out of the calendar.
    is_in_calendar = pair.future is not None and pair.future.after == 0
    baseline = comparison.baseline.without_drift() if is_in_calendar else comparison.baseline
    is_most = is_outside.sum() > len(present(pair.after)) / 2
    if is_most and baseline.mean_differs(*centred) and comparison.rose(before > 0, is_outside):
        message = f"{pair.label} has left its usual range: {_ranges(pair)}."
        return Problem("shifted", (pair.name,), message)
    was_far = before > math.log1p(3)
    is_block = is_far.sum() > 1 and is_far.mean() >= _LEAST_SHARE_OUTSIDE
    if not (is_block and comparison.rose(was_far, is_far)):
        return None
    message = (
        f"{pair.label} is far outside its usual range in {comparison.after.rows(is_far.sum())}: "
        f"those are mostly {pair.usual(pair.after[is_far])}, and the history is mostly "
        f"{pair.usual(pair.before)}."
    )
    return Problem("shifted", (pair.name,), message)


def _ranges(pair: ColumnPair) -> str:
    return f"mostly {pair.usual(pair.after)}, against {pair.usual(pair.before)} in the history"
