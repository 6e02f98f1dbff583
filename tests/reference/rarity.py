"""Slow, obvious versions of the default detector's parts."""

import numpy as np


def nearest_in_each_sample(references, points, new):
    """Distances as samples x n. `references` is size x samples x coordinates."""
    found = []
    for point in points:
        distances = np.linalg.norm(references - point, axis=2).T
        if not new and (equal := np.argwhere(distances == 0)).size:
            distances[tuple(equal[0])] = np.inf
        found.append(distances.min(axis=1))
    return np.transpose(found)


def pile_rarity(training, row):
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
