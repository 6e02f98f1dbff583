"""The isolation forest beside scikit-learn's and isotree's."""

from collections.abc import Iterator
from pathlib import Path

import isotree
import numpy as np
from sklearn.ensemble import IsolationForest

from benchmarks.harness import Result, adbench_table, race
from oddrows import IsolationDetector

# Two of scikit-learn's own forests of 100 trees differ by about half of this, on average.
_SAMPLING_ERROR = 0.025


def run(data: Path) -> Iterator[Result]:
    yield fit_and_score("cover", adbench_table(data, "cover"), at_least=5)
    yield fit_and_score("normal", np.random.default_rng(0).standard_normal((20_000, 200)))


def fit_and_score(name: str, X: np.ndarray, at_least: float | None = None) -> Result:
    """100 trees of 256 rows, each split on one column."""
    theirs = IsolationForest(n_jobs=-1, random_state=0)
    others = isotree.IsolationForest(sample_size=256, ntrees=100, ndim=1, missing_action="fail")
    return race(
        f"Isolation forest: {name}, {X.shape[0]:,} x {X.shape[1]:,}",
        lambda: IsolationDetector().fit(X).outlier_scores_,
        {
            "scikit-learn": lambda: -theirs.fit(X).score_samples(X),
            "isotree": lambda: others.fit(X).predict(X),
        },
        lambda a, b: np.testing.assert_array_less(np.abs(a - b).mean(), _SAMPLING_ERROR),
        at_least,
    )
