"""A Student t distribution for each class, which sees slanted borders that trees cannot."""

from __future__ import annotations

import math
from typing import Annotated, NamedTuple

import numpy as np
from scipy.linalg import eigh

from oddrows.arrays import Floats, Ints
from oddrows.kernels.forest.class_distances import class_distances
from oddrows.methods.batch_invariant import product
from oddrows.methods.forest.rescaling import compress_tails
from oddrows.methods.grouping import rows_by_group
from oddrows.schema import Range, Shape, require

_MOST_AXES = 40
# With very many classes there are fewer axes, so that the covariances hold no more numbers.
_MOST_COVARIANCES = 4_000_000
_MOST_EXACT_COLUMNS = 2_000
_THINNEST_AXIS = 1e-5
_RIDGE = 0.003
_DEGREES_OF_FREEDOM = 8
# A class's covariance is shrunk to the pooled one as if by this many rows for each axis.
_PRIOR_ROWS = 0.5
# Taking a row out must leave its class this much weight, and this share of its spread.
_LEAST_SIZE_LEFT = 0.3
_LEAST_SPREAD_LEFT = 0.02


class ClassDensities(NamedTuple):
    #: Features x axes. In these coordinates the pooled covariance is the identity.
    axes: Annotated[Floats, Shape("features", "axes")]
    means: Annotated[Floats, Shape("classes", "axes")]
    #: For each class, the inverse of its covariance's Cholesky factor.
    whiteners: Annotated[Floats, Shape("classes", "axes", "axes")]
    #: Each class's sum of sample weights.
    sizes: Annotated[Floats, Shape("classes"), Range(above=0)]

    def validate(self) -> None:
        require((np.einsum("cii->ci", self.whiteners) > 0).all(), "class densities have volume")

    @classmethod
    def fit(
        cls, features: Floats, axes: Floats, labels: Ints, sample_weights: Floats, n_classes: int
    ) -> ClassDensities:
        points, width = compress_tails(features) @ axes, axes.shape[1]
        sizes = np.bincount(labels, sample_weights, n_classes).clip(min=1e-9)
        means, scatters = np.zeros((n_classes, width)), np.zeros((n_classes, width, width))
        for c, rows in rows_by_group(labels):
            members, weights = points[rows], sample_weights[rows]
            means[c] = weights @ members / sizes[c]
            scatters[c] = (members - means[c]).T * weights @ (members - means[c])
        pooled, ridge = scatters.sum(axis=0) / sizes.sum(), _RIDGE * np.eye(width)
        prior_rows = _PRIOR_ROWS * width
        own = (scatters + prior_rows * pooled) / (sizes + prior_rows)[:, None, None] + ridge
        pooled_whitener = np.linalg.inv(np.linalg.cholesky(pooled + ridge)).T
        whiteners = np.linalg.inv(np.linalg.cholesky(pooled_whitener.T @ own @ pooled_whitener))
        whiteners = np.ascontiguousarray(np.tril(whiteners))
        return cls(axes @ pooled_whitener, means @ pooled_whitener, whiteners, sizes)

    def log_densities(
        self, features: Floats, candidates: Ints, own: Ints, weights: Floats
    ) -> tuple[Floats, Floats]:
        """Log densities, 2 x K x n, by own and by pooled covariance; and the former's distances.

        Each row is first taken out of its `own` class, if any, which it joined with `weights`.
        """
        points = product(compress_tails(features), self.axes)
        width, sizes = points.shape[1], self.sizes[candidates]
        squares = np.empty((2, *candidates.shape))
        candidates = np.ascontiguousarray(candidates)
        class_distances(points, candidates, self.means, self.whiteners, squares)

        # Without the row the mean moves away, and the covariance loses one outer product.
        slots, rows = np.nonzero((candidates == own) & (weights > 0))
        size, weight = sizes[slots, rows], weights[rows]
        stretch = size / np.maximum(size - weight, np.minimum(size, _LEAST_SIZE_LEFT))
        part = weight / (size + _PRIOR_ROWS * width)
        rest = np.maximum(1 - part, _LEAST_SPREAD_LEFT)
        shrink = np.maximum(1 - part * stretch * squares[0, slots, rows], _LEAST_SPREAD_LEFT)
        squares[:, slots, rows] *= stretch**2
        squares[0, slots, rows] *= rest / shrink

        logs = np.log1p(squares / _DEGREES_OF_FREEDOM)
        logs *= -(_DEGREES_OF_FREEDOM + width) / 2
        logs += np.log(sizes)
        logs[0] += np.log(np.einsum("cii->ci", self.whiteners)).sum(axis=1)[candidates]
        logs[0, slots, rows] += (width * np.log(rest) - np.log(shrink)) / 2
        logs[:, slots, rows] -= np.where(weight >= size, np.inf, 0)
        return logs, squares[0]


def main_axes(features: Floats, n_classes: int) -> Floats:
    """The leading principal axes, without those along which nothing varies."""
    points = compress_tails(features)
    points -= points.mean(axis=0)
    count = min(_MOST_AXES, math.isqrt(_MOST_COVARIANCES // n_classes), *points.shape)
    if (width := points.shape[1]) > _MOST_EXACT_COLUMNS:
        from sklearn.utils.extmath import randomized_svd

        _, spreads, axes = randomized_svd(points, count, n_iter=4, random_state=0)
    else:
        variances, vectors = eigh(points.T @ points, subset_by_index=(width - count, width - 1))
        spreads, axes = np.sqrt(variances[::-1].clip(0)), vectors.T[::-1]
    return axes[spreads >= _THINNEST_AXIS * spreads[0]].T
