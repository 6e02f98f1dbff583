"""`scan`, `fit` and `score` for a folder, a glob or a Dask frame."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Literal

from oddrows.cluster import output as outputs
from oddrows.cluster.cuts import cut_from_all
from oddrows.cluster.dataset import Dataset
from oddrows.cluster.fitting import fit_detector
from oddrows.cluster.scoring import ClusterScan, Output, Scoring
from oddrows.cluster.workers import Where, Workers, connect
from oddrows.detectors.core.detector import Detector
from oddrows.detectors.core.parameters import check_parameter, whole
from oddrows.errors import InputError
from oddrows.io.read.folders import is_path
from oddrows.io.read.reading import ReadOptions
from oddrows.persistence import model_file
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
    return run_scan(data, job, cluster, output, sample_rows, explain_all)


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
    return run_fit(data, job, cluster, sample_rows)


def score(
    detector: Detector | str | os.PathLike[str],
    data: Any,
    label: str | None = None,
    *,
    cluster: Where = None,
    output: Output = None,
    new: bool = False,
    explain_all: bool = False,
    **reading: Any,
) -> ClusterScan:
    """Score every row with a fitted detector, or with the one in a model file."""
    fitted = detector if isinstance(detector, Detector) else _load(detector)
    fitted._check_fitted()
    scorer = Scorer(fitted, label, new, explain_all)
    return run_score(data, scorer, ReadOptions(**reading), cluster, output)


def run_scan(
    data: Any, job: Job, where: Where, output: Output, sample_rows: int | None, explain_all: bool
) -> ClusterScan:
    detector = _checked_detector(job, sample_rows)
    with _destination(output, data) as folder, connect(where) as workers:
        dataset = Dataset.open(data, job.reading, workers)
        fit_detector(detector, job, dataset, workers, sample_rows)
        scoring = Scoring(dataset, workers, Scorer(detector, explain_all=explain_all))
        _settle_cut(detector, job, scoring, workers)
        return scoring.run(folder, where)


def run_fit(data: Any, job: Job, where: Where, sample_rows: int | None) -> Detector:
    detector = _checked_detector(job, sample_rows)
    with connect(where) as workers:
        dataset = Dataset.open(data, job.reading, workers)
        fit_detector(detector, job, dataset, workers, sample_rows)
        _settle_cut(detector, job, Scoring(dataset, workers, Scorer(detector)), workers)
    return detector


def run_score(
    data: Any, scorer: Scorer, reading: ReadOptions, where: Where, output: Output
) -> ClusterScan:
    with _destination(output, data) as folder, connect(where) as workers:
        dataset = Dataset.open(data, reading, workers)
        return Scoring(dataset, workers, scorer).run(folder, where)


def _load(model: Any) -> Detector:
    if not is_path(model):
        raise InputError("score takes a fitted detector or a model file, and then the table.")
    return model_file.load(model)


def _checked_detector(job: Job, sample_rows: int | None) -> Detector:
    check_parameter("sample_rows", sample_rows, None, whole(_FEWEST_SAMPLED))
    if not isinstance(job.label, str | int | None):
        raise InputError("On a cluster, the label must be one of the table's columns: name it.")
    return job.detector()


def _destination(output: Output, data: Any) -> AbstractContextManager[Path | None]:
    if output is None:
        return nullcontext()
    outputs.check_folder(output, input_paths(data))
    if is_path(data) and Path(output).resolve().is_relative_to(Path(data).resolve()):
        raise InputError(f"{output} is inside {data}, and would be read as part of it next time.")
    return outputs.staged(output)


def _settle_cut(detector: Detector, job: Job, scoring: Scoring, workers: Workers) -> None:
    if job.top or detector.contamination != "auto":
        detector.move_cut(cut_from_all(workers, scoring.assess(), detector.contamination, job.top))
