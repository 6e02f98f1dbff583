"""Looks each cell up by its rank, and totals what it finds by row. Cells are columns x rows."""

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.jit import kernel

# A level's spread is shrunk towards the column's, as if by so many rows.
PRIOR_ROWS = 4
_LEAST_SPREAD = 0.01
_PARTS = 32


@kernel
def look_up_ranks(
    ordered: Floats,
    tables: Floats,
    columns: Floats,
    missing: Bools,
    sampled: Bools,
    scores: Floats,
    levels: Ints,
    totals: Floats,
) -> None:
    """Fill `scores` and `levels`; and `totals` with the rarities' sum and top, then the surprisals'
    sum and least.

    Each line of `ordered` ascends and ends in NaN. A cell's slot in its column's `tables` is twice
    the number of values below it, plus 1 if the next equals it.
    """
    ends = np.empty(_PARTS)
    for j in range(len(ordered)):
        values, cells, below = ordered[j], columns[j], levels[j]
        # A column's searches take their steps together, with no branch. The first step cuts it
        # into many parts, since vectors compare a cell with all their ends at once.
        length = -(-len(values) // _PARTS)
        for part in range(_PARTS):
            ends[part] = values[min((part + 1) * length, len(values)) - 1]
        for i in range(len(cells)):
            count = 0
            for part in range(_PARTS):
                count += ends[part] < cells[i]
            below[i] = min(count * length, len(values) - length)
        while length > 1:
            half = length // 2
            for i in range(len(cells)):
                below[i] += half * (values[np.uint64(below[i] + half - 1)] < cells[i])
            length -= half
        for i in range(len(cells)):
            slot = np.uint64(2 * below[i] + (values[np.uint64(below[i])] == cells[i]))
            scores[j, i], levels[j, i] = tables[j, slot, 0], tables[j, slot, 1]
            rarity = 0.0 if missing[j, i] else tables[j, slot, 2 + sampled[i]]
            surprisal = 0.0 if missing[j, i] else tables[j, slot, 4 + sampled[i]]
            totals[0, i] += rarity
            totals[1, i] = max(totals[1, i], rarity)
            totals[2, i] += surprisal
            totals[3, i] = min(totals[3, i], surprisal) if j else surprisal


@kernel
def look_up_predictors(
    predictors: Ints,
    mismatches: Floats,
    by_level: Floats,
    columns: Floats,
    levels: Ints,
    missing: Bools,
    sampled: Bools,
    totals: Floats,
) -> None:
    """Fill `totals` with the largest residual, and the mismatches' sum and top.

    `by_level` has a mean, a number of rows, their summed deviation and a weight.
    """
    for j in range(len(predictors)):
        k = predictors[j]
        for i in range(columns.shape[1]):
            residual = mismatch = 0.0
            if not (missing[j, i] or missing[k, i]):
                level, n_own = np.uint64(levels[k, i]), np.uint64(sampled[i])
                mismatch = mismatches[n_own, j, level, np.uint64(levels[j, i])]
                gap, size = abs(columns[j, i] - by_level[j, level, 0]), by_level[j, level, 1]
                # A row pulls its own mean towards itself, and a level with no other has no mean.
                others = size - n_own
                if others > 0:
                    summed = max(by_level[j, level, 2] - n_own * gap, 0.0)
                    spread = summed / (others + PRIOR_ROWS) + _LEAST_SPREAD
                    residual = by_level[j, level, 3] * gap * size / (others * spread)
            totals[0, i] = max(totals[0, i], residual)
            totals[1, i] += mismatch
            totals[2, i] = max(totals[2, i], mismatch) if j else mismatch
