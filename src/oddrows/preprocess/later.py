"""The values that new rows may have just because they are later than the training rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.conventions.calendar import DAYS_IN_A_YEAR, MONTH_NUMBERS
from oddrows.methods.subsets import present

if TYPE_CHECKING:
    import polars as pl

YEARS_AHEAD = 3
_MOST_SEEN = 1_000

_MONTHS = "|".join(MONTH_NUMBERS).replace("ä", "[aä]")
_PART_OF_YEAR = rf"(?:{_MONTHS})\.?|q[1-4]|h[12]|(?:w|wk|week|kw) ?[0-5]?\d"
_YEAR = r"(?:fy ?)?(?:19|20)\d\d|fy ?\d\d"
#: Text that names a period, such as March, Mar-24, 2024-03, 2024 Q1, 2024-W09 or FY24.
PERIOD_LABEL = (
    rf"(?i)^\s*(?:(?:{_PART_OF_YEAR})(?:[-/ ']?(?:{_YEAR}|\d\d))?|"
    rf"(?:{_YEAR})(?:[-/ m]?(?:{_PART_OF_YEAR}|\d\d))?|[01]?\d[-/.](?:{_YEAR}))\s*$"
)


class LaterRange(NamedTuple):
    """The values that the mere passing of time explains. Dates are days since 1970."""

    after: float
    until: float
    #: The training values between the two. They still count, so a training row keeps its score.
    seen: tuple[float, ...]
    #: Whether only whole numbers are such values.
    whole: bool = False
    #: Where the training values thin out. If another column shows that a row is later than all
    #: training rows, then its values from here on count as later too.
    recent: float | None = None

    @classmethod
    def following(
        cls, values: Floats, ahead: float = DAYS_IN_A_YEAR * YEARS_AHEAD, whole: bool = False
    ) -> LaterRange | None:
        """It starts a little before the last value, since that may have a mistyped year."""
        values = present(values)
        if not len(values):
            return None
        low, high = np.quantile(values, [0.25, 0.75])
        usual = values[values <= high + 3 * (high - low)]
        recent, after = np.quantile(usual, [0.9, 0.99], method="lower")
        until = after + ahead
        last = np.unique(values[(values >= after) & (values <= until)])[-_MOST_SEEN - 1 :].tolist()
        return cls(last[0], float(until), tuple(last[1:]), whole, float(recent))

    def holds(self, values: Floats) -> Bools:
        inside = (values > self.after) & (values <= self.until)
        if self.whole:
            inside &= values == np.rint(values)
        if inside.any():
            inside[inside] = ~np.isin(values[inside], self.seen)
        return inside

    def is_recent(self, values: Floats) -> Bools:
        """Whether each is later, or among the last of the training values."""
        if self.recent is None:
            return self.holds(values)
        is_fraction = (values != np.rint(values)) & self.whole
        return (values >= self.recent) & (values <= self.until) & ~is_fraction


#: For categories that name periods. A new one is later if its text is a `PERIOD_LABEL` too.
LATER_LABELS = LaterRange(0.0, 0.0, ())


def without_later_values(
    values: Floats, later_ranges: Mapping[int, LaterRange], cells: Callable[[int], pl.Series]
) -> Floats:
    """The values, with NaN for those that time explains. `cells` gives a column as typed.

    A row with no other value gets ordinary ones, so that it is still scored.
    """
    later = {}
    for j, later_range in later_ranges.items():
        if later_range != LATER_LABELS:
            later[j] = np.flatnonzero(later_range.holds(values[:, j]))
        elif len(unseen := np.flatnonzero(values[:, j] < 0)):
            labels = cells(j).gather(unseen).cast(str)
            later[j] = unseen[labels.str.contains(PERIOD_LABEL).to_numpy()]
    if not any(map(len, later.values())):
        return values
    is_later = np.zeros(len(values), bool)
    is_later[np.concatenate(list(later.values()))] = True
    values = values.copy()
    for j, later_range in later_ranges.items():
        if later_range.recent is not None:
            later[j] = np.flatnonzero(is_later & later_range.is_recent(values[:, j]))
        values[later.get(j, []), j] = np.nan
    emptied = {j: rows[np.isnan(values[rows]).all(axis=1)] for j, rows in later.items()}
    for j, rows in emptied.items():
        values[rows, j] = later_ranges[j].after or min(later_ranges[j].seen, default=0)
    return values
