"""Numbers that do not suit their own group, or their neighbours in time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.checks.check import Check, Diagnosis, SuspectCells
from oddrows.checks.layout import PanelLayout, tells_time
from oddrows.checks.named_cells import NamedCells
from oddrows.explain.cells import cell_findings
from oddrows.methods.cells.errors import ErrorModel
from oddrows.methods.cells.faults import Fault, forecast_faults
from oddrows.methods.cells.forecast.regression import Forecast
from oddrows.methods.cells.scales import LARGEST, Scales, spread_of
from oddrows.methods.ordered import find_sorted, group_quantiles
from oddrows.methods.sampling import row_hashes, sample_rows
from oddrows.methods.series import HALF_WINDOW, group_spreads, neighbourhood
from oddrows.preprocess.columns import Column, Kind
from oddrows.schema import Allow, Range, Shape, require
from oddrows.table.table import Table
from oddrows.text import listed, printable

FEWEST_IN_GROUP, _FEWEST_ROWS, _FEWEST_VALUES = 5, 15, 8
_SAMPLE = 20_000
# The prior share of a column's cells that are wrong. Someone who asks for this check expects some.
_ERROR_RATE = 0.003
# Neighbours are used where they miss by less than this share of what the group's level does.
_BETTER = 0.9
_LEAST_LOG_ODDS = -3.0
# A value within this many usual misses of its forecast is borne out by it.
_AGREEMENT = 3.0
# The farthest misses beyond this many are left out of the fit, or they would pass for a long tail.
_FAR = 8.0
# The variance of a median, over that of a mean.
_MEDIAN_VARIANCE = np.pi / 2

_ByGroup = Annotated[Floats, Shape("groups and one")]


class _Places(NamedTuple):
    """Where each row of a table belongs."""

    #: Among the training groups, or -1.
    groups: Ints
    #: The rows that have a time, in order of group and time, and a rising number for each group.
    order: Ints
    series: Ints


class _Doubt(NamedTuple):
    fault: Fault
    value: float
    is_by_neighbours: bool


class _Judged(NamedTuple):
    """On one column: its doubtful cells by row, and which cells agree with their neighbours."""

    doubts: dict[int, _Doubt]
    agrees: Bools


class ColumnInContext(NamedTuple):
    """On the error model's scale. The last group stands for any that was not seen."""

    name: str
    #: Each group's median, or NaN if it is too small, and the size of a usual miss from it.
    levels: Annotated[_ByGroup, Allow.NAN]
    spreads: Annotated[_ByGroup, Range(0)]
    by_level: ErrorModel | None
    #: The size of a usual miss from the neighbours' median.
    local_spreads: Annotated[_ByGroup, Range(0)]
    by_neighbours: ErrorModel | None

    @classmethod
    def fit(
        cls, name: str, values: Floats, places: _Places, n_groups: int, layout: PanelLayout
    ) -> Self | None:
        ordered = np.sort(values[values == values])
        counts = np.unique(ordered, return_counts=True)[1]
        # A flag, or rain that is mostly 0, comes in spikes by its nature.
        if (
            len(ordered) < _FEWEST_ROWS
            or len(counts) < _FEWEST_VALUES
            or 2 * counts.max() > len(ordered)
        ):
            return None
        scale, groups = Scales.fit(ordered), places.groups
        scaled = scale.forward(values, 0)
        levels, sizes = group_quantiles(scaled, groups, n_groups, 0.5)
        levels = np.append(np.where(sizes >= FEWEST_IN_GROUP, levels, np.nan), np.nan)
        spreads = group_spreads(scaled - levels[groups], groups, n_groups)
        spreads[:-1] *= np.sqrt(1 + _MEDIAN_VARIANCE / np.maximum(sizes, 1))
        local_spreads = group_spreads(scaled - _around(scaled, places).centres, groups, n_groups)
        fitted = cls(name, levels, spreads, None, local_spreads, None)

        def errors(forecast: Forecast) -> ErrorModel | None:
            rows = np.flatnonzero((values == values) & ~np.isnan(forecast.centres))
            if len(rows) < _FEWEST_ROWS:
                return None
            misses = (np.abs(scaled - forecast.centres) / (forecast.spreads + 1e-100))[rows]
            rows = rows[misses <= max(_FAR, np.quantile(misses, 1 - _ERROR_RATE, method="lower"))]
            rows = rows[sample_rows(np.column_stack([values, *forecast])[rows], _SAMPLE)]
            return ErrorModel.fit(
                values[rows], Forecast(*(x[rows] for x in forecast)), scale, _ERROR_RATE
            )

        if layout.by:
            fitted = fitted._replace(by_level=errors(fitted._from_level(places)))
        if layout.time and local_spreads[-1] < _BETTER * (
            spreads[-1] or spread_of(np.sort(scaled[scaled == scaled]))
        ):
            fitted = fitted._replace(by_neighbours=errors(fitted._from_neighbours(scaled, places)))
        return fitted if fitted.by_level or fitted.by_neighbours else None

    def judge(self, values: Floats, places: _Places) -> _Judged:
        """A cell is held against its neighbours if it has enough, or else its group."""
        found, is_open = _Judged({}, np.zeros(len(values), bool)), values == values
        for errors in filter(None, (self.by_neighbours, self.by_level)):
            is_by_neighbours = errors is self.by_neighbours
            if is_by_neighbours:
                forecast = self._from_neighbours(errors.scales.forward(values, 0), places)
            else:
                forecast = self._from_level(places)
            rows = np.flatnonzero(is_open & ~np.isnan(forecast.centres))
            is_open[rows] = False
            centres, spreads = errors.widen(Forecast(*(x[rows] for x in forecast)), 0)
            misses = np.abs(errors.scales.forward(values[rows], 0) - centres)
            agrees = misses <= _AGREEMENT * spreads
            found.agrees[rows] = agrees & is_by_neighbours
            log_odds = errors.log_odds(values[rows][None], Forecast(centres[None], spreads[None]))
            at = np.flatnonzero((log_odds[0] > _LEAST_LOG_ODDS) & ~agrees)
            if len(at):
                rows, own = rows[at], Forecast(centres[at], spreads[at])
                for fault in forecast_faults(errors, rows, 0, values[rows], own):
                    found.doubts[fault.row] = _Doubt(fault, values[fault.row], is_by_neighbours)
        return found

    def _from_level(self, places: _Places) -> Forecast:
        return Forecast(self.levels[places.groups], self.spreads[places.groups])

    def _from_neighbours(self, scaled: Floats, places: _Places) -> Forecast:
        return _around(scaled, places, self.local_spreads[places.groups])


