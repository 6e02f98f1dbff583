"""The k-NN and LOF detectors, beside the fastest exact searches, and PyOD for one new row."""

import platform
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import faiss
import numpy as np
from pykdtree.kdtree import KDTree
from pyod.models.knn import KNN
from pyod.models.lof import LOF
from scipy.spatial import cKDTree

from benchmarks.harness import Result, adbench_table, best_time, race
from oddrows import KNNDetector, LOFDetector
from oddrows.kernels.pool import thread_count

K = 20
# Some searches would take minutes on a table that does not suit them, so all are first tried on a
# part of the queries, and only those within this factor of the best are timed in full.
TRIAL_QUERIES = 2000
CONTENDING = 2.5


def pykdtree_search(X):
    return partial(KDTree(X).query, k=K + 1)


def scipy_search(X):
    return partial(cKDTree(X).query, k=K + 1, workers=thread_count(None))


def intelex_search(X):
    from sklearnex.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=K + 1, n_jobs=thread_count(None)).fit(X).kneighbors


def faiss_search(X):
    index = faiss.IndexFlatL2(X.shape[1])
    index.add(X.astype(np.float32))

    def query(rows):
        squares, neighbours = index.search(rows.astype(np.float32), K + 1)
        return np.sqrt(squares), neighbours

    return query


SEARCHES = {"pykdtree": pykdtree_search, "SciPy": scipy_search, "faiss": faiss_search}
if platform.machine() == "x86_64":
    SEARCHES["scikit-learn-intelex"] = intelex_search


def run(data: Path) -> Iterator[Result]:
    rng = np.random.default_rng(0)
    tables = {
        "four clusters": rng.standard_normal((500_000, 3)) + 3 * rng.integers(4, size=(500_000, 1)),
        "cover": adbench_table(data, "cover")[:100_000],
        "ALOI": adbench_table(data, "ALOI"),
        "campaign": adbench_table(data, "campaign"),
    }
    for name, X in tables.items():
        yield from whole_table(name, np.ascontiguousarray(X))
    yield from one_new_row(tables["cover"])


def whole_table(name: str, X: np.ndarray) -> Iterator[Result]:
    exact = scipy_search(X)(X[::100])[0][:, K]
    np.testing.assert_allclose(our_scores(KNNDetector, X)[::100], exact, rtol=1e-12)
    searches = contenders(X)
    for job, detector, peer_scores, check in [
        (f"{K} nearest neighbours", KNNDetector, kth_distances, check_distances),
        ("LOF", LOFDetector, outlier_factors, check_factors),
    ]:
        yield race(
            f"{job}, {name}, {len(X):,} x {X.shape[1]}",
            partial(our_scores, detector, X),
            {peer: partial(peer_scores, SEARCHES[peer], X) for peer in searches},
            check,
            at_least=2,
        )


def contenders(X: np.ndarray) -> list[str]:
    step, estimates = len(X) // TRIAL_QUERIES, {}
    for peer, search in SEARCHES.items():
        building, query = best_time(partial(search, X), repeats=1)
        querying, _ = best_time(partial(query, X[::step].copy()), repeats=2, enough=0.5)
        estimates[peer] = building + step * querying
    return [peer for peer in SEARCHES if estimates[peer] <= CONTENDING * min(estimates.values())]


def our_scores(detector, X):
    return detector(n_neighbors=K, scaling=None).fit(X).outlier_scores_


def kth_distances(search, X):
    return search(X)(X)[0][:, K]


def outlier_factors(search, X):
    distances, neighbours = (found[:, 1:] for found in search(X)(X))
    reaches = np.maximum(distances, distances[:, -1].copy()[neighbours]).mean(axis=1)
    return reaches * (1 / reaches)[neighbours].mean(axis=1)


def check_distances(ours, theirs):
    # faiss works in float32, and scikit-learn-intelex misses a neighbour of a few rows of cover.
    assert np.isclose(ours, theirs, rtol=1e-3).mean() > 0.995


def check_factors(ours, theirs):
    # The peers break ties by row order, which changes the factors around each tie.
    assert np.isclose(ours, theirs, rtol=1e-3).mean() > 0.9


def one_new_row(table: np.ndarray) -> Iterator[Result]:
    X, fresh = table[:20_000], table[20_000:20_100]

    def one_by_one(score):
        return np.concatenate([score(row[None]) for row in fresh])

    for name, detector, peer in [("k-NN", KNNDetector, KNN), ("LOF", LOFDetector, LOF)]:
        ours, theirs = detector(n_neighbors=K, scaling=None).fit(X), peer(n_neighbors=K).fit(X)
        yield race(
            f"{name}, {len(fresh)} new rows one at a time, cover, {len(X):,} x {X.shape[1]}",
            partial(one_by_one, ours.outlier_score),
            {"PyOD": partial(one_by_one, theirs.decision_function)},
            partial(np.testing.assert_allclose, rtol=1e-6),
            at_least=2,
        )
