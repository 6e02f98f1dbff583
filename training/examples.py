"""The network's inputs for the rows of each training table."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import unlabelled
from oddrows.methods.rarity.categories import N_LEVELS
from oddrows.methods.rarity.model import RarityModel
from oddrows.methods.rarity.network import INPUT_MEASURES, Network
from oddrows.methods.rarity.rows import SplitRows
from training.made_up import made_up_table

# ADBench's few tables are the best checked. Dirty training rows are what users mostly bring.
_ADBENCH_WEIGHT, _DIRTY_WEIGHT = 5, 2.75
_MADE_UP_WEIGHT = 0.25
_HARD_ROWS = 24


class Examples(NamedTuple):
    """One fit to one table."""

    #: Rows x inputs.
    inputs: np.ndarray
    is_outlier: np.ndarray
    #: "dirty" or "clean", as in the benchmark; "categories"; or "made up".
    protocol: str
    #: As `unlabelled.fold_of` gives it; -1 for a made-up table, on which every fold trains.
    fold: int
    weight: float


def labelled_examples(path: Path) -> list[Examples]:
    """Both protocols; and the dirty one again, with any columns of few values as categories."""
    X, truth, fold = unlabelled.marked_table(path)
    known, none = unlabelled.clean_half(truth), np.zeros(X.shape[1], bool)
    weight = _ADBENCH_WEIGHT if path.parent.name == "adbench" else 1
    found = [
        Examples(_inputs(X, None, none), truth, "dirty", fold, weight * _DIRTY_WEIGHT),
        Examples(_inputs(X[known], X[~known], none), truth[~known], "clean", fold, weight),
    ]
    few = np.array([1 < len(np.unique(column)) < N_LEVELS for column in X.T])
    if few.any():
        found.append(Examples(_inputs(X, None, few), truth, "categories", fold, weight))
    return found


def made_up_examples(seed: int) -> list[Examples]:
    """The faulty rows, and the ordinary ones that come nearest the top of any measure."""
    (X, truth, _), categorical = made_up_table(seed)
    inputs = _inputs(X, None, categorical)
    ordinary = inputs[~truth]
    ranked = np.argsort(-ordinary, axis=0, kind="stable")
    hard = list(dict.fromkeys(ranked[:_HARD_ROWS].ravel().tolist()))[:_HARD_ROWS]
    inputs = np.vstack([inputs[truth], ordinary[hard]])
    return [Examples(inputs, np.arange(len(inputs)) < truth.sum(), "made up", -1, _MADE_UP_WEIGHT)]


def _inputs(train: np.ndarray, test: np.ndarray | None, categorical: np.ndarray) -> np.ndarray:
    """As the detector has them, which leaves out constant columns and codes categories by size."""
    varies, train, counts = np.ptp(train, axis=0) > 0, train.copy(), []
    for j in np.flatnonzero(categorical & varies):
        _, codes, sizes = np.unique(train[:, j], return_inverse=True, return_counts=True)
        order = np.argsort(-sizes, kind="stable")
        train[:, j] = np.argsort(order)[codes]
        counts.append(sizes[order].tolist())
    varies[0] |= not varies.any()

    def split(rows: np.ndarray) -> SplitRows:
        return SplitRows.of(rows.compress(varies, axis=1), None, categorical[varies])

    n_inputs = len(INPUT_MEASURES)  # the packaged weights may be for other measures
    with unlabelled.using(Network._make(map(np.zeros, [n_inputs, (n_inputs, 1), 1, 1]))):
        model, _ = RarityModel.fit(split(train), counts, seed=0, n_jobs=1)
    measures = model.statistics.measure(split(train if test is None else test), new=False)
    return model.scaler.inputs(measures).T.astype(np.float32, order="C")
