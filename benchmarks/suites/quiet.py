"""The share of rows that the default flags where nothing is wrong, and in unmodified tables."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import oddrows
from benchmarks.harness import Result

SHAPES = [(n_rows, width) for n_rows in (200, 1_000, 5_000) for width in (2, 5, 20)]
# A small table is drawn more often, since one flag in it is a large share.
ROWS_OF_EACH_SHAPE = 5_000
DETECTORS = (oddrows.AutoDetector, oddrows.RarityDetector)

Maker = Callable[[np.random.Generator, tuple[int, int]], np.ndarray]


def _clustered(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    centres = rng.normal(scale=5, size=(4, shape[1]))
    return rng.choice(centres, shape[0]) + rng.normal(size=shape)


def _mostly_duplicated(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    X = rng.normal(size=shape)
    return np.where(rng.random((len(X), 1)) < 0.8, X[0], X)


CLEAN_TABLES: dict[str, Maker] = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.random(shape),
    "lognormal": lambda rng, shape: rng.lognormal(size=shape),
    "counts": lambda rng, shape: rng.poisson(rng.choice([0.5, 2, 10], shape[1]), shape),
    "clustered": _clustered,
    "sparse binary": lambda rng, shape: 1.0 * (rng.random((shape[0], 5 * shape[1])) < 0.05),
    "mostly duplicated": _mostly_duplicated,
}


def run(data: Path) -> Iterator[Result]:
    rng = np.random.default_rng(100)
    for name, make in CLEAN_TABLES.items():
        by_shape = [
            _flagged([make(rng, shape) for _ in range(ROWS_OF_EACH_SHAPE // shape[0])]).mean(axis=1)
            for shape in SHAPES
        ]
        for figure, allowed, summary in [("mean", 0.3, np.mean), ("worst shape", 0.6, np.max)]:
            default, rarity = summary(by_shape, axis=0)
            detail = f"RarityDetector {rarity:.2f}%"
            yield Result(f"Clean {name}, {figure}", default, "%", detail, at_most=allowed)
    default, rarity = _flagged([pd.read_csv(path) for path in sorted(data.glob("real/*.csv*"))])
    detail = f"median {np.median(default):.2f}%, most {default.max():.1f}%"
    detail += f"; RarityDetector {rarity.mean():.2f}%"
    yield Result("Unmodified real tables, mean", default.mean(), "%", detail, at_most=0.5)


def _flagged(tables: list) -> np.ndarray:
    """Percentages, as `DETECTORS` x tables."""
    return 100 * np.array(
        [[each().fit(X).is_outlier_.mean() for X in tables] for each in DETECTORS]
    )
