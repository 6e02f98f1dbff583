"""What a scan found: the one object that plots, reports and the terminal all draw from."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats, Ints
from oddrows.conventions.output_names import FindingKind
from oddrows.detectors.core.assessment import Assessment
from oddrows.detectors.core.detector import Detector
from oddrows.detectors.core.registry import method_title
from oddrows.errors import InputError
from oddrows.explain.causes import Tally
from oddrows.explain.explanation import Explanation
from oddrows.explain.findings import Finding, reason_of
from oddrows.explain.headline import headline
from oddrows.explain.value_text import in_zone, suggests_moment
from oddrows.io.write.result_frames import with_index
from oddrows.methods.ordered import stable_argsort
from oddrows.monitoring.summary import FileSummary
from oddrows.parsing.dates import zone_of
from oddrows.parsing.words import cell_text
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
    #: The files that were read, which are never written over.
    inputs: tuple[Path, ...] = ()
    #: Sentences on what was done in reading and writing.
    file_notes: tuple[str, ...] = ()
    #: The rows that a review has passed, and how many in the whole table lost a flag by that.
    is_fine: Bools | None = None
    n_marked_fine: int = 0
    #: Caches, by position in the whole table. A fault is an error or a wrong label.
    known_faults: dict[int, list[Finding]] = field(default_factory=dict)
    known_findings: dict[int, list[Finding]] = field(default_factory=dict)
    #: The whole table's faults, if these are only some of its rows.
    faults_of_all: Tally | None = None
    #: What a check of the whole file needs, if it was counted.
    file_summary: FileSummary | None = None

    @classmethod
    def of(
        cls,
        detector: Detector,
        rows: Table,
        assessment: Assessment,
        labels: NDArray[Any] | None = None,
        is_fine: Bools | None = None,
        **context: Any,
    ) -> Self:
        """The results for a table that is held whole."""
        if is_fine is not None:
            context["n_marked_fine"] = int(np.count_nonzero(assessment.is_outlier & is_fine))
            assessment = assessment._replace(is_outlier=assessment.is_outlier & ~is_fine)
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
            is_fine=is_fine,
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
    def name_column(self) -> str | None:
        """The column of `shown_rows` by which people know a row."""
        if (name := self.detector.name_column_) in self.rows.names:
            return name
        return None if self.shown_rows is self.rows else self.shown_rows.names[0]

    @property
    def target_place(self) -> int | None:
        """Among the scored columns, the only one that is judged, if there is a target."""
        return self.detector.target_position_

    @cached_property
    def shown_rows(self) -> Table:
        """`rows`, after a pandas index if they have one of their own."""
        return with_index(self.rows)

    @property
    def headline(self) -> str:
        """The answer, in one sentence."""
        tells_kinds = self.n_flagged and (self.detector.finds_faults or self.fault_tally.n_rows)
        kinds = self.counts_by_kind if tells_kinds else None
        method = method_title(self.detector)
        return headline(method, self.n_rows, self.n_flagged, self.n_unscored, kinds)

    @property
    def counts_by_kind(self) -> Counter[FindingKind]:
        """The flagged rows, by the kind of their leading finding."""
        faults = self.fault_tally.n_rows
        return faults + Counter({"rare": self.n_flagged - faults.total()})

    @property
    def notes(self) -> list[str]:
        """Sentences on anything in reading, fitting or writing that the user should know."""
        notes = [*self.file_notes, *self.detector.notes_]
        if self.is_fine is not None:
            notes.append(
                f"Marked fine, and so not flagged again: {counted(self.n_marked_fine, 'row')}."
            )
        if self.n_unscored:
            notes.append(self.unscored_note)
        if self.n_unlabelled:
            notes.append(f"Kept, though without a label: {counted(self.n_unlabelled, 'row')}.")
        if self.labels is not None and not self.detector.uses_labels:
            notes.append("This method does not use labels; they only mark the classes in plots.")
        return notes

    @property
    def unscored_note(self) -> str:
        return f"Not scored, for want of any usable value: {counted(self.n_unscored, 'row')}."

    @cached_property
    def ranking(self) -> Ints:
        """Indices of the rows, worst first: flagged ones, the rest, and unscored or passed ones."""
        is_last = np.isnan(self.scores) | (False if self.is_fine is None else self.is_fine)
        order = stable_argsort(np.where(is_last, np.inf, -self.scores))
        flagged = self.is_outlier[order]
        return np.concatenate([order[flagged], order[~flagged]])

    @cached_property
    def method_columns(self) -> Mapping[str, Any]:
        """The output columns that the detector declares."""
        return self.detector._output_columns(self.assessment)

    @property
    def flagged(self) -> Ints:
        """Indices of the flagged rows, worst first."""
        flagged = np.flatnonzero(self.is_outlier)
        return flagged[np.argsort(-self.scores[flagged], kind="stable")]

    @cached_property
    def fault_tally(self) -> Tally:
        """The whole table's errors and wrong labels, counted by cause and by kind."""
        if self.faults_of_all is not None:
            return self.faults_of_all
        flagged = self.flagged
        return Tally.of(self.faults_for(flagged), self.scores[flagged].tolist())

    @cached_property
    def tally(self) -> Tally:
        """`fault_tally`, and then the causes of the rare rows that are held."""
        flagged = self.flagged
        rare = flagged[[not faults for faults in self.faults_for(flagged)]]
        of_rare = Tally.of(self.findings_for(rare), self.scores[rare].tolist())
        return Tally([*self.fault_tally.causes, *of_rare.causes], self.counts_by_kind)

    def locate(self, row: int) -> Ints:
        """The index of the row at this position in the whole table, as an array of one."""
        if not len(index := np.flatnonzero(self.positions == row)):
            raise InputError(f"This scan holds no row {row!r}. Give a position, counted from 0.")
        return index

    def faults_for(self, indices: Ints) -> list[list[Finding]]:
        """Each of these rows' errors and wrong label, the likeliest first."""
        return self._cached(self.known_faults, indices, rare_too=False)

    def findings_for(self, indices: Ints) -> list[list[Finding]]:
        """Each of these rows' faults, or else why it is rare."""
        rows = self.positions[indices].tolist()
        self.known_findings.update((row, f) for row in rows if (f := self.known_faults.get(row)))
        return self._cached(self.known_findings, indices, rare_too=True)

    def _cached(
        self, known: dict[int, list[Finding]], indices: Ints, rare_too: bool
    ) -> list[list[Finding]]:
        positions = self.positions[indices].tolist()
        lacking = np.asarray(indices)[[row not in known for row in positions]]
        if len(lacking):
            rows, labels = self._rows_and_labels(lacking)
            found = self.detector.findings(rows, labels, new=self.new, rare_too=rare_too)
            for index, findings in zip(lacking.tolist(), found, strict=True):
                row = int(self.positions[index])
                known[row] = self._placed(findings, index)
                self.known_faults[row] = [f for f in known[row] if f.kind != "rare"]
        return [known[row] for row in positions]

    def cell_texts(self, found: Sequence[tuple[int, Finding]]) -> list[str | None]:
        """For each row's index and finding, the cell or label that it is about, as typed."""
        by_column, texts = defaultdict(list), np.full(len(found), None)
        for place, (index, finding) in enumerate(found):
            if finding.kind == "label" and self.labels is not None:
                texts[place] = cell_text(self.labels[index])
            elif finding.column:
                by_column[finding.column].append((place, index))
        for column, pairs in by_column.items():
            places, indices = np.transpose(pairs)
            texts[places] = [cell_text(cell) for cell in self.rows.cells_at(indices, column)]
        return texts.tolist()

    def reasons_for(self, indices: Ints) -> list[str]:
        return [reason_of(findings) for findings in self.findings_for(indices)]

    def explanations(self, indices: Ints, most_cells: int | None = None) -> list[Explanation]:
        """Why each of these rows got its score."""
        rows, labels = self._rows_and_labels(indices)
        found = self.detector.explain(rows, labels, new=self.new, most_cells=most_cells)
        return [
            replace(why, findings=tuple(self._placed(why.findings, index)))
            for why, index in zip(found, np.asarray(indices).tolist(), strict=True)
        ]

    def _placed(self, findings: Iterable[Finding], index: int) -> list[Finding]:
        """A detector's findings for a row, as they read in the whole table."""
        placed = []
        for finding in findings:
            if finding.kind == "label":
                finding = finding._replace(column=self.label)
            elif finding.column and suggests_moment(finding):
                finding = in_zone(finding, zone_of(self.rows.cell(index, finding.column)))
            placed.append(finding.at_row(int(self.positions[index])))
        return placed

    def _rows_and_labels(self, indices: Ints) -> tuple[Table, NDArray[Any] | None]:
        return self.rows.excerpt(indices), None if self.labels is None else self.labels[indices]
