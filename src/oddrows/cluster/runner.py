"""Running each job on a cluster."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oddrows.cluster.dataset import Dataset
from oddrows.cluster.fitting import fit_detector
from oddrows.cluster.output import Output, staged
from oddrows.cluster.result import ClusterScan
from oddrows.cluster.scoring import ClusterScorer
from oddrows.cluster.thresholds import threshold_from_all
from oddrows.cluster.workers import Where, Workers, connect
from oddrows.detectors.bases.panel import needs_neighbours
from oddrows.detectors.core.detector import Detector
from oddrows.detectors.core.parameters import check_parameter, whole
from oddrows.errors import InputError
from oddrows.io.read.folders import is_path
from oddrows.io.read.sources import input_paths
from oddrows.scanning.job import Job
from oddrows.scanning.scoring import Scorer
from oddrows.table.options import ReadOptions

_FEWEST_SAMPLED = 100


@dataclass(frozen=True)
class Cluster:
    """Runs each job on Dask, as `ThisProcess` runs it here."""

    where: Where
    sample_rows: int | None = None

    def scan(self, data: Any, job: Job, output: Output, explain_all: bool) -> ClusterScan:
        detector = _checked_detector(job, self.sample_rows)
        with _destination(output, data) as folder, connect(self.where) as workers:
            scoring = self._fit(detector, data, job, workers, explain_all)
            return ClusterScan.run(scoring, folder, self.where)

    def fit(self, data: Any, job: Job) -> tuple[Detector, None]:
        detector = _checked_detector(job, self.sample_rows)
        with connect(self.where) as workers:
            self._fit(detector, data, job, workers, explain_all=False)
        return detector, None

    def score(self, data: Any, scorer: Scorer, reading: ReadOptions, output: Output) -> ClusterScan:
        _for_cluster(scorer.detector)
        with _destination(output, data) as folder, connect(self.where) as workers:
            dataset = Dataset.open(data, reading, workers)
            return ClusterScan.run(ClusterScorer(dataset, workers, scorer), folder, self.where)

    def _fit(
        self, detector: Detector, data: Any, job: Job, workers: Workers, explain_all: bool
    ) -> ClusterScorer:
        dataset = Dataset.open(data, job.reading, workers)
        fit_detector(detector, job, dataset, workers, self.sample_rows)
        scoring = ClusterScorer(
            dataset, workers, Scorer(detector, explain_all=explain_all, reviews=job.reviews)
        )
        if job.top or detector.contamination != "auto":
            scores = scoring.scores(with_fine=not job.top)
            if scores.n_rows:
                detector.move_cut(threshold_from_all(scores, detector.contamination, job.top))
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
    if output and is_path(data) and Path(data).resolve() in Path(output).resolve().parents:
        raise InputError(f"{output} is inside {data}, and would be read as part of it next time.")
    return staged(output, input_paths(data) if output else ())
