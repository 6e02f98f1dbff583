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
