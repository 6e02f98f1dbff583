"""Fitting on a table in partitions: on all rows where sums allow it, and otherwise on a sample."""

from __future__ import annotations

import secrets
from dataclasses import replace
from functools import partial

import polars as pl

from oddrows.cluster import sample as samples
from oddrows.cluster.blocks import ClusterBlocks
from oddrows.cluster.dataset import Dataset
from oddrows.cluster.workers import Workers
from oddrows.detectors.bases.summed import SummedDetector
from oddrows.detectors.core.detector import Detector
from oddrows.preprocess.identifiers import IDENTIFIER
from oddrows.scanning.job import Job
from oddrows.table.table import Table

_SAMPLE_ROWS = 100_000
_SAMPLE_CELLS = 10_000_000


def fit_detector(
    detector: Detector, job: Job, dataset: Dataset, workers: Workers, sample_rows: int | None
) -> None:
    """Fit as `job` asks, but for a cut that needs every row's score."""
    header = Table(pl.DataFrame(), tuple(dataset.layout.schema), has_names=True)
    label = None if job.label is None else header.find(job.label)
    size = sample_rows or min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(header.names))
    seed = secrets.randbits(32) if detector.random_state is None else int(detector.random_state)
    # Seed 0 draws the rows for plots, which should not all be training rows.
    sample = samples.draw(dataset, workers, label, size, seed + 1)
    is_part = len(sample.positions) < dataset.n_rows
    ignored, counters = detector.ignore, []
    if is_part and detector.columns is None and (counters := sample.row_counters()):
        detector.ignore = [*(ignored or ()), *counters]
    if isinstance(detector, SummedDetector):
        detector.sum_next_fit_over(partial(ClusterBlocks.encode, dataset, workers))
    replace(job, top=None).fit(detector, sample.rows)
    unasked = set(counters) - set(map(header.find, ignored or ())) - {label}
    detector.left_out_.update(dict.fromkeys(unasked, IDENTIFIER))
    if is_part:
        detector.sample_positions_ = sample.positions
        detector.notes_.append(_note(detector, len(sample.positions), dataset.n_rows, label))


def _note(detector: Detector, n_sampled: int, n_rows: int, label: str | None) -> str:
    if isinstance(detector, SummedDetector):
        return f"Fitted on all {n_rows:,} rows; similar rows come from a sample of {n_sampled:,}."
    by_class = "" if label is None else ", drawn class by class"
    return (
        f"Fitted on a seeded sample of {n_sampled:,} of the {n_rows:,} rows{by_class}; "
        "--sample-rows sets its size."
    )
