"""Breiman's filling of missing cells: grow a forest, average over the closest rows, and repeat."""

from collections.abc import Callable

import numpy as np

from oddrows.arrays import Bools, Floats, Ints, Ints32
from oddrows.kernels.blas import one_blas_thread
from oddrows.kernels.pool import map_blocks
from oddrows.methods.forest.extra_trees import grow_extra_trees
from oddrows.methods.forest.neighbourhoods import LeafNeighbourhoods
from oddrows.methods.forest.trees import Trees
from oddrows.methods.ordered import typical_values
from oddrows.progress import progress

N_NEIGHBOURS = 32
# Above 1, the closest rows count for more than in a plain mean over the trees.
_POWER = 1.5
_MOST_REFERENCES = 50_000
_N_PARTITIONS, _TREES_FOR_EACH = 10, 10
_ROWS_IN_A_PART, _FEWEST_PARTS, _MOST_PARTS = 20, 8, 512
_CELLS_AT_ONCE = 20_000


def impute_cells(
    values: Floats,
    categorical: Bools,
    classes: Ints,
    to_points: Callable[[Floats], Floats],
    n_iter: int,
    seed: int | None,
    n_jobs: int | None,
) -> Floats:
    """`values`, whose rows come in random order, with every NaN filled.

    `to_points` places complete rows in space, and `classes` are 0 where there are none.
    """
    missing, rng = np.isnan(values), np.random.default_rng(seed)
    filled = np.where(missing, typical_values(values[None], categorical), values)
    incomplete, known = np.flatnonzero(missing.any(axis=1)), values[:_MOST_REFERENCES]
    selves, no_labels = np.where(incomplete < len(known), incomplete, -1), np.full(len(values), -1)

    def fill_block(start: int, stop: int) -> None:
        rows = incomplete[start:stop]
        reached = leaves[rows] if rows[-1] < len(known) else _leaves(forests, points[rows], 1)
        found = index.find(reached, selves[start:stop], no_labels[rows], N_NEIGHBOURS, 1)
        guesses = weighted_guesses(known[found.rows], found.weights**_POWER, categorical)
        filled[rows] = np.where(missing[rows] & ~np.isnan(guesses), guesses, filled[rows])

    with progress("Filling missing cells", n_iter) as advance:
        for _ in range(n_iter if len(incomplete) else 0):
            points = to_points(filled)
            references = points[: len(known)]
            forests = [_grow(references, classes, rng, n_jobs) for _ in range(_N_PARTITIONS)]
            sizes = np.concatenate([trees.sizes for trees in forests])
            leaves = _leaves(forests, references, n_jobs)
            index = LeafNeighbourhoods(leaves, sizes, no_labels[: len(known)], 1, n_jobs)
            map_blocks(fill_block, len(incomplete), 1 + _CELLS_AT_ONCE // values.shape[1], n_jobs)
            advance(1)
    return filled


def weighted_guesses(neighbours: Floats, weights: Floats, categorical: Bools) -> Floats:
    """From n x k x M cells and n x k weights, each column's weighted mean or heaviest category.

    Missing cells count for nothing, and give NaN where there is no other.
    """
    by_cell = weights[:, :, None] * ~np.isnan(neighbours)
    with np.errstate(invalid="ignore"):
        shares = by_cell / by_cell.sum(axis=1, keepdims=True)
    guesses = (shares * np.nan_to_num(neighbours)).sum(axis=1)
    for j in np.flatnonzero(categorical):
        codes = neighbours[:, :, j]
        votes = np.einsum("ikl,il->ik", codes[:, :, None] == codes[:, None], by_cell[:, :, j])
        heaviest = codes[np.arange(len(codes)), votes.argmax(axis=1)]
        guesses[:, j] = np.where(votes.any(axis=1), heaviest, np.nan)
    return guesses


def _grow(points: Floats, classes: Ints, rng: np.random.Generator, n_jobs: int | None) -> Trees:
    """Trees that tell apart both the classes and the cells of a random Voronoi partition.

    Trees for the classes alone stop at pure leaves, whose rows may be alike in nothing else.
    """
    n_parts = min(max(len(points) // _ROWS_IN_A_PART, _FEWEST_PARTS), _MOST_PARTS, len(points))
    centres = points[rng.choice(len(points), n_parts, replace=False)]

    def nearest(start: int, stop: int) -> Ints:
        return ((centres**2).sum(axis=1) - 2 * points[start:stop] @ centres.T).argmin(axis=1)

    with one_blas_thread():
        parts = np.concatenate(map_blocks(nearest, len(points), 1024, n_jobs))
    targets = classes[: len(points)] * n_parts + parts
    return grow_extra_trees(points, targets, _TREES_FOR_EACH, int(rng.integers(2**31)), n_jobs)[0]


def _leaves(forests: list[Trees], points: Floats, n_jobs: int | None) -> Ints32:
    return np.hstack([trees.walk(points, n_jobs) for trees in forests])
