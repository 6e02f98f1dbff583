"""RarityDetector, beside the two fastest isolation forests."""

from collections.abc import Iterator
from pathlib import Path

import isotree
import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

import oddrows
from benchmarks.harness import Result, adbench_table, race


def _scikit_learn(X: np.ndarray) -> np.ndarray:
    return -IsolationForest(random_state=0).fit(X).score_samples(X)


def _isotree(X: np.ndarray) -> np.ndarray:
    """The classic forest, which is isotree's quickest."""
    forest = isotree.IsolationForest(ntrees=100, sample_size=256, ndim=1, missing_action="fail")
    return forest.fit(X).predict(X)


def run(data: Path) -> Iterator[Result]:
    X = adbench_table(data, "cover")
    (path,) = data.glob("adbench/*_cover.npz")
    truth = np.load(path)["y"]
    peers = {"IsolationForest": lambda: _scikit_learn(X), "isotree": lambda: _isotree(X)}
    yield race("RarityDetector, cover", lambda: oddrows.RarityDetector().fit(X), peers, at_least=2)

    theirs = {name: roc_auc_score(truth, peer()) for name, peer in peers.items()}
    detail = ", ".join(f"{name} {auc:.3f}" for name, auc in theirs.items())
    yield Result("The default's ROC AUC", roc_auc_score(truth, oddrows.scan(X).scores), "", detail)
