"""The default scan with its reasons, and CellDetector, beside their peers."""

from collections.abc import Iterator
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from outliertree import OutlierTree
from sklearn.ensemble import IsolationForest, RandomForestRegressor

import oddrows
from benchmarks.harness import Result, adbench_table, best_time, race


def _default(table: object) -> object:
    return oddrows.scan(table).findings


def _outliertree(table: pd.DataFrame) -> object:
    return OutlierTree().fit(table, outliers_print=None, return_outliers=True)


def _lightgbm(X: np.ndarray) -> np.ndarray:
    """Our trees alone: for each column, in five folds, 12 for the centre and 8 for the spread."""
    folds, scores = np.arange(len(X)) % 5, np.empty(X.shape)
    settings = {"max_bin": 31, "max_depth": 5, "num_leaves": 32, "verbose": -1}

    def out_of_fold(others: np.ndarray, target: np.ndarray, n_trees: int) -> np.ndarray:
        dataset, fitted = lightgbm.Dataset(others, target, params=settings), np.empty(len(X))
        for fold in range(5):
            subset = dataset.subset(np.flatnonzero(folds != fold))
            model = lightgbm.train(settings | {"learning_rate": 0.5}, subset, n_trees)
            fitted[folds == fold] = model.predict(others[folds == fold])
        return fitted

    for j in range(X.shape[1]):
        others = np.delete(X, j, axis=1)
        misses = np.abs(X[:, j] - out_of_fold(others, X[:, j], 12))
        scores[:, j] = misses / np.exp(out_of_fold(others, np.log(misses + 1e-3), 8))
    return scores


def _wide() -> Iterator[Result]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 20)) @ rng.normal(size=(20, 1_500))
    X += rng.normal(size=X.shape)
    half, whole = (best_time(lambda n=n: _default(X[:, :n]), repeats=1)[0] for n in (750, 1_500))
    forest = RandomForestRegressor(4, max_features="sqrt", min_samples_leaf=5, n_jobs=-1)
    # Four trees for one column, of the 50 that the accuracy benchmark grows for each of 1,500.
    theirs = best_time(lambda: forest.fit(X[:, 1:], X[:, 0]), repeats=1)[0] * 50 / 4 * 1_500
    detail = f"oddrows {whole:.3g} s, outForest's recipe {theirs:,.0f} s, scaled up"
    yield Result("Default scan, 20,000 x 1,500", theirs / whole, "x", detail, at_least=50)
    yield Result("Its time, over that for half of the columns", whole / half, "x", at_most=2.5)


def run(data: Path) -> Iterator[Result]:
    cover = adbench_table(data, "cover")
    frame = pd.DataFrame(cover).rename(columns=str)
    forest = {"IsolationForest": lambda: IsolationForest().fit(cover).score_samples(cover)}
    yield race("Default scan, cover", lambda: _default(cover), forest, at_least=1.2)
    tree = {"outliertree": lambda: _outliertree(frame)}
    yield race("Default scan, cover", lambda: _default(cover), tree, at_least=8)

    diamonds = pd.read_csv(data / "known" / "diamonds.csv.gz")
    typed = diamonds.astype(dict.fromkeys(["cut", "color", "clarity"], "category"))
    tree = {"outliertree": lambda: _outliertree(typed)}
    yield race("Default scan, diamonds", lambda: _default(typed), tree, at_least=2)

    rain = pd.read_csv(data / "real" / "crch-RainIbk.csv.gz").to_numpy()
    peer = {"LightGBM": lambda: _lightgbm(rain)}
    yield race(
        "CellDetector, 4,000 x 12", lambda: oddrows.CellDetector().fit(rain), peer, at_least=3
    )
    yield from _wide()
