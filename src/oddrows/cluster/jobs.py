"""`scan`, `fit` and `score` for a folder, a glob or a Dask frame."""

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from oddrows.cluster import output as outputs
from oddrows.cluster.dataset import Dataset
from oddrows.cluster.fitting import fit_detector
from oddrows.cluster.scoring import ClusterScan, Output, Scoring
from oddrows.cluster.thresholds import threshold_from_all
from oddrows.cluster.workers import Where, Workers, connect
from oddrows.detectors.bases.in_context import needs_neighbours
from oddrows.detectors.core.detector import Detector
from oddrows.detectors.core.parameters import check_parameter, whole
from oddrows.errors import InputError
from oddrows.io.read.folders import is_path
from oddrows.io.read.reading import ReadOptions
from oddrows.persistence import model_file
from oddrows.review.verdicts import read_reviews
from oddrows.scanning.job import Job
from oddrows.scanning.scoring import Scorer
from oddrows.scanning.sources import input_paths

_FEWEST_SAMPLED = 100


def scan(
    data: Any,
    label: str | int | None = None,
    method: str | Detector = "auto",
    contamination: float | Literal["auto"] = "auto",
    *,
    cluster: Where = None,
    output: Output = None,
    sample_rows: int | None = None,
    explain_all: bool = False,
    **options: Any,
) -> ClusterScan:
    """`oddrows.scan` for a table that no one process should hold.

    Parameters
    ----------
    data
        A Dask frame; or a file, a folder, a glob or a list of them, which every worker can read.
    cluster
        "local" starts a worker process for each core. A scheduler's address, or a Dask client or
        cluster, is used as it is. None is the current client, or else threads of this process.
    output
        A folder for every row with its results, as Parquet files.
    sample_rows
        About how many rows to fit on, for the methods that cannot use all. By default 100,000, or
        fewer past 100 columns.
    label, method, contamination, explain_all, **options
        As for `oddrows.scan`. The label must be a column.
    """
    job = Job.from_options(label, method, contamination, **options)
    return Cluster(cluster, sample_rows).scan(data, job, output, explain_all)


def fit(
    data: Any,
    label: str | int | None = None,
    method: str | Detector = "auto",
    contamination: float | Literal["auto"] = "auto",
    *,
    cluster: Where = None,
    sample_rows: int | None = None,
    **options: Any,
) -> Detector:
    """The fitted detector that `scan` would use, to score with or to save."""
    job = Job.from_options(label, method, contamination, **options)
    return Cluster(cluster, sample_rows).fit(data, job)[0]


def score(
    detector: Detector | str | os.PathLike[str],
    data: Any,
    label: str | None = None,
    *,
    cluster: Where = None,
    output: Output = None,
    new: bool = False,
    explain_all: bool = False,
    reviewed: Any = None,
    **reading: Any,
) -> ClusterScan:
    """Score every row with a fitted detector, or with the one in a model file."""
    fitted = model_file.fitted_detector(detector, "score")
    scorer = Scorer(fitted, label, new, explain_all, read_reviews(reviewed, ReadOptions(**reading)))
    return Cluster(cluster).score(data, scorer, ReadOptions(**reading), output)


@dataclass(frozen=True)
class Cluster:
    """Runs each job on Dask, as `ThisProcess` runs it here."""

    where: Where
    sample_rows: int | None = None

    def scan(self, data: Any, job: Job, output: Output, explain_all: bool) -> ClusterScan:
        detector = _checked_detector(job, self.sample_rows)
        with _destination(output, data) as folder, connect(self.where) as workers:
            return self._fit(detector, data, job, workers, explain_all).run(folder, self.where)

    def fit(self, data: Any, job: Job) -> tuple[Detector, None]:
        detector = _checked_detector(job, self.sample_rows)
        with connect(self.where) as workers:
            self._fit(detector, data, job, workers, explain_all=False)
        return detector, None

    def score(self, data: Any, scorer: Scorer, reading: ReadOptions, output: Output) -> ClusterScan:
        _for_cluster(scorer.detector)
        with _destination(output, data) as folder, connect(self.where) as workers:
            dataset = Dataset.open(data, reading, workers)
            return Scoring(dataset, workers, scorer).run(folder, self.where)

    def _fit(
        self, detector: Detector, data: Any, job: Job, workers: Workers, explain_all: bool
    ) -> Scoring:
        dataset = Dataset.open(data, job.reading, workers)
        fit_detector(detector, job, dataset, workers, self.sample_rows)
        scoring = Scoring(
            dataset, workers, Scorer(detector, explain_all=explain_all, reviews=job.reviews)
        )
        if job.top or detector.contamination != "auto":
            share = detector.contamination
            detector.move_cut(threshold_from_all(workers, scoring.assess(), share, job.top))
        return scoring


def _checked_detector(job: Job, sample_rows: int | None) -> Detector:
    check_parameter("sample_rows", sample_rows, None, whole(_FEWEST_SAMPLED))
    if not isinstance(job.label, str | int | None):
        raise InputError("On a cluster, the label must be one of the table's columns: name it.")
    return _for_cluster(job.detector())


def _for_cluster(detector: Detector) -> Detector:
    if needs_neighbours(detector):
        raise InputError(
            "A cluster cannot use --time, since a row's neighbours may be in another part. "
            "Leave out --cluster, or fit with --by alone."
        )
    return detector


def _destination(output: Output, data: Any) -> AbstractContextManager[Path | None]:
    if output is None:
        return nullcontext()
    outputs.check_folder(output, input_paths(data))
    if is_path(data) and Path(output).resolve().is_relative_to(Path(data).resolve()):
        raise InputError(f"{output} is inside {data}, and would be read as part of it next time.")
    return outputs.staged(output)
