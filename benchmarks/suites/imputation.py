"""Filling a tenth of the labelled tables' cells, beside medians and scikit-learn's KNNImputer.

The error is the root mean square over the hidden cells, in standard deviations of each column.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.preprocessing import scale

import oddrows
from benchmarks import labelled
from benchmarks.harness import Result


def errors(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> dict[str, float]:
    hidden = rng.random(X.shape) < 0.1
    gappy = np.where(hidden, np.nan, X)
    fillings = {
        "with labels": oddrows.impute(gappy, y),
        "without": oddrows.impute(gappy),
        "medians": SimpleImputer(strategy="median").fit_transform(gappy),
        "KNNImputer": KNNImputer().fit_transform(gappy),
    }
    return {name: np.sqrt(np.mean((each - X)[hidden] ** 2)) for name, each in fillings.items()}


def run(data: Path) -> Iterator[Result]:
    found = {}
    for name in labelled.table_names(data):
        rng = np.random.default_rng(100)
        table = labelled.sample(*labelled.labelled_table(data, name), rng)
        found[name] = errors(scale(table.X), table.y, rng)
    means = {method: np.mean([e[method] for e in found.values()]) for method in found["iris"]}
    peers = f"medians {means['medians']:.3f}, KNNImputer {means['KNNImputer']:.3f}"
    for method in ("with labels", "without"):
        lost = [name for name, e in found.items() if e[method] > min(e["medians"], e["KNNImputer"])]
        detail = f"{peers}; loses on {', '.join(lost) or 'none'}"
        yield Result(
            f"Mean error, {method}", means[method], "", detail, at_most=means["KNNImputer"]
        )
