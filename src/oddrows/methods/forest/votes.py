"""The class that a forest predicts, from the leaves that a row reaches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints, Ints32
from oddrows.kernels.forest.tree_walk import (
    tally_votes,
)
from oddrows.kernels.pool import map_blocks
from oddrows.methods.forest.trees import DecisionTree, Trees
from oddrows.schema import Allow, Index, Range, Shape, require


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
        """`codes` renumbers the forest's classes. An unused tree's leaf joins the baseline."""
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