def _around(scaled: Floats, places: _Places, local_spreads: Floats | float = 0.0) -> Forecast:
    is_known = ~np.isnan(scaled[places.order])
    rows = places.order[is_known]
    medians, spreads, inflation = parts = np.full((3, len(scaled)), np.nan)
    parts[:, rows] = neighbourhood(scaled[rows], places.series[is_known])
    return Forecast(medians, inflation * np.hypot(local_spreads, spreads))


# Reasons are asked for a few rows at a time, and each time need all of their table.
_JUDGED: WeakKeyDictionary[Table, tuple[Check, list[_Judged]]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class ContextCheck(Check):
    layout: PanelLayout
    #: The hashes of the training groups, in order.
    keys: Annotated[Floats, Shape("context groups"), Allow.EMPTY]
    columns: tuple[ColumnInContext, ...]

    @classmethod
    def fit_to(cls, layout: PanelLayout, cells: NamedCells) -> Self:
        keys = np.unique(layout.group_hashes(cells))
        places = cls(layout, keys, ())._places(cells)
        numbers = [c for c in cells.encoder.columns if c.kind == Kind.NUMBER and not tells_time(c)]
        names = [column.name for column in numbers if column.name not in layout.names]
        columns = (
            ColumnInContext.fit(name, _numbers(cells, name), places, len(keys), layout)
            for name in names
        )
        return cls(layout, keys, tuple(filter(None, columns)))

    def validate(self) -> None:
        n_levels = {len(column.levels) for column in self.columns}
        require(n_levels <= {len(self.keys) + 1}, "each group has a level")

    def find(self, cells: NamedCells) -> Iterator[SuspectCells]:
        judged, places = self._judged(cells)
        for fitted, (doubts, _) in zip(self.columns, judged, strict=True):
            rows = np.flatnonzero(np.isin(places, list(doubts)))
            own = {row: doubts[places[row]] for row in rows.tolist()}
            log_odds = np.array([doubt.fault.log_odds for doubt in own.values()])
            diagnose = partial(self._diagnose, cells, fitted.name, own)
            yield SuspectCells(fitted.name, rows, log_odds, diagnose)

    def clear(self, cells: NamedCells) -> Bools | None:
        if self.layout.time is None:
            return None
        judged, places = self._judged(cells)
        cleared = np.zeros(cells.encoded.values.shape, bool)
        for fitted, column in zip(self.columns, judged, strict=True):
            cleared[:, cells.encoder.places[fitted.name]] = column.agrees[places]
        return cleared

    def describe(self) -> list[str]:
        groups = (
            f" for each {' and '.join(map(printable, self.layout.by))}" if self.layout.by else ""
        )
        by_time = [column.name for column in self.columns if column.by_neighbours]
        by_level = [column.name for column in self.columns if not column.by_neighbours]
        sentences = []
        if by_time and self.layout.time:
            time = printable(self.layout.time.name)
            sentences.append(
                f"Judged against their neighbours in {time}{groups}: {listed(by_time)}."
            )
        if by_level:
            sentences.append(f"Judged against their own level{groups}: {listed(by_level)}.")
        return sentences or [
            f"No number could be judged by {listed(self.layout.names)}: that takes a measurement, "
            f"with {FEWEST_IN_GROUP} rows in a group or {2 * HALF_WINDOW + 1} that follow each "
            "other."
        ]

    def _judged(self, cells: NamedCells) -> tuple[list[_Judged], Ints]:
        """On the table in which the rows have their neighbours, and where they stand in it."""
        table, encoder = cells.table, cells.encoder
        whole, rows = (self.layout.time and table.excerpt_of) or (table, np.arange(len(table)))
        if whole not in _JUDGED or _JUDGED[whole][0] is not self:
            cells = cells if whole is table else NamedCells(whole, encoder)
            places = self._places(cells)
            _JUDGED[whole] = (
                self,
                [c.judge(_numbers(cells, c.name), places) for c in self.columns],
            )
        return _JUDGED[whole][1], rows

    def _places(self, cells: NamedCells) -> _Places:
        hashes, times = self.layout.group_hashes(cells), self.layout.times(cells)
        rows = np.flatnonzero(times == times)
        # Rows of one moment are put in an order that does not depend on the table's.
        ties = row_hashes(cells.encoded.values[rows])
        order = rows[np.lexsort((ties, times[rows], hashes[rows]))]
        series = np.cumsum(np.diff(hashes[order], prepend=-1) != 0)
        return _Places(find_sorted(self.keys, hashes), order, series)

    def _diagnose(
        self, cells: NamedCells, name: str, doubts: dict[int, _Doubt], row: int
    ) -> Diagnosis:
        fault, value, is_by_neighbours = doubts[row]
        column = cells.encoder.columns[cells.encoder.places[name]]
        (told,) = cell_findings([fault._replace(row=0)], np.array([[value]]), [column])
        group = " and ".join(_group_cell(cells, name, row) for name in self.layout.by)
        where = f"the rows with {group}" if group else "the rows"
        if is_by_neighbours and self.layout.time:
            where += f"{' that are' if group else ''} nearest in {self.layout.time.name}"
        reason = (
            f"{column.name} is {column.format(value)}, but about {_about(column, fault)} in {where}"
        )
        reason += f"; probably {told.suggested}" if told.suggested else ""
        return Diagnosis(told.cause, reason, told.suggested)


def _group_cell(cells: NamedCells, name: str, row: int) -> str:
    """The cells of an ignored column stay out of reasons, which a report shows."""
    if not (cells.column(name) or name in cells.unscored):
        return f"the same {name}"
    return f"no {name}" if cells.text(name)[row] is None else f"{name} {cells.shown(name, row)}"


def _numbers(cells: NamedCells, name: str) -> Floats:
    return cells.values(name).clip(-LARGEST, LARGEST)


def _about(column: Column, fault: Fault) -> str:
    """The expected value, with no more digits than its range deserves."""
    step = max(10 ** np.floor(np.log10((fault.high - fault.low) / 8 + 1e-300)), fault.step)
    return column.format(round(fault.expected / step) * step)
