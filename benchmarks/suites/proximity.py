"""The outlier measure beside a blocked SciPy sparse product on all cores, and as rows grow."""

import tracemalloc
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

import oddrows
from benchmarks.harness import Result, best_time, race
from benchmarks.labelled import labelled_table
from oddrows.kernels.pool import thread_count


def sparse_product_scores(leaves: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Raw scores from each class's matrix of leaf indicators, times its transpose, in blocks."""
    n_rows, n_trees = leaves.shape
    offsets = np.append(0, np.cumsum(leaves.max(axis=0) + 1))
    sums = np.empty(n_rows)

    def add_up(rows: np.ndarray, block: csr_array, members: csr_array) -> None:
        shared = block @ members
        sums[rows] = np.add.reduceat(shared.data.astype(np.int64) ** 2, shared.indptr[:-1])

    with ThreadPoolExecutor(thread_count(None)) as pool:
        for label in np.unique(y):
            rows = np.flatnonzero(y == label)
            columns = (leaves[rows] + offsets[:-1]).astype(np.int32).ravel()
            ends = np.arange(len(rows) + 1, dtype=np.int32) * n_trees
            reached = csr_array((np.ones_like(columns), columns, ends), (len(rows), offsets[-1]))
            members = reached.T.tocsr()
            for start in range(0, len(rows), 256):
                block = slice(start, start + 256)
                pool.submit(add_up, rows[block], reached[block], members)
    return n_rows * n_trees**2 / sums


def grown(X: np.ndarray, y: np.ndarray, n_trees: int = 100) -> RandomForestClassifier:
    return RandomForestClassifier(n_trees, n_jobs=-1, random_state=0).fit(X, y)


def against_peer(name: str, leaves: np.ndarray, y: np.ndarray, at_least: float) -> Result:
    return race(
        f"Outlier measure, {name}, {len(y):,} rows, {leaves.shape[1]} trees",
        partial(oddrows.outlier_measure, leaves, y, raw=True),
        {"SciPy sparse product": partial(sparse_product_scores, leaves, y)},
        partial(np.testing.assert_allclose, rtol=1e-12),
        at_least,
    )


def growth(leaves: np.ndarray, y: np.ndarray) -> Iterator[Result]:
    tenth = len(y) // 10
    small, _ = best_time(partial(oddrows.outlier_measure, leaves[:tenth], y[:tenth]))
    large, _ = best_time(partial(oddrows.outlier_measure, leaves, y), enough=20)
    tracemalloc.start()
    oddrows.outlier_measure(leaves, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    job = f"Outlier measure, {tenth:,} to {len(y):,} rows"
    yield Result(job, large / small, "x", f"{small:.3g} s, {large:.3g} s", at_most=15)
    detail = f"{peak / 1e6:,.0f} MB beside {leaves.nbytes / 1e6:,.0f} MB"
    yield Result("Extra memory over the leaf array", peak / leaves.nbytes, "x", detail, at_most=3)


def run(data: Path) -> Iterator[Result]:
    X, y = labelled_table(data, "letterrecognition")
    for n_trees in (100, 500):
        yield against_peer("letter", grown(X, y, n_trees).apply(X), y, at_least=3)

    X, y = make_classification(1_000_000, 20, n_informative=10, n_classes=4, random_state=0)
    # One forest serves both sizes, so its leaves hold ten times the rows at the larger.
    leaves = oddrows.forest_leaves(grown(X[:100_000], y[:100_000]), X)
    yield against_peer("synthetic", leaves[:100_000], y[:100_000], at_least=6)
    yield from growth(leaves, y)

    X, y = labelled_table(data, "shuttle")
    yield against_peer("shuttle", grown(X, y).apply(X), y, at_least=200)
