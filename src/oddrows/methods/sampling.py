"""Samples that are drawn by a hash of each row's content, so that row order changes nothing."""

import secrets
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats, Ints
from oddrows.kernels.hashing import mix_bits, sum_bits
from oddrows.kernels.jit import as_input

Hashes = NDArray[np.uint64]

_GOLDEN_RATIO = 0x9E3779B97F4A7C15
_MOST_RANKED_ROWS = 25_000


def fixed_seed(seed: int | None) -> int:
    """A seed that gives the same draws each time that it is used. None asks for a fresh one."""
    return secrets.randbits(32) if seed is None else int(seed)


def split_mix(numbers: NDArray[np.integer], seed: int | None = 0) -> Hashes:
    """A fixed, random-looking number for each integer (SplitMix64). No seed means a fresh one."""
    offset = (fixed_seed(seed) + 1) * _GOLDEN_RATIO % 2**64
    mixed = numbers.astype(np.uint64, order="C")
    mix_bits(mixed.reshape(-1), np.uint64(offset))
    return mixed


def row_hashes(values: Floats, seed: int | None = 0) -> Hashes:
    """A hash of each row. Equal rows get the same one, whatever the sign of a zero or a NaN."""
    sums = np.empty(len(values), np.uint64)
    sum_bits(as_input(values), _multipliers(values.shape[1]), sums)
    return split_mix(sums, seed)


@lru_cache(maxsize=8)
def _multipliers(width: int) -> Hashes:
    return split_mix(np.arange(width)) | np.uint64(1)


def shuffled(values: Floats, seed: int | None = 0) -> Ints:
    """Every row's position, in a random-looking order that depends only on the rows' content."""
    return np.argsort(sampling_keys(values, seed))


def sample_rows(values: Floats, size: int, seed: int | None = 0) -> Ints:
    """The first `size` positions of `shuffled`. Each copy of a row has its own chance."""
    keys = sampling_keys(values, seed)
    lowest = np.argpartition(keys, size)[:size] if size < len(keys) else np.arange(len(keys))
    return lowest[np.argsort(keys[lowest])]


def sample_in_any_units(values: Floats, size: int, seed: int | None = 0) -> Ints:
    """Like `sample_rows`, but a change of units leaves it alone too, up to 25,000 rows."""
    n_ranked = max(size, _MOST_RANKED_ROWS)
    pool = sample_rows(values, n_ranked, seed) if len(values) > n_ranked else np.arange(len(values))
    drawn = np.random.default_rng(seed).choice(len(pool), min(size, len(pool)), replace=False)
    return pool if size == n_ranked < len(values) else pool[_dictionary_order(values, pool)[drawn]]


def _dictionary_order(values: Floats, rows: Ints) -> Ints:
    """Unlike `np.lexsort`, this stops at the first columns that tell all rows apart."""
    ranks = np.zeros(len(rows), np.int64)
    for column in values.T:
        levels, codes = np.unique(column[rows], return_inverse=True)
        distinct, ranks = np.unique(ranks * len(levels) + codes, return_inverse=True)
        if len(distinct) == len(rows):
            break
    return np.argsort(ranks)


def sampling_keys(values: Floats, seed: int | None) -> Hashes:
    """A number for each row, of which a sample takes the lowest."""
    hashes = row_hashes(values, seed)
    ordered = np.sort(hashes)
    is_first = np.append(True, ordered[1:] != ordered[:-1])
    if is_first.all():
        return hashes
    places = np.arange(len(hashes))
    earlier_copies = places - np.maximum.accumulate(places * is_first)
    keys = np.empty_like(hashes)
    keys[np.argsort(hashes)] = split_mix(ordered + earlier_copies.astype(np.uint64))
    return keys
