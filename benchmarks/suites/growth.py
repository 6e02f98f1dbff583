"""How time and memory grow from 100,000 rows to a million."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.contests import Contest, contests
from benchmarks.harness import Result, best_time
from benchmarks.interfaces import fitted_scores, warm_up
from benchmarks.memory import usage_of_call
from benchmarks.tables import clustered


def run(data: Path) -> Iterator[Result]:
    # A new process for each run, so that none reuses memory that another has freed.
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for contest in contests(8):
            small, large = (pool.submit(cost, contest, n).result() for n in (100_000, 1_000_000))
            bounds = (13 if contest.linear else None, 11)
            for what, unit, a, b, most in zip(
                ("time", "memory"), ("s", "MB"), small, large, bounds, strict=True
            ):
                detail = f"{a:.4g} to {b:.4g} {unit}"
                yield Result(f"{contest.method}: {what}", b / a, "x", detail, at_most=most)


def cost(contest: Contest, n_rows: int) -> tuple[float, float]:
    """Seconds, and the MB of the table plus all that the fit adds."""
    X, y = clustered(n_rows)
    warm_up(contest, X, y)
    seconds, megabytes, _ = usage_of_call(lambda: fitted_scores(contest, X, y))
    if seconds < 1:
        seconds = min(seconds, best_time(lambda: fitted_scores(contest, X, y))[0])
    return seconds, megabytes + X.nbytes / 1e6
