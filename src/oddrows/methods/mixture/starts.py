"""Where a mixture's fit starts: k-means that far rows can neither seed nor pull."""

from functools import partial

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.blockwise.blocks import Blocks
from oddrows.methods.mixture.model import weighted_moments
from oddrows.methods.mixture.updates import ComponentMoments
from oddrows.methods.ordered import nearest_quantile, sorted_quantiles
from oddrows.methods.points import thin_ties
from oddrows.methods.subsets import present_or_zero

_CANDIDATES_FOR_A_SEED = 4
_LLOYD_STEPS = 5
_ROWS_FOR_A_MEDIAN = 1_000
# Only a row beyond this many times the median squared distance is left out of the start.
_FAR = 4.0


def cluster_centres(sample: Floats, count: int, trim: float, seed: int | None) -> Floats:
    """Greedy k-means++ with capped distances, then trimmed Lloyd steps. No centre repeats."""
    medians = _medians(sample)
    points = _filled(sample, medians)
    rng, n = np.random.default_rng(seed), points.shape[1]
    centres = points.T[[_squared_distances(points, medians[None]).argmin()]]
    (nearest,) = _squared_distances(points, centres)
    while len(centres) < count and nearest.any():
        cap = nearest_quantile(nearest[nearest > 0], 1 - trim / 2)
        odds = np.minimum(nearest, cap)
        candidates = points.T[rng.choice(n, _CANDIDATES_FOR_A_SEED, p=odds / odds.sum())]
        outcomes = np.minimum(_squared_distances(points, candidates), nearest)
        best = np.minimum(outcomes, cap).sum(axis=1).argmin()
        centres, nearest = np.vstack([centres, candidates[best]]), outcomes[best]
    for _ in range(_LLOYD_STEPS if len(centres) > 1 else 1):
        distances = _squared_distances(points, centres)
        members = _memberships(distances, _trimming_distance(distances, trim))
        counts = members.sum(axis=1)
        centres = (members @ points.T)[counts > 0] / counts[counts > 0, None]
    return centres


def components_around(
    data: Blocks, sample: Floats, centres: Floats, trim: float
) -> ComponentMoments:
    """The rows that are nearest to each centre, without those that are far from all."""
    medians = _medians(sample)
    limit = _trimming_distance(_squared_distances(_filled(sample, medians), centres), trim)
    (moments,) = data.totals([partial(_moments_within, limit, centres, medians)])
    return ComponentMoments.from_moments(moments, centres)


def filled_by_medians(sample: Floats) -> Floats:
    return _filled(sample, _medians(sample))


def _moments_within(limit: float, centres: Floats, medians: Floats, block: Floats) -> Floats:
    points = _filled(block, medians)
    members = _memberships(_squared_distances(points, centres), limit)
    return weighted_moments(points, centres, members)


def _medians(sample: Floats) -> Floats:
    step = 1 + sample.shape[1] // _ROWS_FOR_A_MEDIAN
    if not np.isnan(sample).any():
        return np.median(sample[:, ::step], axis=1)
    return np.array([np.median(present_or_zero(column)[::step]) for column in sample])


def _filled(block: Floats, medians: Floats) -> Floats:
    missing = np.isnan(block)
    return np.where(missing, medians[:, None], block) if missing.any() else block


def _trimming_distance(distances: Floats, trim: float) -> float:
    if not trim:
        return np.inf
    nearest = distances.min(axis=0)
    each = (sorted_quantiles(np.sort(d), [0.5, 1 - trim]) for d in (nearest, thin_ties(nearest)))
    typical, upper = np.maximum(*each)
    return max(upper, _FAR * typical) * (1 + 1e-9)  # so that rounding cannot drop the last row


def _memberships(distances: Floats, limit: float) -> Floats:
    is_nearest = distances.argmin(axis=0) == np.arange(len(distances))[:, None]
    return (is_nearest & (distances <= limit)).astype(float)


def _squared_distances(points: Floats, centres: Floats) -> Floats:
    deviations = (points - centre[:, None] for centre in centres)
    return np.array([np.einsum("jr,jr->r", deviation, deviation) for deviation in deviations])
