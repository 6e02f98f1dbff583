"""The cell model's parts, a row and a candidate at a time."""

import numpy as np


def tree_sums(bins, folds, splits, values):
    """One model with one output. `bins` is columns x rows."""
    sums = np.zeros(len(folds))
    for row, fold in enumerate(folds):
        for tree, table in zip(splits, values, strict=True):
            leaf = sum(2**k for k, (j, low, high) in enumerate(tree) if low <= bins[j, row] <= high)
            sums[row] += table.reshape(-1, 32)[fold, leaf]
    return sums


def best_split(bins, targets, smoothing):
    """The column and the highest bin on one side."""

    def gain(side):
        return sum(targets[s].sum() ** 2 / (s.sum() + smoothing) for s in (side, ~side))

    splits = [(j, b) for j in range(len(bins)) for b in range(31)]
    return max(splits, key=lambda split: gain(bins[split[0]] <= split[1]))


def forward_selection(design, target, weights, n_terms):
    """Coefficients for rows of `design`, of which the first is always used."""

    def fit(rows):
        A, b = (design[rows] * np.sqrt(weights)).T, target * np.sqrt(weights)
        solution = np.linalg.lstsq(A, b)[0]
        return ((A @ solution - b) ** 2).sum(), solution

    chosen = [0]
    for _ in range(n_terms):
        others = set(range(len(design))) - set(chosen)
        chosen.append(min(others, key=lambda row: fit([*chosen, row])[0]))
    coefficients = np.zeros(len(design))
    coefficients[chosen] = fit(chosen)[1]
    return coefficients


def left_out_error(levels, values, prior):
    total = 0
    for row, level in enumerate(levels):
        others = np.delete(values, row)[np.delete(levels, row) == level]
        total += (values[row] - others.sum() / (len(others) + prior)) ** 2
    return total
