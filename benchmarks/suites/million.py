"""Every method through each interface on a million rows. Peers that take minutes are left out."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.contests import contests
from benchmarks.harness import Result
from benchmarks.interfaces import through_each_interface
from benchmarks.tables import clustered

QUICK_PEERS = ("auto", "gamma", "noisy-normal")


def run(data: Path) -> Iterator[Result]:
    X, y = clustered(1_000_000)
    for contest in contests(X.shape[1]):
        yield through_each_interface(contest, X, y, contest.method in QUICK_PEERS, at_least=1)
