"""Scoring a file with a fitted detector, batch by batch, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from oddrows.detectors.bases.panel import needs_neighbours
from oddrows.detectors.core.assessment import Assessment
from oddrows.detectors.core.detector import Detector
from oddrows.errors import NoRowsError
from oddrows.explain.causes import Tally
from oddrows.io.read.reading import concat_within_memory
from oddrows.io.write.writing import TableWriter
from oddrows.monitoring.summary import FileSummariser
from oddrows.preprocess.training_set import find_labels
from oddrows.review.fine import apply_reviews, check_reviews
from oddrows.review.verdicts import Review
from oddrows.scanning.digest import digest
from oddrows.scanning.finding_frames import findings_frame
from oddrows.scanning.scan import Scan
from oddrows.table.table import Table


@dataclass(frozen=True)
class Scorer:
    """A fitted detector, with the choices for scoring new rows."""

    detector: Detector
    #: The label column. By default, the one that the detector was fitted with, if it is there.
    label: str | None = None
    new: bool = False
    explain_all: bool = False
    reviews: tuple[Review, ...] = ()
    #: With this, the results carry what a check of the whole file needs.
    summariser: FileSummariser | None = None
    #: For that check alone: an absent column counts as blank, and no flagged row is explained.
    is_check: bool = False

    def __post_init__(self) -> None:
        scored = [column.name for column in self.detector.columns_]
        check_reviews(self.reviews, scored, self.detector.name_column_)

    def score(self, batch: Table, first_position: int = 0, known: Assessment | None = None) -> Scan:
        """The results for one batch of a table. `known` scores are only flagged again."""
        batch, is_fine = apply_reviews(batch, self.reviews)
        given = batch
        if self.summariser and self.is_check:
            batch = self.summariser.completed(batch)
        fitted_with = self.detector.label_column_
        position = fitted_with and self.detector.encoder_.position_by_name(batch, fitted_with)
        label = self.label or (None if position is None else fitted_with)
        label, labels = find_labels(batch, label)
        if known is None:
            assessment = self.detector.assess(batch, labels, new=self.new)
        else:
            assessment = known.at(self.detector.threshold_)
        scan = Scan.of(
            self.detector,
            batch,
            assessment,
            labels,
            is_fine,
            label=label,
            new=self.new,
            source=batch.source,
            file_notes=batch.notes,
            explain_all=self.explain_all,
        )
        scan.positions += first_position
        if self.summariser:
            scan.file_summary = self.summariser.summary(given, batch, scan.positions, is_fine)
        if self.is_check:
            scan.faults_of_all = Tally.total([])
        return scan

    def stream(self, batches: Iterable[Table], output: str | None = None) -> Scan:
        """Score each batch and write it out. Only a digest of the rows is kept.

        Rows that are judged by their neighbours in time are read and kept whole.
        """
        if not needs_neighbours(self.detector):
            return write_and_digest(self._scans(batches), output)
        scan = self.score(concat_within_memory(batches))
        if output:
            scan.write(output)
        return scan

    def _scans(self, batches: Iterable[Table]) -> Iterator[Scan]:
        position = 0
        for batch in batches:
            yield self.score(batch, position)
            position += len(batch)


def write_and_digest(
    scans: Iterable[Scan],
    output: str | Path | None,
    convert: Callable[[Table], Table] = lambda table: table,
) -> Scan:
    """Write each batch with its results, as `convert` gives it, and keep a digest of them all."""
    so_far: list[Scan] = []
    with TableWriter(output) if output else nullcontext() as writer:
        for scan in scans:
            if writer:
                writer.write(convert(scan.with_results), partial(findings_frame, scan))
                scan.file_notes = scan.with_results.notes
            so_far = [digest([*so_far, scan])]
        if not so_far:
            raise NoRowsError("There are no rows to score.")
    (whole,) = so_far
    return replace(whole, file_notes=(*whole.file_notes, *(writer.notes if writer else ())))
