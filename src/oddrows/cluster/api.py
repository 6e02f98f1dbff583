"""`scan`, `fit` and `score` for a folder, a glob or a Dask frame."""

import os
from typing import Any, Literal

from oddrows.cluster.output import Output
from oddrows.cluster.result import ClusterScan
from oddrows.cluster.runner import Cluster
from oddrows.cluster.workers import Where
from oddrows.detectors.core.detector import Detector
from oddrows.persistence import model_file
from oddrows.review.verdicts import read_reviews
from oddrows.scanning.job import Job
from oddrows.scanning.scoring import Scorer
from oddrows.table.options import ReadOptions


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
