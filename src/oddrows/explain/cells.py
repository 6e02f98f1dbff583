"""Wrong cells, in words: a cause that groups like with like, a reason, and perhaps a correction."""

import math
from collections.abc import Iterable, Sequence

from oddrows.arrays import Floats
from oddrows.conventions.calendar import MINUTES_IN_A_DAY, SECONDS_IN_A_DAY
from oddrows.conventions.names import name_words
from oddrows.conventions.sentinels import is_common_sentinel
from oddrows.conventions.units import CONVERSIONS, Conversion, conversions_into
from oddrows.explain.findings import SWAPPED, Finding, probably
from oddrows.explain.relations import formula, right_side
from oddrows.methods.arithmetic import expit, significant
from oddrows.methods.cells.faults import WrongCell
from oddrows.methods.cells.odds.slips import Slip
from oddrows.methods.cells.relations.relation import Relation
from oddrows.preprocess.columns import UNSEEN, Column, Kind
from oddrows.text import duration, times, times_too

_SECOND = 1 / SECONDS_IN_A_DAY
_SLIP_CAUSES = {
    Slip.SIGN: "has the wrong sign",
    Slip.EXCHANGED_DIGITS: "has two digits exchanged",
    Slip.WRONG_DIGIT: "has a wrong digit",
    Slip.YEAR: "is in the wrong year",
    Slip.DAY_AND_MONTH: "has its day and month exchanged",
}


def cell_findings(
    faults: Iterable[WrongCell], values: Floats, columns: Sequence[Column]
) -> list[Finding]:
    """A finding for each fault in N x M `values`, of which `columns` are the first."""
    return [_Sentence(fault, values[fault.row], columns).finding() for fault in faults]


