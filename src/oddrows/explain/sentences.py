"""Evidence, put into the user's own column names and units: as a sentence, or as data."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.detectors.core.rows import Evidence
from oddrows.methods.background import typical_values
from oddrows.preprocess.columns import UNSEEN, Column, Kind
from oddrows.preprocess.encoder import Encoded
from oddrows.table.table import Table
from oddrows.text import quoted

UNSCORED = "not scored: it has no value in any scored column"

_MOST_CELLS_NAMED = 3
# A further cell is named if it has this much of the leading cell's share.
_WORTH_NAMING = 0.3
_RARE_SHARE = 0.01


@dataclass(frozen=True)
class CellExplanation:
    """One cell beside what similar rows hold. Values are in the user's units; None is missing."""

    column: str
    value: object
    expected: object
    #: This column's part in the row's oddness. A row's shares sum to 1, or to 0 if nothing is odd.
    share: float
    #: The similar rows' values, in the order of `Explanation.similar_rows`.
    similar: tuple[object, ...]
    #: Whether the reason names this cell.
    suspect: bool


@dataclass(frozen=True)
class Explanation:
    """Why a row got its score."""

    reason: str
    #: One for each scored column: the suspects, then the others by share.
    cells: tuple[CellExplanation, ...]
    #: Positions in the training table of the most similar ordinary rows, most similar first.
    similar_rows: tuple[int, ...]

    @property
    def shares(self) -> dict[str, float]:
        return {cell.column: cell.share for cell in self.cells}

    @property
    def expected(self) -> dict[str, object]:
        return {cell.column: cell.expected for cell in self.cells}


