"""The ranking of the default without a label, beside its peers.

Each table is scored with weights from the other folds, which this suite first trains.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pyod.models.ecod import ECOD
from pyod.models.knn import KNN
from pyod.models.lof import LOF
from sklearn.ensemble import IsolationForest
from sklearn.metrics import f1_score

import oddrows
from benchmarks import unlabelled
from benchmarks.harness import Result
from training.folds import fold_networks

# For each of `unlabelled.FIGURES`: the peer to beat, and by how much.
RIVALS = [("IsolationForest", 0.02), ("IsolationForest", 0.02), ("KNN", 0.025), ("KNN", 0.05)]


def run(data: Path) -> Iterator[Result]:
    networks, subsets = fold_networks(data), unlabelled.subsets(data)
    methods = {"IsolationForest": unlabelled.isolation_forest}
    methods |= {peer.__name__: unlabelled.pyod(peer) for peer in (KNN, ECOD, LOF)}
    peers = {name: unlabelled.accuracy(method, data) for name, method in methods.items()}
    for detector in (oddrows.AutoDetector, oddrows.RarityDetector):
        ours = unlabelled.accuracy(unlabelled.ours(detector), data, networks)
        for k, (figure, (rival, margin)) in enumerate(zip(unlabelled.FIGURES, RIVALS, strict=True)):
            job, theirs = f"{detector.__name__}, {figure}", peers[rival][:, k]
            detail = ", ".join(f"{name} {found[:, k].mean():.3f}" for name, found in peers.items())
            yield Result(job, ours[:, k].mean(), "", detail)
            detail = ", ".join(
                f"{name} {unlabelled.lead(ours[chosen, k], theirs[chosen])}"
                for name, chosen in subsets.items()
            )
            yield Result(f"Its lead over {rival}", np.mean(ours[:, k] - theirs), "", detail, margin)
    f1 = unlabelled.over_tables(_f1_of_flags, data, networks).mean(axis=0)
    yield Result("F1 of the automatic threshold", f1[0], "", f"IsolationForest {f1[1]:.3f}")


def _f1_of_flags(table: unlabelled.Marked) -> list[float]:
    detectors = oddrows.AutoDetector(n_jobs=1), IsolationForest(random_state=0)
    return [f1_score(table.is_outlier, each.fit_predict(table.X) == -1) for each in detectors]
