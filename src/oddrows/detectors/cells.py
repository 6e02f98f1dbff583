"""The detector of wrong cells."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.checks.named_cells import NamedCells
from oddrows.conventions.output_names import EXPECTED
from oddrows.detectors.bases.cell_model import CERTAIN_LOG_ODDS, CellModelDetector
from oddrows.detectors.bases.panel import PanelDetector
from oddrows.detectors.core.assessment import Assessment, Scored
from oddrows.detectors.core.examination import Examination
from oddrows.detectors.core.parameters import COLUMN_NAME, Accepted, whole
from oddrows.errors import InputError, did_you_mean
from oddrows.explain.evidence import Evidence, relative_odds
from oddrows.preprocess.columns import Kind
from oddrows.preprocess.rows import Rows
from oddrows.schema import require


@dataclass(eq=False, repr=False, kw_only=True)
class CellDetector(CellModelDetector, PanelDetector):
    """Predicts each cell from the rest of its row, and gives the odds that it is wrong.

    A row's score is the log odds that it holds a wrong cell, so the automatic threshold is 0.

    Parameters
    ----------
    target
        The name or position of one numeric column to judge. The others only predict it.
    by, time
        The columns that name each row's group, and the one that orders its rows in time.

    Attributes
    ----------
    cell_scores_ : array of shape (n_rows, n_scored_columns)
        The log odds that each training cell is wrong; -12 where there is no evidence.
    expected_ : array of shape (n_rows, n_scored_columns)
        What the rest of its row suggests for each cell, missing ones too, as `encode` gives values.
        A model file keeps neither array.
    relations_
        The sums, products and orders that nearly every training row keeps, in words.

    Examples
    --------
    >>> area = 50 + np.arange(100) * 37 % 100
    >>> price = 100 * area + area**2 % 97
    >>> price[7] *= 10
    >>> detector = CellDetector().fit({"area": area, "price": price})
    >>> np.argwhere(detector.cell_scores_ > 0).tolist()
    [[7, 1]]
    """

    target: str | int | None = None

    # The linear models, and the trees' splits, were fitted to the training rows.
    _in_sample: ClassVar[bool] = True
    _accepted: ClassVar[Accepted] = {"target": (None, COLUMN_NAME, whole(0))}

    @property
    def cell_scores_(self) -> Floats:
        return self._training_cells("cell_scores")

    @property
    def expected_(self) -> Floats:
        return self._training_cells("expected")

    def _training_cells(self, name: str) -> Floats:
        if name not in self.assessment_.details:
            raise AttributeError(
                f"A model file does not keep {name}_. Use assess(X).details[{name!r}]."
            )
        return self.assessment_.details[name]

    def saved_state(self) -> dict[str, Any]:
        """Without the results for each cell, which are nearly a copy of the training table."""
        return super().saved_state() | {"assessment_": self.assessment_._replace(details={})}

    def _fit(self, rows: Rows) -> Scored:
        target = self.target_position_
        self._fit_cells(
            rows.observed, None if target is None else np.arange(len(self.columns_)) == target
        )
        return self._score(rows, new=False)

    def _score(self, rows: Rows, new: bool) -> Scored:
        assert self._cells is not None
        scores, log_odds, expected = self._cells.score(rows.observed, self.n_jobs, rows.cleared)
        if rows.cell_log_odds is not None:
            np.maximum(log_odds, rows.cell_log_odds, out=log_odds)
        details = {"cell_scores": log_odds, "expected": expected}
        return Scored(self._with_checks(scores, rows), details)

    def _automatic_threshold(self, scores: Floats) -> float:
        """Even odds."""
        return 0.0

    def _evidence(self, rows: Rows, new: bool) -> Evidence:
        details = self._score(rows, new).details
        evidence = self._compare(rows, new, relative_odds(details["cell_scores"]))
        return evidence.with_expected(details["expected"])

    def _output_columns(self, assessment: Assessment) -> Mapping[str, Any]:
        target = self.target_position_
        return {} if target is None else {EXPECTED: assessment.details["expected"][:, target]}

    def _examine(
        self, cells: NamedCells, labels: Ints | None, only: str | None = None
    ) -> Examination:
        """With each cell's log odds, and for the target alone if there is one."""
        if (target := self.target_position_) is not None:
            only = self.columns_[target].name
        examined = super()._examine(cells, labels, only)
        if not examined.suspects:
            return examined
        log_odds = np.full(cells.encoded.values.shape, -np.inf)
        for found in examined.suspects:
            if (j := self.encoder_.places.get(found.column or "")) is not None:
                finite = np.minimum(found.log_odds, CERTAIN_LOG_ODDS)
                np.maximum.at(log_odds[:, j], found.rows, finite)
        rows = examined.rows
        return examined._replace(rows=rows._replace(cell_log_odds=log_odds[rows.positions]))

    @property
    def target_position_(self) -> int | None:
        """Among the scored columns."""
        if self.target is None:
            return None
        names = self.encoder_.names
        is_position = not isinstance(self.target, str) and self.target < len(names)
        name = names[int(self.target)] if is_position else str(self.target)
        if name not in names:
            raise InputError(f"There is no target column {name!r}. {did_you_mean(name, names)}")
        if name in self.left_out_:
            raise InputError(f"The target {name!r} is not scored ({self.left_out_[name]}).")
        position = self.encoder_.places[name]
        if (kind := self.columns_[position].kind) != Kind.NUMBER:
            advice = "" if kind == Kind.DATE else " Give a column of classes as the label."
            raise InputError(f"The target {name!r} holds {kind.plural}, not numbers.{advice}")
        return position

    def _restored(self) -> None:
        super()._restored()
        require(self._cells is not None, "it has a cell model")
