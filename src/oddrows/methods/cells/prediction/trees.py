"""Small ensembles of cross-fitted oblivious trees."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Floats32, Ints
from oddrows.kernels.cells.trees import (
    DEPTH,
    N_BINS,
    N_FOLDS,
    N_LEAVES,
    Bytes,
    add_trees,
    grow_tree,
    update_residuals,
)
from oddrows.methods.ordered import nearest_quantile
from oddrows.methods.subsets import true_cells
from oddrows.schema import Allow, Range, Shape, require

_ROWS_FOR_SPLITS = 2_000
_FEATURES_FOR_SPLITS = 12
# Residuals are clipped at so many times their mean size.
_CLIP = 4.0


class Boosting(NamedTuple):
    most_trees: int
    rate: float
    #: Each leaf's mean is shrunk as if it had so many more rows, with residuals of 0.
    smoothing: float


class SplitImportance(NamedTuple):
    """For each tree and each column that it splits on: its model, and the size of its leaves."""

    n_models: int
    models: Ints
    columns: Ints
    sizes: Floats

    def errors(self, unknown: Bools) -> Floats:
        """Models x rows: how far the trees may be off if these M x n cells are missing."""
        errors = np.zeros((self.n_models, unknown.shape[1]))
        uses = np.flatnonzero(np.count_nonzero(unknown, axis=1)[self.columns])
        use, rows = true_cells(unknown[self.columns[uses]])
        np.add.at(errors, (self.models[uses[use]], rows), self.sizes[uses[use]])
        return errors


class ObliviousTrees(NamedTuple):
    """The trees of several models, one after another."""

    n_trees: Annotated[Ints, Shape("models"), Range(0, 1_000), Allow.EMPTY]
    n_outputs: Annotated[Ints, Shape("models"), Range(1, N_BINS)]
    #: Each level's column (-1 for the model's own feature), lowest bin and highest bin.
    splits: Annotated[Ints, Shape(None, DEPTH, 3), Range(-1), Allow.EMPTY]
    values: Annotated[Floats32, Shape(None, N_FOLDS * N_LEAVES), Allow.EMPTY]

    def validate(self) -> None:
        require(len(self.splits) == self.n_trees.sum(), "every tree has its splits")
        require(len(self.values) == self.n_trees @ self.n_outputs, "every tree has its leaves")

    @classmethod
    def of(cls, splits: list[Ints], values: list[Floats32], n_outputs: int = 1) -> ObliviousTrees:
        """One model."""
        return cls(
            np.array([len(splits)]),
            np.array([n_outputs]),
            np.array(splits, np.int64).reshape(-1, DEPTH, 3),
            np.array(values, np.float32).reshape(-1, N_FOLDS * N_LEAVES),
        )

    def followed_by(self, more: ObliviousTrees) -> ObliviousTrees:
        """For one model with one output."""
        return self.of([*self.splits, *more.splits], [*self.values, *more.values])

    def leading_columns(self, model: int) -> list[int]:
        """The columns that a model's first tree splits on, in order."""
        if not self.n_trees[model]:
            return []
        splits = self.splits[self.n_trees[:model].sum()]
        return splits[(splits[:, 0] >= 0) & (splits[:, 1] < N_BINS), 0].tolist()

    def importance(self) -> SplitImportance:
        tables = np.repeat(np.arange(len(self.splits)), np.repeat(self.n_outputs, self.n_trees))
        sizes = np.zeros(len(self.splits))
        np.maximum.at(sizes, tables, np.abs(self.values).max(axis=1) / 2)
        trees, levels = np.nonzero((self.splits[..., 0] >= 0) & (self.splits[..., 1] < N_BINS))
        trees, columns = np.unique([trees, self.splits[trees, levels, 0]], axis=1)
        models = np.repeat(np.arange(len(self.n_trees)), self.n_trees)[trees]
        return SplitImportance(len(self.n_trees), models, columns, sizes[trees])

    def predict(self, bins: Bytes, own_bins: Bytes, folds: Bytes) -> Floats32:
        """Outputs x rows: the sum of each model's trees."""
        sums = np.zeros((self.n_outputs.sum(), len(folds)), np.float32)
        add_trees(bins, own_bins, folds, *self, sums)
        return sums


class TreeGrower:
    """Grows one model's trees on some training rows, which stand in a random order."""

    def __init__(
        self, bins: Bytes, columns: Ints, unordered: Bools, folds: Bytes, withheld: Bytes
    ) -> None:
        """`bins` has a row for each of `columns`, where -1 is the model's own feature."""
        self.bins, self.columns, self.unordered = bins, columns, unordered
        self.folds, self.withheld = folds, withheld
        self.leaves = np.zeros(len(folds), np.uint8)
        self._histogram = np.empty((2, N_BINS, N_LEAVES // 2), np.float32)
        self._n_windows = -(-len(folds) // _ROWS_FOR_SPLITS)
        self._n_grown = 0
        self._used = np.zeros(len(columns))

    def grow(self, targets: Floats32, smoothing: float) -> Ints | None:
        """The next tree's splits, with its `leaves` set; None if no split beats noise."""
        window, n_rows = self._n_grown % self._n_windows, len(targets)
        first, last = (n_rows * k // self._n_windows for k in (window, window + 1))
        splits = np.full((DEPTH, 3), N_BINS)
        splits[:, 0] = 0
        depth = grow_tree(
            self.bins, self._features(), self.unordered, targets, first, last, smoothing,
            self._histogram, splits, self.leaves,
        )  # fmt: skip
        self._n_grown += 1
        self._used[splits[:depth, 0]] += 1
        splits[:, 0] = self.columns[splits[:, 0]]
        return splits if depth else None

    def _features(self) -> Ints:
        """All features at first; then the most used, and the others by turns."""
        width = len(self.columns)
        if width <= _FEATURES_FOR_SPLITS or self._n_grown < 2:
            return np.arange(width)
        order, n_kept = np.argsort(-self._used, kind="stable"), _FEATURES_FOR_SPLITS // 2
        turns = (self._n_grown * n_kept + np.arange(n_kept)) % (width - n_kept)
        return np.concatenate([order[:n_kept], order[n_kept:][turns]])

    def boost(self, residuals: Floats, boosting: Boosting) -> tuple[ObliviousTrees, Floats]:
        """Trees that fit `residuals` under Huber's loss, and each row's out-of-fold prediction."""
        most_trees, rate, smoothing = boosting
        cap = 2 * nearest_quantile(np.abs(residuals), 0.95)
        left = np.tile(residuals.astype(np.float32), (N_FOLDS, 1))
        before = left[0].copy()
        targets = before.clip(-cap, cap)
        splits: list[Ints] = []
        values, failures = [], 0
        while len(splits) < most_trees and failures < min(self._n_windows + 1, 3) and cap > 0:
            if (tree := self.grow(targets, smoothing)) is None:
                failures += 1
                continue
            splits.append(tree)
            values.append(np.empty((N_FOLDS, N_LEAVES), np.float32))
            size = update_residuals(
                self.leaves, self.folds, self.withheld, cap, rate, smoothing, left, values[-1],
                targets,
            )  # fmt: skip
            cap = min(cap, max(_CLIP * size, 0.9 * cap))
        after = left[self.folds, np.arange(len(before))]
        return ObliviousTrees.of(splits, values), (before - after).astype(float)
