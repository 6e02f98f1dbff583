"""The principal components of a covariance matrix."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.arithmetic import with_largest_positive


class PrincipalComponents(NamedTuple):
    """The eigenvectors of a correlation matrix, as rows, and their variances, largest first."""

    sds: Floats
    axes: Floats
    variances: Floats

    @classmethod
    def of(cls, covariance: Floats) -> PrincipalComponents:
        sds = np.sqrt(covariance.diagonal())
        variances, axes = np.linalg.eigh(covariance / sds / sds[:, None])
        axes = with_largest_positive(axes.T[::-1])
        return cls(sds, axes, variances[::-1].clip(min=1e-13 * variances.max()))

    def ppca_covariance(self, n_components: int) -> Floats:
        """The covariance of probabilistic PCA: the later axes all have their mean variance."""
        variances = self.variances.copy()
        if n_components < len(variances):
            variances[n_components:] = variances[n_components:].mean()
        roots = self.axes * np.sqrt(variances)[:, None] * self.sds
        return roots.T @ roots

    def degrees_of_freedom(self, n_components: int) -> float:
        """Satterthwaite's degrees of freedom for the squared distance under `ppca_covariance`."""
        later = self.variances[n_components:]
        squares = n_components + (np.square(later / later.mean()).sum() if len(later) else 0)
        return len(self.variances) ** 2 / squares
