"""An isolation forest's scores, one row and one node at a time."""

import math

import numpy as np


def typical_path_length(n):
    return 2 * (math.log(n - 1) + np.euler_gamma) - 2 * (n - 1) / n if n > 2 else max(n - 1, 0)


def path_length(row, sample, columns, thresholds, node=1):
    """In one tree that was grown on `sample`, whose splits are stored breadth first from 1."""
    if node >= len(columns) or math.isinf(thresholds[node]):
        assert node >= len(columns) or len(np.unique(sample, axis=0)) == 1
        return typical_path_length(len(sample))
    j, threshold = columns[node], thresholds[node]
    assert sample[:, j].min() <= threshold < sample[:, j].max()
    is_right = row[j] > threshold
    same_side = sample[(sample[:, j] > threshold) == is_right]
    return 1 + path_length(row, same_side, columns, thresholds, 2 * node + is_right)


def scores(rows, sample, all_columns, all_thresholds):
    trees = list(zip(all_columns, all_thresholds, strict=True))
    lengths = [np.mean([path_length(row, sample, *tree) for tree in trees]) for row in rows]
    return 2 ** (-np.array(lengths) / typical_path_length(len(sample)))