class _Sentence:
    def __init__(self, fault: WrongCell, row: Floats, columns: Sequence[Column]) -> None:
        self.fault, self.row, self.columns = fault, row, columns
        self.column, self.value = columns[fault.column], float(row[fault.column])
        self.name = self.column.name
        self.stated = self._state(fault.column)

    def _state(self, j: int) -> str:
        return f"{self.columns[j].name} is {self.columns[j].format_in_full(self.row[j])}"

    def finding(self) -> Finding:
        fault, related = self.fault, []
        slip, suggested = self._slip(), None
        if slip is not None:
            rounding = fault.step if fault.slip == Slip.UNIT else 0
            digits = 6 if fault.slip == Slip.UNIT else 15
            suggested = self.column.format_in_full(
                _rounded(significant(fault.truth, digits), rounding)
            )
        if fault.slip == Slip.SWAPPED_CELLS:
            related = [fault.partner]
            both = map(self._state, sorted((fault.column, fault.partner)))
            cause, reason = "", " and ".join(both) + SWAPPED
        elif fault.relation is not None:
            related = [j for j in fault.relation.columns if j != fault.column]
            cause, reason = self._broken(fault.relation)
            suggested = suggested or self._solution(fault.relation)
        elif self.column.is_categorical or math.isnan(fault.low):
            cause, reason = self._unlikely_value()
        else:
            cause, reason = self._off_prediction(has_slip=slip is not None)
        if fault.slip != Slip.SWAPPED_CELLS:
            reason += probably(suggested)
        is_date = self.column.kind == Kind.DATE
        if not self.column.is_categorical and is_common_sentinel(self.value, is_date):
            cause = self.stated if fault.is_singled_out or fault.relation is None else cause
        probability = float(expit(fault.log_odds))
        names = tuple(self.columns[j].name for j in related)
        words = slip or cause, reason, suggested
        prediction = (
            self._expected(),
            () if related or fault.is_outside else self._categories_given(),
        )
        return Finding(fault.row, "error", self.name, probability, *words, names, *prediction)

    def _categories_given(self) -> tuple[str, ...]:
        context = (self.columns[j] for j in self.fault.context if j < len(self.columns))
        return tuple(column.name for column in context if column.is_categorical)

    def _expected(self) -> str | None:
        value = self.fault.expected
        if math.isnan(value):
            return None
        return self.column.format(value if self.column.is_categorical else self._roughly(value))

    def _slip(self) -> str | None:
        """The cause, if a slip explains the cell well enough to correct it."""
        fault = self.fault
        if not (fault.is_explained or fault.slip == Slip.SWAPPED_CELLS):
            return None
        if fault.slip == Slip.POWER:
            return f"{self.name} is {times_too(fault.detail)}"
        if fault.slip == Slip.UNIT:
            if len(units := self._named_units()) == 1:
                return f"{self.name} is in {units[0].wrong}, not {units[0].right}"
            return f"{self.name} is {times_too(units[0].factor)}" if units else None
        if fault.slip == Slip.SWAPPED_CELLS:
            first, second = (self.columns[j].name for j in sorted((fault.column, fault.partner)))
            return f"{first} and {second} are swapped"
        return f"{self.name} {_SLIP_CAUSES[fault.slip]}" if fault.slip in _SLIP_CAUSES else None

    def _named_units(self) -> list[Conversion]:
        """The pairs of units that suit the column's name, and have the slip's factor and offset."""
        _, _, *change = CONVERSIONS[int(self.fault.detail)]
        named = conversions_into(name_words(self.name))
        return [unit for unit in named if [unit.factor, unit.offset] == change]

    def _off_prediction(self, has_slip: bool) -> tuple[str, str]:
        fault, value, show = self.fault, self.value, self.column.format
        low, expected, high = (self._roughly(x) for x in (fault.low, fault.expected, fault.high))
        is_power = has_slip and fault.slip == Slip.POWER and expected != 0
        if is_power and 0.8 < value / expected / fault.detail < 1.25:
            return "", f"{self.stated}, {times(fault.detail)} the expected {show(expected)}"
        is_outside = not low <= value <= high
        if fault.is_novel and not is_outside:
            reason = f"{self.stated}, which is none of the values that recur in its column"
            return f"{self.name} is none of its usual values", reason
        span = f"{show(low)} to {show(high)}"
        if fault.is_marginal and is_outside and low < high:
            reason = f"{self.stated}, but most values are from {span}"
        else:
            shown = f"{show(expected)} ({span})" if is_outside and low < high else show(expected)
            reason = f"{self.stated}, but about {shown} is expected{self._given()}"
        if has_slip and fault.slip == Slip.UNIT and len(units := self._named_units()) == 1:
            reason += f", as if it were in {units[0].wrong}"
        sides = ("early", "late") if self.column.kind == Kind.DATE else ("low", "high")
        return f"{self.name} is too {sides[value > fault.expected]}", reason

    def _unlikely_value(self) -> tuple[str, str]:
        """For a category, or a number that is or should be its column's common value."""
        if self.value == UNSEEN and self.column.is_categorical:
            return f"{self.name} is a new category", ""
        if self.column.is_categorical and self.column.counts[int(self.value)] == 1:
            return f"{self.name} is a rare category", ""
        expected = self.fault.expected
        if not self.column.is_categorical:
            expected = self._roughly(expected)
        cause = f"{self.name} does not fit its row"
        if expected == self.value or math.isnan(expected):
            return cause, f"{self.stated}, which is unlikely{self._given()}"
        shown = self.column.format(expected)
        return cause, f"{self.stated}, but {shown} is expected{self._given()}"

    def _broken(self, relation: Relation) -> tuple[str, str]:
        columns, result = self.columns, relation.result.column
        if not relation.is_equation:
            is_later, is_date = self.fault.column == result, relation.kind == "sequence"
            other = relation.terms[0].column if is_later else result
            words = ("after", "before") if is_date else ("above", "below")
            gap = f"{duration(abs(self.value - self.row[other]))} " if is_date else ""
            cause = f"{columns[result].name} is {words[1]} {columns[relation.terms[0].column].name}"
            beside = f"{columns[other].name} ({columns[other].format_in_full(self.row[other])})"
            return (cause, f"{self.stated}, {gap}{words[is_later]} {beside}")
        total = float(relation.evaluate(self.row[:, None])[0][0])
        precision = max(relation.result.rounding, 1e-11 * abs(total), 1e-300)
        decimals = -math.floor(math.log10(precision))
        is_date = columns[result].kind == Kind.DATE
        total = _rounded(total, _SECOND) if is_date else round(total, decimals)
        reason = f"{self.stated}, which breaks {formula(relation, columns)}"
        if total == total:
            reason += f": that gives {columns[result].format_in_full(total)}"
            if result != self.fault.column:
                reason += f", not {columns[result].format_in_full(self.row[result])}"
        if not self.fault.is_singled_out:
            reason += ", and any of these cells may be the wrong one"
        return f"{columns[result].name} is not {right_side(relation, columns)}", reason

    def _solution(self, relation: Relation) -> str | None:
        """The one value, as the column is rounded, that keeps an equation."""
        if not (relation.is_equation and self.fault.is_singled_out):
            return None
        corrected = self.row.copy()
        solved, tolerance = (
            float(x[0]) for x in relation.solve(corrected[:, None], self.fault.column)
        )
        step = self.fault.step
        corrected[self.fault.column] = solved = _rounded(significant(solved, 12), step)
        is_precise = tolerance <= max(2 * step, 1e-6 * abs(solved))
        is_kept = is_precise and relation.status(corrected[:, None])[0][0]
        return self.column.format_in_full(solved) if is_kept else None

    def _given(self) -> str:
        context = (j for j in self.fault.context if j < len(self.columns))
        shown = [j for j in context if not math.isnan(self.row[j])]
        shown = [j for j in shown if not (self.columns[j].is_categorical and self.row[j] == UNSEEN)]
        cells = [f"{self.columns[j].name} {self.columns[j].format(self.row[j])}" for j in shown]
        return f", given {' and '.join(cells)}" if cells else ""

    def _roughly(self, value: float) -> float:
        """To no more digits than the column has, or than the prediction deserves."""
        width = self.fault.high - self.fault.low
        if self.column.kind == Kind.DATE:
            return _rounded(value, self.fault.step or 1 / MINUTES_IN_A_DAY)
        size = min(width / 4, abs(value) / 10) if width > 0 else abs(value) / 100
        step = 10.0 ** math.floor(math.log10(size)) if 0 < size < math.inf else 0
        return _rounded(value, max(step, self.fault.step))


def _rounded(value: float, step: float) -> float:
    if not (step and math.isfinite(value / step)):
        return value
    return significant(round(value / step) * step, 15)
