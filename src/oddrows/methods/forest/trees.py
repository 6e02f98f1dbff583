"""A forest as plain arrays, which can be saved without pickle and walked without its library."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats, Ints, Ints32
from oddrows.kernels.forest.tree_walk import (
    CATEGORY_RANGE,
    COLUMN,
    IF_MISSING,
    walk_trees,
)
from oddrows.kernels.jit import as_input
from oddrows.kernels.pool import map_blocks
from oddrows.schema import Allow, Index, Range, Shape, require

_CELLS_WALKED_AT_ONCE = 40_000


class DecisionTree(NamedTuple):
    """One tree, its nodes numbered so that a leaf has the number that its library gives it."""

    #: The column that each node tests. A value at most the threshold goes left.
    columns: NDArray[Any]
    thresholds: Floats
    #: Children; -1 at a leaf.
    left: NDArray[Any]
    right: NDArray[Any]
    missing_goes_left: NDArray[Any]
    #: nodes x k: each leaf's votes for the k classes from `first_class` on.
    votes: Floats
    first_class: int = 0
    root: int = 0
    #: (node, category) for each category that goes left. Such a node's threshold is NaN.
    left_categories: Sequence[tuple[int, int]] = ()

    @property
    def has_split(self) -> bool:
        return self.left[self.root] >= 0


class Trees(NamedTuple):
    """All the trees' nodes in one table. `kernels.forest.tree_walk` gives the layout."""

    nodes: Annotated[NDArray[np.uint32], Shape("nodes", 4)]
    thresholds: Annotated[Floats, Shape("nodes"), Allow.NAN, Allow.INFINITY]
    left_categories: Annotated[Ints, Shape(None)]
    roots: Annotated[Ints, Shape("trees"), Index("nodes")]
    #: Tree t owns the nodes from `tree_starts[t]` up to `tree_starts[t + 1]`.
    tree_starts: Annotated[Ints, Shape(None), Range(0)]

    def validate(self) -> None:
        n_nodes, trees, ways = len(self.nodes), np.arange(len(self.roots)), self.nodes[:, :COLUMN]
        is_whole = self.tree_starts[[0, -1]].tolist() == [0, n_nodes] and ways.max() < n_nodes
        require(is_whole and len(self.sizes) == len(trees), "each node belongs to a tree")
        owners, children = np.repeat(trees, self.sizes), ways[:, :IF_MISSING]
        is_closed = (owners[self.roots] == trees).all() and (owners[ways.T] == owners).all()
        require(is_closed, "each tree keeps to its own nodes")
        require((ways[:, IF_MISSING] == children.T).any(axis=0).all(), "blanks go to a child")
        splits = (np.arange(n_nodes) != children.T).any(axis=0)
        require(
            np.bincount(np.append(children[splits], self.roots)).max() == 1, "trees have no loops"
        )

    @classmethod
    def join(cls, trees: Sequence[DecisionTree]) -> Trees:
        starts = np.cumsum([0, *(len(tree.left) for tree in trees)])
        nodes, thresholds = np.empty((starts[-1], 4), np.uint32), np.empty(starts[-1])
        categories = []
        for tree, start, stop in zip(trees, starts, starts[1:], strict=False):
            is_leaf, itself = tree.left < 0, np.arange(start, stop)
            left = np.where(is_leaf, itself, tree.left + start)
            right = np.where(is_leaf, itself, tree.right + start)
            if_missing = np.where(tree.missing_goes_left, left, right)
            nodes[start:stop].T[:] = left, right, if_missing, np.where(is_leaf, 0, tree.columns)
            thresholds[start:stop] = np.where(is_leaf, 0, tree.thresholds)
            categories += [(start + node) * CATEGORY_RANGE + c for node, c in tree.left_categories]
        roots = starts[:-1] + [tree.root for tree in trees]
        return cls(nodes, thresholds, np.sort(np.array(categories, np.int64)), roots, starts)

    def __repr__(self) -> str:
        return f"Trees({len(self.roots):,} trees, {len(self.nodes):,} nodes)"

    @property
    def sizes(self) -> Ints:
        return np.diff(self.tree_starts)

    def walk(self, values: Floats, n_jobs: int | None = None) -> Ints32:
        """The leaf that each row reaches in each tree. `values` must have every tested column."""
        values = as_input(values)
        leaves = np.empty((len(values), len(self.roots)), np.int32)

        def walk_block(start: int, stop: int) -> None:
            walk_trees(values[start:stop], *self, leaves[start:stop])

        block = 128 + _CELLS_WALKED_AT_ONCE // max(values.shape[1], len(self.roots) // 5)
        map_blocks(walk_block, len(values), block, n_jobs, "Finding leaves")
        return leaves
