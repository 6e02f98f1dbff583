"""Breiman's class-wise outlier measure, as a detector."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats, Ints, Ints32
from oddrows.detectors.core import thresholds
from oddrows.detectors.core.assessment import Scored
from oddrows.detectors.core.parameters import FLAG, Accepted, whole
from oddrows.detectors.forest.base import ForestDetector
from oddrows.detectors.forest.growth import FittedForest
from oddrows.errors import InputError
from oddrows.explain.evidence import Evidence
from oddrows.explain.findings import Finding
from oddrows.forests.growing import grow_best, numeric_target
from oddrows.forests.leaves import unfrozen
from oddrows.methods.background import N_SIMILAR
from oddrows.methods.forest.measure import ClassMeasure, ClassScale
from oddrows.methods.forest.rescaling import Ranks
from oddrows.methods.forest.trees import Votes
from oddrows.methods.ordered import group_quantiles
from oddrows.preprocess.labels import NO_LABEL, UNSEEN_LABEL, match_classes
from oddrows.preprocess.rows import Rows
from oddrows.preprocess.training_set import TrainingSet
from oddrows.schema import Range, Saved, Shape, require

# A default tree draws at most this many rows, and fewer with many classes, for each of which
# scikit-learn keeps a number in every node.
_MOST_ROWS_DRAWN = 100_000
_MOST_ROWS_TIMES_CLASSES = 2_000_000
_BREIMANS_THRESHOLD = 10.0
# A row is in a dense part if its squared proximities to its class add up to this many rows.
_DENSE_SUM = 10
# A row is isolated if that sum is this many times smaller than in most of its class.
_ISOLATION, _USUAL_SHARE = 10, 0.98
_TAIL_MULTIPLE = 2.0
# A row is misplaced if no more of its 10 closest rows than this are of its class.
_MOST_AGREEING = 2


@dataclass(eq=False, repr=False)
class ProximityDetector(ForestDetector):
    """Rows that share few of a forest's leaves with the rest of their class.

    `raw(i)` is N over the sum of `prox(i, k)^2` for the rows k of i's class, i included, where
    `prox` is the share of trees in which two rows reach the same leaf. The score is
    `(raw - class median) / class MAD` (Breiman and Cutler, Random Forests). Without labels all rows
    form one class, and the forest learns to tell them from a copy with shuffled columns. With a
    numeric target they do too, and a regression forest is grown.

    It is a weak finder of wrong labels and damaged cells beside `LabelDetector`, and without labels
    it is little better than chance.

    Parameters
    ----------
    forest
        None for a random forest of 100 trees; or an unfitted or fitted forest of your own.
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
    }

    @property
    def oob_accuracies_(self) -> Floats:
        if self._accuracies is None:
            raise AttributeError("It grew only one forest.")
        return self._accuracies

    @cached_property
    def raw_scores_(self) -> Floats:
        self._check_fitted()
        raw = np.full(len(self.outlier_scores_), np.nan)
        raw[self._rows.positions] = self._raw
        return raw

    def _training_set(self, X: Any, y: Any) -> TrainingSet:
        """A numeric target only grows the forest, and leaves all rows in one class."""
        training = super()._training_set(X, y)
        self._target = numeric_target(training.labels, unfrozen(self.forest))
        if self._target is None:
            return training
        if len(self._target) != len(training.table):
            raise InputError(
                f"There are {len(training.table):,} rows but {len(self._target):,} targets."
            )
        return training._replace(labels=None)

    def _targets(self) -> tuple[Bools, NDArray[Any] | None, NDArray[Any] | None]:
        if self._numbers is None:
            return super()._targets()
        return ~np.isnan(self._numbers), self._numbers, None

    def _default_forest(self) -> Any:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        most = min(_MOST_ROWS_DRAWN, _MOST_ROWS_TIMES_CLASSES // max(self._n_classes, 2))
        drawn = most if np.count_nonzero(self._training.labels >= 0) > most else None
        if self._numbers is None:
            return RandomForestClassifier(100, max_samples=drawn)
        # Breiman's settings for regression.
        return RandomForestRegressor(100, min_samples_leaf=5, max_features=1 / 3, max_samples=drawn)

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
        self._accuracies = self._numbers = self._inputs = None
        if self._target is not None:
            self._numbers = self._target[rows.positions]
        elif self._n_classes == 1:
            self.notes_.append(
                "Without classes, forest proximity misses most outliers, even far ones. Give a "
                "label, or use the default method."
            )
        self._store_rows(rows._replace(values=rows.values.copy()))
        labels, order = self._training.labels, self._shuffled()
        self._note_tiny_classes(np.bincount(labels[labels >= 0], minlength=self._n_classes))
        fitted, places = (
            self._grow(self._default_forest(), Ranks.of, order)
            if self.forest is None
            else self._given_forest(np.arange(len(order)))
        )
        self._adopt_forest(fitted)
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
        self._adopt_raw(self._measure.own_raw_scores(self.n_jobs))
        return Scored(self._normalised(self._raw, self._training.labels))

    def _score(self, rows: Rows, new: bool) -> Scored:
        leaves = self._leaves(rows)
        classes = self._judged_classes(rows, leaves)
        selves = self._selves(rows, classes, new)
        raw = self._raw[self._references[selves]]
        fresh = (selves < 0) | (self._neighbourhoods.labels[selves] != classes)
        if fresh.any():
            raw[fresh] = self._measure.new_raw_scores(leaves[fresh], classes[fresh], self.n_jobs)
        return Scored(self._normalised(raw, classes))

    def _automatic_threshold(self, scores: Floats) -> float:
        """Far out in the tail, or lower while the rows above it are isolated or misplaced.

        Clean rows' scores have a tail like a power law, so the scores alone allow only a high
        threshold. Copies of a row count once.
        """
        rows = self._references[self._lookup.distinct()]
        scores, raw, classes = scores[rows], self._raw[rows], self._training.labels[rows]
        usual = group_quantiles(raw, classes, classes.max() + 1, _USUAL_SHARE)[0]
        is_isolated = raw > _ISOLATION * usual[classes]
        is_dense = (raw < len(self._raw) / _DENSE_SUM) & ~is_isolated
        tail = np.sinh(thresholds.tail_threshold(np.arcsinh(scores), _TAIL_MULTIPLE))
        highest = thresholds.just_above(
            scores.max(where=is_dense, initial=max(tail, _BREIMANS_THRESHOLD))
        )
        if self._n_classes == 1:
            return highest
        highest = min(highest, -thresholds.just_above(-self._highest))
        if not len(high := np.flatnonzero(scores > _BREIMANS_THRESHOLD)):
            return highest
        high = high[np.argsort(-scores[high], kind="stable")]
        closest = self._closest(self._rows.take(rows[high]), False, N_SIMILAR)
        agrees = (self._neighbourhoods.labels[closest] == classes[high, None]) | (closest < 0)
        is_odd = is_isolated[high] | ((agrees.sum(axis=1) <= _MOST_AGREEING) & ~is_dense[high])
        # Each odd row above the threshold is a gain, and each other row an equal loss.
        count = np.append(0, np.cumsum(2 * is_odd - 1)).argmax()
        return min(
            highest, thresholds.just_above(np.append(scores[high], _BREIMANS_THRESHOLD)[count])
        )

    def _judged_classes(self, rows: Rows, leaves: Ints32) -> Ints:
        """Each row's label or, where it has none, the class that the forest predicts."""
        classes = self._labels_of(rows).copy()
        if (unlabelled := classes == NO_LABEL).any():
            classes[unlabelled] = self._votes.predict(self._trees, leaves[unlabelled], self.n_jobs)
        return classes

    def _adopt_raw(self, raw: Floats) -> None:
        self._raw, self._scale = raw, ClassScale.fit(raw, self._labels_of(self._rows))
        self._known = np.unique(self._labels_of(self._rows))
        alone = self._scale.apply(np.full(len(self._known), len(raw)), self._known)
        self._highest = alone.max(initial=2 * _BREIMANS_THRESHOLD)

    def _normalised(self, raw: Floats, classes: Ints) -> Floats:
        """A row of a class that no training row has gets the highest score that any row could."""
        known = np.isin(classes, self._known, kind="table")
        return np.where(known, self._scale.apply(raw, classes * known), self._highest)

    def _index_rows(self, order: Ints, leaves: Ints32) -> None:
        classes = self._training.labels
        self._measure = ClassMeasure(leaves, self._trees.sizes, classes, self._in_bag, self.n_jobs)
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
        if not is_ours or fitted.read is None or fitted.splits is None:
            return Votes.of_rows(self._trees, leaves, labels, self._n_classes)
        trees, _, baseline, _ = fitted.read
        return Votes.of_trees(trees, fitted.splits, baseline, ours, self._n_classes)

    def _closest(self, rows: Rows, new: bool, count: int) -> Ints:
        labels = self._labels_of(rows)
        selves = self._selves(rows, labels, new)
        return self._neighbourhoods.find(
            self._leaves(rows), selves, labels, count, self.n_jobs
        ).rows

    def _faults(self, rows: Rows, new: bool) -> list[Finding]:
        """The labels that their closest rows outvote."""
        if self._n_classes == 1:
            return []
        labels = self._labels_of(rows)
        closest = self._closest_ordinary(self._closest(rows, new, 2 * N_SIMILAR))
        around = np.where(closest >= 0, self._training.labels[closest], NO_LABEL)
        backing = ((around[:, :, None] == around[:, None]) & (around >= 0)[:, None]).sum(axis=2)
        rivals = around[np.arange(len(around)), backing.argmax(axis=1)].clip(0)
        outvoted = backing.max(axis=1) > (around == labels[:, None]).sum(axis=1)
        disputed = np.flatnonzero((outvoted & (labels != NO_LABEL)) | (labels == UNSEEN_LABEL))
        return [self._label_finding(i, labels[i], rivals[i], closest[i]) for i in disputed.tolist()]

    def _evidence(self, rows: Rows, new: bool) -> Evidence:
        evidence, findings = super()._evidence(rows, new), []
        if self._n_classes > 1:
            classes = self._judged_classes(rows, self._leaves(rows))
            is_high = (self._score(rows, new).scores > _BREIMANS_THRESHOLD) & (classes >= 0)
            for i in np.flatnonzero(is_high).tolist():
                cause = f"the forest seldom groups it with other {self.classes_[classes[i]]} rows"
                findings += [Finding(i, "rare", cause=cause, reason=cause), Finding(i, "rare")]
        return evidence._replace(findings=findings)

    def _restored(self) -> None:
        super()._restored()
        require(self._training.labels.min() >= 0, "every row has a class")
        require(len(self._votes.starts) == len(self._trees.nodes) + 1, "every node has its votes")
        require(len(self._votes.baseline) == self._n_classes, "every class has its votes")
        self._index_rows(self._shuffled(), self._leaves(self._rows))
        self._adopt_raw(self._raw)
