"""A labelled scan beside cleanlab on a 5-fold random forest, and the label check at other sizes."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification

import oddrows
from benchmarks.harness import Result, best_time, race
from benchmarks.labelled import cleanlab_flags, forest_chances, labelled_table


def scan_flags(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    columns = {f"x{j}": column for j, column in enumerate(X.T)}
    return np.asarray(oddrows.scan(columns | {"class": y}, label="class").is_outlier)


def run(data: Path) -> Iterator[Result]:
    for name in ("letterrecognition", "shuttle"):
        X, y = labelled_table(data, name)
        # A few wrong labels give both sides an answer that can be checked.
        wrong = np.arange(0, len(y), 1000)
        y[wrong] = (y[wrong] + 3) % (y.max() + 1)

        def both_find_them(*answers: np.ndarray, wrong: np.ndarray = wrong) -> None:
            assert all(flags[wrong].mean() > 0.5 for flags in answers)

        peer = {"cleanlab": lambda X=X, y=y: cleanlab_flags(y, forest_chances(X, y))}
        job = f"Labelled scan, {name}, {len(X):,} rows"
        yield race(job, partial(scan_flags, X, y), peer, both_find_them, at_least=4)

    X, y = make_classification(200_000, 20, n_informative=10, n_classes=4, random_state=0)
    small, large = (
        best_time(partial(oddrows.LabelDetector().fit, X[:n], y[:n]))[0] for n in (20_000, 200_000)
    )
    detail = f"{small:.3g} s, {large:.3g} s"
    yield Result("LabelDetector, 20,000 to 200,000 rows", large / small, "x", detail, at_most=13)
