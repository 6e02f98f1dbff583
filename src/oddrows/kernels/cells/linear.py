"""Weighted least squares with forward selection, and the predictions of many such fits."""

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels.jit import REORDER, kernel


@kernel(fastmath=REORDER)
def fit_stepwise(
    design: Floats,
    weights: Floats,
    most_terms: int,
    least_gain: float,
    coefficients: Floats,
    fitted: Floats,
) -> None:
    """Regress the last row of `design` on the first, which is all ones, and on the best others.

    A term enters while it removes a share `least_gain` of the squared error that is left.
    """
    size, n_rows = design.shape
    target = size - 1
    gram, squares = np.empty((size, size)), np.empty(size)
    for a in range(size):
        for i in range(n_rows):
            fitted[i] = weights[i] * design[a, i]
        for b in range(a + 1):
            total, other = 0.0, design[b]
            for i in range(n_rows):
                total += fitted[i] * other[i]
            gram[a, b] = gram[b, a] = total
        squares[a] = gram[a, a]
    pivot = 0
    for step in range(most_terms + 1):
        # Gauss-Jordan elimination: row `pivot` ends as that term's coefficient for every column.
        divisor = gram[pivot, pivot]
        for b in range(size):
            gram[pivot, b] /= divisor
        for a in range(size):
            factor = gram[a, pivot] if a != pivot else 0.0
            for b in range(size):
                gram[a, b] -= factor * gram[pivot, b]
        squares[pivot] = np.inf
        best, pivot = least_gain * gram[target, target] + 1e-14 * squares[target], -1
        for a in range(target):
            if gram[a, a] > 1e-9 * squares[a] and gram[a, target] ** 2 / gram[a, a] > best:
                best, pivot = gram[a, target] ** 2 / gram[a, a], a
        if pivot < 0 or step == most_terms:
            break
    for i in range(n_rows):
        fitted[i] = 0.0
    for a in range(target):
        coefficients[a] = gram[a, target] if squares[a] == np.inf else 0.0
        for i in range(n_rows if coefficients[a] else 0):
            fitted[i] += coefficients[a] * design[a, i]


@kernel
def add_terms(
    design: Floats, doubt: Floats, terms: Ints, slopes: Floats, sums: Floats, variances: Floats
) -> None:
    """Add each model's `slopes` times its `terms` of `design`, and the variance from `doubt`."""
    for model in range(len(terms)):
        total, variance = sums[model], variances[model]
        for k in range(terms.shape[1]):
            slope, term, error = slopes[model, k], design[terms[model, k]], doubt[terms[model, k]]
            for i in range(len(total) if slope else 0):
                total[i] += slope * term[i]
                variance[i] += (slope * error[i]) ** 2
