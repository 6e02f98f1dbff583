"""New rows are later than the training rows, and that is no reason to flag them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats

YEARS_AHEAD = 3
MOST_SEEN = 1_000


class Future(NamedTuple):
    """The dates, as days since 1970, that the mere passing of time explains."""

    after: float
    until: float
    #: The training dates between the two. They still count, so a training row keeps its score.
    seen: tuple[float, ...]

    @classmethod
    def following(cls, days: Floats) -> Future | None:
        """It starts a little before the last date, which may be a slip of the year."""
        days = days[~np.isnan(days)]
        if not len(days):
            return None
        low, high = np.quantile(days, [0.25, 0.75])
        after = np.quantile(days[days <= high + 3 * (high - low)], 0.99, method="lower")
        until = after + 365.25 * YEARS_AHEAD
        last = np.unique(days[(days >= after) & (days <= until)])[-MOST_SEEN - 1 :].tolist()
        return cls(last[0], float(until), tuple(last[1:]))

    def holds(self, days: Floats) -> Bools:
        inside = (days > self.after) & (days <= self.until)
        if inside.any():
            inside[inside] = ~np.isin(days[inside], self.seen)
        return inside


def blank_future_dates(values: Floats, futures: Mapping[int, Future]) -> None:
    """Make them missing, in place. A row with no other value gets the last ordinary dates."""
    later = {j: np.flatnonzero(future.holds(values[:, j])) for j, future in futures.items()}
    for j, rows in later.items():
        values[rows, j] = np.nan
    emptied = {j: rows[np.isnan(values[rows]).all(axis=1)] for j, rows in later.items()}
    for j, rows in emptied.items():
        values[rows, j] = futures[j].after
