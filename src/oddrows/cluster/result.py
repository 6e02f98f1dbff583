"""The result of a scan on a cluster."""

import os
from dataclasses import dataclass, fields
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import dask
import polars as pl

from oddrows.cluster.dataset import Dataset, Partition
from oddrows.cluster.number_types import settle_number_types, with_number_types
from oddrows.cluster.output import staged
from oddrows.cluster.scoring import ClusterScorer, for_workers
from oddrows.cluster.workers import Where, connect
from oddrows.io.write.number_types import NumberTypes
from oddrows.io.write.result_frames import native_like, to_native
from oddrows.scanning.digest import MOST_WORST_ROWS
from oddrows.scanning.finding_frames import findings_frame
from oddrows.scanning.scan import Scan
from oddrows.scanning.scoring import Scorer


@dataclass(eq=False, repr=False, kw_only=True)
class ClusterScan(Scan):
    """The result of a scan on a cluster. The counts, the plot and the report speak for all rows.

    Attributes
    ----------
    table
        Every input row with its results, as a lazy Dask frame.
    outliers
        The flagged rows, worst first, up to 2,000.
    findings
        Those of `outliers`. `causes` counts the errors of every row.
    scores, is_outlier, positions, ranking
        For the rows that are held here: the 2,000 worst, and a uniform sample of 5,000.
    """

    dataset: Dataset
    where: Where
    scorer: Scorer

    @classmethod
    def run(cls, scoring: ClusterScorer, folder: Path | None, where: Where) -> Self:
        """Score every row, and write them all to `folder` if there is one."""
        found = scoring.run(folder)
        held = {field.name: getattr(found, field.name) for field in fields(found)}
        held["inputs"] = scoring.dataset.paths
        return cls(**held, dataset=scoring.dataset, where=where, scorer=scoring.scorer)

    @cached_property
    def table(self) -> Any:
        from dask.dataframe import from_delayed

        number_types: NumberTypes = {}
        if self.dataset.layout.is_text:
            with connect(self.where) as workers:
                number_types = settle_number_types(self.dataset, workers)
        scorer = dask.delayed(for_workers(self.scorer), traverse=False)
        as_frame = dask.delayed(partial(_as_pandas, number_types))
        frames = [as_frame(partition, scorer) for partition in self.dataset.partitions]
        meta = with_number_types(number_types, self.with_results).frame.clear().to_pandas()
        return from_delayed(frames, meta, verify_meta=False)

    @property
    def outliers(self) -> Any:
        return to_native(self.with_results.take(self.flagged[:MOST_WORST_ROWS]))

    @property
    def findings(self) -> Any:
        return native_like(self.rows, findings_frame(self, MOST_WORST_ROWS))

    def write(self, path: str | os.PathLike[str]) -> None:
        """Score every row again, and write them all to a folder of Parquet files."""
        with staged(path, self.inputs) as folder, connect(self.where) as workers:
            ClusterScorer(self.dataset, workers, self.scorer).run(folder)


def _as_pandas(number_types: NumberTypes, partition: Partition, scorer: Scorer) -> Any:
    tables = (scorer.score(batch, first).with_results for batch, first in partition)
    frame = pl.concat(with_number_types(number_types, table).frame for table in tables).to_pandas()
    positions = range(partition.first, partition.first + partition.n_rows)
    return frame.set_axis(getattr(partition.source, "index", positions))
