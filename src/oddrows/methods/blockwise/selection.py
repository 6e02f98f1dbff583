"""Exact medians, spreads and ranks of rows that are seen only through totals over blocks."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.methods.blockwise.blocks import Blocks, Passes, run_together
from oddrows.methods.scaling import SD_PER_MEAN_DEVIATION, Scaler, Scaling, capped_rank

#: The values of a block that are to be ranked. NaN among them is skipped.
Pick = Callable[[Floats], Floats]

#: About so many values are gathered in one pass, for all the searches that share it.
MOST_GATHERED = 2_000_000
_FEWEST_GATHERED_FOR_ONE = 2_000


@dataclass(frozen=True)
class _Bracket:
    #: How many values are under the low end, up to it, under the high end, and up to that.
    counts: Ints
    #: A random share of the values strictly between the ends.
    inside: Floats

    def __add__(self, other: _Bracket) -> _Bracket:
        return _Bracket(self.counts + other.counts, np.append(self.inside, other.inside))


def ranked_value(
    pick: Pick, rank_of: Callable[[int], int], n_rows: int, most: int
) -> Passes[float]:
    """The finite value at `rank_of(count)`, counted from 0; 0 if there are no values.

    This is Floyd and Rivest's selection: each pass narrows a bracket around the rank, by a sample
    of `most` values from within it. Chance decides only how many passes that takes.
    """
    low, high, share, rank = -math.inf, math.inf, most / max(n_rows, 1), None
    while True:
        found = yield partial(_bracket, pick, low, high, share)
        under_low, to_low, under_high, to_high = found.counts.tolist()
        if rank is None:
            if not to_high:
                return 0.0
            rank, total = rank_of(to_high), to_high
        if rank < under_low:
            low, high, expected = -math.inf, low, under_low
        elif rank >= to_high:
            low, high, expected = high, math.inf, total - to_high
        elif not to_low <= rank < under_high:
            return low if rank < to_low else high
        elif share >= 1:
            return float(np.sort(found.inside)[rank - to_low])
        else:
            ends, n_inside = np.r_[low, np.sort(found.inside), high], under_high - to_low
            place, margin = (rank - to_low) / n_inside * len(ends), 2 * math.sqrt(len(ends)) + 1
            first, last = max(int(place - margin), 0), min(int(place + margin), len(ends) - 1)
            low, high, expected = ends[first], ends[last], n_inside * (last - first) / len(ends)
        share = most / max(expected, 1)


def scaler_from_totals(data: Blocks, width: int, scaling: Scaling) -> Scaler:
    """What `Scaler.fit` gives for each column's present cells."""
    if scaling is None:
        return Scaler.fit(np.zeros((1, width)), None)
    if scaling == "standard":
        centre = _means(data, np.asarray)
        scale = np.sqrt(_means(data, partial(_squared_gaps, centre)))
    else:
        most = max(MOST_GATHERED // (2 * width), _FEWEST_GATHERED_FOR_ONE)
        search = partial(ranked_value, n_rows=data.n_rows, most=most)
        ranks = (lambda n: (n - 1) // 2, lambda n: n // 2)
        middles = [search(partial(_column, j), rank) for j in range(width) for rank in ranks]
        centre = (np.reshape(run_together(middles, data), (width, 2)) / 2).sum(axis=1)
        caps = [
            search(partial(_nonzero_gaps, j, median), capped_rank)
            for j, median in enumerate(centre)
        ]
        scale = SD_PER_MEAN_DEVIATION * _means(
            data, partial(_capped_gaps, centre, run_together(caps, data))
        )
    return Scaler(centre, np.where(scale > 0, scale, 1.0))


def _bracket(pick: Pick, low: float, high: float, share: float, block: Floats) -> _Bracket:
    values = pick(block)
    sides = values < low, values <= low, values < high, values <= high
    inside = values[sides[2] & ~sides[1]]
    if share < 1:
        rng = np.random.default_rng()
        inside = rng.choice(inside, rng.binomial(len(inside), share))
    return _Bracket(np.array([np.count_nonzero(side) for side in sides]), inside)


def _means(data: Blocks, terms: Callable[[Floats], Floats]) -> Floats:
    ((sums, counts),) = data.totals([partial(_sums_and_counts, terms, data.n_rows)])
    return sums * (data.n_rows / np.maximum(counts, 1))


def _sums_and_counts(terms: Callable[[Floats], Floats], n_rows: int, block: Floats) -> Floats:
    """Sums are divided by `n_rows` as they are made, so that they cannot overflow."""
    return np.array([np.nansum(terms(block) / n_rows, axis=1), (block == block).sum(axis=1)])


def _column(j: int, block: Floats) -> Floats:
    return block[j]


def _nonzero_gaps(j: int, centre: float, block: Floats) -> Floats:
    gaps = np.abs(block[j] - centre)
    return gaps[gaps > 0]


def _capped_gaps(centre: Floats, caps: list[float], block: Floats) -> Floats:
    return np.minimum(np.abs(block - centre[:, None]), np.array(caps)[:, None])


def _squared_gaps(centre: Floats, block: Floats) -> Floats:
    return np.square(block - centre[:, None])
