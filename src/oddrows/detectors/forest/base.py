"""The base class of the detectors that judge rows by the leaves that they share."""

from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints, Ints32
from oddrows.detectors.core.assessment import among_all_rows
from oddrows.detectors.core.detector import Detector
from oddrows.detectors.core.pictures import Pictures
from oddrows.detectors.forest.prototypes import Prototype, prototypes_of
from oddrows.explain.findings import Finding
from oddrows.explain.labels import label_finding
from oddrows.forests.inputs import ForestInputs
from oddrows.kernels.forest.tree_walk import COLUMN
from oddrows.methods.background.sample import N_SIMILAR
from oddrows.methods.forest.neighbourhoods import ForestNeighbours, LeafNeighbourhoods
from oddrows.methods.forest.trees import Trees
from oddrows.methods.labels.model import TINY_CLASS
from oddrows.methods.labels.training_rows import with_every_class
from oddrows.methods.points import RowLookup
from oddrows.methods.sampling import sample_in_any_units
from oddrows.parsing.words import cell_text
from oddrows.preprocess.labels import NO_LABEL
from oddrows.preprocess.rows import Rows
from oddrows.schema import Range, Saved, Shape, require
from oddrows.table.adapters import as_table
from oddrows.text import counted, listed

_ROWS_FOR_PROTOTYPES, _TREES_FOR_PROTOTYPES = 2_000, 100


class TrainingRows(NamedTuple):
    values: Annotated[Floats, Shape("rows", "columns")]
    missing: Annotated[Bools | None, Shape("rows", "columns")]
    labels: Annotated[Ints, Shape("rows"), Range(NO_LABEL)]
    cleared: Annotated[Bools | None, Shape("rows", "columns")] = None


