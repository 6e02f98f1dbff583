"""The model of one column of a panel, which predicts a cell from its group or neighbours."""

from typing import Annotated, NamedTuple, Self

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.checks.panel.layout import PanelLayout
from oddrows.methods.cells.faults import WrongCell, faults_from_prediction
from oddrows.methods.cells.odds.error_model import ErrorModel
from oddrows.methods.cells.prediction.regression import Prediction
from oddrows.methods.cells.scales import Scales, spread_of
from oddrows.methods.grouping import group_medians_and_spreads, group_spreads
from oddrows.methods.sampling import sample_rows
from oddrows.methods.series import rolling_medians
from oddrows.methods.subsets import present
from oddrows.schema import Allow, Range, Shape

FEWEST_IN_GROUP, _FEWEST_ROWS, _FEWEST_VALUES = 5, 15, 8
_SAMPLE = 20_000
# The prior share of a column's cells that are wrong. Someone who asks for this check expects some.
_ERROR_RATE = 0.003
# The share of wrong values that stand out. The others happen to suit their prediction.
_VISIBLE = 0.5
# Neighbours are used if their residuals are under this share of those from the group's median.
_BETTER = 0.9
# Groups count only if they account for this share of the variance.
_LEAST_BETWEEN = 0.03
_LEAST_LOG_ODDS = -3.0  # a cell that is less likely to be wrong is not reported
# A value agrees with its prediction if it is within this many spreads of it.
_AGREEMENT = 3.0
# The largest residuals past this many spreads are not fitted, or they would pass for a long tail.
_FAR = 8.0

_ByGroup = Annotated[Floats, Shape("groups and one")]


class RowPlaces(NamedTuple):
    """Where each row of a table belongs."""

    #: Among the training groups, or -1.
    groups: Ints
    #: The rows that have a time, in order of group and time, and a rising number for each group.
    order: Ints
    series: Ints


class SuspectValue(NamedTuple):
    fault: WrongCell
    value: float
    is_by_neighbours: bool


class ColumnResult(NamedTuple):
    """On one column: its suspect cells by row, and which cells agree with their neighbours."""

    suspects: dict[int, SuspectValue]
    agrees: Bools


class PanelColumn(NamedTuple):
    """Values are on the error model's scale. The last group stands for any unseen one."""

    name: str
    #: Each group's median, or NaN if it is too small, and the spread of its values around that.
    medians: Annotated[_ByGroup, Allow.NAN]
    spreads: Annotated[_ByGroup, Range(0)]
    by_level: ErrorModel | None
    #: The spread of each group's values around their neighbours' median.
    local_spreads: Annotated[_ByGroup, Range(0)]
    by_neighbours: ErrorModel | None

    @classmethod
    def fit(
        cls, name: str, values: Floats, places: RowPlaces, n_groups: int, layout: PanelLayout
    ) -> Self | None:
        ordered = np.sort(present(values))
        counts = np.unique(ordered, return_counts=True)[1]
        # A flag, or rain that is mostly 0, comes in spikes by its nature.
        n_rows = len(ordered)
        if n_rows < _FEWEST_ROWS or len(counts) < _FEWEST_VALUES or 2 * counts.max() > n_rows:
            return None
        scale, groups = Scales.fit(ordered), places.groups
        scaled = scale.forward(values, 0)
        medians, spreads = group_medians_and_spreads(scaled, groups, n_groups, FEWEST_IN_GROUP)
        local_spreads = group_spreads(scaled - _around(scaled, places).centres, groups, n_groups)
        fitted = cls(name, medians, spreads, None, local_spreads, None)

        if layout.by and _differs_by_group(scaled, medians, groups):
            prediction = fitted._from_level(places)
            fitted = fitted._replace(by_level=_fit_errors(values, prediction, scale))
        spread = spreads[-1] or spread_of(np.sort(present(scaled)))
        if layout.time and local_spreads[-1] < _BETTER * spread:
            prediction = fitted._from_neighbours(scaled, places)
            fitted = fitted._replace(by_neighbours=_fit_errors(values, prediction, scale))
        return fitted if fitted.by_level or fitted.by_neighbours else None

    def judge(self, values: Floats, places: RowPlaces) -> ColumnResult:
        """A cell is compared with its neighbours if it has enough, or else its group."""
        found, is_pending = ColumnResult({}, np.zeros(len(values), bool)), values == values
        for errors in filter(None, (self.by_neighbours, self.by_level)):
            is_by_neighbours = errors is self.by_neighbours
            if is_by_neighbours:
                prediction = self._from_neighbours(errors.clean.scales.forward(values, 0), places)
            else:
                prediction = self._from_level(places)
            rows = np.flatnonzero(is_pending & ~np.isnan(prediction.centres))
            is_pending[rows] = False
            centres, spreads = errors.clean.widen(prediction.take(rows), 0)
            residuals = np.abs(errors.clean.scales.forward(values[rows], 0) - centres)
            agrees = residuals <= _AGREEMENT * spreads
            found.agrees[rows] = agrees & is_by_neighbours
            log_odds = errors.log_odds(values[rows][None], Prediction(centres[None], spreads[None]))
            at = np.flatnonzero((log_odds[0] > _LEAST_LOG_ODDS) & ~agrees)
            if len(at):
                rows, own = rows[at], Prediction(centres[at], spreads[at])
                for fault in faults_from_prediction(errors, rows, values[rows], own):
                    row = fault.row
                    found.suspects[row] = SuspectValue(fault, values[row], is_by_neighbours)
        return found

    def _from_level(self, places: RowPlaces) -> Prediction:
        return Prediction(self.medians[places.groups], self.spreads[places.groups])

    def _from_neighbours(self, scaled: Floats, places: RowPlaces) -> Prediction:
        return _around(scaled, places, self.local_spreads[places.groups])


