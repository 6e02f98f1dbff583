"""Every method on 20,000 rows of an awkward shape, beside the peer."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.contests import Contest, contests
from benchmarks.harness import Result, best_time
from benchmarks.interfaces import fitted_scores, peer_time, warm_up
from benchmarks.tables import AWKWARD, clustered

N_ROWS = 20_000
# On 1,500 columns these peers take many minutes, so only our time is given.
SLOW_WHEN_WIDE = ("noisy-normal", "mixture", "kde", "svdd", "label")


def run(data: Path) -> Iterator[Result]:
    for shape, make in AWKWARD.items():
        X, y = make(N_ROWS)
        for contest in contests(X.shape[1]):
            is_slow = X.shape[1] > 1000 and contest.method in SLOW_WHEN_WIDE
            yield compare(contest, shape, X, y, None if is_slow else X)

    by_method = {contest.method: contest for contest in contests(8)}
    X, y = clustered(N_ROWS, n_classes=200)
    yield compare(by_method["label"], "200 classes", X, y, X)
    frame = pd.DataFrame(X).assign(
        town=[f"town {code}" for code in y],
        shop=[f"shop {code}" for code in np.random.default_rng(7).zipf(1.3, N_ROWS) % 2000],
    )
    # The peers take only numbers, so they get the 12 commonest of each, and a column for the rest.
    grouped = {
        name: frame[name].where(frame[name].isin(frame[name].value_counts().index[:12]), "other")
        for name in ("town", "shop")
    }
    indicators = pd.get_dummies(frame.assign(**grouped)).to_numpy(float)
    for method in ("auto", "knn", "lof"):
        contest = by_method[method]._replace(agreement=None)
        yield compare(contest, "2,000 categories", frame, y, indicators)


def compare(contest: Contest, shape: str, X, y: np.ndarray, for_peer: np.ndarray | None) -> Result:
    job = f"{contest.method}, {shape}"
    if X.shape[1] < 1000:
        warm_up(contest, X, y)
    ours, scores = best_time(partial(fitted_scores, contest, X, y), enough=1)
    if for_peer is None:
        return Result(job, ours, " s")
    theirs, peer_scores = peer_time(contest, for_peer, y)
    detail = f"oddrows {ours:.3g} s, {contest.peer_name} {theirs:.3g} s"
    return Result(job, theirs / ours, "x", f"{detail}, {contest.check(scores, peer_scores)}", 1)
