"""A Student t distribution for each class, which sees slanted borders that trees cannot."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels.forest.label_evidence import class_distances
from oddrows.schema import Range, Shape, require

#: Past this many scale units a feature grows only by its logarithm.
LINEAR_RANGE = 4.0

_MOST_AXES = 40
_THINNEST_AXIS = 1e-5
_RIDGE = 0.003
_TAIL_DEGREES = 8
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
        for c in np.unique(labels):
            members, weights = points[labels == c], sample_weights[labels == c]
            means[c] = weights @ members / sizes[c]
            scatters[c] = (members - means[c]).T * weights @ (members - means[c])
        pooled, ridge = scatters.sum(axis=0) / sizes.sum(), _RIDGE * np.eye(width)
        prior_rows = _PRIOR_ROWS * width
        own = (scatters + prior_rows * pooled) / (sizes + prior_rows)[:, None, None] + ridge
        turn = np.linalg.inv(np.linalg.cholesky(pooled + ridge)).T
        whiteners = np.linalg.inv(np.linalg.cholesky(turn.T @ own @ turn))
        return cls(axes @ turn, means @ turn, np.tril(whiteners), sizes)

    def measure(self, features: Floats, own: Ints, sample_weights: Floats) -> tuple[Floats, Floats]:
        """2 x classes x n: log densities and squared distances, by own and pooled covariance.

        Each row is first taken out of its `own` class, which it joined with `sample_weights`.
        """
        # einsum, unlike BLAS, rounds a row the same way in any batch.
        points = np.einsum("ij,jk->ik", compress_tails(features), self.axes).T.copy()
        width, rows, sizes = len(points), np.arange(len(features)), self.sizes[own]
        squares = np.zeros((2, len(self.means), len(rows)))
        class_distances(points, self.means, self.whiteners, squares)

        # Without the row the mean moves away, and the covariance loses one outer product.
        stretch = sizes / np.maximum(sizes - sample_weights, np.minimum(sizes, _LEAST_SIZE_LEFT))
        part = sample_weights / (sizes + _PRIOR_ROWS * width)
        rest = np.maximum(1 - part, _LEAST_SPREAD_LEFT)
        shrink = np.maximum(1 - part * stretch * squares[0, own, rows], _LEAST_SPREAD_LEFT)
        squares[:, own, rows] *= stretch**2
        squares[0, own, rows] *= rest / shrink

        logs = np.log1p(squares / _TAIL_DEGREES)
        logs *= -(_TAIL_DEGREES + width) / 2
        logs += np.log(self.sizes)[:, None]
        logs[0] += np.log(np.einsum("cii->ci", self.whiteners)).sum(axis=1, keepdims=True)
        logs[0, own, rows] += (width * np.log(rest) - np.log(shrink)) / 2
        alone = (sample_weights > 0) & (sample_weights >= sizes)
        logs[:, own[alone], rows[alone]] = -np.inf
        return logs, squares


def main_axes(features: Floats) -> Floats:
    """The leading principal axes, without those along which nothing varies."""
    from sklearn.utils.extmath import randomized_svd

    points = compress_tails(features)
    points -= points.mean(axis=0)
    _, spreads, axes = randomized_svd(
        points, min(_MOST_AXES, *points.shape), n_iter=4, random_state=0
    )
    return axes[spreads >= _THINNEST_AXIS * spreads[0]].T


def compress_tails(
    scaled: Floats, limit: Floats | float = LINEAR_RANGE, compress: np.ufunc = np.arcsinh
) -> Floats:
    """Values as they are up to `limit` from 0, with `compress` applied to the part beyond."""
    near = scaled.clip(-limit, limit)
    far = near != scaled
    near[far] += compress(scaled[far] - near[far])
    return near
