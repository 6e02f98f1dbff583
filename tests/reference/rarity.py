"""Slow, obvious versions of the rarity measures."""

import math

import numpy as np
from scipy.stats import norm


def nearest_in_each_sample(references, points, new):
    """Distances as samples x n. `references` is size x samples x coordinates."""
    found = []
    for point in points:
        distances = np.linalg.norm(references - point, axis=2).T
        if not new and (equal := np.argwhere(distances == 0)).size:
            distances[tuple(equal[0])] = np.inf
        found.append(distances.min(axis=1))
    return np.transpose(found)


def boundary_mass(training, row):
    """The sum, over the tied limits that a row is_at, of -ln(share of rows at that limit)."""
    total = 0.0
    for column, value in zip(training.T, row, strict=True):
        column = column[~np.isnan(column)]
        low, high = column.min(), column.max()
        for limit, reached in [(low, value <= low), (high, value >= high)]:
            if reached and (column == limit).sum() > 1:
                total -= np.log((column == limit).mean())
    return total


def worst_pair(training, row):
    """The largest ln(expected / found rows) among a row's pairs of categories, or 0."""
    matches = training == row
    return max(
        np.log(max(1, a.sum() * b.mean() / max(1, (a & b).sum())))
        for j, a in enumerate(matches.T)
        for b in matches.T[:j]
    )


def normal_score(column, value):
    """The normal quantile of a value's mid-rank."""
    column = column[~np.isnan(column)]
    rank = (column < value).sum() + (column == value).sum() / 2
    return norm.ppf((rank + 0.5) / (len(column) + 1))


def value_rarity(column, value, own):
    """-ln of the share of rows whose value has no more copies in other rows than this one has."""
    column = column[~np.isnan(column)]
    copies = np.array([(column == other).sum() - 1 for other in column])
    as_rare = (copies <= max((column == value).sum() - own, 0)).sum()
    return np.log(len(column) / max(as_rare, 0.25))


def widest_gap(column, value):
    """The widest empty stretch, less the usual step, that a value is past in the outer 5%."""
    column, value = np.sort(np.arcsinh(column)), np.arcsinh(value)
    steps = sorted(step for step in np.diff(column) if step > 0)
    usual, widest = steps[(len(steps) - 1) // 2], 0.0
    for values, cell in [(column, value), (-column[::-1], -value)]:
        outer = values[-1 - math.ceil(0.05 * len(values)) :]
        passed = [*outer[outer < cell], cell]
        widest = max(widest, max(np.diff(passed), default=0) - usual)
    return widest


def pair_mismatch(levels, predictor_levels, row):
    """ln of expected over found other rows at a training row's two levels, each with 1 added."""
    same, same_predictor = levels == levels[row], predictor_levels == predictor_levels[row]
    return np.log((same.sum() * same_predictor.mean() + 1) / (same & same_predictor).sum())


def curve_residual(values, predictor_levels, row):
    """A training row's distance from the mean of the others at its level, weighted."""
    means = np.array([values[predictor_levels == level].mean() for level in predictor_levels])
    deviations = np.abs(values - means)
    others = (predictor_levels == predictor_levels[row]) & (np.arange(len(values)) != row)
    spread = (deviations[others].sum() + 4 * deviations.mean()) / (others.sum() + 4) + 0.01
    explained = max(0, 1 - deviations.sum() / np.abs(values - values.mean()).sum())
    return explained**2 * abs(values[row] - values[others].mean()) / spread
