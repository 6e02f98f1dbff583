"""Cross-fitting: each row is judged by the fold that learnt without it."""

from typing import Any

import numpy as np

from oddrows.kernels.cells.trees import N_FOLDS, Bytes
from oddrows.methods.sampling import Hashes, split_mix


def folds_of(bins: Bytes, seed: int) -> Bytes:
    """The fold that judges each row of M x n bins."""
    return (_hash_bins(bins, seed) % np.uint64(N_FOLDS)).astype(np.uint8)


def withheld_folds(bins: Bytes, folds: Bytes, seed: int) -> Bytes:
    """The fold that learns without each training row; N_FOLDS where every fold learns from it.

    Rows with equal bins share a fold. Only two of them are withheld, or a common kind of row would
    be unknown to the very model that judges it.
    """
    hashes = _hash_bins(bins, seed)
    order = np.argsort(hashes, kind="stable")
    withheld = folds.copy()
    withheld[order[2:][hashes[order[2:]] == hashes[order[:-2]]]] = N_FOLDS
    return withheld


def out_of_fold(totals: Any) -> Any:
    """From totals by `withheld_folds` along axis 1, the totals that each fold learns from."""
    return totals.sum(axis=1, keepdims=True) - totals[:, :-1]


def _hash_bins(bins: Bytes, seed: int) -> Hashes:
    """A hash of each row that neither its units nor a far cell's exact value changes."""
    multipliers = split_mix(np.arange(len(bins))).astype(np.uint32) | np.uint32(1)
    return split_mix((bins * multipliers[:, None]).sum(axis=0, dtype=np.uint32), seed)
