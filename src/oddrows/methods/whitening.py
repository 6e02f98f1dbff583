"""The coordinates in which a covariance matrix becomes the identity."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.kernels.blas import one_blas_thread
from oddrows.kernels.pool import map_blocks
from oddrows.kernels.product import add_product
from oddrows.methods.scaling import LARGEST_SCALED
from oddrows.schema import Range, Shape

# An axis is taken to spread at least this much, as a share of one column's standard deviation.
_THINNEST_AXIS = 1e-8


class Whitening(NamedTuple):
    """Coordinates in which Euclidean distance is Mahalanobis distance."""

    origin: Annotated[Floats, Shape("features"), Range(-LARGEST_SCALED, LARGEST_SCALED)]
    #: Scaled values times this, and their sums, stay finite.
    matrix: Annotated[Floats, Shape("features", "features"), Range(-1e200, 1e200)]

    @classmethod
    def fit(cls, rows: Floats) -> Whitening:
        """Use the population covariance.

        Where that is singular, a direction without spread adds nothing to distances among these
        rows, and puts a row that leaves it very far away.
        """
        origin = np.median(rows, axis=0)  # unlike the mean, it stays near the bulk, to keep digits
        centred = rows - origin
        centred -= centred.mean(axis=0)
        spreads = centred.std(axis=0)
        spreads[spreads == 0] = 1
        with one_blas_thread():  # factoring the rows keeps twice the digits that a covariance would
            triangle = np.linalg.qr(centred / (spreads * np.sqrt(len(rows))), mode="r")
            _, lengths, axes = np.linalg.svd(triangle)
        lengths = np.pad(lengths, (0, len(axes) - len(lengths))).clip(min=_THINNEST_AXIS)
        return cls(origin, np.ascontiguousarray(axes.T / lengths / spreads[:, None]))

    def apply(self, rows: Floats, n_jobs: int | None) -> Floats:
        whitened = np.zeros(rows.shape)

        def whiten_block(start: int, stop: int) -> None:
            add_product(rows[start:stop] - self.origin, self.matrix, whitened[start:stop])

        block = 1 + 4_000_000 // (self.matrix.size + 64)
        map_blocks(whiten_block, len(rows), block, n_jobs, "Whitening")
        return whitened.clip(-LARGEST_SCALED, LARGEST_SCALED, out=whitened)


def is_covariance(matrix: Floats) -> bool:
    """Whether an array is a finite, symmetric, positive definite matrix."""
    if matrix.ndim != 2 or matrix.shape != matrix.T.shape or not np.isfinite(matrix).all():
        return False
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    sds = np.sqrt(matrix.diagonal())
    return bool((np.abs(matrix - matrix.T) <= 1e-8 * np.outer(sds, sds)).all())