class Explainer:
    """Words the evidence for a table's rows. `evidence` covers its `scored` rows, in order."""

    def __init__(
        self,
        columns: tuple[Column, ...],
        table: Table,
        encoded: Encoded,
        scored: Bools,
        evidence: Evidence,
    ) -> None:
        self._columns, self._table, self._evidence = columns, table, evidence
        self._values, self._stray = encoded
        self._scored, self._place = scored, np.cumsum(scored) - 1
        values, similar = self._values[scored], evidence.similar_values
        self._low, self._high = np.fmin.reduce(similar, axis=1), np.fmax.reduce(similar, axis=1)
        categorical = np.array([column.is_categorical for column in columns])
        self._typical = typical_values(similar, categorical)
        self._apart = np.where(
            categorical,
            (similar == values[:, None]).sum(axis=1) <= 0.1 * similar.shape[1],
            (values < self._low) | (values > self._high),
        )
        self._shares = _normalised(np.where(np.isnan(values), 0, evidence.shares))
        self._leading = np.argsort(-self._shares, axis=1, kind="stable")[:, :_MOST_CELLS_NAMED]

    def reason(self, row: int) -> str:
        return self._reason_and_suspects(row)[0]

    def explanation(self, row: int, most_cells: int | None) -> Explanation:
        reason, suspects = self._reason_and_suspects(row)
        if not self._scored[row]:
            return Explanation(reason, (), ())
        i, evidence = self._place[row], self._evidence
        real = evidence.similar_rows[i] >= 0
        priority = self._shares[i].copy()
        priority[suspects] += 2
        ranked = np.argsort(-priority, kind="stable")[:most_cells].tolist()
        cells = tuple(
            CellExplanation(
                column.name,
                self._cell(row, j),
                column.decode(evidence.expected[i, j]),
                float(self._shares[i, j]),
                tuple(map(column.decode, evidence.similar_values[i, real, j].tolist())),
                j in suspects,
            )
            for j, column in ((j, self._columns[j]) for j in ranked)
        )
        return Explanation(reason, cells, tuple(evidence.similar_rows[i, real].tolist()))

    def _reason_and_suspects(self, row: int) -> tuple[str, list[int]]:
        stray = [] if self._stray is None else np.flatnonzero(self._stray[row]).tolist()
        if stray:
            return _joined([self._stray_clause(row, j) for j in stray[:_MOST_CELLS_NAMED]]), stray
        if not self._scored[row]:
            return UNSCORED, []
        i, evidence = self._place[row], self._evidence
        remark = evidence.remarks[i] if evidence.remarks else ""
        if evidence.remark_suffices is not None and evidence.remark_suffices[i]:
            return remark, evidence.remarked.get(int(i), [])
        shares, (first, *others) = self._shares[i], self._leading[i].tolist()
        worthy = [j for j in (first, *others) if shares[j] > _WORTH_NAMING * shares[first]]
        named = [j for j in worthy if self._apart[i, j]]
        usual = {self._typical[i, first], evidence.expected[i, first]}
        if not named and worthy and usual != {self._values[row, first]}:
            named = [first]
        if not named:
            return remark or "no single cell stands out", []
        clauses = [self._cell_clause(row, j, with_context=j == first) for j in named]
        return _joined([remark, *clauses] if remark else clauses), named

    def _stray_clause(self, row: int, j: int) -> str:
        column, cell = self._columns[j], self._cell(row, j)
        wanted = "a finite number" if column.kind == Kind.NUMBER else f"a {column.kind}"
        if column.cell_format.unit:
            wanted = f"a number in {column.cell_format.unit}"
        return f"{column.name} is {_quoted(cell)}, which is not {wanted}"

    def _cell_clause(self, row: int, j: int, with_context: bool) -> str:
        """Quotes the similar rows' range only if the cell is outside it."""
        column, i = self._columns[j], self._place[row]
        value, typical = self._values[row, j], self._typical[i, j]
        stated = self._category(row, j) if column.is_categorical else column.format(value)
        if not self._apart[i, j] and value == typical:
            expected = column.format(self._evidence.expected[i, j])
            return f"{column.name} is {stated}, where the model expects {expected}"
        if not self._apart[i, j] and not np.isnan(typical):
            usual = f"typically have {column.format(typical)}"
        elif column.is_categorical:
            others = self._evidence.similar_values[i, :, j]
            usual = f"have {_commonest(column, others, value)}"
        else:
            usual = f"have {_span(column, self._low[i, j], self._high[i, j])}"
        context = self._context(row) if with_context else ""
        return f"{column.name} is {stated}; similar rows{context} {usual}"

    def _context(self, row: int) -> str:
        """What the similar rows have in common with this one, if that makes its cell odd."""
        i, evidence = self._place[row], self._evidence
        if evidence.context is None or (j := evidence.context[i]) < 0 or self._apart[i, j]:
            return ""
        column, value = self._columns[j], self._values[row, j]
        if not column.is_categorical:
            return f" ({column.name} near {column.format(value)})"
        is_shared = value == self._typical[i, j]
        return f" ({column.name} {column.format(value)})" if is_shared else ""

    def _category(self, row: int, j: int) -> str:
        column, code = self._columns[j], self._values[row, j]
        if code == UNSEEN:
            return f"{_quoted(self._cell(row, j))}, which no training row has"
        name, count, total = column.format(code), column.counts[int(code)], sum(column.counts)
        is_rare = count <= _RARE_SHARE * total
        return f"{name}, found in only {count:,} of {total:,} rows" if is_rare else name

    def _cell(self, row: int, j: int) -> object:
        """The decoded value or, where encoding lost it, the cell as typed."""
        column, value = self._columns[j], self._values[row, j]
        is_stray = self._stray is not None and self._stray[row, j]
        if is_stray or (column.is_categorical and value == UNSEEN):
            return self._table.cell(row, column.name)
        return column.decode(value)


def _normalised(shares: Floats) -> Floats:
    totals = shares.sum(axis=1, keepdims=True)
    return shares / np.where(totals > 0, totals, 1)


def _span(column: Column, low: float, high: float) -> str:
    if np.isnan(low):
        return "no value"
    return " to ".join(dict.fromkeys([column.format(low), column.format(high)]))


def _commonest(column: Column, codes: Floats, own: float) -> str:
    seen, counts = np.unique(codes[codes >= 0], return_counts=True)
    commonest = [code for code in seen[np.argsort(-counts, kind="stable")] if code != own][:2]
    names = " or ".join(map(column.format, commonest)) or "no value"
    return f"mostly {names}" if len(seen) > len(commonest) > 0 else names


def _joined(clauses: list[str]) -> str:
    return ". ".join(clauses)


def _quoted(cell: object) -> str:
    return quoted(cell) if isinstance(cell, str) else str(cell)
