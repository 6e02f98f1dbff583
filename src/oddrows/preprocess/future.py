"""New rows are later than the training rows, and that is no reason to flag them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.conventions.names import is_time_name, name_words
from oddrows.methods.subsets import present, spaced
from oddrows.preprocess.identifiers import are_whole

if TYPE_CHECKING:
    import polars as pl

YEARS_AHEAD = 3
MOST_SEEN = 1_000

_MONTHS = r"jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz]"
_MONTH_ENDINGS = r"uary?|ruary?|ch|z|il|[eiy]|ust|t|tember|ober|ember"
_PART_OF_YEAR = rf"(?:{_MONTHS})(?:{_MONTH_ENDINGS})?\.?|q[1-4]|h[12]|(?:w|wk|week|kw) ?[0-5]?\d"
_YEAR = r"(?:fy ?)?(?:19|20)\d\d|fy ?\d\d"
#: Text that names a period, such as March, Mar-24, 2024-03, 2024 Q1, 2024-W09 or FY24.
PERIOD_LABEL = (
    rf"(?i)^\s*(?:(?:{_PART_OF_YEAR})(?:[-/ ']?(?:{_YEAR}|\d\d))?|"
    rf"(?:{_YEAR})(?:[-/ m]?(?:{_PART_OF_YEAR}|\d\d))?|[01]?\d[-/.](?:{_YEAR}))\s*$"
)


class _Period(NamedTuple):
    words: str
    in_a_year: float
    #: The last number of each cycle that it may count in, such as a day of the month or year.
    cycles: tuple[int, ...]


_PERIODS = (
    _Period("year|yr|fy|jahr|année|annee|año|ano|anno", 1, ()),
    _Period("quarter|qtr|quartal|trimestre", 4, (4,)),
    _Period("month|mnth|mo|mon|monat|mois|mes|period", 12, (12,)),
    _Period("week|wk|kw|woche|semaine|semana", 53, (53,)),
    _Period("day|doy|yday|tag|jour|día|dia", 366, (31, 366)),
)
_YEARS, _YEARS_AND_MONTHS, _SERIAL_DAYS = (1900, 2100), (190_001, 210_012), (20_000, 80_000)
# A counter may go on for so many times the distance that it covered in training.
_SPANS_AHEAD = 10
_FEWEST_RISING, _FEWEST_STEPS, _REGULAR = 20, 50, 0.7
_NEARLY_ALL = 0.98
_PREVIEW_ROWS, _MOST_CLOCKS = 512, 3
_COUNTER = re.compile(
    r"counter|cum(ulative|sum)?|running|reading|(odo)?meter|seq(uence)?|serial|step|tick|t|cycle|"
    r"elapsed|uptime|version|build|batch|run|no|nr|num(ber)?|invoice|ticket|year|yr"
)
_DELIVERY = re.compile(r"batch|run|loaded|file(name)?|exported|snapshot|weekday|dow|season")


class Future(NamedTuple):
    """The values that the mere passing of time explains. Dates are days since 1970."""

    after: float
    until: float
    #: The training values between the two. They still count, so a training row keeps its score.
    seen: tuple[float, ...]
    #: Whether only whole numbers are such values.
    whole: bool = False
    #: Where the training values thin out. In a row that is later by another column, which no
    #: training row is, values from here on count as later too.
    recent: float | None = None

    @classmethod
    def following(
        cls, values: Floats, ahead: float = 365.25 * YEARS_AHEAD, whole: bool = False
    ) -> Future | None:
        """It starts a little before the last value, which may be a slip of the year."""
        values = present(values)
        if not len(values):
            return None
        low, high = np.quantile(values, [0.25, 0.75])
        usual = values[values <= high + 3 * (high - low)]
        recent, after = np.quantile(usual, [0.9, 0.99], method="lower")
        until = after + ahead
        last = np.unique(values[(values >= after) & (values <= until)])[-MOST_SEEN - 1 :].tolist()
        return cls(last[0], float(until), tuple(last[1:]), whole, float(recent))

    @classmethod
    def of_numbers(cls, name: str, values: Floats, preview: Floats, rises: bool) -> Future | None:
        """For a number that tells the time or counts up, or else None. `preview` is a sample."""
        period = _period_in(name)
        if not (period or rises or is_time_name(name)) or np.isnan(preview).all():
            return None
        whole = are_whole(preview)
        for last in map(float, period.cycles if period and whole else ()):
            if period and _lie_in(preview, (0, last)):
                seen = np.unique(values[(values > 0) & (values <= last)])
                # Only a place in a year that the training rows cover says what to expect.
                tells_season = last == period.in_a_year and len(seen) >= 0.95 * last
                return cls(0.0, last, tuple(seen.tolist()), whole, None if tells_season else 1.0)
        if _lie_in(preview, _SERIAL_DAYS) and (is_time_name(name) or "serial" in name_words(name)):
            return cls.following(values, whole=whole)
        if _lie_in(preview, _YEARS) and (period or is_time_name(name) or whole):
            return cls.following(values, YEARS_AHEAD, whole)
        if _lie_in(preview, _YEARS_AND_MONTHS) and _lie_in(preview % 100, (1, 53)) and whole:
            return cls.following(values, 100 * YEARS_AHEAD, whole)
        if period and whole:
            return cls.following(values, period.in_a_year * YEARS_AHEAD, whole)
        span = np.nanmax(preview) - np.nanmin(preview)
        return cls.following(values, _SPANS_AHEAD * span, whole) if rises else None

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


class _Column(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def categories(self) -> tuple[str, ...]: ...


#: For categories that name periods. A new one is later if its text is a `PERIOD_LABEL` too.
LATER_LABELS = Future(0.0, 0.0, ())


def futures_of(columns: Sequence[_Column], values: Floats, has_names: bool) -> list[Future | None]:
    """For each encoded column, the values that time will bring, if it tells the time."""
    preview = spaced(values, _PREVIEW_ROWS)
    dates = [j for j, column in enumerate(columns) if column.kind == "date"][:_MOST_CLOCKS]
    orders = [np.argsort(preview[:, j], kind="stable") for j in dates]
    futures: list[Future | None] = []
    for column, cells, some in zip(columns, values.T, preview.T, strict=True):
        if column.kind == "date":
            futures.append(Future.following(cells))
        elif column.kind == "number" and has_names:
            rises = _counts_up(column.name, cells, some, orders)
            futures.append(Future.of_numbers(column.name, cells, some, rises))
        else:
            labels = column.categories
            are_periods = labels and all(re.match(PERIOD_LABEL, label) for label in labels)
            futures.append(LATER_LABELS if are_periods else None)
    return futures


def may_differ_by_file(name: str) -> bool:
    """Whether a column is named for a time or a delivery, of which each file may have its own."""
    is_time = is_time_name(name) or _period_in(name) is not None
    return is_time or any(map(_DELIVERY.fullmatch, name_words(name)))


def without_future(
    values: Floats, futures: Mapping[int, Future], cells: Callable[[int], pl.Series]
) -> Floats:
    """The values, with NaN for those that time explains. `cells` gives a column as typed.

    A row with no other value gets ordinary ones, so that it is still scored.
    """
    later = {}
    for j, future in futures.items():
        if future != LATER_LABELS:
            later[j] = np.flatnonzero(future.holds(values[:, j]))
        elif len(unseen := np.flatnonzero(values[:, j] < 0)):
            labels = cells(j).gather(unseen).cast(str)
            later[j] = unseen[labels.str.contains(PERIOD_LABEL).to_numpy()]
    if not any(map(len, later.values())):
        return values
    is_later = np.zeros(len(values), bool)
    is_later[np.concatenate(list(later.values()))] = True
    values = values.copy()
    for j, future in futures.items():
        if future.recent is not None:
            later[j] = np.flatnonzero(is_later & future.is_recent(values[:, j]))
        values[later.get(j, []), j] = np.nan
    emptied = {j: rows[np.isnan(values[rows]).all(axis=1)] for j, rows in later.items()}
    for j, rows in emptied.items():
        values[rows, j] = futures[j].after or min(futures[j].seen, default=0)
    return values


def _period_in(name: str) -> _Period | None:
    """The period that a name starts or ends with. In `sales_last_month` it only says when."""
    words = [word for word in name_words(name) if word not in ("no", "nr", "num", "number")]
    if not words or {"per", "last", "this", "next", "prev", "previous"} & set(words):
        return None
    word = words[0] if words[1:2] == ["of"] or len(words) == 1 else words[-1]
    pattern = r"(?:iso|fiscal|year)?(?:{})(?:of\w+|num|no)?"
    return next((p for p in _PERIODS if re.fullmatch(pattern.format(p.words), word)), None)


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
    return bool(len(steps) >= _FEWEST_STEPS and steps.std() < _REGULAR * steps.mean())


def _rises(values: Floats) -> bool:
    """Whether they go up at a steady pace."""
    known = present(values)
    if len(known) < _FEWEST_RISING or np.mean(np.diff(known) >= 0) < _NEARLY_ALL:
        return False
    # A sorted measurement has tails, where it rises much faster than in its middle.
    tenths = np.diff(np.quantile(known, np.linspace(0.01, 0.99, 11)))
    return bool(0 < tenths.max() <= 2 * tenths.mean())
