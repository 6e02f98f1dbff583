"""SVDD beside libsvm's one-class SVM, which has the same solution for the RBF kernel."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.svm import OneClassSVM

from benchmarks.harness import Result, adbench_table, race
from oddrows import SVDDDetector

NU = 0.05


def run(data: Path) -> Iterator[Result]:
    yield fit_and_score("shuttle", adbench_table(data, "shuttle"), at_least=10)
    yield fit_and_score("campaign", adbench_table(data, "campaign")[:20_000], at_least=1)


def fit_and_score(name: str, X: np.ndarray, at_least: float) -> Result:
    n_rows, n_columns = X.shape
    settings = {"nu": NU, "gamma": 1 / n_columns, "tol": 1e-3}
    return race(
        f"SVDD, fit and score, {name}, {n_rows:,} x {n_columns}",
        lambda: SVDDDetector(scaling=None, **settings).fit(X).outlier_scores_,
        {"libsvm": lambda: -2 * OneClassSVM(**settings).fit(X).decision_function(X) / NU / n_rows},
        lambda ours, theirs: np.testing.assert_allclose(ours, theirs, atol=1e-4),
        at_least,
    )
