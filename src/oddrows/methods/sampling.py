"""Samples and folds drawn by a hash of each row's content, so that row order changes nothing."""

from __future__ import annotations

import secrets

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats, Ints

Hashes = NDArray[np.uint64]

_GOLDEN_RATIO = 0x9E3779B97F4A7C15
_CELLS_AT_ONCE = 65_536


def split_mix(numbers: NDArray[np.integer], seed: int | None = 0) -> Hashes:
    """A fixed, random-looking number for each integer (SplitMix64). No seed means a fresh one."""
    offset = secrets.randbits(64) if seed is None else (int(seed) + 1) * _GOLDEN_RATIO % 2**64
    mixed = numbers.astype(np.uint64) + np.uint64(offset)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(multiplier)
    return mixed ^ (mixed >> np.uint64(31))


def row_hashes(values: Floats, seed: int | None = 0) -> Hashes:
    """A hash of each row. Equal rows get the same one, whatever the sign of a zero or a NaN."""
    multipliers = split_mix(np.arange(values.shape[1])) | np.uint64(1)
    sums, block = np.empty(len(values), np.uint64), 1 + _CELLS_AT_ONCE // (1 + values.shape[1])
    for start in range(0, len(values), block):
        cells = np.add(values[start : start + block], 0.0, dtype=np.float64)
        cells[cells != cells] = np.nan
        bits = cells.view(np.uint64)
        # Round numbers differ only in their high bits, which a product would push out.
        bits ^= bits >> np.uint64(32)
        sums[start : start + block] = bits @ multipliers
    return split_mix(sums, seed)


def shuffled(values: Floats, seed: int | None = 0) -> Ints:
    """Every row's position, in a random-looking order that depends only on the rows' content."""
    return np.argsort(_sampling_keys(values, seed))


def sample_rows(values: Floats, size: int, seed: int | None = 0) -> Ints:
    """The first `size` positions of `shuffled`. Each copy of a row has its own chance."""
    keys = _sampling_keys(values, seed)
    lowest = np.argpartition(keys, size)[:size] if size < len(keys) else np.arange(len(keys))
    return lowest[np.argsort(keys[lowest])]


def _sampling_keys(values: Floats, seed: int | None) -> Hashes:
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
