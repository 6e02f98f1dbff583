"""The base class of the detectors that judge rows by the leaves that they share."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints, Ints32
from oddrows.detectors.core.detector import Detector
from oddrows.detectors.core.parameters import Accepted, Rule
from oddrows.detectors.core.pictures import Pictures
from oddrows.errors import InputError
from oddrows.explain.findings import Finding
from oddrows.forests.growing import grow, write_back
from oddrows.forests.inputs import ForestInputs, forest_column_names
from oddrows.forests.leaves import is_fitted, library_of, thawed
from oddrows.forests.reading import Forest, double_thresholds, read_forest
from oddrows.kernels.forest.tree_walk import COLUMN
from oddrows.kernels.pool import thread_count
from oddrows.methods.background import N_SIMILAR
from oddrows.methods.forest.labels import TINY_CLASS
from oddrows.methods.forest.neighbourhoods import Neighbourhoods
from oddrows.methods.forest.rescaling import (
    Ranks,
    Standardised,
    fits_float32,
    with_shuffled_copy,
)
from oddrows.methods.forest.trees import Trees
from oddrows.methods.points import RowLookup
from oddrows.parsing.words import cell_text
from oddrows.preprocess.encoder import Encoded, Encoder
from oddrows.preprocess.labels import NO_LABEL, UNSEEN_LABEL
from oddrows.preprocess.rows import Rows
from oddrows.schema import Range, Saved, Shape, require
from oddrows.table.table import Table, as_table
from oddrows.text import counted, listed

# A default tree draws at most this many rows, and fewer with many classes, for each of which
# scikit-learn keeps a number in every node.
_MOST_ROWS_DRAWN = 100_000
_MOST_ROWS_TIMES_CLASSES = 2_000_000
_CELLS_WORTH_THREADS = 20_000


class FittedForest(NamedTuple):
    """What `_fit_forest` knows besides what it keeps."""

    #: The library's forest, all its trees, and which of those are used.
    forest: Forest
    used: Bools
    #: The class codes that it was grown to tell apart; None if it was fitted elsewhere.
    classes: Ints | None
    #: Each row's place among those that it was grown on, or -1.
    places: Ints
    leaves: Ints32


class TrainingRows(NamedTuple):
    values: Annotated[Floats, Shape("rows", "columns")]
    missing: Annotated[Bools | None, Shape("rows", "columns")]
    labels: Annotated[Ints, Shape("rows"), Range(NO_LABEL)]


@dataclass(eq=False, repr=False)
class ForestDetector(Detector):
    """A detector built on a forest.

    Parameters
    ----------
    forest
        None for the method's own forest. An unfitted scikit-learn, XGBoost or LightGBM estimator
        is cloned and fitted. A fitted one is used as it is, and needs its own columns.

    Attributes
    ----------
    classes_
        The sorted classes, if `fit` was given labels.
    forest_
        The fitted forest. A detector from a model file has its trees as plain arrays instead,
        which `forest_leaves` also takes.
    leaves_
        The leaf that each training row reaches in each tree that splits; -1 for an unscored row.
    """

    forest: Any = None

    uses_labels: ClassVar[bool] = True
    _in_sample: ClassVar[bool] = True
    #: The form, free of units, in which the method's own forest sees the columns.
    _rescaling: ClassVar[type[Ranks | Standardised]]
    _accepted: ClassVar[Accepted] = {
        "forest": (
            None,
            Rule(
                "a scikit-learn, XGBoost or LightGBM estimator",
                lambda forest: hasattr(forest, "get_params") and not isinstance(forest, type),
            ),
        )
    }

    saved: ClassVar[Saved] = {
        "_trees": Trees,
        "_inputs": ForestInputs | None,
        "_training": TrainingRows,
    }

    @abstractmethod
    def _default_forest(self, n_rows: int) -> Any:
        """An unfitted scikit-learn forest."""

    @cached_property
    def leaves_(self) -> Ints:
        self._check_fitted()
        return self._all_leaves(self._rows, len(self.outlier_scores_))

    def leaves(self, X: Any) -> Ints:
        """The leaves of any rows `X`: n x T, in the form of `leaves_`."""
        table = as_table(X)
        rows = self._preprocessor.rows(self.encode(table), None, None, self.n_jobs)
        return self._all_leaves(rows, len(table))

    def _all_leaves(self, rows: Rows, n_rows: int) -> Ints:
        leaves = np.full((n_rows, len(self._trees.roots)), -1)
        leaves[rows.positions] = self._leaves(rows)
        return leaves

    @property
    def _n_classes(self) -> int:
        return len(getattr(self, "classes_", [None]))

    @property
    def _is_given_fitted(self) -> bool:
        return self.forest is not None and is_fitted(thawed(self.forest))

    # Getting a forest

    def _fit_encoder(self, table: Table) -> tuple[Encoder, Encoded]:
        if hasattr(thawed(self.forest), "steps"):
            raise InputError(
                "forest must be the forest itself, not a pipeline. Pass pipeline[-1] with the rows "
                "pipeline[:-1].transform(X), or use outlier_measure(forest_leaves(pipeline, X), y)."
            )
        if not self._is_given_fitted:
            return super()._fit_encoder(table)
        forest, self._table_length = thawed(self.forest), len(table)
        names = self._forest_names = forest_column_names(forest, table)
        chosen = self.columns if names is None else names
        encoder, encoded = Encoder.fit(table, self.kinds, chosen, self.ignore, keep_constant=True)
        if len(encoder.columns) != forest.n_features_in_:
            raise InputError(
                f"The forest was fitted on {counted(forest.n_features_in_, 'column')}, but the "
                f"table has {len(encoder.columns):,} to score. Give the same columns, or an "
                "unfitted forest."
            )
        return encoder, encoded

    def _fit_forest(self, rows: Rows) -> FittedForest:
        """Get the forest, hold its trees as arrays, and keep the training rows."""
        self._store_rows(rows._replace(values=rows.values.copy(), labels=self._labels_of(rows)))
        labels = self._effective_labels
        self._note_tiny_classes()
        self._inputs: ForestInputs | None = None
        classes, places = None, rows.positions
        if self._is_given_fitted:
            self.forest_ = thawed(self.forest)
            forest, changed = read_forest(self.forest_), np.zeros(len(self.columns_), bool)
            self._inputs = ForestInputs.match(self._forest_names, self.columns_, forest.categories)
        else:
            classes = np.unique(labels[labels >= 0])
            grown_on = (labels >= 0) | (len(classes) < 2)
            places = np.where(grown_on, grown_on.cumsum() - 1, -1)
            forest, changed = self._grow(rows.values[grown_on], labels[grown_on], classes)

        used = np.array([tree.splits for tree in forest.trees])
        used |= not used.any()
        if self.forest is not None and not used.all():
            self.notes_.append(
                f"Left out {(~used).sum():,} of the {len(used):,} trees for having a single leaf, "
                "which would make all rows neighbours."
            )
        self._trees = Trees.join([forest.trees[t] for t in np.flatnonzero(used)])
        if forest.rounds and not changed.all():
            rounded = ~changed[self._trees.nodes[:, COLUMN]]
            self._trees.thresholds[rounded] = double_thresholds(self._trees.thresholds[rounded])
        return FittedForest(forest, used, classes, places, self._leaves(rows))

    def _grow(self, values: Floats, labels: Ints, classes: Ints) -> tuple[Forest, Bools]:
        """Grow `forest_`, and give its trees and the columns that it saw in another form."""
        from sklearn.base import is_classifier, is_regressor

        model = self._unfitted_forest(values, classes)
        # A user's forest gets the columns as they are, unless float32 would spoil them.
        changed = ~fits_float32(values) | (self.forest is None)
        view = (
            self._rescaling.of(values, self.n_jobs)
            if self.forest is None
            else Standardised.of(values, self.n_jobs, changed)
        )
        inputs, targets = view.values, np.searchsorted(classes, labels)
        if len(classes) < 2 and (is_classifier(model) or is_regressor(model)):
            inputs, targets = with_shuffled_copy(inputs, np.random.default_rng(self.random_state))
        self.forest_ = self._fit_estimator(model, inputs, targets)
        forest = read_forest(self.forest_)
        for tree in forest.trees:
            view.restore_units(tree)
        if library_of(model) == "scikit-learn":
            is_named = is_classifier(model) and len(classes) > 1
            write_back(self.forest_, forest.trees, self.classes_[classes] if is_named else None)
        elif changed.any():
            names = listed([self.columns_[j].name for j in np.flatnonzero(changed)])
            self.notes_.append(f"The forest got {names} standardised, as float32 is too coarse.")
        return forest, changed

    def _unfitted_forest(self, values: Floats, classes: Ints) -> Any:
        from sklearn.base import clone

        model = self._default_forest(len(values)) if self.forest is None else clone(self.forest)
        most = min(_MOST_ROWS_DRAWN, _MOST_ROWS_TIMES_CLASSES // max(len(classes), 2))
        if self.forest is None and len(values) > most:
            model.set_params(max_samples=most)
        threads = thread_count(self.n_jobs) if values.size > _CELLS_WORTH_THREADS else 1
        given = model.get_params(deep=False)
        for name, value in [("random_state", self.random_state), ("n_jobs", threads)]:
            if given.get(name, ...) is None:
                model.set_params(**{name: value})
        if isinstance(weights := given.get("class_weight"), dict) and len(classes) > 1:
            names = self.classes_[classes].tolist()
            model.set_params(class_weight={c: weights.get(name, 1) for c, name in enumerate(names)})
        return model

    def _fit_estimator(self, model: Any, inputs: Any, targets: Ints) -> Any:
        return grow(model, inputs, targets)

    def _read_in_bag(self, fitted: FittedForest, places: Ints) -> Bools | None:
        """Which trees drew the rows at these `places`; None if the forest cannot say."""
        if not getattr(self.forest_, "bootstrap", False):
            return None
        samples = self.forest_.estimators_samples_
        if self._is_given_fitted:
            drew_all = self.forest_.max_samples is None
            highest, n_drawn = max(sample.max() for sample in samples), len(samples[0])
            if highest >= self._table_length or (drew_all and n_drawn != self._table_length):
                return None
        drawn = [np.isin(places, samples[t], kind="table") for t in np.flatnonzero(fitted.used)]
        return np.column_stack(drawn)

    def _class_counts(self) -> Ints:
        labels = self._effective_labels
        return np.bincount(labels[labels >= 0], minlength=self._n_classes)

    def _note_tiny_classes(self) -> None:
        counts = self._class_counts()
        tiny = np.flatnonzero(counts < TINY_CLASS)
        if self._n_classes > 1 and len(tiny):
            sizes = listed([f"{self.classes_[c]} ({counted(counts[c], 'row')})" for c in tiny])
            self.notes_.append(f"A tiny class gives little to judge its rows by: {sizes}.")

    # Rows and their leaves

    def _store_rows(self, rows: Rows) -> None:
        self._rows, self._lookup = rows, RowLookup(rows.observed, self._labels_of(rows))
        self._training = TrainingRows(rows.values, rows.missing, self._labels_of(rows))
        #: The labels that are evidence: `NO_LABEL` for a row that is none.
        self._effective_labels = self._labels_of(rows)
        vars(self).pop("_neighbourhoods", None)

    @cached_property
    def _neighbourhoods(self) -> Neighbourhoods:
        return self._index_neighbourhoods(self._leaves(self._rows))

    def _index_neighbourhoods(self, leaves: Ints32) -> Neighbourhoods:
        return Neighbourhoods(leaves, self._trees.sizes, self._effective_labels, self.n_jobs)

    def _labels_of(self, rows: Rows) -> Ints:
        """Class codes. To a detector that knows no classes, all rows are of one."""
        if rows.labels is not None:
            return rows.labels
        return np.full(len(rows.values), NO_LABEL if hasattr(self, "classes_") else 0)

    def _leaves(self, rows: Rows) -> Ints32:
        values = rows.values if self._inputs is None else self._inputs.apply(rows.observed)
        return self._trees.walk(values, self.n_jobs)

    def _selves(self, rows: Rows, labels: Ints, new: bool) -> Ints:
        """The training row that each row equals, or -1."""
        return np.full(len(labels), -1) if new else self._lookup.find(rows.observed, labels)

    # Explaining

    def _closest_ordinary(self, candidates: Ints) -> Ints:
        """Of each row's neighbours, the closest few that are not flagged; -1 for too few."""
        ordinary = (candidates >= 0) & ~self.is_outlier_[self._rows.positions[candidates]]
        ordinary |= (candidates >= 0) & ~ordinary.any(axis=1, keepdims=True)
        first = np.argsort(~ordinary, axis=1, kind="stable")[:, :N_SIMILAR]
        return np.take_along_axis(np.where(ordinary, candidates, -1), first, axis=1)

    def _label_finding(self, row: int, label: int, rival: int, closest: Ints) -> Finding:
        given = "a new label" if label == UNSEEN_LABEL else self.classes_[label]
        suggested = cell_text(self.classes_.tolist()[rival])
        cause = f"no label, like {suggested}" if label == NO_LABEL else f"{given} for {suggested}"
        reason = self._label_explanation(label, rival, closest)
        return Finding(row, "label", cause=cause, reason=reason, suggested=suggested)

    def _label_explanation(self, label: int, rival: int, closest: Ints) -> str:
        """Such as "labelled versicolor, but 9 of its 10 closest rows are virginica"."""
        around = self._labels_of(self._rows)[closest[closest >= 0]]
        agreeing, name = int((around == rival).sum()), self.classes_[rival]
        seems = f"it is more like the {name} rows"
        if agreeing > max(1, len(around) / 3):
            share = "all" if agreeing == len(around) else agreeing
            seems = f"{share} of its {len(around)} closest rows are {name}"
        if label == UNSEEN_LABEL:
            return f"no training row has its label; {seems}"
        return f"labelled {self.classes_[label]}, but {seems}"

    def _restored(self) -> None:
        values, missing, labels = self._training
        positions = np.flatnonzero(~np.isnan(self.outlier_scores_))
        require(len(values) == len(positions), "each scored row is saved")
        require(labels.max() < self._n_classes, "labels are known classes")
        require(self._trees.nodes[:, COLUMN].max() < len(self.columns_), "trees test known columns")
        self.forest_ = self._trees
        self._store_rows(Rows(values, missing, labels, positions))

    pictures = Pictures(leaves=lambda detector, table: detector.leaves(table))
