"""What a scan found: the one object that plots, reports and the terminal all draw from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats, Ints
from oddrows.detectors.core.detector import Detector
from oddrows.detectors.core.registry import METHODS, method_name
from oddrows.detectors.core.rows import Assessment
from oddrows.explain.sentences import Explanation
from oddrows.io.write.writing import with_index
from oddrows.table.table import Table
from oddrows.text import counted


@dataclass(eq=False, repr=False, kw_only=True)
class Results:
    """Scored rows, with the detector that scored them.

    Usually these are all the rows. For a table too large to hold, they are its highest-scoring
    rows and a uniform sample, and the totals speak for the whole.
    """

    detector: Detector
    #: The rows as the user gave them, every column included.
    rows: Table
    assessment: Assessment
    #: Each row's position in the whole table, counted from 0.
    positions: Ints
    #: How many rows of the whole table each row stands for: 1 unless the rows are a sample.
    weights: Floats
    n_rows: int
    n_flagged: int
    n_unscored: int
    n_unlabelled: int = 0
    #: The label column's name, and each row's label (None where it has none).
    label: str | None = None
    labels: NDArray[Any] | None = None
    #: Whether the rows were declared fresh.
    new: bool = False
    #: The file's name, or what kind of frame it was.
    source: str = "table"
    #: The command or call that gives this result again.
    command: str = ""
    #: Sentences on what was done in reading and writing.
    file_notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        detector: Detector,
        rows: Table,
        assessment: Assessment,
        labels: NDArray[Any] | None = None,
        **context: Any,
    ) -> Self:
        """The findings for a table that is held whole."""
        return cls(
            detector=detector,
            rows=rows,
            assessment=assessment,
            positions=np.arange(len(rows)),
            weights=np.broadcast_to(1.0, len(rows)),
            n_rows=len(rows),
            n_flagged=int(np.count_nonzero(assessment.is_outlier)),
            n_unscored=int(np.count_nonzero(np.isnan(assessment.scores))),
            n_unlabelled=0 if labels is None else labels.tolist().count(None),
            labels=labels,
            **context,
        )

    @property
    def scores(self) -> Floats:
        """Higher is more outlying; NaN for a row with no value to score."""
        return self.assessment.scores

    @property
    def is_outlier(self) -> Bools:
        return self.assessment.is_outlier

    @property
    def threshold(self) -> float:
        return self.detector.threshold_

    @property
    def method(self) -> str:
        return method_name(self.detector)

    @property
    def name_column(self) -> str | None:
        """The column of `shown_rows` by which people know a row."""
        if (name := self.detector.name_column_) in self.rows.names:
            return name
        return None if self.shown_rows is self.rows else self.shown_rows.names[0]

    @cached_property
    def shown_rows(self) -> Table:
        """`rows`, after a pandas index if they have one of their own."""
        return with_index(self.rows)

    @property
    def headline(self) -> str:
        """The answer, in one sentence."""
        method = METHODS[self.method].title
        if not self.n_flagged:
            return f"None of {self.n_rows:,} rows stands out, by {method}."
        share = self.n_flagged / self.n_rows
        percent = f"{share:.1%}" if share >= 0.0005 else "under 0.1%"
        verb = "stands" if self.n_flagged == 1 else "stand"
        return f"{self.n_flagged:,} of {self.n_rows:,} rows ({percent}) {verb} out, by {method}."

    @property
    def notes(self) -> list[str]:
        """Sentences on anything in reading, fitting or writing that the user should know."""
        notes = [*self.file_notes, *self.detector.notes_]
        if self.n_unscored:
            notes.append(
                f"Not scored, for want of any usable value: {counted(self.n_unscored, 'row')}."
            )
        if self.n_unlabelled:
            notes.append(f"Kept, though without a label: {counted(self.n_unlabelled, 'row')}.")
        if self.labels is not None and not self.detector.uses_labels:
            notes.append("This method does not use labels; they only mark the classes in plots.")
        return notes

    @cached_property
    def ranking(self) -> Ints:
        """Indices of the rows, worst first: flagged ones, then the rest, and unscored ones last."""
        order = _stable_order(np.where(np.isnan(self.scores), np.inf, -self.scores))
        flagged = self.is_outlier[order]
        return np.concatenate([order[flagged], order[~flagged]])

    @cached_property
    def values(self) -> Floats:
        """The rows encoded: a column for each of `detector.columns_`, NaN where missing."""
        return self.detector.encode(self.rows)

    @cached_property
    def suggested_labels(self) -> NDArray[Any] | None:
        """The class that each row seems to belong to, where the method suggests one."""
        codes = self.assessment.details.get("suggested_class")
        if codes is None or not hasattr(self.detector, "classes_"):
            return None
        return np.append(self.detector.classes_.astype(object), np.array([None]))[codes]

    def explanations(self, indices: Ints, most_cells: int | None = None) -> list[Explanation]:
        """Why each of these rows got its score."""
        rows, labels = self._rows_and_labels(indices)
        return self.detector.explain(rows, labels, new=self.new, most_cells=most_cells)

    def reasons_for(self, indices: Ints) -> list[str]:
        return self.detector.reasons(*self._rows_and_labels(indices), new=self.new)

    def _rows_and_labels(self, indices: Ints) -> tuple[Table, NDArray[Any] | None]:
        return self.rows.take(indices), None if self.labels is None else self.labels[indices]


def _stable_order(keys: Floats) -> Ints:
    """A stable argsort, from two of NumPy's vectorised sorts, which are much quicker than one."""
    order = np.argsort(keys)
    ordered = keys[order]
    group_starts = len(keys) * np.cumsum(np.append(False, ordered[1:] != ordered[:-1]))
    return np.sort(group_starts[: len(keys)] + order) - group_starts[: len(keys)]
