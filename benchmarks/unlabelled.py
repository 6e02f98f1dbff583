"""The protocols on the ADBench and OddBench tables, whose outliers are marked.

Each table is cut to 5,000 rows. "Dirty" fits on all rows and scores them. "Clean" fits on half of
the normal rows and scores the rest. A lead over a peer has its standard error, paired by table.
"""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.preprocessing import StandardScaler

from oddrows import InputError

MOST_ROWS = 5_000
FIGURES = (
    "dirty, ROC AUC",
    "dirty, average precision",
    "clean, ROC AUC",
    "clean, average precision",
)

#: Takes the training rows, and the rows to score or None for those same rows.
Method = Callable[[np.ndarray, np.ndarray | None], np.ndarray]


class Marked(NamedTuple):
    X: np.ndarray
    is_outlier: np.ndarray


def marked_table(path: Path) -> Marked:
    arrays = np.load(path)
    rows = np.random.default_rng(0).permutation(len(arrays["y"]))[:MOST_ROWS]
    return Marked(arrays["X"][rows].astype(float), arrays["y"].ravel()[rows] == 1)


def over_tables(work: Callable[[Marked], Any], data: Path) -> np.ndarray:
    """`work`'s answer for each table, on every core."""
    paths = [
        path for part in ("adbench", "oddbench") for path in sorted(data.glob(f"{part}/*.npz"))
    ]

    def quietly(path: Path) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return work(marked_table(path))

    return np.array(Parallel(n_jobs=-1)(delayed(quietly)(path) for path in paths))


def accuracy(method: Method, data: Path) -> np.ndarray:
    """A row of `FIGURES` for each table; NaN where the method refuses it, as gamma may."""

    def both_protocols(table: Marked) -> list[float]:
        X, truth = table
        normal = np.flatnonzero(~truth)
        known = np.isin(np.arange(len(X)), normal[: len(normal) // 2])
        try:
            runs = [(truth, method(X, None)), (truth[~known], method(X[known], X[~known]))]
        except InputError:
            return [np.nan] * len(FIGURES)
        return [figure(*run) for run in runs for figure in (roc_auc_score, average_precision_score)]

    return over_tables(both_protocols, data)


def lead(ours: np.ndarray, theirs: np.ndarray) -> str:
    gains = ours - theirs
    return f"{gains.mean():+.3f} ± {gains.std(ddof=1) / np.sqrt(len(gains)):.3f}"


def ours(detector_type: type) -> Method:
    def scores(train: np.ndarray, test: np.ndarray | None) -> np.ndarray:
        detector = detector_type(n_jobs=1).fit(train)
        return detector.outlier_scores_ if test is None else detector.outlier_score(test)

    return scores


def isolation_forest(train: np.ndarray, test: np.ndarray | None) -> np.ndarray:
    return (
        -IsolationForest(random_state=0).fit(train).score_samples(train if test is None else test)
    )


def pyod(model_type: type) -> Method:
    """A PyOD model at its defaults, on standardised columns."""

    def scores(train: np.ndarray, test: np.ndarray | None) -> np.ndarray:
        scaler = StandardScaler().fit(train)
        model = model_type().fit(scaler.transform(train))
        found = (
            model.decision_scores_
            if test is None
            else model.decision_function(scaler.transform(test))
        )
        return np.nan_to_num(found, posinf=1e300)

    return scores
