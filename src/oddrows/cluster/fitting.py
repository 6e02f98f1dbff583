"""Fitting on a table in partitions: on all rows where sums allow it, and otherwise on a sample."""

from dataclasses import replace
from functools import partial

import polars as pl

from oddrows.cluster import sample as samples
from oddrows.cluster.blocks import ClusterBlocks
from oddrows.cluster.dataset import Dataset
from oddrows.cluster.workers import Workers
from oddrows.detectors.core.detector import Detector
from oddrows.methods.sampling import fixed_seed
from oddrows.preprocess.training_set import Population
from oddrows.review.fine import apply_reviews
from oddrows.scanning.job import Job
from oddrows.table.table import Table

_SAMPLE_ROWS = 100_000
_SAMPLE_CELLS = 10_000_000


def fit_detector(
    detector: Detector, job: Job, dataset: Dataset, workers: Workers, sample_rows: int | None
) -> None:
    """Fit as `job` asks, but for a threshold that needs every row's score."""
    header = Table(pl.DataFrame(), tuple(dataset.layout.schema), has_names=True)
    label = None if job.label is None else header.find(job.label)
    size = sample_rows or min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(header.names))
    seed = fixed_seed(detector.random_state)
    # Seed 0 draws the rows for plots, which should not all be training rows.
    sample = samples.draw(dataset, workers, label, size, seed + 1)
    is_part = len(sample.positions) < dataset.n_rows
    rows = (
        replace(
            sample.rows,
            identifier_columns=[*sample.rows.identifier_columns, *sample.row_counters()],
        )
        if is_part
        else sample.rows
    )
    blocks = partial(ClusterBlocks.encode, dataset, workers)
    population = Population(dataset.n_rows, sample.positions if is_part else None, blocks)
    without_results, _ = apply_reviews(rows, reviews=())
    replace(job, top=None).fit(detector, without_results, population)
