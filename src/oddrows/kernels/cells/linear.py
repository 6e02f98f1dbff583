"""Weighted least squares with forward selection, and the predictions of many such fits."""

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.jit import REORDER, kernel

_FARTHEST_TERM = 1e6
# A term of which the others leave no more than this share adds nothing.
_COLLINEAR = 1e-9
# Beyond the training range, a term's standard error is this share of its distance from that range.
_EXTRAPOLATION_ERROR = 0.15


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
    # For each row of the design, what the terms so far leave of its weighted square and of its
    # product with the target. Only the rows of the Gram matrix that enter are ever calculated.
    squares, left, products = np.empty(size), np.empty(size), np.empty(size)
    for a in range(size):
        square = product = 0.0
        for i in range(n_rows):
            square += weights[i] * design[a, i] * design[a, i]
            product += weights[i] * design[a, i] * design[target, i]
        squares[a], left[a], products[a] = square, square, product
    gram, entered = np.empty((most_terms + 1, size)), np.empty(most_terms + 1, np.int64)
    pivot = n_entered = 0
    while pivot >= 0 and n_entered <= most_terms:
        row = gram[n_entered]
        for i in range(n_rows):
            fitted[i] = weights[i] * design[pivot, i]
        for a in range(size):
            total = 0.0
            for i in range(n_rows):
                total += fitted[i] * design[a, i]
            row[a] = total
        # Gaussian elimination, as in Cholesky's method, which is stable where terms are collinear.
        for k in range(n_entered):
            factor = gram[k, pivot] / gram[k, entered[k]]
            for a in range(size):
                row[a] -= factor * gram[k, a]
        divisor, with_target = row[pivot], row[target]
        if divisor <= _COLLINEAR * squares[pivot]:
            break
        for a in range(size):
            left[a] -= row[a] * row[a] / divisor
            products[a] -= row[a] * with_target / divisor
        entered[n_entered], squares[pivot] = pivot, np.inf
        n_entered += 1
        best, pivot = least_gain * max(left[target], 0.0) + 1e-14 * squares[target], -1
        for a in range(target):
            if left[a] > _COLLINEAR * squares[a] and products[a] * products[a] / left[a] > best:
                best, pivot = products[a] * products[a] / left[a], a
    for i in range(n_rows):
        fitted[i] = 0.0
    for a in range(target):
        coefficients[a] = 0.0
    for k in range(n_entered - 1, -1, -1):
        slope, term = gram[k, target], design[entered[k]]
        for later in range(k + 1, n_entered):
            slope -= gram[k, entered[later]] * coefficients[entered[later]]
        slope /= gram[k, entered[k]]
        coefficients[entered[k]] = slope
        for i in range(n_rows):
            fitted[i] += slope * term[i]


@kernel
def standardise(
    terms: Floats,
    missing: Bools,
    centres: Floats,
    spreads: Floats,
    lows: Floats,
    highs: Floats,
    errors: Floats,
) -> None:
    """Standardise 2 x M x n `terms` in place, with 0 for a missing one, and give their `errors`.

    The error is 1 for a missing term, and otherwise grows from 0 beyond `lows` and `highs`.
    """
    for side in range(2):
        for j in range(len(missing)):
            own, error, is_missing = terms[side, j], errors[side, j], missing[j]
            centre, spread = centres[j, side], spreads[j, side]
            low, high = lows[j, side], highs[j, side]
            for i in range(len(own)):
                term = min(max((own[i] - centre) / spread, -_FARTHEST_TERM), _FARTHEST_TERM)
                beyond = term - min(max(term, low), high)
                own[i] = 0.0 if is_missing[i] else term
                error[i] = 1.0 if is_missing[i] else _EXTRAPOLATION_ERROR * beyond


@kernel
def add_terms(
    design: Floats, errors: Floats, terms: Ints, slopes: Floats, sums: Floats, variances: Floats
) -> None:
    """Add each model's `slopes` times its `terms` of `design`, and the variance from `errors`."""
    for model in range(len(terms)):
        total, variance = sums[model], variances[model]
        for k in range(terms.shape[1]):
            slope, term, error = slopes[model, k], design[terms[model, k]], errors[terms[model, k]]
            for i in range(len(total) if slope else 0):
                total[i] += slope * term[i]
                variance[i] += (slope * error[i]) ** 2
