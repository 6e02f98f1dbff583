"""Running each job in this process."""

import os
from functools import partial
from typing import Any

import numpy as np

from oddrows.detectors.core.detector import Detector
from oddrows.io.read.sources import input_paths, read_in_batches, read_whole
from oddrows.io.write.writing import check_output
from oddrows.kernels.pool import side_by_side
from oddrows.methods.sampling import row_hashes
from oddrows.review.fine import apply_reviews, check_reviews
from oddrows.review.verdicts import paths_of
from oddrows.scanning.job import Job
from oddrows.scanning.scan import Scan
from oddrows.scanning.scoring import Scorer
from oddrows.table.options import ReadOptions
from oddrows.table.table import Table

_LARGE_FILE_BYTES = 5_000_000


class ThisProcess:
    """`scan` and `fit` hold the table in memory; `score` streams it."""

    def scan(self, data: Any, job: Job, output: Any = None, explain_all: bool = False) -> Scan:
        detector, inputs = job.detector(), (*input_paths(data), *paths_of(job.reviews))
        if output:
            check_output(os.fspath(output), inputs)
        table, is_fine = apply_reviews(_read(data, job.reading, detector.n_jobs), job.reviews)
        labels = job.fit(detector, table, is_fine=is_fine)
        check_reviews(job.reviews, [c.name for c in detector.columns_], detector.name_column_)
        scan = Scan.of(
            detector,
            table,
            detector.assessment_,
            labels,
            is_fine,
            label=detector.label_column_,
            source=table.source,
            file_notes=table.notes,
            explain_all=explain_all,
            inputs=inputs,
        )
        if output:
            scan.write(output)
        return scan

    def fit(self, data: Any, job: Job) -> tuple[Detector, Scan | None]:
        """The detector, and the training rows' results if they came at no further cost."""
        scan = self.scan(data, job)
        return scan.detector, scan

    def score(self, data: Any, scorer: Scorer, reading: ReadOptions, output: str | None) -> Scan:
        if output:
            check_output(output, input_paths(data))
        return scorer.stream(read_in_batches(data, reading), output)


def _read(data: Any, reading: ReadOptions, n_jobs: int | None) -> Table:
    """The table. While Polars parses a large file, a call of a small kernel loads Numba."""
    read = partial(read_whole, data, reading)
    if sum(path.stat().st_size for path in input_paths(data) if path.is_file()) < _LARGE_FILE_BYTES:
        return read()
    return side_by_side(read, partial(row_hashes, np.zeros((1, 1))), n_jobs)[0]