def _differs_by_group(scaled: Floats, medians: Floats, groups: Ints) -> bool:
    """In level or in spread. If not, the rest of the row says more of a value than its group."""
    from oddrows.methods.drift.anova import between_variance

    usual = scaled.clip(*np.nanquantile(scaled, [0.01, 0.99]))
    return any(
        between_variance(each, groups).variance > _LEAST_BETWEEN * np.nanvar(usual)
        for each in (usual, np.abs(usual - medians[groups]))
    )


def _fit_errors(values: Floats, prediction: Prediction, scale: Scales) -> ErrorModel | None:
    """The rate of errors falls from `_ERROR_RATE` for as long as the column shows far fewer."""
    rows = np.flatnonzero((values == values) & ~np.isnan(prediction.centres))
    if len(rows) < _FEWEST_ROWS:
        return None
    centres, spreads = prediction.take(rows)
    residuals = np.abs(scale.forward(values[rows], 0) - centres) / (spreads + 1e-100)
    is_near = residuals <= max(_FAR, np.quantile(residuals, 1 - _ERROR_RATE, method="lower"))
    rows = rows[is_near]
    # Rows are drawn by their content, and a prediction's last bits differ between processors.
    content = np.column_stack([values, *np.array(prediction, np.float32)])
    rows = rows[sample_rows(content[rows], _SAMPLE)]
    values, prediction, rate = values[rows], prediction.take(rows), _ERROR_RATE
    while True:
        errors = ErrorModel.fit(values, prediction, scale, rate)
        centres, spreads = errors.clean.widen(prediction, 0)
        log_odds = errors.log_odds(values[None], Prediction(centres[None], spreads[None]))
        n_seen = np.count_nonzero(log_odds > 0) + len(rows) * np.mean(~is_near)
        # The prior counts as one error.
        found = (n_seen / _VISIBLE + 1) / (len(rows) + 1 / _ERROR_RATE)
        if not found < rate / 2:
            return errors
        rate = found


def _around(scaled: Floats, places: RowPlaces, local_spreads: Floats | float = 0.0) -> Prediction:
    is_known = ~np.isnan(scaled[places.order])
    rows = places.order[is_known]
    medians, spreads, inflation = parts = np.full((3, len(scaled)), np.nan)
    parts[:, rows] = rolling_medians(scaled[rows], places.series[is_known])
    return Prediction(medians, inflation * np.hypot(local_spreads, spreads))