class ForestDetector(Detector):
    """A detector that keeps its training rows, and trees that give each row its neighbours.

    Attributes
    ----------
    classes_
        The sorted classes, if `fit` was given labels.
    forest_
        The fitted forest. The label check's own, and any from a model file, is its trees as plain
        arrays, which `forest_leaves` also takes.
    leaves_
        The leaf that each training row reaches in each tree that splits; -1 for an unscored row.
    """

    _trees: Trees
    #: How the columns are given to a forest that was fitted elsewhere.
    _inputs: ForestInputs | None

    uses_labels: ClassVar[bool] = True
    _in_sample: ClassVar[bool] = True
    _is_slow: ClassVar[bool] = True

    saved: ClassVar[Saved] = {
        "_trees": Trees,
        "_inputs": ForestInputs | None,
        "_training": TrainingRows,
    }

    @cached_property
    def leaves_(self) -> Ints:
        self._check_fitted()
        return self._for_training_table(self._leaves(self._rows).astype(np.int64))

    def leaves(self, X: Any) -> Ints:
        """The leaves of any rows `X`: n x T, in the form of `leaves_`."""
        table = as_table(X)
        rows = self._preprocessor.rows(self.encode(table), None, None, self.n_jobs)
        return among_all_rows(self._leaves(rows).astype(np.int64), rows.positions, len(table))

    def _for_training_table(self, results: Any) -> Any:
        return among_all_rows(results, self._rows.positions, len(self.outlier_scores_))

    def prototypes(self, n_prototypes: int = 1, n_neighbors: int = 20) -> list[Prototype]:
        """Typical rows of each class, as `oddrows.prototypes` gives them; none without classes.

        They are found among 2,000 training rows, topped up to 64 of each class, with 100 trees.
        """
        self._check_fitted()
        if not hasattr(self, "classes_"):
            return []
        labels, order = self._training.labels, self._references
        sample = order[with_every_class(labels[order], _ROWS_FOR_PROTOTYPES)]
        rows = self._rows.take(sample[self._is_ordinary[self._rows.positions[sample]]])
        if not len(rows.values):
            return []
        leaves, names = self._leaves(rows)[:, :_TREES_FOR_PROTOTYPES], self.classes_.tolist()
        found = prototypes_of(
            rows, leaves, self.columns_, names, n_prototypes, n_neighbors, self.n_jobs
        )
        if (places := self.sample_positions_) is None:
            return found
        return [each._replace(rows=tuple(places[list(each.rows)].tolist())) for each in found]

    @property
    def _n_classes(self) -> int:
        return len(getattr(self, "classes_", [None]))

    def _note_tiny_classes(self, counts: Ints) -> None:
        tiny = np.flatnonzero(counts < TINY_CLASS)
        if self._n_classes > 1 and len(tiny):
            names = [*map(cell_text, self.classes_)]
            sizes = listed([f"{names[c]} ({counted(counts[c], 'row')})" for c in tiny])
            self.notes_.append(f"A tiny class gives little to judge its rows by: {sizes}.")

    def _store_rows(self, rows: Rows) -> None:
        labels = self._labels_of(rows)
        self._rows = rows._replace(labels=labels, check_log_odds=None)
        self._training = TrainingRows(rows.values, rows.missing, labels, rows.cleared)

    def _random_order(self) -> Ints:
        """The stored rows in a random order that neither their own order nor their units change."""
        labelled = np.column_stack([self._rows.observed, self._training.labels])
        return sample_in_any_units(labelled, len(labelled), self.random_state)

    def _index_references(self, references: Ints, leaves: Ints32 | None = None) -> None:
        """Make these of the stored rows, which come in random order, the possible neighbours."""
        known = self._rows.take(references)
        leaves, labels = self._leaves(known) if leaves is None else leaves, self._labels_of(known)
        self._references, self._lookup = references, RowLookup(known.observed, labels)
        sizes, n_classes = self._trees.sizes, self._n_classes
        self._neighbourhoods = LeafNeighbourhoods(leaves, sizes, labels, n_classes, self.n_jobs)

    def _labels_of(self, rows: Rows) -> Ints:
        """Class codes. To a detector that knows no classes, all rows are of one."""
        if rows.labels is not None:
            return rows.labels
        return np.full(len(rows.values), NO_LABEL if hasattr(self, "classes_") else 0)

    def _leaves(self, rows: Rows, trees: Trees | None = None) -> Ints32:
        values = rows.values if self._inputs is None else self._inputs.apply(rows.observed)
        return (trees or self._trees).walk(values, self.n_jobs)

    def _equal_references(self, rows: Rows, labels: Ints, new: bool) -> Ints:
        """For each row, the position of a reference row that equals it, or -1."""
        return np.full(len(labels), -1) if new else self._lookup.find(rows.observed, labels)

    def _neighbours(self, leaves: Ints32, selves: Ints, labels: Ints, k: int) -> ForestNeighbours:
        return self._neighbourhoods.find(leaves, selves, labels, k, self.n_jobs)

    def _closest_ordinary(self, neighbours: Ints) -> Ints:
        """Of each row's neighbours, the closest ordinary ones as stored rows; -1 for too few."""
        rows = self._references[neighbours]
        ordinary = (neighbours >= 0) & self._is_ordinary[self._rows.positions[rows]]
        ordinary |= (neighbours >= 0) & ~ordinary.any(axis=1, keepdims=True)
        first = np.argsort(~ordinary, axis=1, kind="stable")[:, :N_SIMILAR]
        return np.take_along_axis(np.where(ordinary, rows, -1), first, axis=1)

    def _label_finding(self, row: int, label: int, likeliest: int, closest: Ints) -> Finding:
        assert self._preprocessor.classes
        closest_labels = self._training.labels[closest[closest >= 0]]
        return label_finding(row, label, likeliest, closest_labels, self._preprocessor.classes)

    def _restored(self) -> None:
        values, missing, labels, cleared = self._training
        positions = np.flatnonzero(~np.isnan(self.outlier_scores_))
        require(len(values) == len(positions), "each scored row is saved")
        require(labels.max() < self._n_classes, "labels are known classes")
        require(self._trees.nodes[:, COLUMN].max() < len(self.columns_), "trees test known columns")
        self.forest_ = self._trees
        self._store_rows(Rows(values, missing, labels, positions, cleared=cleared))

    pictures = Pictures(leaves=lambda detector, table: detector.leaves(table))
