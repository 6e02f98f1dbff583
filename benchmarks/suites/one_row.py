"""Scoring one new row at a time with a fitted model, beside PyOD's matching detector."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from pyod.models.gmm import GMM
from pyod.models.iforest import IForest
from pyod.models.kde import KDE
from pyod.models.knn import KNN
from pyod.models.lof import LOF
from pyod.models.ocsvm import OCSVM
from sklearn.preprocessing import scale

import oddrows
from benchmarks.harness import Result, race
from benchmarks.tables import clustered

N_CALLS = 200


def run(data: Path) -> Iterator[Result]:
    rows, labels = clustered(10_000 + N_CALLS)
    rows = scale(rows)
    X, y, fresh = rows[N_CALLS:], labels[N_CALLS:], rows[:N_CALLS, None]
    pairs = [
        (oddrows.AutoDetector(), IForest()),
        (oddrows.KNNDetector(n_neighbors=20), KNN(n_neighbors=20)),
        (oddrows.LOFDetector(n_neighbors=20), LOF(n_neighbors=20)),
        (oddrows.KDEDetector(bandwidth=1.0), KDE(bandwidth=1.0)),
        (oddrows.MixtureDetector("em", n_components=5), GMM(n_components=5)),
        (oddrows.SVDDDetector(nu=0.05, gamma=1 / 8), OCSVM(nu=0.05)),
        # PyOD has no class-wise detector; its forest is the nearest thing.
        (oddrows.LabelDetector(), IForest()),
        (oddrows.ProximityDetector(), IForest()),
    ]
    for ours, theirs in pairs:
        yield race(
            f"{type(ours).__name__}, {N_CALLS} calls",
            partial(one_by_one, ours.fit(X, y).outlier_score, fresh),
            {
                f"PyOD {type(theirs).__name__}": partial(
                    one_by_one, theirs.fit(X).decision_function, fresh
                )
            },
            at_least=5 if isinstance(ours, oddrows.AutoDetector) else 2,
        )


def one_by_one(score: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> list[np.ndarray]:
    return [score(row) for row in rows]
