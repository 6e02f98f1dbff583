"""Scoring every partition on the workers, with the scorer that one process uses."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.cluster.blocks import ClusterBlocks
from oddrows.cluster.dataset import Dataset, Partition
from oddrows.cluster.number_types import settle_number_types, with_number_types
from oddrows.cluster.output import part_name
from oddrows.cluster.workers import Workers
from oddrows.detectors.core.assessment import Assessment
from oddrows.io.write.number_types import NumberTypes
from oddrows.scanning.digest import digest
from oddrows.scanning.scan import Scan
from oddrows.scanning.scoring import Scorer, write_and_digest


class _ScoredBatch(NamedTuple):
    assessment: Assessment
    is_fine: Bools | None


class ClusterScorer:
    """One detector's passes over a table. It travels to each worker once, for all of them."""

    def __init__(self, dataset: Dataset, workers: Workers, scorer: Scorer) -> None:
        self.dataset, self.scorer, self._workers = dataset, scorer, workers
        self._shared = workers.share(for_workers(scorer))
        self._scored: list[Any] = [None] * len(dataset.partitions)

    def scores(self, with_fine: bool) -> ClusterBlocks:
        """All rows' scores, as one column. They stay on the workers, where `run` will find them.

        `with_fine` keeps the rows that a review has marked fine.
        """
        parts: list[Any] = [[partition, self._shared] for partition in self.dataset.partitions]
        self._scored = self._workers.keep(_score, parts, "Scoring")
        parts, read = [[future] for future in self._scored], partial(_score_blocks, with_fine)
        return ClusterBlocks.counted(self._workers, parts, read, width=1)

    def run(self, folder: Path | None) -> Scan:
        """Flag rows at the present threshold, write them to `folder`, and give a digest."""
        detector = self.scorer.detector
        number_types = settle_number_types(self.dataset, self._workers) if folder else {}
        parts = [
            [partition, self._shared, self._scored[i], folder and folder / part_name(i)]
            for i, partition in enumerate(self.dataset.partitions)
        ]
        task = partial(_flag_and_write, detector.threshold_, number_types)
        return replace(self._workers.fold(task, parts, digest, "Scoring"), detector=detector)


def for_workers(scorer: Scorer) -> Scorer:
    """Dask runs a task on each of a worker's threads, so a task starts none of its own."""
    return replace(scorer, detector=copy.copy(scorer.detector).set_params(n_jobs=1))


def _score(partition: Partition, scorer: Scorer) -> list[_ScoredBatch]:
    scans = (scorer.score(batch) for batch, _ in partition)
    return [_ScoredBatch(scan.assessment, scan.is_fine) for scan in scans]


def _score_blocks(with_fine: bool, batches: list[_ScoredBatch]) -> Iterator[Floats]:
    for assessment, is_fine in batches:
        scores = assessment.scores if with_fine or is_fine is None else assessment.scores[~is_fine]
        yield scores[None, ~np.isnan(scores)]


def _flag_and_write(
    threshold: float,
    number_types: NumberTypes,
    partition: Partition,
    scorer: Scorer,
    scored: list[_ScoredBatch] | None,
    path: Path | None,
) -> Scan:
    if threshold != scorer.detector.threshold_:
        scorer = replace(scorer, detector=copy.copy(scorer.detector).move_cut(threshold))
    known = (batch.assessment for batch in scored) if scored else repeat(None)
    scans = (scorer.score(batch, first, next(known)) for batch, first in partition)
    found = write_and_digest(scans, path, partial(with_number_types, number_types))
    return replace(found, detector=None)  # type: ignore[arg-type]  # it need not travel back
