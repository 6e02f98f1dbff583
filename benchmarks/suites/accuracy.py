"""The default without a label, beside its peers: its ranking, and its automatic cut."""

from collections.abc import Callable, Iterator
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

# For each of `unlabelled.FIGURES`: the peer to beat, and by how much.
RIVALS = [("IsolationForest", 0.03), ("IsolationForest", 0.03), ("KNN", 0.025), ("KNN", 0)]
CLEAN_SHAPES = [(n_rows, width) for n_rows in (200, 1_000, 5_000) for width in (2, 5, 20)]
SEEDS = range(3)

Maker = Callable[[np.random.Generator, tuple[int, int]], np.ndarray]


def _clustered(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    centres = rng.normal(scale=5, size=(4, shape[1]))
    return rng.choice(centres, shape[0]) + rng.normal(size=shape)


def _mostly_duplicated(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    X = rng.normal(size=shape)
    return np.where(rng.random((len(X), 1)) < 0.8, X[0], X)


def _sparse_binary(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    return (rng.random((shape[0], 5 * shape[1])) < 0.05).astype(float)


# Each kind of clean table, and the percentage of it that may be flagged.
CLEAN_TABLES: dict[str, tuple[Maker, float]] = {
    "normal": (lambda rng, shape: rng.normal(size=shape), 1),
    "uniform": (lambda rng, shape: rng.random(shape), 1),
    "clustered": (_clustered, 1),
    "lognormal": (lambda rng, shape: rng.lognormal(size=shape), 2),
    "sparse binary": (_sparse_binary, 2),
    "mostly duplicated": (_mostly_duplicated, 2),
}


def run(data: Path) -> Iterator[Result]:
    yield from _rankings(data)
    f1 = unlabelled.over_tables(_f1_of_flags, data).mean(axis=0)
    yield Result("F1 of the automatic cut", f1[0], "", f"IsolationForest {f1[1]:.3f}", 0.12)
    yield from _clean_flag_rates()


def _rankings(data: Path) -> Iterator[Result]:
    default = unlabelled.accuracy(unlabelled.ours(oddrows.AutoDetector), data)
    methods = {"IsolationForest": unlabelled.isolation_forest}
    methods |= {peer.__name__: unlabelled.pyod(peer) for peer in (ECOD, KNN, LOF)}
    peers = {name: unlabelled.accuracy(method, data) for name, method in methods.items()}
    for k, (figure, (rival, margin)) in enumerate(zip(unlabelled.FIGURES, RIVALS, strict=True)):
        detail = ", ".join(
            f"{name} {theirs[:, k].mean():.3f} ({unlabelled.lead(default[:, k], theirs[:, k])})"
            for name, theirs in peers.items()
        )
        target = round(peers[rival][:, k].mean() + margin, 3)
        yield Result(f"Default, {figure}", default[:, k].mean(), "", detail, target)


def _flags(X: np.ndarray) -> list[np.ndarray]:
    detectors = oddrows.AutoDetector(n_jobs=1), IsolationForest(random_state=0)
    return [detector.fit_predict(X) == -1 for detector in detectors]


def _f1_of_flags(table: unlabelled.Marked) -> list[float]:
    return [f1_score(table.is_outlier, flags) for flags in _flags(table.X)]


def _clean_flag_rates() -> Iterator[Result]:
    for name, (make, allowed) in CLEAN_TABLES.items():
        rates = [
            np.mean([_flags(make(np.random.default_rng(seed), shape)) for seed in SEEDS], (0, 2))
            for shape in CLEAN_SHAPES
        ]
        ours, theirs = 100 * np.transpose(rates)
        detail = f"mean of shapes {ours.mean():.2f}%; IsolationForest {theirs.mean():.0f}%"
        yield Result(
            f"Flagged, clean {name}, worst shape", ours.max(), "%", detail, at_most=allowed
        )
