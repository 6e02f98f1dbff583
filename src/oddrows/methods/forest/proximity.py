"""Forest proximities: dense, sparse, or each row's closest few."""

from __future__ import annotations

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.errors import InputError, TooLargeError
from oddrows.kernels.forest.shared_leaves import keep_largest
from oddrows.memory import free_bytes
from oddrows.methods.forest.index import (
    LeafIndex,
    Queries,
    SparseRows,
    checked_in_bag,
    checked_leaves,
    small_numbers,
    spaced_sample,
)

# An entry takes 12 bytes, and is held twice while the blocks are joined.
_SPARSE_ENTRY_BYTES = 24


class ClosestRows(NamedTuple):
    """n x k, closest first. Where fewer than k rows share a leaf, the rest are -1 and 0."""

    rows: Ints
    proximities: Floats


def proximity(
    leaves: Any,
    inbag: Any = None,
    *,
    new: Any = None,
    sparse: bool = False,
    top_k: int | None = None,
    n_jobs: int | None = None,
) -> Any:
    """The share of trees in which two rows reach the same leaf.

    Parameters
    ----------
    leaves
        N x T: the leaf that each row reaches in each tree, as `forest_leaves` gives them.
    inbag
        N x T: how often each tree drew each row. With it, only the trees in which both rows are out
        of bag count, as in R. New rows are out of bag in every tree.
    new
        The leaves of n other rows. The result then compares those with the N rows.
    sparse
        Give a SciPy `csr_array`.
    top_k
        Keep only each row's k closest other rows; of equally close ones, the earliest.
    n_jobs
        Threads to use. None is every core that the process may use.

    Returns
    -------
    An N x N (or n x N) array or sparse array; or, with `top_k` alone, the pair
    `(rows, proximities)`. A result that would not fit in memory raises `TooLargeError` at once.

    Examples
    --------
    >>> proximity([[0, 0], [0, 1]]).tolist()
    [[1.0, 0.5], [0.5, 1.0]]
    """
    leaves = checked_leaves(leaves)
    in_bag, n_rows = checked_in_bag(inbag, leaves), len(leaves)
    if top_k is not None and (not isinstance(top_k, Integral) or top_k is True or top_k < 1):
        raise InputError(f"top_k must be a whole number of at least 1, not {top_k!r}.")
    if new is not None:
        leaves = np.concatenate(
            [leaves, _checked_new(new, leaves)], dtype=np.int64, casting="unsafe"
        )
    n_queries = n_rows if new is None else len(leaves) - n_rows
    if top_k is not None:
        top_k = min(top_k, n_rows)
        _check_room(16 * n_queries * top_k, f"The top {top_k:,} proximities", "a smaller top_k")
    elif not sparse:
        what = f"A dense {n_queries:,} x {n_rows:,} proximity matrix"
        _check_room(8 * n_queries * n_rows, what, "sparse=True or top_k=10")

    leaves, sizes = small_numbers(leaves)
    index = LeafIndex.build(leaves, sizes, np.arange(n_rows), in_bag, n_jobs)
    queries = index.own_queries() if new is None else index.new_queries(leaves[n_rows:])
    if top_k is None:
        return (_sparse if sparse else _dense)(index, queries, n_jobs)
    closest = _closest(index, queries, top_k, n_jobs)
    if not sparse:
        return closest
    real = closest.rows >= 0
    ends = np.concatenate([[0], real.sum(axis=1).cumsum()])
    return _csr((ends, closest.rows[real], closest.proximities[real]), n_rows).sorted_indices()


def _checked_new(new: Any, leaves: Any) -> Any:
    is_one_row = np.ndim(new) == 1 and leaves.shape[1] > 1
    new = checked_leaves([new] if is_one_row else new, "new")
    if new.shape[1] != leaves.shape[1]:
        raise InputError(
            f"new has {new.shape[1]:,} trees, but leaves has {leaves.shape[1]:,}. "
            "Both must come from the same forest."
        )
    return new


def _dense(index: LeafIndex, queries: Queries, n_jobs: int | None) -> Floats:
    matrix = np.zeros((len(queries.leaves), len(index.leaves)))

    def fill_block(rows: slice) -> None:
        _csr(index.proximities(queries.take(rows)), len(index.leaves)).toarray(out=matrix[rows])

    index.map_queries(fill_block, queries, n_jobs)
    return matrix


def _sparse(index: LeafIndex, queries: Queries, n_jobs: int | None) -> Any:
    from scipy.sparse import vstack

    sample = spaced_sample(queries, 32)
    entries = len(index.proximities(sample)[1]) / len(sample.leaves) * len(queries.leaves)
    what = f"The leaves are so large that a sparse matrix, with about {entries:.1e} entries,"
    _check_room(_SPARSE_ENTRY_BYTES * entries, what, "top_k=10")

    def sparse_block(rows: slice) -> Any:
        return _csr(index.proximities(queries.take(rows)), len(index.leaves)).sorted_indices()

    return vstack(index.map_queries(sparse_block, queries, n_jobs), format="csr")


def _closest(index: LeafIndex, queries: Queries, count: int, n_jobs: int | None) -> ClosestRows:
    shape = len(queries.leaves), count
    closest = ClosestRows(np.full(shape, -1), np.zeros(shape))

    def fill_block(rows: slice) -> None:
        found = index.proximities(queries.take(rows))
        keep_largest(found, queries.selves[rows], closest.rows[rows], closest.proximities[rows])

    index.map_queries(fill_block, queries, n_jobs)
    return closest


def _csr(found: SparseRows, n_columns: int) -> Any:
    from scipy.sparse import csr_array

    ends, columns, values = found
    ends = ends.astype(columns.dtype)  # or SciPy widens the columns to match
    return csr_array((values, columns, ends), shape=(len(ends) - 1, n_columns))


def _check_room(n_bytes: float, what: str, remedy: str) -> None:
    if n_bytes > (free := free_bytes()):
        raise TooLargeError(
            f"{what} would need {n_bytes / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free. "
            f"Ask for {remedy}, or use outlier_measure, which needs no matrix."
        )
