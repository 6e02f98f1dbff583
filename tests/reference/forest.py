"""Forest proximities and scores, by direct loops."""

import numpy as np


def proximity(leaves, inbag=None, new=None):
    queries = leaves if new is None else new
    result = np.zeros((len(queries), len(leaves)))
    for i in range(len(queries)):
        for k in range(len(leaves)):
            shared = counted = 0
            for t in range(leaves.shape[1]):
                if inbag is None or not (inbag[k, t] or (new is None and inbag[i, t])):
                    counted += 1
                    shared += queries[i, t] == leaves[k, t]
            result[i, k] = 1 if new is None and i == k else shared / max(1, counted)
    return result


def raw_scores(leaves, labels, inbag=None):
    squares = proximity(leaves, inbag) ** 2
    return len(leaves) / (squares * (labels[:, None] == labels)).sum(axis=1)


def new_raw_scores(leaves, labels, new, new_labels, inbag=None):
    squares = proximity(leaves, inbag, new) ** 2
    return len(leaves) / (1 + (squares * (new_labels[:, None] == labels)).sum(axis=1))


def normalised(raw, labels, training_raw, training_labels):
    scores = np.empty(len(raw))
    for i, label in enumerate(labels):
        peers = training_raw[training_labels == label]
        mad = np.median(np.abs(peers - np.median(peers)))
        scores[i] = (raw[i] - np.median(peers)) / (mad if mad > 1e-9 else 1)
    return scores


def leaf_size_weights(leaves):
    """For k other than i, the sum over trees of [same leaf] / (other rows in that leaf)."""
    weights = np.zeros((len(leaves), len(leaves)))
    for column in leaves.T:
        same = (column[:, None] == column) & ~np.eye(len(leaves), dtype=bool)
        weights += same / np.maximum(1, same.sum(axis=1, keepdims=True))
    return weights


def gap_proximity(leaves, inbag, new=None):
    queries = leaves if new is None else new
    result = np.zeros((len(queries), len(leaves)))
    for i in range(len(queries)):
        trees = [t for t in range(leaves.shape[1]) if new is not None or not inbag[i, t]]
        for t in trees:
            draws = inbag[:, t] * (leaves[:, t] == queries[i, t])
            result[i] += draws / max(draws.sum(), 1) / len(trees)
    return result


def prototype_groups(leaves, labels, count, k):
    matrix, groups = proximity(leaves), []
    np.fill_diagonal(matrix, 0)
    closest = [[j for j in np.argsort(-row, kind="stable")[:k] if row[j]] for row in matrix]
    for label in np.unique(labels):
        free = np.flatnonzero(labels == label).tolist()
        for _ in range(count):
            if free:
                options = [[i, *(j for j in closest[i] if j in free)] for i in free]
                groups.append(max(options, key=lambda g: (len(g), matrix[g[0], g].sum().round(9))))
                free = [i for i in free if i not in groups[-1]]
    return groups


def filled_once(values, categorical, leaves):
    weights, filled = leaf_size_weights(leaves) ** 1.5, values.copy()
    for i, j in np.argwhere(np.isnan(values)):
        known = ~np.isnan(values[:, j])
        cells, w = values[known, j], weights[i, known]
        heaviest = max(cells, key=lambda code, cells=cells, w=w: w[cells == code].sum())
        filled[i, j] = heaviest if categorical[j] else np.average(cells, weights=w)
    return filled
