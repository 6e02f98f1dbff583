"""A Gaussian mixture, and what it makes of a block of points (M x n, NaN where missing)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.kernels import gaussians
from oddrows.methods.whitening import is_covariance
from oddrows.schema import Range, Shape, require

_LOG_2_PI = math.log(2 * math.pi)
# Past this many columns BLAS fits faster. Its rounding depends on the batch, so it never scores.
WIDE = 64
_BAND = 192


class Posterior(NamedTuple):
    #: -ln p of each row's present cells.
    surprises: Floats
    #: The same, plus what the row's missing cells are expected to add.
    scores: Floats
    #: K x n; each row's sum to 1.
    memberships: Floats


@dataclass(frozen=True)
class Sums:
    """All that an EM step needs to know about the rows. The sums of two blocks add."""

    n_rows: int
    #: The sum of -ln p, in which a trimmed row counts as the trimming level.
    cost: float
    #: For each component, the lower triangle of the sum of `q d d'`, where d is `x - mean`, then 1.
    moments: Floats
    #: Rows whose likeliest component differs from the last step's, where that is asked.
    n_moved: int = 0

    def __add__(self, other: Sums) -> Sums:
        return Sums(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )


@dataclass(frozen=True)
class Mixture:
    weights: Annotated[Floats, Shape("components"), Range(above=0)]
    means: Annotated[Floats, Shape("components", "columns")]
    covariances: Annotated[Floats, Shape("components", "columns", "columns")]
    #: Added to each component's log density by the E step of variational Bayes.
    offsets: Annotated[Floats | float, Shape("components")] = 0.0

    def validate(self) -> None:
        require(np.isclose(self.weights.sum(), 1), "the weights sum to 1")
        require(all(map(is_covariance, self.covariances)), "the covariances are positive definite")

    def subset(self, keep: Bools) -> Mixture:
        weights = self.weights[keep]
        return Mixture(weights / weights.sum(), self.means[keep], self.covariances[keep])

    @cached_property
    def whiteners(self) -> Floats:
        """Inverse Cholesky factors, padded for the kernels."""
        from scipy.linalg.lapack import dtrtri

        count, width = self.means.shape
        whiteners = np.zeros((count, gaussians.padded(width), gaussians.padded(width)))
        for k, factor in enumerate(np.linalg.cholesky(self.covariances)):
            whiteners[k, :width, :width] = dtrtri(factor, lower=True)[0]
        return whiteners

    @cached_property
    def log_peaks(self) -> Floats:
        """Each weighted component's log density at its mean."""
        width = self.means.shape[1]
        log_heights = np.log(self.whiteners.diagonal(0, 1, 2)[:, :width]).sum(axis=1)
        return np.log(self.weights) + log_heights - width / 2 * _LOG_2_PI + self.offsets

    def posterior(self, points: Floats, fitting: bool = False) -> Posterior:
        """The E step. Unless `fitting`, a row's result does not depend on the others."""
        distances = self._distances(points, slice(None), fitting)
        gappy = np.flatnonzero(np.isnan(distances[0]))
        volumes = np.empty((len(distances), len(gappy)))
        if len(gappy):
            incomplete = points.take(gappy, axis=1)
            n_missing = np.isnan(incomplete).sum(axis=0)
            for k in range(len(distances)):
                filled, log_determinants, _ = self._completed(incomplete, k, np.zeros(len(gappy)))
                volumes[k] = log_determinants + n_missing * _LOG_2_PI
                distances[k, gappy] = self._distances(filled, slice(k, k + 1), fitting) - volumes[k]
        highest, totals = np.empty((2, points.shape[1]))
        gaussians.share_out(distances, self.log_peaks, highest, totals)
        memberships, surprises = distances, -highest - np.log(totals)
        if not len(gappy):
            return Posterior(surprises, surprises, memberships)
        scores = surprises.copy()
        scores[gappy] += (sum(memberships[:, gappy] * volumes) + n_missing) / 2
        return Posterior(surprises, scores, memberships)

    def sums(self, points: Floats, level: float = math.inf) -> Sums:
        """The E step and the sums for the M step. Rows that score above `level` are left out."""
        surprises, scores, memberships = self.posterior(points, fitting=True)
        if level < math.inf:
            trimmed = np.flatnonzero(scores > level)
            memberships[:, trimmed] = 0
            surprises[trimmed] += level - scores[trimmed]
        if scores is surprises:
            moments = weighted_moments(points, self.means, memberships)
        else:
            moments = self._expected_moments(points, memberships)
        return Sums(len(scores), float(surprises.sum()), moments)

    def _distances(self, points: Floats, components: slice, fitting: bool) -> Floats:
        means, whiteners, width = self.means[components], self.whiteners[components], len(points)
        distances = np.zeros((len(means), points.shape[1]))
        if fitting and width > WIDE:
            for k, mean in enumerate(means):
                gaps = points - mean[:, None]
                for start in range(0, width, _BAND):  # bands skip most of the triangle's zeros
                    stop = min(start + _BAND, width)
                    whitened = whiteners[k, start:stop, :stop] @ gaps[:stop]
                    distances[k] += np.einsum("jr,jr->r", whitened, whitened)
        else:
            gaussians.add_distances(points, means, whiteners, distances)
        return distances

    def _expected_moments(self, points: Floats, memberships: Floats) -> Floats:
        is_gappy = np.isnan(points).any(axis=0)
        moments = weighted_moments(
            points.compress(~is_gappy, axis=1), self.means, memberships.compress(~is_gappy, axis=1)
        )
        incomplete, width = points.compress(is_gappy, axis=1), len(points)
        for k, shares in enumerate(memberships.compress(is_gappy, axis=1)):
            filled, _, conditional_covariance = self._completed(incomplete, k, shares)
            moments[k] += weighted_moments(filled, self.means[k : k + 1], shares[None])[0]
            moments[k, :width, :width] += conditional_covariance
        return moments

    def _completed(self, points: Floats, k: int, shares: Floats) -> tuple[Floats, Floats, Floats]:
        """Filled points, and their conditional covariances' log determinants and weighted sum."""
        filled, precision = points.copy(), self.precisions[k]
        log_determinants, conditional_covariance = np.empty(len(shares)), np.zeros_like(precision)
        gaussians.complete_points(
            filled,
            np.isnan(points),
            self.means[k],
            precision,
            shares,
            log_determinants,
            conditional_covariance,
        )
        return filled, log_determinants, conditional_covariance

    @cached_property
    def precisions(self) -> Floats:
        whiteners = self.whiteners[:, : self.means.shape[1], : self.means.shape[1]]
        return whiteners.mT @ whiteners


def weighted_moments(points: Floats, means: Floats, memberships: Floats) -> Floats:
    """`Sums.moments` for complete points."""
    size = len(points) + 1
    moments = np.zeros((len(means), gaussians.padded(size), gaussians.padded(size)))
    if len(points) <= WIDE:
        gaussians.add_moments(points, means, memberships, moments)
    else:
        for k, shares in enumerate(memberships):
            members = shares > 1e-30  # in many dimensions, most memberships vanish
            rooted = np.ones((size, np.count_nonzero(members)))
            np.subtract(points.compress(members, axis=1), means[k, :, None], out=rooted[:-1])
            rooted *= np.sqrt(shares[members])
            moments[k, :size, :size] = rooted @ rooted.T
    return moments[:, :size, :size]
