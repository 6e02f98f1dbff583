"""Finding the columns that tell the time: dates, years, months and counters."""

import re
from collections.abc import Sequence

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.conventions.calendar import SERIALS
from oddrows.conventions.names import is_time_name, name_words, period_in
from oddrows.methods.subsets import present, spaced
from oddrows.preprocess.columns import Column, Kind
from oddrows.preprocess.identifiers import are_whole
from oddrows.preprocess.later import LATER_LABELS, PERIOD_LABEL, YEARS_AHEAD, LaterRange

_YEARS, _YEARS_AND_MONTHS = (1900, 2100), (190_001, 210_012)
# A counter may go on for so many times the distance that it covered in training.
_SPANS_AHEAD = 10
_FEWEST_RISING, _FEWEST_STEPS = 20, 50
_MOST_STEP_VARIATION = 0.7  # a coefficient of variation
_NEARLY_ALL = 0.98
_PREVIEW_ROWS, _MOST_DATE_COLUMNS = 512, 3
_COUNTER = re.compile(
    r"counter|cum(ulative|sum)?|running|reading|(odo)?meter|seq(uence)?|serial|step|tick|t|cycle|"
    r"elapsed|uptime|version|build|batch|run|no|nr|num(ber)?|invoice|ticket|year|yr"
)


def later_ranges_of(
    columns: Sequence[Column], values: Floats, has_names: bool
) -> list[LaterRange | None]:
    """For each encoded column, the values that time will bring, if it tells the time."""
    preview = spaced(values, _PREVIEW_ROWS)
    dates = [j for j, column in enumerate(columns) if column.kind == Kind.DATE][:_MOST_DATE_COLUMNS]
    orders = [np.argsort(preview[:, j], kind="stable") for j in dates]
    later_ranges: list[LaterRange | None] = []
    for column, cells, sample in zip(columns, values.T, preview.T, strict=True):
        if column.kind == Kind.DATE:
            later_ranges.append(LaterRange.following(cells))
        elif column.kind == Kind.NUMBER and has_names:
            rises = _counts_up(column.name, cells, sample, orders)
            later_ranges.append(_later_range_of_numbers(column.name, cells, sample, rises))
        else:
            labels = column.categories
            are_periods = labels and all(re.match(PERIOD_LABEL, label) for label in labels)
            later_ranges.append(LATER_LABELS if are_periods else None)
    return later_ranges


def _later_range_of_numbers(
    name: str, values: Floats, preview: Floats, rises: bool
) -> LaterRange | None:
    """For a number that tells the time or counts up, or else None. `preview` is a sample."""
    period = period_in(name)
    if not (period or rises or is_time_name(name)) or np.isnan(preview).all():
        return None
    whole = are_whole(preview)
    for last in map(float, period.cycles if period and whole else ()):
        if period and _lie_in(preview, (0, last)):
            seen = np.unique(values[(values > 0) & (values <= last)])
            # Only a place in a year that the training rows cover says what to expect.
            tells_season = last == period.in_a_year and len(seen) >= 0.95 * last
            return LaterRange(0.0, last, tuple(seen.tolist()), whole, None if tells_season else 1.0)
    if _lie_in(preview, SERIALS) and (is_time_name(name) or "serial" in name_words(name)):
        return LaterRange.following(values, whole=whole)
    if _lie_in(preview, _YEARS) and (period or is_time_name(name) or whole):
        return LaterRange.following(values, YEARS_AHEAD, whole)
    if _lie_in(preview, _YEARS_AND_MONTHS) and _lie_in(preview % 100, (1, 53)) and whole:
        return LaterRange.following(values, 100 * YEARS_AHEAD, whole)
    if period and whole:
        return LaterRange.following(values, period.in_a_year * YEARS_AHEAD, whole)
    span = np.nanmax(preview) - np.nanmin(preview)
    return LaterRange.following(values, _SPANS_AHEAD * span, whole) if rises else None


def _lie_in(values: Floats, bounds: tuple[float, float]) -> bool:
    known = present(values)
    return bool(np.mean((known >= bounds[0]) & (known <= bounds[1])) >= _NEARLY_ALL)


def _counts_up(name: str, values: Floats, preview: Floats, by_dates: list[Ints]) -> bool:
    """Whether numbers rise with a date, or rise down a table that is not merely sorted by them."""
    if any(_rises(preview[order]) for order in by_dates):
        return True
    if not _rises(preview):
        return False
    if is_time_name(name) or any(map(_COUNTER.fullmatch, name_words(name))):
        return True
    # The gaps in a sorted sample are about exponential, so their spread is as large as their mean.
    steps = np.diff(present(values)[:_PREVIEW_ROWS])
    return bool(len(steps) >= _FEWEST_STEPS and steps.std() < _MOST_STEP_VARIATION * steps.mean())


def _rises(values: Floats) -> bool:
    """Whether they go up at a steady pace."""
    known = present(values)
    if len(known) < _FEWEST_RISING or np.mean(np.diff(known) >= 0) < _NEARLY_ALL:
        return False
    # A sorted measurement has tails, where it rises much faster than in its middle.
    tenths = np.diff(np.quantile(known, np.linspace(0.01, 0.99, 11)))
    return bool(0 < tenths.max() <= 2 * tenths.mean())
