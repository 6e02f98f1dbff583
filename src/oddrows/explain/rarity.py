"""Reasons that the rarity model knows, and that similar rows' ranges would not show."""

import numpy as np

from oddrows.arrays import Floats
from oddrows.explain.evidence import Evidence
from oddrows.explain.findings import Finding
from oddrows.methods.rarity.categories import N_LEVELS
from oddrows.methods.rarity.model import RarityModel
from oddrows.methods.rarity.rows import SplitRows
from oddrows.preprocess.columns import Column

# A measure is reported if it adds this much to the score: the odds are 2.7 times as high.
_LEAST_CONTRIBUTION = 1.0
_MEASURES = (
    "dip",
    "category_residual",
    "category_mismatch",
    "overshoot",
    "gap",
    "category_rarity",
    "isolation",
)
_MINOR_WEIGHT = 0.01  # of a categorical column, in a row to whose score the categories add little
# Two categories seldom go together if at most this share of the rows of each has the other.
_SELDOM = 0.1

#: The columns to blame and what to say of them, or None if there is nothing true to add.
Clause = tuple[list[int], str] | None


class RarityExplainer:
    """Explains a number in a density dip or unlike its category's, or a rare pair of categories."""

    def __init__(
        self,
        columns: tuple[Column, ...],
        model: RarityModel,
        values: Floats,
        cells: SplitRows,
        new: bool,
    ) -> None:
        statistics = model.statistics
        self._columns, self._statistics, self._values = columns, statistics, values
        self._added = model.contributions(cells, new, _MEASURES)
        self._is_categorical = np.array([column.is_categorical for column in columns])
        self._numeric = np.flatnonzero(~self._is_categorical).tolist()
        self._categorical = np.flatnonzero(self._is_categorical).tolist()
        scaled = cells.blanked(statistics.marginals.scaler.apply(cells.numbers))
        self._depths = statistics.marginals.measure(scaled, new).dip_depths
        self._residuals = statistics.by_category.residuals(scaled, cells.codes, cells.missing_codes)
        self._pairs = statistics.categories.worst_pairs(cells.codes, cells.missing_codes)[1]

    def column_weights(self) -> Floats | None:
        """Any row may differ from similar ones in a category that added little to its score."""
        if not self._categorical:
            return None
        by_categories = self._most_added("category_rarity", "category_mismatch", "isolation")
        is_minor = by_categories < _LEAST_CONTRIBUTION
        return np.where(np.outer(is_minor, self._is_categorical), _MINOR_WEIGHT, 1)

    def add_findings(self, evidence: Evidence) -> Evidence:
        """A finding for each row in which one of these three outweighs any one odd cell."""
        describers = {
            "dip": lambda row: self._dip(row, evidence.similar_values[row]),
            "category_residual": self._residual,
            "category_mismatch": self._pair,
        }
        leading = self._most_added(*describers, "overshoot", "gap", "category_rarity")
        leading = leading.clip(min=_LEAST_CONTRIBUTION)
        findings, shares = {}, evidence.shares.copy()
        for measure, describe in describers.items():
            for row in np.flatnonzero(self._added[measure] >= leading).tolist():
                if blame := describe(row):
                    findings[row] = self._finding(row, *blame)
                    shares[row, blame[0]] = 1 + shares[row].sum()
        return evidence._replace(shares=shares, findings=list(findings.values()))

    def _most_added(self, *measures: str) -> Floats:
        return np.max([self._added[measure] for measure in measures], axis=0)

    def _finding(self, row: int, blamed: list[int], clause: str) -> Finding:
        column, *related = names = [self._columns[j].name for j in blamed]
        cause = f"an unusual pair of {' and '.join(names)}" if related else f"{column} is unusual"
        reason = f"{' and '.join(self._stated(row, j) for j in blamed)}; {clause}"
        return Finding(row, "rare", column, cause=cause, reason=reason, related=tuple(related))

    def _dip(self, row: int, similar_rows: Floats) -> Clause:
        j = self._numeric[self._depths[row].argmax()]
        similar, value = similar_rows[:, j], self._values[row, j]
        below, above = similar[similar < value], similar[similar > value]
        if not len(below) or not len(above) or value in similar:
            return None
        low, high = map(self._columns[j].format, (below.max(), above.min()))
        return [j], f"similar rows have up to {low}, or from {high}"

    def _residual(self, row: int) -> Clause:
        groups, k = self._statistics.by_category, self._residuals[row].argmax()
        j, grouping = self._numeric[k], self._categorical[groups.grouping_columns[k]]
        centres = groups.group_centres[:, int(self._values[row, grouping])]
        usual = self._columns[j].format(self._statistics.marginals.scaler.undo(centres)[k])
        return [j], f"where {self._stated(row, grouping)}, it is typically {usual}"

    def _pair(self, row: int) -> Clause:
        pair = [self._categorical[k] for k in self._pairs[row]]
        a, b = codes = self._values[row, pair].astype(np.int64)
        if codes.min() < 0 or codes.max() >= N_LEVELS - 1:  # those are counted in one pool
            return None
        table = self._statistics.categories.pair_table(*self._pairs[row])
        if (both := int(table[a, b])) > _SELDOM * min(table[a].sum(), table[:, b].sum()):
            return None
        n_first, n_second = (self._columns[j].counts[k] for j, k in zip(pair, codes, strict=True))
        return pair, (
            f"these {'seldom' if both else 'never'} go together: {n_first:,} rows have the first, "
            f"{n_second:,} the second and {both:,} both"
        )

    def _stated(self, row: int, j: int) -> str:
        column = self._columns[j]
        return f"{column.name} is {column.format(self._values[row, j])}"
