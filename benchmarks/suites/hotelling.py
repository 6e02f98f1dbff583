"""Hotelling's T-squared beside scikit-learn's plain and robust covariances."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.covariance import EmpiricalCovariance, MinCovDet

from benchmarks.harness import Result, adbench_table, race
from oddrows import HotellingDetector


def run(data: Path) -> Iterator[Result]:
    X = adbench_table(data, "cover")
    yield race(
        f"Hotelling, plain: cover, {len(X):,} x {X.shape[1]}",
        lambda: HotellingDetector(trim=0).fit(X).outlier_scores_,
        {"scikit-learn": lambda: EmpiricalCovariance().fit(X).mahalanobis(X)},
        lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-6),
    )
    rows = np.random.default_rng(0).standard_normal((50_000, 10))
    rows[:5_000] += 4
    yield race(
        "Hotelling, robust: a tenth shifted, 50,000 x 10",
        lambda: HotellingDetector().fit(rows).outlier_scores_,
        {"scikit-learn's MinCovDet": lambda: MinCovDet(random_state=0).fit(rows).mahalanobis(rows)},
        lambda a, b: np.testing.assert_allclose(a, b, rtol=0.1, atol=0.2),
    )
