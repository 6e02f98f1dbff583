"""Where a mixture's fit starts: k-means that far rows can neither seed nor pull."""

from __future__ import annotations

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.mixture.model import weighted_moments
from oddrows.methods.mixture.updates import Groups

_CANDIDATES_FOR_A_SEED = 4
_LLOYD_STEPS = 5
# Only a row beyond this many times the median squared distance is left out of the start.
_FAR = 4.0


def cluster_centres(points: Floats, count: int, trim: float, seed: int | None) -> Floats:
    """Greedy k-means++ with capped distances, then trimmed Lloyd steps. No centre repeats."""
    rng, n = np.random.default_rng(seed), points.shape[1]
    centres = points.T[[_squared_distances(points, np.median(points, axis=1)[None]).argmin()]]
    (nearest,) = _squared_distances(points, centres)
    while len(centres) < count and nearest.any():
        cap = np.quantile(nearest[nearest > 0], 1 - trim / 2, method="lower")
        odds = np.minimum(nearest, cap)
        candidates = points.T[rng.choice(n, _CANDIDATES_FOR_A_SEED, p=odds / odds.sum())]
        outcomes = np.minimum(_squared_distances(points, candidates), nearest)
        best = np.minimum(outcomes, cap).sum(axis=1).argmin()
        centres, nearest = np.vstack([centres, candidates[best]]), outcomes[best]
    for _ in range(_LLOYD_STEPS):
        members = _memberships(points, centres, trim)
        counts = members.sum(axis=1)
        centres = (members @ points.T)[counts > 0] / counts[counts > 0, None]
    return centres


def groups_around(points: Floats, centres: Floats, trim: float) -> Groups:
    """The rows that are nearest to each centre, without the farthest."""
    moments = weighted_moments(points, centres, _memberships(points, centres, trim))
    return Groups.from_moments(moments, centres)


def _memberships(points: Floats, centres: Floats, trim: float) -> Floats:
    distances = _squared_distances(points, centres)
    nearest = distances.min(axis=0)
    middle, upper = np.quantile(nearest, [0.5, 1 - trim], method="higher")
    is_kept = nearest <= max(upper, _FAR * middle)
    return ((distances.argmin(axis=0) == np.arange(len(centres))[:, None]) & is_kept).astype(float)


def _squared_distances(points: Floats, centres: Floats) -> Floats:
    gaps = (points - centre[:, None] for centre in centres)
    return np.array([np.einsum("jr,jr->r", gap, gap) for gap in gaps])
