"""Forest proximities: dense, sparse, or each row's closest few."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats, Ints
from oddrows.errors import TooLargeError
from oddrows.kernels.forest.leaf_neighbours import keep_largest
from oddrows.memory import free_bytes
from oddrows.methods.forest.gap import GapProximities
from oddrows.methods.forest.index import LeafIndex, SparseRows, compact_leaves, map_queries
from oddrows.methods.subsets import spaced

# An entry takes 12 bytes, and is held twice while the blocks are joined.
_SPARSE_ENTRY_BYTES = 24


class ClosestRows(NamedTuple):
    """n x k, closest first. Where fewer than k rows share a leaf, the rest are -1 and 0."""

    rows: Ints
    proximities: Floats


class _LazyMatrix(NamedTuple):
    """A proximity matrix, of which `rows` works out any few rows."""

    rows: Callable[[Ints], SparseRows]
    n_columns: int
    #: Each row's own column, or -1; and how many leaf members a typical row visits.
    selves: Ints
    visits: float

    def map(self, work: Callable[[slice, SparseRows], Any], n_jobs: int | None) -> list[Any]:
        def work_on(block: slice) -> Any:
            return work(block, self.rows(np.arange(block.start, block.stop)))

        return map_queries(work_on, len(self.selves), self.visits, n_jobs)


def find_proximities(
    leaves: NDArray[Any],
    counts: NDArray[Any] | None = None,
    *,
    kind: Literal["shared", "gap"] = "shared",
    new: NDArray[Any] | None = None,
    sparse: bool = False,
    top_k: int | None = None,
    n_jobs: int | None = None,
) -> Any:
    """`oddrows.proximity`, for arrays that are valid. `counts` are the in-bag counts."""
    n_rows = len(leaves)
    if new is not None:
        leaves = np.concatenate([leaves, new], dtype=np.int64, casting="unsafe")
    n_queries = n_rows if new is None else len(leaves) - n_rows
    if top_k is not None:
        top_k = min(top_k, n_rows)
        _check_memory(16 * n_queries * top_k, f"The top {top_k:,} proximities", "a smaller top_k")
    elif not sparse:
        what = f"A dense {n_queries:,} x {n_rows:,} proximity matrix"
        _check_memory(8 * n_queries * n_rows, what, "sparse=True or top_k=10")

    leaves, sizes = compact_leaves(leaves)
    selves = np.arange(n_rows) if new is None else np.full(n_queries, -1)
    if kind == "gap":
        gap = GapProximities(leaves, sizes, np.asarray(counts, np.float64))
        first = len(leaves) - n_queries
        matrix = _LazyMatrix(
            lambda rows: gap.rows(first + rows), n_rows, selves, gap.typical_visits()
        )
    else:
        in_bag = None if counts is None else counts > 0
        index = LeafIndex.build(leaves, sizes, np.arange(n_rows), in_bag, n_jobs)
        queries = index.own_queries() if new is None else index.new_queries(leaves[n_rows:])
        visits = index.typical_visits(queries)
        matrix = _LazyMatrix(
            lambda rows: index.proximities(queries.take(rows)), n_rows, selves, visits
        )
    if top_k is None:
        return (_sparse if sparse else _dense)(matrix, n_jobs)
    closest = _closest(matrix, top_k, n_jobs)
    if not sparse:
        return closest
    real = closest.rows >= 0
    ends = np.concatenate([[0], real.sum(axis=1).cumsum()])
    rows = closest.rows[real].astype(np.int32)
    return _csr((ends, rows, closest.proximities[real]), n_rows).sorted_indices()


def _dense(matrix: _LazyMatrix, n_jobs: int | None) -> Floats:
    dense = np.zeros((len(matrix.selves), matrix.n_columns))
    matrix.map(lambda rows, found: _csr(found, matrix.n_columns).toarray(out=dense[rows]), n_jobs)
    return dense


def _sparse(matrix: _LazyMatrix, n_jobs: int | None) -> Any:
    from scipy.sparse import vstack

    sample = spaced(np.arange(len(matrix.selves)), 32).copy()
    entries = len(matrix.rows(sample)[1]) / len(sample) * len(matrix.selves)
    what = f"The leaves are so large that a sparse matrix, with about {entries:.1e} entries,"
    _check_memory(_SPARSE_ENTRY_BYTES * entries, what, "top_k=10")
    blocks = matrix.map(lambda _, found: _csr(found, matrix.n_columns).sorted_indices(), n_jobs)
    return vstack(blocks, format="csr")


def _closest(matrix: _LazyMatrix, count: int, n_jobs: int | None) -> ClosestRows:
    shape = len(matrix.selves), count
    closest = ClosestRows(np.full(shape, -1), np.zeros(shape))

    def fill_block(rows: slice, found: SparseRows) -> None:
        keep_largest(found, matrix.selves[rows], closest.rows[rows], closest.proximities[rows])

    matrix.map(fill_block, n_jobs)
    return closest


def _csr(found: SparseRows, n_columns: int) -> Any:
    from scipy.sparse import csr_array

    ends, columns, values = found
    ends = ends.astype(columns.dtype)  # or SciPy widens the columns to match
    return csr_array((values, columns, ends), shape=(len(ends) - 1, n_columns))


def _check_memory(n_bytes: float, what: str, remedy: str) -> None:
    if n_bytes > (free := free_bytes()):
        raise TooLargeError(
            f"{what} would need {n_bytes / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free. "
            f"Ask for {remedy}, or use outlier_measure, which needs no matrix."
        )
