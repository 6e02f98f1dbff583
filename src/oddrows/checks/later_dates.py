"""Dates later than the training rows, which no detector scores, checked against each other."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Annotated, NamedTuple, Self

import numpy as np

from oddrows.arrays import Floats
from oddrows.checks.check import Check, Diagnosis, SuspectCells
from oddrows.checks.named_cells import NamedCells
from oddrows.explain.findings import probably
from oddrows.explain.relations import duration_range
from oddrows.methods.cells.odds.slips import add_years, years_to
from oddrows.methods.subsets import spaced
from oddrows.preprocess.columns import Column, Kind
from oddrows.preprocess.encoder import read_cells
from oddrows.schema import Index
from oddrows.text import duration

_MOST_COLUMNS, _FEWEST_ROWS, _MOST_ROWS = 8, 30, 20_000
_TAIL = 0.002  # the share of gaps, at each end, that is outside the usual range
# How far outside the usual range a gap is doubtful, and how far it is certainly wrong. Each is a
# multiple of that range, and a least number of days.
_DOUBTFUL, _CERTAIN = (3, 1 / 24), (10, 60)
_DOUBTFUL_LOG_ODDS = 3.0


class Gap(NamedTuple):
    """Nearly every training row had its second date from `low` to `high` days after its first."""

    first: Annotated[int, Index("columns")]
    second: Annotated[int, Index("columns")]
    low: float
    high: float
    #: Whether it stays the same as time passes, which the gap to a date of birth does not.
    is_steady: bool

    def log_odds(self, days: Floats) -> Floats:
        """The log odds that each gap is wrong; minus infinity for an ordinary one."""
        excess = np.maximum(self.low - days, days - self.high) * self.is_steady
        doubtful, certain = (
            excess > max(ranges * (self.high - self.low), least)
            for ranges, least in (_DOUBTFUL, _CERTAIN)
        )
        doubtful |= (days < 0) & (self.low >= 0)
        certain |= (days < -_CERTAIN[1]) & (self.low >= 0)
        return np.select([certain, doubtful], [np.inf, _DOUBTFUL_LOG_ODDS], -np.inf)


@dataclass(frozen=True, eq=False)
class LaterDates(Check):
    gaps: tuple[Gap, ...]

    @classmethod
    def fit(cls, cells: NamedCells) -> Self | None:
        dates = [j for j, column in enumerate(cells.encoder.columns) if column.kind == Kind.DATE]
        values = spaced(cells.encoded.values, _MOST_ROWS)
        found = (_gap(values, j, k) for j, k in combinations(dates[:_MOST_COLUMNS], 2))
        return cls(gaps) if (gaps := tuple(filter(None, found))) else None

    def find(self, cells: NamedCells) -> Iterator[SuspectCells]:
        encoder, encoded = cells.encoder, cells.encoded
        used = sorted({j for gap in self.gaps for j in gap[:2]})
        if not np.isnan(encoded.values[:, used]).any():
            return
        days = {j: _with_later_dates(cells, j) for j in used}
        for gap in self.gaps:
            pair = gap.first, gap.second
            log_odds = gap.log_odds(days[gap.second] - days[gap.first])
            is_wrong = (log_odds > 0) & np.isnan(encoded.values[:, pair]).any(axis=1)
            # Of the two, the wrong one is likelier to be far from the end of the training rows.
            later_ranges = (encoder.columns[j].later_range for j in pair)
            first, second = (
                abs(days[j] - (later_range.after if later_range else 0))
                for j, later_range in zip(pair, later_ranges, strict=True)
            )
            for j, is_blamed in zip(pair, (first > second, first <= second), strict=True):
                rows = np.flatnonzero(is_wrong & is_blamed)
                diagnose = partial(_diagnose, encoder.columns, days, gap, j)
                yield SuspectCells(encoder.columns[j].name, rows, log_odds[rows], diagnose)


def _gap(values: Floats, j: int, k: int) -> Gap | None:
    both = values[:, [j, k]]
    both = both[~np.isnan(both).any(axis=1)]
    if len(both) < _FEWEST_ROWS:
        return None
    if np.median(both[:, 1] - both[:, 0]) < 0:
        j, k, both = k, j, both[:, ::-1]
    gaps = both[:, 1] - both[:, 0]
    low, high = np.quantile(gaps, [_TAIL, 1 - _TAIL], method="nearest").tolist()
    spreads = [np.subtract(*np.quantile(days, [0.9, 0.1])) for days in (gaps, *both.T)]
    is_steady = bool(spreads[0] < min(spreads[1:]) / 2)
    return Gap(j, k, low, high, is_steady) if is_steady or low >= 0 else None


def _with_later_dates(cells: NamedCells, j: int) -> Floats:
    column, days = cells.encoder.columns[j], cells.encoded.values[:, j].copy()
    if column.later_range and len(rows := np.flatnonzero(np.isnan(days))):
        read = read_cells(cells.table.take(rows), cells.place(column.name), column).values
        days[rows] = np.where(column.later_range.is_recent(read), read, np.nan)
    return days


def _diagnose(
    columns: tuple[Column, ...], days: dict[int, Floats], gap: Gap, j: int, row: int
) -> Diagnosis:
    k, sign = (gap.first, 1) if j == gap.second else (gap.second, -1)
    column, other = columns[j], columns[k]
    apart = days[j][row] - days[k][row]
    side, usual_side = ("after" if ahead else "before" for ahead in (apart > 0, sign > 0))
    usual = f"never {side} it"
    if gap.is_steady:
        usual = f"{duration_range(gap.low, gap.high)} {usual_side} it"
    reason = (
        f"{column.name} is {column.format(days[j][row])}, {duration(abs(apart))} {side} "
        f"{other.name}; it is {'usually' if gap.is_steady else 'almost'} {usual}"
    )
    suggested = _in_right_year(column, days[j][row], days[k][row], gap, sign)
    cause = f"{column.name} is {'long ' if side == usual_side else ''}{side} {other.name}"
    return Diagnosis(cause, reason + probably(suggested), suggested)


def _in_right_year(column: Column, day: float, other: float, gap: Gap, sign: int) -> str | None:
    days = np.array([day])
    (mended,) = add_years(days, years_to(np.array([other + sign * gap.low]), days))
    is_usual = gap.is_steady and gap.low <= sign * (mended - other) <= gap.high
    return column.format(mended) if is_usual else None
