"""The labelled tables, and the faults that are planted in them."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

BUNDLED = ("iris", "wine", "digits")
LABEL_FIRST = ("letterrecognition", "housevotes84")


class Labelled(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    #: Which rows were given a wrong label, which any fault, and which cells changed.
    flipped: np.ndarray
    faulty: np.ndarray
    damaged: np.ndarray


def table_names(data: Path) -> list[str]:
    return [*sorted(path.stem for path in (data / "labelled").glob("*.csv")), *BUNDLED]


def labelled_table(data: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Numbers and class codes. For the peers' sake a missing cell holds its column's median."""
    if name in BUNDLED:
        return getattr(datasets, f"load_{name}")(return_X_y=True)
    path = data / "labelled" / f"{name}.csv"
    frame = pl.read_csv(path, null_values="NA", infer_schema_length=None)
    labels = frame.drop_in_place(frame.columns[0 if name in LABEL_FIRST else -1])
    frame = frame.with_columns(pl.col(pl.String).rank("dense") - 1).cast(pl.Float64)
    X = frame.with_columns(pl.all().fill_null(pl.all().median())).to_numpy(order="c")
    return X, np.unique(labels.to_numpy(), return_inverse=True)[1]


def sample(X: np.ndarray, y: np.ndarray, rng: np.random.Generator, most: int = 3000) -> Labelled:
    rows = rng.permutation(len(X))[:most]
    codes = np.unique(y[rows], return_inverse=True)[1]
    none = np.zeros(len(rows), bool)
    return Labelled(X[rows], codes, none, none, np.zeros(X[rows].shape, bool))


def flip_at_random(table: Labelled, share: float, rng: np.random.Generator) -> Labelled:
    n_classes = table.y.max() + 1
    return _flip(
        table, (table.y + rng.integers(1, n_classes, len(table.y))) % n_classes, share, rng
    )


def flip_to_confusable(table: Labelled, share: float, rng: np.random.Generator) -> Labelled:
    """Give rows the other class that a logistic regression finds likeliest for them."""
    X = scale(table.X)
    chances = LogisticRegression(max_iter=300).fit(X, table.y).predict_proba(X)
    chances[np.arange(len(X)), table.y] = -1
    return _flip(table, chances.argmax(axis=1), share, rng)


def flip_to_next(table: Labelled, share: float, rng: np.random.Generator) -> Labelled:
    """Each class is only ever mistaken for one other."""
    return _flip(table, (table.y + 1) % (table.y.max() + 1), share, rng)


def flip_a_block(table: Labelled, share: float, rng: np.random.Generator) -> Labelled:
    """Give a share of one of the larger classes one other label."""
    counts = np.bincount(table.y)
    source = rng.choice(np.flatnonzero(counts >= np.median(counts)))
    chosen = (table.y == source) & (rng.random(len(table.y)) < share)
    y = np.where(chosen, rng.choice(np.delete(np.arange(len(counts)), source)), table.y)
    return table._replace(y=y, flipped=chosen, faulty=table.faulty | chosen)


def damage(table: Labelled, share: float, rng: np.random.Generator) -> Labelled:
    """Multiply one or two cells of a row by 10, or swap two. It counts even if nothing changes."""
    X, chosen = table.X.copy(), _choose_sound_rows(table, share, rng)
    for row in np.flatnonzero(chosen):
        cells, kind = rng.choice(X.shape[1], 2, replace=False), rng.integers(3)
        if kind == 2:
            X[row, cells] = X[row, cells[::-1]]
        else:
            X[row, cells[: kind + 1]] *= 10
    return table._replace(X=X, faulty=table.faulty | chosen, damaged=table.X != X)


def _flip(table: Labelled, wrong: np.ndarray, share: float, rng: np.random.Generator) -> Labelled:
    chosen = _choose_sound_rows(table, share, rng)
    y = np.where(chosen, wrong, table.y)
    return table._replace(y=y, flipped=chosen, faulty=table.faulty | chosen)


def _choose_sound_rows(table: Labelled, share: float, rng: np.random.Generator) -> np.ndarray:
    rows = rng.permutation(np.flatnonzero(~table.faulty))[: max(1, round(share * len(table.y)))]
    return np.isin(np.arange(len(table.y)), rows)


def forest_chances(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """What cleanlab needs: a random forest's class probabilities from five folds, on all cores."""
    forest = RandomForestClassifier(100, n_jobs=-1, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # of classes with fewer rows than folds
        return cross_val_predict(forest, X, y, cv=5, method="predict_proba")


def cleanlab_flags(y: np.ndarray, chances: np.ndarray, **options: str) -> np.ndarray:
    from cleanlab.filter import find_label_issues

    with warnings.catch_warnings(action="ignore"):
        return find_label_issues(y, chances, n_jobs=1, **options)  # its processes only slow it
