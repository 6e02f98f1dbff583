"""Scoring every partition with the local scorer, and what comes back from that."""

import copy
import os
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from itertools import repeat
from pathlib import Path
from typing import Any

import dask
import polars as pl

from oddrows.cluster import output as outputs
from oddrows.cluster.dataset import Dataset, Partition
from oddrows.cluster.workers import Where, Workers, connect
from oddrows.detectors.core.assessment import Assessment
from oddrows.io.write.exporting import NumberTypes
from oddrows.io.write.writing import TableWriter, to_native
from oddrows.review.verdicts import Review
from oddrows.scanning.digest import MOST_WORST_ROWS, digest
from oddrows.scanning.scan import Scan
from oddrows.scanning.scoring import Scorer

Output = str | os.PathLike[str] | None


@dataclass(eq=False, repr=False, kw_only=True)
class ClusterScan(Scan):
    """The result of a scan on a cluster. The counts, the plot and the report speak for all rows.

    Attributes
    ----------
    table
        Every input row with its results, as a lazy Dask frame.
    outliers
        The flagged rows, worst first, up to 2,000.
    scores, is_outlier, positions
        For the rows that are held here: the 2,000 worst, and a uniform sample of 5,000.
    """

    dataset: Dataset
    where: Where
    reviews: tuple[Review, ...]

    @cached_property
    def table(self) -> Any:
        from dask.dataframe import from_delayed

        number_types: NumberTypes = {}
        if self.dataset.layout.is_text:
            with connect(self.where) as workers:
                number_types = outputs.settle_number_types(self.dataset, workers)
        scorer = dask.delayed(_for_workers(self._scorer), traverse=False)
        as_frame = dask.delayed(partial(_as_pandas, number_types))
        frames = [as_frame(partition, scorer) for partition in self.dataset.partitions]
        meta = outputs.typed_results(self, number_types).frame.clear().to_pandas()
        return from_delayed(frames, meta, verify_meta=False)

    @property
    def outliers(self) -> Any:
        worst = self.ranking[: min(self.n_flagged, MOST_WORST_ROWS)]
        return to_native(self.with_results.take(worst))

    def write(self, path: str | os.PathLike[str]) -> None:
        """Score every row again, and write them all to a folder of Parquet files."""
        outputs.check_folder(path, self.inputs)
        with outputs.staged(path) as folder, connect(self.where) as workers:
            Scoring(self.dataset, workers, self._scorer).run(folder, self.where)

    @property
    def _scorer(self) -> Scorer:
        return Scorer(self.detector, self.label, self.new, self.explain_all, self.reviews)


class Scoring:
    """One detector's passes over a table. It travels to each worker once, for all of them."""

    def __init__(self, dataset: Dataset, workers: Workers, scorer: Scorer) -> None:
        self._dataset, self._workers, self._scorer = dataset, workers, scorer
        self._shared = workers.share(_for_workers(scorer))
        self._assessed: list[Any] = [None] * len(dataset.partitions)

    def assess(self) -> list[Any]:
        """Score all rows and leave the results on the workers, where `run` will find them."""
        parts = [[partition, self._shared] for partition in self._dataset.partitions]
        self._assessed = self._workers.keep(_assess, parts, "Scoring")
        return self._assessed

    def run(self, folder: Path | None, where: Where) -> ClusterScan:
        """Flag rows at the present threshold, write them to `folder`, and keep a digest."""
        dataset, detector = self._dataset, self._scorer.detector
        number_types = outputs.settle_number_types(dataset, self._workers) if folder else {}
        parts = [
            [partition, self._shared, assessed, folder and folder / outputs.part_name(i)]
            for i, (partition, assessed) in enumerate(
                zip(dataset.partitions, self._assessed, strict=True)
            )
        ]
        task = partial(_write_and_digest, detector.threshold_, number_types)
        found = self._workers.fold(task, parts, digest, "Scoring")
        held = {field.name: getattr(found, field.name) for field in fields(found)}
        held |= {"detector": detector, "inputs": dataset.paths}
        return ClusterScan(**held, dataset=dataset, where=where, reviews=self._scorer.reviews)


def _for_workers(scorer: Scorer) -> Scorer:
    """Dask runs a task on each of a worker's threads, so a task starts none of its own."""
    return replace(scorer, detector=copy.copy(scorer.detector).set_params(n_jobs=1))


def _assess(partition: Partition, scorer: Scorer) -> list[Assessment]:
    return [scorer.score(batch).assessment for batch, _ in partition]


def _scans(
    partition: Partition, scorer: Scorer, assessed: list[Assessment] | None
) -> Iterator[Scan]:
    for (batch, first), known in zip(partition, assessed or repeat(None), strict=False):
        yield scorer.score(batch, first, known)


def _write_and_digest(
    threshold: float,
    number_types: NumberTypes,
    partition: Partition,
    scorer: Scorer,
    assessed: list[Assessment] | None,
    path: Path | None,
) -> Scan:
    if threshold != scorer.detector.threshold_:
        scorer = replace(scorer, detector=copy.copy(scorer.detector).move_cut(threshold))
    so_far: list[Scan] = []
    with TableWriter(path) if path else nullcontext() as writer:
        for scan in _scans(partition, scorer, assessed):
            if writer:
                writer.write(outputs.typed_results(scan, number_types))
                scan.file_notes = scan.with_results.notes
            so_far = [digest([*so_far, digest([scan])])]
    return replace(so_far[0], detector=None)  # type: ignore[arg-type]  # it need not travel back


def _as_pandas(number_types: NumberTypes, partition: Partition, scorer: Scorer) -> Any:
    scans = _scans(partition, scorer, None)
    frame = pl.concat(outputs.typed_results(scan, number_types).frame for scan in scans).to_pandas()
    positions = range(partition.first, partition.first + partition.n_rows)
    return frame.set_axis(getattr(partition.source, "index", positions))
