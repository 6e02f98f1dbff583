"""A forest as plain arrays, which can be saved without pickle and walked without its library."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats, Ints, Ints32
from oddrows.kernels.forest.tree_walk import (
    CATEGORY_RANGE,
    COLUMN,
    IF_MISSING,
    tally_votes,
    walk_trees,
)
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
    def splits(self) -> bool:
        return self.left[self.root] >= 0


class Trees(NamedTuple):
    """All the trees' nodes in one table. `kernels.tree_walk` gives the layout."""

    nodes: Annotated[NDArray[np.uint32], Shape("nodes", 4)]
    thresholds: Annotated[Floats, Shape("nodes"), Allow.NAN, Allow.INFINITY]
    left_categories: Annotated[Ints, Shape(None)]
    roots: Annotated[Ints, Shape("trees"), Index("nodes")]
    #: DecisionTree t owns the nodes from `tree_starts[t]` up to `tree_starts[t + 1]`.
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
        values = np.require(values, np.float64, ["C", "W"])
        leaves = np.empty((len(values), len(self.roots)), np.int32)

        def walk_block(start: int, stop: int) -> None:
            walk_trees(values[start:stop], *self, leaves[start:stop])

        block = 128 + _CELLS_WALKED_AT_ONCE // max(values.shape[1], len(self.roots) // 5)
        map_blocks(walk_block, len(values), block, n_jobs, "Finding leaves")
        return leaves


class Votes(NamedTuple):
    """How a forest predicts: the class with the most weight from the baseline and the leaves."""

    #: A CSR matrix of nodes by classes.
    starts: Annotated[Ints, Shape(None), Range(0)]
    baseline: Annotated[Floats, Shape("classes")]
    classes: Annotated[Ints, Shape("votes"), Index("classes"), Allow.EMPTY]
    weights: Annotated[Floats, Shape("votes")]

    def validate(self) -> None:
        require((np.diff(self.starts, append=len(self.classes)) >= 0).all(), "votes are in order")

    @classmethod
    def of_trees(
        cls,
        trees: Sequence[DecisionTree],
        used: Bools,
        baseline: Floats,
        codes: Ints,
        n_classes: int,
    ) -> Votes:
        """`codes` are ours for the forest's classes. An unused tree's one leaf is baseline."""
        counts, classes, weights = [np.zeros(1, np.int64)], [], []
        base = np.full(n_classes, np.finfo(float).min)  # never a class that the forest lacks
        base[codes] = baseline
        for tree, is_used in zip(trees, used, strict=True):
            voted = codes[tree.first_class : tree.first_class + tree.votes.shape[1]]
            if not is_used:
                base[voted] += tree.votes[tree.root]
                continue
            leaves = np.flatnonzero(tree.left < 0)
            voters, columns = np.divmod(np.flatnonzero(tree.votes[leaves] != 0), len(voted))
            counts.append(np.bincount(leaves[voters], minlength=len(tree.left)))
            classes.append(voted[columns])
            weights.append(tree.votes[leaves[voters], columns])
        starts = np.concatenate(counts).cumsum()
        return cls(starts, base, np.concatenate(classes), np.concatenate(weights))

    @classmethod
    def of_rows(cls, trees: Trees, leaves: Ints32, labels: Ints, n_classes: int) -> Votes:
        """For a forest that predicts no class: each class's share of a leaf's labelled rows."""
        if n_classes == 1:
            leaves, labels = leaves[:1], np.zeros(1, np.int64)  # one row settles every vote
        nodes = leaves[labels >= 0] + trees.tree_starts[:-1]
        pairs, counts = np.unique(nodes * n_classes + labels[labels >= 0, None], return_counts=True)
        voters, classes = np.divmod(pairs, n_classes)
        starts = np.searchsorted(voters, np.arange(len(trees.nodes) + 1))
        shares = counts / np.bincount(voters, counts)[voters]
        return cls(starts, np.zeros(n_classes), classes, shares)

    def predict(self, trees: Trees, leaves: Ints32, n_jobs: int | None) -> Ints:
        def predict_block(start: int, stop: int) -> Ints:
            totals = np.tile(self.baseline, (stop - start, 1))
            votes = self.starts, self.classes, self.weights
            tally_votes(leaves[start:stop], trees.tree_starts, votes, totals)
            return totals.argmax(axis=1)

        return np.concatenate(map_blocks(predict_block, len(leaves), 2048, n_jobs, "Predicting"))
