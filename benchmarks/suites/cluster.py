"""Parquet files on a local cluster: growth with the rows, a second worker, each pass's rate."""

import math
import shutil
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl
from distributed import Client

from benchmarks.harness import Result, best_time
from benchmarks.memory import usage_of_call
from oddrows import MixtureDetector, cluster
from oddrows.cluster.blocks import ClusterBlocks
from oddrows.cluster.dataset import Dataset
from oddrows.cluster.sample import draw
from oddrows.cluster.scoring import ClusterScorer
from oddrows.cluster.workers import connect, local_cluster
from oddrows.scanning.scoring import Scorer
from oddrows.table.options import ReadOptions

N_COLUMNS = 10
N_FILES = 100
WORKER_BYTES = 1_500_000_000


class Run(NamedTuple):
    seconds: float
    worker_megabytes: float
    client_megabytes: float
    n_flagged: int
    worker_cores: float


def run(data: Path, n_rows: int = 50_000_000) -> Iterator[Result]:
    """At the full size this needs about 9 GB in the temporary folder."""
    with TemporaryDirectory() as scratch:
        files = write_table(Path(scratch), n_rows)
        tenth, out = files[: N_FILES // 10], Path(scratch, "out")
        small = scan(tenth, out, n_workers=2)
        # The first run also pays for the system's first use of that much cache.
        runs = [scan(files, out, n_workers) for n_workers in (2, 1, 2, 1)]
        two, one = min(runs[::2]), min(runs[1::2])
        assert one.n_flagged == two.n_flagged
        passes = pass_rates(tenth, out)

    size, small_size = f"{n_rows:,} x {N_COLUMNS}", f"{n_rows // 10:,} x {N_COLUMNS}"
    rate = f"{n_rows / two.seconds / 2:,.0f} rows a second for each worker"
    yield Result(f"Scan and write {size}, two workers", two.seconds, " s", rate)
    growth = f"{small.seconds:.3g} s for {small_size}"
    yield Result("Time at ten times the rows", two.seconds / small.seconds, "x", growth, at_most=12)
    alone = f"one worker {one.seconds:.3g} s, using {one.worker_cores:.2f} cores"
    yield Result("Two workers against one", one.seconds / two.seconds, "x", alone, at_least=1.7)
    client = f"the client grew by {one.client_megabytes:,.0f} MB"
    peak = max(one.worker_megabytes, two.worker_megabytes)
    yield Result("Peak memory of a worker", peak, " MB", client, at_most=WORKER_BYTES / 1e6)
    for job, per_second in passes.items():
        yield Result(f"One worker's pass: {job}", per_second / 1e6, " million rows a second")


def pass_rates(files: list[Path], out: Path) -> dict[str, float]:
    """The rates behind the cost model of docs/cluster.md."""
    rows = pl.read_parquet(files[0], n_rows=10_000)
    detector = MixtureDetector(n_components=10, min_weight=0, scaling=None).fit(rows)
    with local_cluster(1, 2 * WORKER_BYTES) as local, connect(local) as workers:
        dataset = Dataset.open(files, ReadOptions(), workers)
        sample, _ = best_time(lambda: draw(dataset, workers, None, 10_000, seed=0))
        how = len(detector.columns_), detector._training_values
        encode, blocks = best_time(lambda: ClusterBlocks.encode(dataset, workers, *how))
        iterate, _ = best_time(lambda: blocks.totals([detector._solution.mixture.sums]))
        score, _ = best_time(lambda: ClusterScorer(dataset, workers, Scorer(detector)).run(out))
    seconds = {
        "read and sample": sample,
        "read and encode": encode,
        "an EM iteration of 10 components": iterate,
        "score by a mixture, and write": score,
    }
    return {job: dataset.n_rows / taken for job, taken in seconds.items()}


def write_table(folder: Path, n_rows: int) -> list[Path]:
    """Four clusters. The first row of each file has one cell far out."""
    rng = np.random.default_rng(0)
    centres, paths = rng.uniform(20, 30, (4, N_COLUMNS)), []
    for i in range(N_FILES):
        rows = rng.standard_normal((n_rows // N_FILES, N_COLUMNS))
        rows += centres[rng.integers(0, len(centres), len(rows))]
        rows[0, i % N_COLUMNS] = 300
        paths.append(folder / f"part-{i}.parquet")
        pl.DataFrame(rows, schema=[f"c{j}" for j in range(N_COLUMNS)]).write_parquet(paths[-1])
    return paths


def scan(files: list[Path], out: Path, n_workers: int) -> Run:
    """Timed on workers that have started and have loaded their kernels."""
    with local_cluster(n_workers, WORKER_BYTES) as local, Client(local) as client:
        cluster.scan(files[:4], cluster=client, output=out, sample_rows=5_000)
        shutil.rmtree(out)
        before = client.run(time.process_time)
        job = partial(cluster.scan, files, cluster=client, output=out)
        # Watching this process's memory takes time, so it is done only beside an idle core.
        if n_workers == 1:
            seconds, client_megabytes, found = usage_of_call(job)
        else:
            (seconds, found), client_megabytes = best_time(job, repeats=1), math.nan
        after, peaks = client.run(time.process_time), client.run(_peak_megabytes)
    assert after.keys() == before.keys(), "a worker died"
    written = pl.scan_parquet(out)
    far = written.filter(pl.max_horizontal(pl.col(r"^c\d+$")) == 300).collect(engine="streaming")
    assert far["is_outlier"].to_list() == [True] * len(files)
    assert written.select(pl.len()).collect().item() == found.n_rows
    cores = (sum(after.values()) - sum(before.values())) / seconds
    return Run(seconds, max(peaks.values()), client_megabytes, found.n_flagged, cores)


def _peak_megabytes() -> float:
    (line,) = (x for x in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in x)
    return int(line.split()[1]) * 1024 / 1e6
