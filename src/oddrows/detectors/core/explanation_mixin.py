"""What a detector says of why rows got their scores."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.detectors.core.preprocessing_mixin import PreprocessingMixin
from oddrows.explain.evidence import Evidence
from oddrows.explain.explainer import Explainer
from oddrows.explain.explanation import Explanation
from oddrows.explain.findings import Finding, reason_of
from oddrows.methods.background.sample import BackgroundSample
from oddrows.preprocess.rows import Rows


class ExplanationMixin(PreprocessingMixin):
    sample_positions_: Ints | None

    @property
    @abstractmethod
    def _is_ordinary(self) -> Bools: ...

    def _faults(self, rows: Rows, new: bool) -> Sequence[Finding]:
        """The cells and labels that are probably wrong. Each finding's `row` counts these rows."""
        return ()

    def _evidence(self, rows: Rows, new: bool) -> Evidence:
        """Why each row got its score."""
        return self._compare(rows, new)

    def findings(
        self, X: Any, y: Any = None, *, new: bool = False, rare_too: bool = True
    ) -> list[list[Finding]]:
        """For each row, flagged or not: its faults, the likeliest first; or else why it is rare."""
        return self._explainer(X, y, new).findings(rare_too)

    def reasons(self, X: Any, y: Any = None, *, new: bool = False) -> list[str]:
        """For each row, its findings as a sentence."""
        return [reason_of(found) for found in self.findings(X, y, new=new)]

    def explain(
        self, X: Any, y: Any = None, *, new: bool = False, most_cells: int | None = None
    ) -> list[Explanation]:
        """For each row: a reason, each column's share and expected value, and the similar rows.

        `most_cells` keeps only so many of each row's leading cells, to save time on wide tables.
        """
        return self._explainer(X, y, new).explanations(most_cells)

    @property
    def finds_faults(self) -> bool:
        """Whether the method looks for wrong cells or labels, and not only for rare rows."""
        return type(self)._faults is not ExplanationMixin._faults

    @cached_property
    def _ordinary_background(self) -> BackgroundSample:
        is_ordinary = self._is_ordinary[self.background_.positions]
        return self.background_.subset(is_ordinary | (not is_ordinary.any()))

    def _compare(self, rows: Rows, new: bool, shares: Floats | None = None) -> Evidence:
        ordinary = self._ordinary_background
        return Evidence.from_similar_rows(ordinary, rows.observed, new, shares, self.n_jobs)

    def _explainer(self, X: Any, y: Any, new: bool) -> Explainer:
        cells = self._named_cells(X)
        examined = self._examine(cells, self._preprocessor.class_codes(y))
        rows = examined.rows
        found = examined.findings(self._faults(rows, new) if len(rows.values) else ())
        evidence_for = partial(self._located_evidence, new=new)
        return Explainer(self.columns_, cells.table, cells.encoded, rows, found, evidence_for)

    def _located_evidence(self, rows: Rows, new: bool) -> Evidence:
        """With similar rows counted in the whole table, if the training rows were a sample."""
        evidence = self._evidence(rows, new)
        if self.sample_positions_ is None:
            return evidence
        places = np.append(self.sample_positions_, -1)[evidence.similar_rows]
        return evidence._replace(similar_rows=places)
