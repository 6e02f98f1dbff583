"""Every method through each interface on a million rows. Peers that take minutes are left out."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.contests import contests
from benchmarks.harness import Result
from benchmarks.interfaces import through_each_interface
from benchmarks.tables import clustered

QUICK_PEERS = ("auto", "gamma", "noisy-normal")


def run(data: Path) -> Iterator[Result]:
    X, y = clustered(1_000_000)
    for contest in contests(X.shape[1]):
        yield through_each_interface(contest, X, y, contest.method in QUICK_PEERS, at_least=1)

    X[np.random.default_rng(0).random(len(X)) < 0.15, 2] = -9999
    default = next(contest for contest in contests(X.shape[1]) if contest.method == "auto")
    result = through_each_interface(default, X, y, with_peer=False, at_least=None)
    yield result._replace(job=f"{result.job}, a sentinel in 15% of them")
