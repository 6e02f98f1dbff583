"""Reasons that the default detector knows, and that similar rows' ranges would not show."""

from __future__ import annotations

import numpy as np

from oddrows.arrays import Floats
from oddrows.explain.evidence import Evidence
from oddrows.explain.findings import Finding
from oddrows.methods.rarity.measures import FittedStatistics, Measures, SplitRows
from oddrows.preprocess.columns import UNSEEN, Column

# A finding becomes the reason if it adds this much to the score, and no other cell adds more.
_WORTH_TELLING = 2.0

#: The columns to blame and what to say of them, or None if there is nothing to add.
Blame = tuple[list[int], str] | None


class RarityExplainer:
    """Words a number in a gap, a number unlike its category's, or a bad pair of categories."""

    def __init__(
        self,
        columns: tuple[Column, ...],
        statistics: FittedStatistics,
        values: Floats,
        cells: SplitRows,
    ) -> None:
        self._columns, self._statistics, self._values = columns, statistics, values
        self._numeric = [j for j, column in enumerate(columns) if not column.is_categorical]
        self._categorical = [j for j, column in enumerate(columns) if column.is_categorical]
        scaled = cells.blanked(statistics.margins.scaler.apply(cells.numbers))
        self._depths = statistics.margins.in_dips(np.arcsinh(scaled))
        self._misfits = statistics.groups.misfits(scaled, cells.codes, cells.missing_codes)
        self._pairs = statistics.categories.worst_pairs(cells.codes, cells.missing_codes)[1]

    def add_reasons(self, evidence: Evidence, hinge_terms: Measures) -> Evidence:
        told = [hinge_terms.dip, hinge_terms.misfit, hinge_terms.mismatch]
        leading = np.max(
            [*told, hinge_terms.overshoot, hinge_terms.rarity], axis=0, initial=_WORTH_TELLING
        )
        findings, shares = [], evidence.shares.copy()
        for kind, row in np.argwhere(np.array(told) >= leading).tolist():
            if kind == 0:
                finding = self._gap(row, evidence.similar_values[row])
            else:
                finding = self._misfit(row) if kind == 1 else self._pair(row)
            if finding:
                blamed, remark = finding
                column, *related = (self._columns[j].name for j in blamed)
                reason = f"{' and '.join(self._stated(row, j) for j in blamed)}; {remark}"
                found = Finding(row, "rare", column, cause=f"{column} is unusual", reason=reason)
                findings.append(found._replace(related=tuple(related)))
                shares[row, blamed] = 1 + shares[row].sum()
        return evidence._replace(
            shares=shares, findings=list({f.row: f for f in findings}.values())
        )

    def _gap(self, row: int, similar_rows: Floats) -> Blame:
        j = self._numeric[self._depths[row].argmax()]
        similar, value = similar_rows[:, j], self._values[row, j]
        below, above = similar[similar < value], similar[similar > value]
        if not len(below) or not len(above):
            return None
        low, high = map(self._columns[j].format, (below.max(), above.min()))
        return [j], f"similar rows have up to {low}, or from {high}"

    def _misfit(self, row: int) -> Blame:
        groups, k = self._statistics.groups, self._misfits[row].argmax()
        j, guide = self._numeric[k], self._categorical[groups.guides[k]]
        centres = groups.group_centres[:, int(self._values[row, guide])]
        usual = self._columns[j].format(self._statistics.margins.scaler.undo(centres)[k])
        return [j], f"where {self._stated(row, guide)}, it is typically {usual}"

    def _pair(self, row: int) -> Blame:
        pair = [self._categorical[k] for k in self._pairs[row]]
        if UNSEEN in self._values[row, pair]:
            return None
        return pair, "these seldom or never go together"

    def _stated(self, row: int, j: int) -> str:
        column = self._columns[j]
        return f"{column.name} is {column.format(self._values[row, j])}"
