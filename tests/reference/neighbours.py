"""Neighbour scores straight from their definitions, one query at a time."""

import numpy as np


def distances(X, query, metric="euclidean"):
    gaps = X - query
    if metric == "manhattan":
        return np.abs(gaps).sum(axis=1)
    if metric == "mahalanobis":
        precision = np.linalg.pinv(np.atleast_2d(np.cov(X.T, bias=True)), rcond=1e-12)
        return np.sqrt(np.einsum("ij,jk,ik->i", gaps, precision, gaps))
    return np.sqrt((gaps**2).sum(axis=1))


def others(X, query, new):
    """The rows that a query is compared with: all but one equal row, unless it is new."""
    equal = np.flatnonzero((query == X).all(axis=1))
    return np.delete(np.arange(len(X)), [] if new else equal[:1])


def kth_distance(X, queries, k, metric="euclidean", new=False):
    return np.array([np.sort(distances(X, q, metric)[others(X, q, new)])[k - 1] for q in queries])


def count_within(X, queries, radius, metric="euclidean", new=False):
    return np.array([(distances(X, q, metric)[others(X, q, new)] <= radius).sum() for q in queries])


def local_outlier_factor(X, queries, k, metric="euclidean", new=False):
    distinct = np.unique(X, axis=0, return_index=True)[1]

    def neighbourhood(query, new):
        apart = distances(X, query, metric)
        radius = np.sort(apart[distinct][apart[distinct] > 0])[k - 1]
        rows = others(X, query, new)
        rows = rows[apart[rows] <= radius * (1 + 1e-14)]
        return radius, rows, apart[rows]

    training = [neighbourhood(row, new=False) for row in X]
    radii = np.array([radius for radius, _, _ in training])
    reaches = np.array([np.maximum(radii[rows], apart).mean() for _, rows, apart in training])
    around = (neighbourhood(query, new) for query in queries)
    return np.array(
        [
            np.mean(np.maximum(radii[rows], apart).mean() / reaches[rows])
            for _, rows, apart in around
        ]
    )
