"""A labelled scan beside cleanlab on a 5-fold random forest, and the label check at other sizes."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification

import oddrows
from benchmarks.harness import Result, best_time, race
from benchmarks.labelled import cleanlab_flags, forest_chances, labelled_table
from benchmarks.memory import usage_of_call
from benchmarks.tables import clustered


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
        yield race(job, partial(scan_flags, X, y), peer, both_find_them, at_least=7)

    X, y = make_classification(200_000, 20, n_informative=10, n_classes=4, random_state=0)
    small, large = (
        best_time(partial(oddrows.LabelDetector().fit, X[:n], y[:n]))[0] for n in (20_000, 200_000)
    )
    detail = f"{small:.3g} s, {large:.3g} s"
    yield Result("LabelDetector, 20,000 to 200,000 rows", large / small, "x", detail, at_most=13)

    rng = np.random.default_rng(0)
    y = rng.integers(1_000, size=20_000)
    many = 3 * rng.normal(size=(1_000, 8))[y] + rng.normal(size=(20_000, 8)), y
    for job, table, limit in [
        ("20,000 x 8 in 1,000 classes", many, 1_000),
        ("1,000,000 x 8", clustered(1_000_000), 1_400),
    ]:
        usage = usage_of_call(partial(scan_flags, *table))
        detail = f"{usage.seconds:.3g} s"
        yield Result(
            f"Labelled scan, {job}, memory added", usage.megabytes, " MB", detail, at_most=limit
        )
