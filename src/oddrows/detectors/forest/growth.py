"""Getting a detector its forest: from a library, fitted or not, or of our own extra trees."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats, Ints
from oddrows.forests.growing import write_back
from oddrows.forests.libraries import library_of
from oddrows.forests.reading import (
    ROWS_CHECKED,
    Forest,
    check_leaves,
    double_thresholds,
    read_forest,
)
from oddrows.kernels.forest.tree_walk import COLUMN
from oddrows.kernels.pool import thread_count
from oddrows.methods.forest.extra_trees import grow_extra_trees
from oddrows.methods.forest.rescaling import Ranks, Standardised, fits_float32
from oddrows.methods.forest.trees import Trees
from oddrows.methods.subsets import spaced

_CELLS_WORTH_THREADS = 20_000


class FittedForest(NamedTuple):
    #: The trees that split, with thresholds in the columns' own units.
    trees: Trees
    #: The library's model, or the trees again.
    model: Any
    #: Gives n x T: which trees drew the rows at these places among those that it was grown on,
    #: or None if the forest cannot say.
    in_bag: Callable[[Ints], Bools | None]
    #: A library's own trees, and which of them split.
    source: Forest | None = None
    has_split: Bools | None = None

    @classmethod
    def of(cls, model: Any, forest: Forest, in_float32: Bools, n_rows: int) -> FittedForest:
        """From a library's model, which saw `n_rows` rows.

        The columns marked `in_float32` are rounded as the library rounds them.
        """
        has_split = np.array([tree.has_split for tree in forest.trees])
        has_split |= not has_split.any()
        trees = Trees.join([forest.trees[t] for t in np.flatnonzero(has_split)])
        if forest.uses_float32:
            rounded = in_float32[trees.nodes[:, COLUMN]]
            trees.thresholds[rounded] = double_thresholds(trees.thresholds[rounded])

        def in_bag(places: Ints) -> Bools | None:
            samples = model.estimators_samples_
            highest, drew_all = max(map(np.max, samples)), model.max_samples is None
            if highest >= n_rows or (drew_all and len(samples[0]) != n_rows):
                return None
            drawn = (np.isin(places, samples[t], kind="table") for t in np.flatnonzero(has_split))
            return np.column_stack(list(drawn))

        has_bags = getattr(model, "bootstrap", False)
        return cls(trees, model, in_bag if has_bags else lambda _: None, forest, has_split)

    @classmethod
    def of_extra_trees(
        cls, values: Floats, labels: Ints, n_trees: int, seed: int | None, n_jobs: int | None
    ) -> FittedForest:
        """With fewer than two classes, the trees tell the rows from a shuffled copy."""
        rescaled = Standardised.of(values, n_jobs)
        inputs = rescaled.values
        if len(np.unique(labels[labels >= 0])) < 2:
            inputs, labels = _with_shuffled_copy(inputs, seed)
        trees, in_bag = grow_extra_trees(inputs, labels, n_trees, seed, n_jobs)
        trees.thresholds[:] = rescaled.in_units(trees.nodes[:, COLUMN], trees.thresholds)
        return cls(trees, trees, in_bag.__getitem__)

    @classmethod
    def grow(
        cls,
        model: Any,
        values: Floats,
        rescale: Callable[[Floats, int | None], Ranks | Standardised],
        targets: NDArray[Any] | None,
        classes: NDArray[Any] | None,
        fit: Callable[[Any, Any, Any], Any],
        seed: int | None,
        n_jobs: int | None,
    ) -> FittedForest:
        """Fit an unfitted model to `targets`: numbers, or positions in `classes`, or None."""
        from sklearn.base import is_classifier, is_regressor

        rescaled = rescale(values, n_jobs)
        inputs, given = rescaled.values, model.get_params(deep=False)
        threads = thread_count(n_jobs) if inputs.size > _CELLS_WORTH_THREADS else 1
        for name, value in [("random_state", seed), ("n_jobs", threads)]:
            if given.get(name, ...) is None:
                model.set_params(**{name: value})
        if isinstance(weights := given.get("class_weight"), dict) and classes is not None:
            by_code = {c: weights.get(name, 1) for c, name in enumerate(classes.tolist())}
            model.set_params(class_weight=by_code)
        if targets is None and (is_classifier(model) or is_regressor(model)):
            inputs, targets = _with_shuffled_copy(inputs, seed)
        model = fit(model, inputs, targets)
        forest = read_forest(model)
        if library_of(model) != "scikit-learn":
            sample = np.asarray(spaced(inputs, ROWS_CHECKED), np.float64)
            check_leaves(model, forest, sample, sample)
        for tree in forest.trees:
            nodes = np.flatnonzero(tree.left >= 0)
            tree.thresholds[nodes] = rescaled.in_units(tree.columns[nodes], tree.thresholds[nodes])
        if library_of(model) == "scikit-learn":
            write_back(model, forest.trees, classes if is_classifier(model) else None)
        return cls.of(model, forest, fits_float32(values), len(inputs))


def _with_shuffled_copy(values: NDArray[Any], seed: int | None) -> tuple[NDArray[Any], Ints]:
    """The rows as class 0 and, as class 1, a copy whose columns are shuffled independently."""
    shuffled = np.random.default_rng(seed).permuted(values, axis=0)
    return np.vstack([values, shuffled]), np.repeat([0, 1], len(values))
