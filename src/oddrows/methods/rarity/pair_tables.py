"""Contingency tables for pairs of columns."""

import numpy as np

from oddrows.arrays import Bools, Floats, Ints


def count_pairs(levels: Ints, missing: Bools, pairs: Ints, n_levels: int) -> Floats:
    """For each pair of columns, the rows that have each two levels. `levels` is columns x rows."""
    # A missing cell is counted at one more level, which is then dropped.
    levels, size = np.ascontiguousarray(np.where(missing, n_levels, levels)), n_levels + 1
    firsts = levels * size
    tables = [np.bincount(firsts[a] + levels[b], minlength=size**2) for a, b in pairs.T.tolist()]
    return np.reshape(tables, (-1, size, size))[:, :-1, :-1].astype(np.float64)


def independent_counts(tables: Floats) -> Floats:
    """What each table of counts would hold if its two columns were unrelated."""
    totals = tables.sum(axis=(1, 2), keepdims=True).clip(min=1)
    return tables.sum(axis=1, keepdims=True) * tables.sum(axis=2, keepdims=True) / totals


def paired_columns(width: int, most: int) -> Ints:
    """The first and the second column of each pair, as 2 x pairs.

    Where there would be more than about `most`, a column is paired only with those near it.
    """
    most_apart = min(width - 1, -(-most // max(width, 1)))
    first, step = np.divmod(np.arange(width * most_apart), max(most_apart, 1))
    pairs = np.array([first, first + step + 1])
    return pairs[:, pairs[1] < width]
