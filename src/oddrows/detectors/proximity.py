"""Breiman's class-wise outlier measure, as a detector."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats, Ints, Ints32
from oddrows.detectors.core.assessment import Scored
from oddrows.detectors.core.parameters import FLAG, Accepted, whole
from oddrows.detectors.forest.given import GivenForestDetector
from oddrows.detectors.forest.growth import FittedForest
from oddrows.detectors.forest.proximity_threshold import BREIMANS_THRESHOLD, automatic_threshold
from oddrows.errors import InputError
from oddrows.explain.evidence import Evidence
from oddrows.explain.findings import Finding
from oddrows.forests.growing import default_forest, grow_best, numeric_target
from oddrows.forests.libraries import unfrozen
from oddrows.methods.background.sample import N_SIMILAR
from oddrows.methods.forest.extremes import Extremes
from oddrows.methods.forest.measure import ClassScale
from oddrows.methods.forest.rescaling import Ranks, Standardised
from oddrows.methods.forest.squared_sums import SquaredProximities
from oddrows.methods.forest.votes import Votes
from oddrows.parsing.words import cell_text
from oddrows.preprocess.columns import Kind
from oddrows.preprocess.labels import NO_LABEL, UNSEEN_LABEL, check_label_count, match_classes
from oddrows.preprocess.rows import Rows
from oddrows.preprocess.training_set import TrainingSet
from oddrows.schema import Range, Saved, Shape, require


@dataclass(eq=False, repr=False)
class ProximityDetector(GivenForestDetector):
    """Rows that share few of a forest's leaves with the rest of their class.

    `raw(i)` is N over the sum of `prox(i, k)^2` for the rows k of i's class, i included, where
    `prox` is the share of trees in which two rows reach the same leaf. The score is
    `(raw - class median) / class MAD` (Breiman and Cutler, Random Forests). Without labels all rows
    form one class, and the forest learns to tell them from a copy with shuffled columns. With a
    numeric target they do too, and a regression forest is grown.

    With the default forest, a row with a far cell or with a label of its own gets the highest score
    that the formula could give. `LabelDetector` is far better at finding wrong labels and cells.

    Parameters
    ----------
    forest
        None for a random forest of 100 trees, or 100 shallow extra trees without labels; or an
        unfitted or fitted forest of your own.
    n_forests
        Grow this many, and keep the one with the best out-of-bag accuracy.
    out_of_bag
        Count only the trees in which both rows are out of bag, as R does.

    Attributes
    ----------
    raw_scores_
        The training rows' scores before they are centred and scaled.
    oob_accuracies_
        With `n_forests` above 1, each forest's out-of-bag accuracy.
    classes_, forest_, leaves_
        As in `ForestDetector`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[20] = 2
    >>> int(ProximityDetector().fit(X, y).outlier_scores_.argmax())
    20
    """

    n_forests: int = 1
    out_of_bag: bool = False

    _accepted: ClassVar[Accepted] = {"n_forests": (whole(1),), "out_of_bag": (FLAG,)}
    saved: ClassVar[Saved] = {
        "_votes": Votes,
        "_raw": Annotated[Floats, Shape("rows"), Range(above=0)],
        "_in_bag": Annotated[Bools | None, Shape("rows", "trees")],
        "_accuracies": Annotated[Floats | None, Shape("forests")],
        "_extremes": Extremes | None,
    }

    @property
    def oob_accuracies_(self) -> Floats:
        if self._accuracies is None:
            raise AttributeError("It grew only one forest.")
        return self._accuracies

    @cached_property
    def raw_scores_(self) -> Floats:
        self._check_fitted()
        return self._for_training_table(self._raw.copy())

    def _training_set(self, X: Any, y: Any) -> TrainingSet:
        """A numeric target only grows the forest, and leaves all rows in one class."""
        training = super()._training_set(X, y)
        self._target = numeric_target(training.labels, unfrozen(self.forest))
        if self._target is None:
            return training
        check_label_count(self._target, len(training.table))
        return training._replace(labels=None)

    def _targets(self) -> tuple[Bools, NDArray[Any] | None, NDArray[Any] | None]:
        if self._row_targets is None:
            return super()._targets()
        return ~np.isnan(self._row_targets), self._row_targets, None

    def _grow_default(self, order: Ints) -> tuple[FittedForest, Ints]:
        has_target, targets, classes = self._targets()
        model = default_forest(int(has_target.sum()), targets is not None, classes)
        return self._grow(model, Standardised.of if targets is None else Ranks.of, order)

    def _fit_estimator(self, model: Any, inputs: Any, targets: Ints) -> Any:
        if self.n_forests == 1:
            return super()._fit_estimator(model, inputs, targets)
        self._accuracies: Floats | None
        best, self._accuracies = grow_best(model, inputs, targets, self.n_forests)
        return best

    def _fit(self, rows: Rows) -> Scored:
        if self.n_forests > 1 and self._is_given_fitted:
            raise InputError(
                "n_forests needs an unfitted forest to grow. Pass one, or leave it at 1."
            )
        self._accuracies = self._inputs = None
        self._row_targets = None if self._target is None else self._target[rows.positions]
        self._store_rows(rows._replace(values=rows.values.copy()))
        labels, order = self._training.labels, self._random_order()
        self._note_tiny_classes(np.bincount(labels[labels >= 0], minlength=self._n_classes))
        self._extremes: Extremes | None = None
        if self.forest is None:
            fitted, places = self._grow_default(order)
            is_number = np.array([column.kind == Kind.NUMBER for column in self.columns_])
            self._extremes = Extremes.fit(rows.observed, is_number, labels, order)
        else:
            fitted, places = self._given_forest(np.arange(len(order)))
        self._trees, self.forest_ = fitted.trees, fitted.model
        leaves = self._leaves(rows)
        self._votes = self._read_votes(fitted, leaves)
        self._in_bag = fitted.in_bag(places) if self.out_of_bag else None
        if self.out_of_bag and self._in_bag is None:
            raise InputError(
                "out_of_bag needs a forest that draws bootstrap samples, such as scikit-learn's "
                "RandomForestClassifier; if it is fitted, also its training rows in their order."
            )
        self._store_rows(self._rows._replace(labels=self._judged_classes(rows, leaves)))
        self._index_rows(order, leaves)
        self._set_raw_scores(len(leaves) / self._squares.own_sums(self.n_jobs))
        return Scored(self._scaled(rows, self._raw, self._training.labels))

    def _score(self, rows: Rows, new: bool) -> Scored:
        leaves = self._leaves(rows)
        classes = self._judged_classes(rows, leaves)
        selves = self._equal_references(rows, classes, new)
        raw = self._raw[self._references[selves]]
        fresh = (selves < 0) | (self._neighbourhoods.labels[selves] != classes)
        if fresh.any():
            sums = self._squares.new_sums(leaves[fresh], classes[fresh], self.n_jobs)
            raw[fresh] = len(self._raw) / sums
        return Scored(self._scaled(rows, raw, classes))

    def _automatic_threshold(self, scores: Floats) -> float:
        """Copies of a row count once."""
        rows = self._references[self._lookup.distinct()]
        classes, sums = self._training.labels[rows], len(self._raw) / self._raw[rows]

        def count_agreeing(some: Ints) -> Ints:
            closest = self._closest(self._rows.take(rows[some]), False, N_SIMILAR)
            agrees = self._neighbourhoods.labels[closest] == classes[some, None]
            return (agrees | (closest < 0)).sum(axis=1)

        return automatic_threshold(scores[rows], sums, classes, self._highest, count_agreeing)

    def _judged_classes(self, rows: Rows, leaves: Ints32) -> Ints:
        """Each row's label or, where it has none, the class that the forest predicts."""
        classes = self._labels_of(rows).copy()
        if (unlabelled := classes == NO_LABEL).any():
            classes[unlabelled] = self._votes.predict(self._trees, leaves[unlabelled], self.n_jobs)
        return classes

    def _set_raw_scores(self, raw: Floats) -> None:
        classes = self._training.labels
        self._raw, self._scale = raw, ClassScale.fit(raw, classes)
        lone = self._extremes.lone_classes if self._extremes else ()
        self._scaled_classes = known = np.setdiff1d(classes, lone)
        without_neighbours = self._scale.apply(np.full(len(known), len(raw)), known)
        self._highest = without_neighbours.max(initial=2 * BREIMANS_THRESHOLD)

    def _scaled(self, rows: Rows, raw: Floats, classes: Ints) -> Floats:
        """A far row, or one with no class to be compared with, gets at least the highest score."""
        known = np.isin(classes, self._scaled_classes, kind="table")
        scores = np.where(known, self._scale.apply(raw, classes * known), self._highest)
        excess = self._excess(rows)
        return np.where(excess > 0, self._highest * (1 + excess), scores)

    def _excess(self, rows: Rows) -> Floats:
        if self._extremes is None:
            return np.zeros(len(rows.values))
        return self._extremes.excess(rows.observed)

    def _index_rows(self, order: Ints, leaves: Ints32) -> None:
        sizes, classes = self._trees.sizes, self._training.labels
        self._squares = SquaredProximities(leaves, sizes, classes, self._in_bag, self.n_jobs)
        self._index_references(order, leaves[order])

    def _read_votes(self, fitted: FittedForest, leaves: Ints32) -> Votes:
        """The forest's own votes if it predicts our classes; else those of each leaf's rows."""
        theirs, labels = getattr(self.forest_, "classes_", None), self._training.labels
        ours = np.unique(labels[labels >= 0])
        if self._is_given_fitted and theirs is not None and hasattr(self, "classes_"):
            ours = match_classes(theirs, self.classes_)
            if ours.min() < 0 and np.array_equal(theirs, np.arange(self._n_classes)):
                ours = np.arange(self._n_classes)  # XGBoost knows classes only by their codes
        is_ours = theirs is not None and len(np.unique(ours)) == len(theirs) and ours.min() >= 0
        if not is_ours or fitted.source is None or fitted.has_split is None:
            return Votes.of_rows(self._trees, leaves, labels, self._n_classes)
        trees, _, baseline, _ = fitted.source
        return Votes.of_trees(trees, fitted.has_split, baseline, ours, self._n_classes)

    def _closest(self, rows: Rows, new: bool, count: int) -> Ints:
        labels = self._labels_of(rows)
        selves = self._equal_references(rows, labels, new)
        return self._neighbours(self._leaves(rows), selves, labels, count).rows

    def _faults(self, rows: Rows, new: bool) -> list[Finding]:
        """The labels that their closest rows outvote."""
        if self._n_classes == 1:
            return []
        labels = self._labels_of(rows)
        closest = self._closest_ordinary(self._closest(rows, new, 2 * N_SIMILAR))
        theirs = np.where(closest >= 0, self._training.labels[closest], NO_LABEL)
        votes = ((theirs[:, :, None] == theirs[:, None]) & (theirs >= 0)[:, None]).sum(axis=2)
        winners = theirs[np.arange(len(theirs)), votes.argmax(axis=1)].clip(0)
        outvoted = votes.max(axis=1) > (theirs == labels[:, None]).sum(axis=1)
        outvoted &= (labels != NO_LABEL) & (self._excess(rows) == 0)
        disputed = np.flatnonzero(outvoted | (labels == UNSEEN_LABEL))
        return [
            self._label_finding(i, labels[i], winners[i], closest[i]) for i in disputed.tolist()
        ]

    def _evidence(self, rows: Rows, new: bool) -> Evidence:
        evidence, findings = super()._evidence(rows, new), []
        if self._n_classes > 1:
            classes = self._judged_classes(rows, self._leaves(rows))
            is_high = (self._score(rows, new).scores > BREIMANS_THRESHOLD) & (classes >= 0)
            for i in np.flatnonzero(is_high & (self._excess(rows) == 0)).tolist():
                name = cell_text(self.classes_[classes[i]])
                cause = f"the forest seldom groups it with other {name} rows"
                findings += [Finding(i, "rare", cause=cause, reason=cause), Finding(i, "rare")]
        return evidence._replace(findings=findings)

    def _restored(self) -> None:
        super()._restored()
        require(self._training.labels.min() >= 0, "every row has a class")
        require(len(self._votes.starts) == len(self._trees.nodes) + 1, "every node has its votes")
        require(len(self._votes.baseline) == self._n_classes, "every class has its votes")
        self._index_rows(self._random_order(), self._leaves(self._rows))
        self._set_raw_scores(self._raw)
