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
# Past this many columns, BLAS sums the moments faster than the kernel does.
_WIDE = 64


class Posterior(NamedTuple):
    #: The log loss, -ln p, of each row's present cells.
    losses: Floats
    #: The same, plus what the row's missing cells are expected to add.
    scores: Floats
    #: K x n: the probability that each row belongs to each component.
    memberships: Floats


@dataclass(frozen=True)
class Sums:
    """All that an EM step needs to know about the rows. The sums of two blocks add."""

    n_rows: int
    #: The sum of -ln p, in which a trimmed row counts as the cutoff.
    loss: float
    #: For each component, the lower triangle of the sum of `q d d'`, where d is `x - mean`, then 1.
    moments: Floats
    #: Rows whose likeliest component differs from the last step's, where that is asked.
    n_moved: int = 0

    def __add__(self, other: Sums) -> Sums:
        return Sums(
            self.n_rows + other.n_rows,
            self.loss + other.loss,
            self.moments + other.moments,
            self.n_moved + other.n_moved,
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

    def posterior(self, points: Floats) -> Posterior:
        """The E step. A row's result does not depend on the others."""
        distances = self._distances(points, slice(None))
        incomplete = np.flatnonzero(np.isnan(distances[0]))
        log_volumes = np.empty((len(distances), len(incomplete)))
        if len(incomplete):
            partial_points = points.take(incomplete, axis=1)
            n_missing = np.isnan(partial_points).sum(axis=0)
            for k in range(len(distances)):
                filled, log_determinants, _ = self._completed(
                    partial_points, k, np.zeros(len(incomplete))
                )
                log_volumes[k] = log_determinants + n_missing * _LOG_2_PI
                distances[k, incomplete] = self._distances(filled, slice(k, k + 1)) - log_volumes[k]
        highest, totals = np.empty((2, points.shape[1]))
        gaussians.to_memberships(distances, self.log_peaks, highest, totals)
        memberships, losses = distances, -highest - np.log(totals)
        if not len(incomplete):
            return Posterior(losses, losses, memberships)
        scores = losses.copy()
        scores[incomplete] += (sum(memberships[:, incomplete] * log_volumes) + n_missing) / 2
        return Posterior(losses, scores, memberships)

    def sums(self, points: Floats, cutoff: float = math.inf) -> Sums:
        """The E step and the sums for the M step. Rows that score above `cutoff` are left out."""
        losses, scores, memberships = self.posterior(points)
        if cutoff < math.inf:
            trimmed = np.flatnonzero(scores > cutoff)
            memberships[:, trimmed] = 0
            losses[trimmed] += cutoff - scores[trimmed]
        if scores is losses:
            moments = weighted_moments(points, self.means, memberships)
        else:
            moments = self._expected_moments(points, memberships)
        return Sums(len(scores), float(losses.sum()), moments)

    def _distances(self, points: Floats, components: slice) -> Floats:
        means = self.means[components]
        distances = np.zeros((len(means), points.shape[1]))
        gaussians.add_distances(points, means, self.whiteners[components], distances)
        return distances

    def _expected_moments(self, points: Floats, memberships: Floats) -> Floats:
        is_incomplete = np.isnan(points).any(axis=0)
        moments = weighted_moments(
            points.compress(~is_incomplete, axis=1),
            self.means,
            memberships.compress(~is_incomplete, axis=1),
        )
        incomplete = points.compress(is_incomplete, axis=1)
        lacking = np.flatnonzero(np.isnan(incomplete).any(axis=1))
        for k, shares in enumerate(memberships.compress(is_incomplete, axis=1)):
            filled, _, conditional_covariance = self._completed(incomplete, k, shares)
            moments[k] += weighted_moments(filled, self.means[k : k + 1], shares[None])[0]
            moments[k][np.ix_(lacking, lacking)] += _semidefinite(
                conditional_covariance[np.ix_(lacking, lacking)]
            )
        return moments

    def _completed(self, points: Floats, k: int, shares: Floats) -> tuple[Floats, Floats, Floats]:
        """Filled points, and their conditional covariances' log determinants and weighted sum."""
        filled, precision = points.copy(), self.precisions[k]
        found = np.empty(len(shares)), np.zeros_like(precision)
        gaussians.complete_points(
            filled, np.isnan(points), self.means[k], precision, shares, *found
        )
        return filled, *found

    @cached_property
    def precisions(self) -> Floats:
        whiteners = self.whiteners[:, : self.means.shape[1], : self.means.shape[1]]
        return whiteners.mT @ whiteners


def weighted_moments(points: Floats, means: Floats, memberships: Floats) -> Floats:
    """`Sums.moments` for complete points."""
    size = len(points) + 1
    moments = np.zeros((len(means), gaussians.padded(size), gaussians.padded(size)))
    if len(points) <= _WIDE:
        gaussians.add_moments(points, means, memberships, moments)
    else:
        for k, shares in enumerate(memberships):
            members = shares > 1e-30  # in many dimensions, most memberships vanish
            rooted = np.empty((size, np.count_nonzero(members)))
            own = points if members.all() else points.compress(members, axis=1)
            np.subtract(own, means[k, :, None], out=rooted[:-1])
            rooted[-1] = 1
            rooted *= np.sqrt(shares[members])
            moments[k, :size, :size] = rooted @ rooted.T
    return moments[:, :size, :size]


def _semidefinite(matrix: Floats) -> Floats:
    """Without the negative eigenvalues that rounding leaves where columns are collinear."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * values.clip(min=0) @ vectors.T
