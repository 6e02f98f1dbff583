"""The base of the detectors that hold a cell model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.checks.check import Check
from oddrows.checks.invalid import InvalidCells
from oddrows.checks.text.check import TextCheck
from oddrows.conventions.names import name_words
from oddrows.conventions.units import conversions_named
from oddrows.detectors.core.detector import Detector
from oddrows.explain.cells import cell_findings
from oddrows.explain.evidence import Evidence
from oddrows.explain.findings import Finding
from oddrows.explain.relations import describe_relations, statement
from oddrows.methods.cells.model import CellModel
from oddrows.methods.cells.relations.relation import Relation
from oddrows.preprocess.columns import Column, Kind
from oddrows.preprocess.rows import Rows
from oddrows.schema import Saved, require

# Scores must be finite, so these log odds stand for a check's infinite ones.
CERTAIN_LOG_ODDS = 30.0


@dataclass(eq=False, repr=False, kw_only=True)
class CellModelDetector(Detector):
    """What the detectors that hold a cell model share."""

    checks: ClassVar[tuple[type[Check], ...]] = (InvalidCells, TextCheck)
    saved: ClassVar[Saved] = {"_cells": CellModel | None}

    @property
    def relations_(self) -> list[str]:
        """The sums, products and orders that nearly every training row keeps, in words."""
        return [statement(relation, self.columns_) for relation in self._relations]

    @property
    def _relations(self) -> tuple[Relation, ...]:
        return () if self._cells is None else self._cells.columns.relations

    @property
    def _cell_columns(self) -> tuple[Column, ...]:
        """The columns that the cell model reads."""
        return self.columns_

    def describe_columns(self) -> list[str]:
        return super().describe_columns() + describe_relations(self._relations, self.columns_)

    def _fit_cells(self, values: Floats, judged: Bools | None = None) -> CellModel:
        columns = self._cell_columns
        is_date = np.array([column.kind == Kind.DATE for column in columns])
        units = (conversions_named(name_words(column.name)) for column in columns)
        model = CellModel.fit(
            values,
            np.array([column.is_categorical for column in columns]),
            is_date,
            is_time=np.array([column.later_range is not None for column in columns]),
            judged=judged,
            has_label=len(columns) > len(self.columns_),
            unit_factors=[[unit.factor for unit in named if not unit.offset] for named in units],
            seed=self.random_state,
            n_jobs=self.n_jobs,
        )
        self._cells: CellModel | None = model
        return model

    def _with_checks(self, log_odds: Floats, rows: Rows) -> Floats:
        """Each row's log odds of an error, by the cell model or by a check."""
        if rows.check_log_odds is None:
            return log_odds
        return np.maximum(log_odds, np.minimum(rows.check_log_odds, CERTAIN_LOG_ODDS))

    def _faults(self, rows: Rows, new: bool) -> Sequence[Finding]:
        if self._cells is None:
            return ()
        values = rows.observed
        return cell_findings(self._cells.faults(values, rows.cleared), values, self.columns_)

    def _evidence(self, rows: Rows, new: bool) -> Evidence:
        """A wrong cell's expected value is the one that its reason quotes."""
        evidence = super()._evidence(rows, new)
        if self._cells is None:
            return evidence
        _, log_odds, expected = self._cells.score(rows.observed, self.n_jobs, rows.cleared)
        return evidence.with_expected(np.where(log_odds > 0, expected, np.nan))

    def _restored(self) -> None:
        super()._restored()
        self._validate_cells()

    def _validate_cells(self) -> None:
        if self._cells is not None:
            n_binned = len(self._cells.columns.features.edges)
            require(n_binned == len(self._cell_columns), "each column has bins")
