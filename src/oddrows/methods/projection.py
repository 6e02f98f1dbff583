"""Rows as points on a plane: by forest proximity, or by principal components."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats
from oddrows.methods.arithmetic import with_largest_positive
from oddrows.methods.forest.proximity import find_proximities

MOST_LANDMARKS = 2_000
_ROWS_AT_ONCE = 500
# The Krylov space grows by this many vectors in each pass.
_VECTORS, _PASSES = 12, 7
# A scaled value counts as no further out than this when the directions are chosen.
_FARTHEST = 6.0


def classical_scaling(leaves: NDArray[Any], n_jobs: int | None = None) -> Floats:
    """N x 2 coordinates whose distances approach 1 - proximity, as R's `MDSplot` gives them.

    Proximities are worked out from the leaves a block at a time, and never stored. Past
    `MOST_LANDMARKS` rows, that many evenly spaced ones settle the axes, and Gower's formula places
    the rest, so that the cost is linear.
    """
    spaced = np.linspace(0, len(leaves) - 1, min(len(leaves), MOST_LANDMARKS)).astype(np.int64)
    landmarks = leaves[spaced]

    def inner_products(rows: NDArray[Any], vectors: Floats) -> Floats:
        # -(1 - p)^2 / 2 is p (1 - p/2) but for a constant, which centring removes.
        starts, centred = range(0, len(rows), _ROWS_AT_ONCE), _centred(vectors)
        blocks = (
            find_proximities(landmarks, new=rows[start : start + _ROWS_AT_ONCE], n_jobs=n_jobs)
            for start in starts
        )
        return np.vstack([(shares * (1 - shares / 2)) @ centred for shares in blocks])

    values, vectors = _leading_pair(lambda v: _centred(inner_products(landmarks, v)), len(spaced))
    places = inner_products(leaves, vectors / np.sqrt(np.where(values > 0, values, np.inf)))
    return places - places[spaced].mean(axis=0)


def principal_components(points: Floats) -> tuple[Floats, Floats]:
    """N x 2 coordinates of scaled points, and the M x 2 directions that they lie along.

    No single far row can claim a direction, but each is placed where it really lies.
    """
    held = points.clip(-_FARTHEST, _FARTHEST)
    centre = held.mean(axis=0)
    held -= centre
    _, directions = _leading_pair(lambda v: held.T @ (held @ v) / len(held), points.shape[1])
    return points @ directions - centre @ directions, directions


def _centred(vectors: Floats) -> Floats:
    return vectors - vectors.mean(axis=0)


def _leading_pair(multiply: Callable[[Floats], Floats], size: int) -> tuple[Floats, Floats]:
    """A symmetric matrix's two largest eigenvalues and their vectors, by block Krylov iteration.

    Each vector's largest entry is positive. Where there is no positive eigenvalue, both are zero.
    """
    basis = images = np.empty((size, 0))
    latest = np.random.default_rng(0).normal(size=(size, _VECTORS))
    for _ in range(min(_PASSES, -(-size // _VECTORS))):
        added = np.linalg.qr(np.hstack([basis, latest])).Q[:, basis.shape[1] :]
        latest = multiply(added)
        basis, images = np.hstack([basis, added]), np.hstack([images, latest])
    found, mixes = np.linalg.eigh(basis.T @ images)
    values, vectors = np.zeros(2), np.zeros((size, 2))
    for axis, i in enumerate(np.flatnonzero(found > 1e-10)[:-3:-1]):
        values[axis], vectors[:, axis] = found[i], with_largest_positive(basis @ mixes[:, i])
    return values, vectors
