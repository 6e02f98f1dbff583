"""The protocols on the ADBench, OddBench and OvRBench tables, whose outliers are marked.

Each table is cut to 5,000 rows. "Dirty" fits on all rows and scores them. "Clean" fits on half of
the normal rows and scores the rest. A lead over a peer has its standard error, paired by table.
"""

import warnings
import zlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from joblib import Parallel, delayed
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.preprocessing import StandardScaler

from oddrows import InputError
from oddrows.methods.rarity.network import Network

MOST_ROWS = 5_000
SOURCES = ("adbench", "oddbench", "ovrbench")
N_FOLDS = 5
#: No measure or setting was chosen on the tables of this fold.
SET_ASIDE = 4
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
    fold: int = -1


def marked_table(path: Path) -> Marked:
    arrays = np.load(path)
    rows = np.random.default_rng(0).permutation(len(arrays["y"]))[:MOST_ROWS]
    return Marked(arrays["X"][rows].astype(float), arrays["y"].ravel()[rows] == 1, fold_of(path))


def table_paths(data: Path) -> list[Path]:
    return [path for source in SOURCES for path in sorted(data.glob(f"{source}/*.npz"))]


def fold_of(path: Path) -> int:
    return zlib.crc32(path.stem.encode()) % N_FOLDS


def subsets(data: Path) -> dict[str, np.ndarray]:
    """Masks over `table_paths`, for each set of tables that figures are given for."""
    sources, folds = np.transpose([(p.parent.name, fold_of(p)) for p in table_paths(data)])
    found = {"all": np.ones(len(folds), bool), "set aside": folds == str(SET_ASIDE)}
    return found | {source: sources == source for source in SOURCES}


def using(network: Network) -> AbstractContextManager[object]:
    """Within this, detectors are fitted with other weights than those in the package."""
    return mock.patch("oddrows.methods.rarity.model.trained_network", return_value=network)


def ranking_figures(is_outlier: np.ndarray, scores: np.ndarray) -> list[float]:
    return [roc_auc_score(is_outlier, scores), average_precision_score(is_outlier, scores)]


def clean_half(is_outlier: np.ndarray) -> np.ndarray:
    """The rows that the clean protocol fits on."""
    normal = np.flatnonzero(~is_outlier)
    return np.isin(np.arange(len(is_outlier)), normal[: len(normal) // 2])


def over_tables(
    work: Callable[[Marked], Any], data: Path, networks: Sequence[Network] = ()
) -> np.ndarray:
    """`work`'s answer for each table, on every core. `networks` has the weights for each fold."""

    def quietly(path: Path) -> Any:
        weights = using(networks[fold_of(path)]) if networks else nullcontext()
        with warnings.catch_warnings(action="ignore"), weights:
            return work(marked_table(path))

    return np.array(Parallel(n_jobs=-1)(delayed(quietly)(path) for path in table_paths(data)))


def accuracy(method: Method, data: Path, networks: Sequence[Network] = ()) -> np.ndarray:
    """A row of `FIGURES` for each table; NaN where the method refuses it, as gamma may."""

    def both_protocols(table: Marked) -> list[float]:
        X, truth, known = table.X, table.is_outlier, clean_half(table.is_outlier)
        try:
            dirty, clean = method(X, None), method(X[known], X[~known])
        except InputError:
            return [np.nan] * len(FIGURES)
        return ranking_figures(truth, dirty) + ranking_figures(truth[~known], clean)

    return over_tables(both_protocols, data, networks)


def lead(ours: np.ndarray, theirs: np.ndarray, digits: int = 3) -> str:
    gains = ours - theirs
    return f"{gains.mean():+.{digits}f} ± {gains.std(ddof=1) / np.sqrt(len(gains)):.{digits}f}"


def ours(detector_type: type) -> Method:
    def scores(train: np.ndarray, test: np.ndarray | None) -> np.ndarray:
        detector = detector_type(n_jobs=1).fit(train)
        found = detector.outlier_scores_ if test is None else detector.outlier_score(test)
        return np.nan_to_num(found)  # a row with no value to score counts as ordinary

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
