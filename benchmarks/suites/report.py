"""The report of a large table: its size, and its time with the plot's beside the scan's."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import oddrows
from benchmarks.harness import Result, best_time
from oddrows.scanning.scan import Scan

_DAMAGED_SHARE = 0.005


def run(data: Path) -> Iterator[Result]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        _present(oddrows.scan(_table(2_000, 20)), folder)  # imports and compiles
        for n_rows, n_columns, time_bound in [(1_000_000, 20, 1), (5_000, 1_500, None)]:
            shape = f"{n_rows:,} x {n_columns:,}"
            scan_time, scan = best_time(partial(oddrows.scan, _table(n_rows, n_columns)))
            time, page = best_time(partial(_present, scan, folder))
            assert scan.headline in page
            detail = f"report and plot {time:.3g} s, scan {scan_time:.3g} s"
            job = f"report and plot over scan, {shape}"
            yield Result(job, time / scan_time, "x", detail, at_most=time_bound)
            megabytes = (folder / "report.html").stat().st_size / 1e6
            yield Result(f"report size, {shape}", megabytes, "MB", scan.headline, at_most=5)


def _table(n_rows: int, n_columns: int) -> np.ndarray:
    """Normal rows, with one far cell in so many that a long table's report is as full as any."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(n_rows, n_columns))
    damaged = rng.choice(n_rows, int(_DAMAGED_SHARE * n_rows), replace=False)
    rows[damaged, rng.integers(n_columns, size=len(damaged))] = rng.uniform(20, 200, len(damaged))
    return rows


def _present(scan: Scan, folder: Path) -> str:
    fresh = replace(scan)  # without what an earlier run cached
    fresh.plot(folder / "plot.png")
    return fresh.to_html(folder / "report.html")
