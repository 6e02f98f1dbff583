"""Every method through the estimator, `scan` and the command, on small and medium tables."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.contests import contests
from benchmarks.harness import Result
from benchmarks.interfaces import through_each_interface
from benchmarks.tables import clustered


def run(data: Path) -> Iterator[Result]:
    for n_rows, at_least in ((200, None), (20_000, 1)):
        X, y = clustered(n_rows)
        for contest in contests(X.shape[1]):
            yield through_each_interface(contest, X, y, with_peer=True, at_least=at_least)
