"""Breiman's class-wise outlier measure, as a detector."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np

from oddrows.arrays import Bools, Floats, Ints, Ints32
from oddrows.detectors.core import thresholds
from oddrows.detectors.core.assessment import Scored
from oddrows.detectors.core.parameters import FLAG, Accepted, whole
from oddrows.detectors.forest.base import FittedForest, ForestDetector
from oddrows.errors import InputError
from oddrows.explain.evidence import Evidence
from oddrows.explain.findings import Finding
from oddrows.forests.growing import grow_best
from oddrows.methods.background import N_SIMILAR
from oddrows.methods.forest.measure import ClassMeasure, ClassScale
from oddrows.methods.forest.rescaling import Ranks
from oddrows.methods.forest.trees import Votes
from oddrows.preprocess.labels import NO_LABEL, UNSEEN_LABEL, match_classes
from oddrows.preprocess.rows import Rows
from oddrows.schema import Range, Saved, Shape, require

_BREIMANS_THRESHOLD = 10.0
# A row is in a dense part if its squared proximities to its class add up to this many rows.
_DENSE_SUM = 10
_TAIL_MULTIPLE = 2.0
# A row is misplaced if no more of its 10 closest rows than this are of its class.
_MOST_AGREEING = 2


@dataclass(eq=False, repr=False)
class ProximityDetector(ForestDetector):
    """Rows that share few of a forest's leaves with the rest of their class.

    `raw(i)` is N over the sum of `prox(i, k)^2` for the rows k of i's class, i included, where
    `prox` is the share of trees in which two rows reach the same leaf. The score is
    `(raw - class median) / class MAD` (Breiman and Cutler, Random Forests). Without labels all rows
    form one class, and the forest learns to tell them from a copy with shuffled columns.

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
    _rescaling = Ranks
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

    def _default_forest(self, n_rows: int) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(100)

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
        self._accuracies = None
        fitted = self._fit_forest(rows)
        if self._n_classes == 1:
            self.notes_.append(
                "Without classes, forest proximity misses most outliers, even far ones. Give a "
                "label, or use the default method."
            )
        self._votes = self._read_votes(fitted)
        self._in_bag = self._read_in_bag(fitted, fitted.places) if self.out_of_bag else None
        if self.out_of_bag and self._in_bag is None:
            raise InputError(
                "out_of_bag needs a forest that draws bootstrap samples, such as scikit-learn's "
                "RandomForestClassifier; if it is fitted, also its training rows in their order."
            )
        self._store_rows(self._rows._replace(labels=self._judged_classes(rows, fitted.leaves)))
        self._measure = self._index_measure(fitted.leaves)
        self._adopt_raw(self._measure.own_raw_scores(self.n_jobs))
        return Scored(self._normalised(self._raw, self._labels_of(self._rows)))

    def _score(self, rows: Rows, new: bool) -> Scored:
        leaves = self._leaves(rows)
        classes = self._judged_classes(rows, leaves)
        selves = self._selves(rows, classes, new)
        raw = self._raw[selves]
        fresh = (selves < 0) | (self._labels_of(self._rows)[selves] != classes)
        if fresh.any():
            raw[fresh] = self._measure.new_raw_scores(leaves[fresh], classes[fresh], self.n_jobs)
        return Scored(self._normalised(raw, classes))

    def _automatic_threshold(self, scores: Floats) -> float:
        """Far out in the tail, and lower for as long as the rows above it lie among other classes.

        Clean rows' scores have a tail like a power law, so the scores alone allow only a high cut.
        """
        is_dense = self._raw < len(scores) / _DENSE_SUM
        tail = np.sinh(thresholds.tail_threshold(np.arcsinh(scores), _TAIL_MULTIPLE))
        cut = thresholds.just_above(
            scores.max(where=is_dense, initial=max(tail, _BREIMANS_THRESHOLD))
        )
        cut = min(cut, -thresholds.just_above(-self._highest))
        high = np.flatnonzero(scores > _BREIMANS_THRESHOLD)
        if self._n_classes == 1 or not len(high):
            return cut
        high, classes = high[np.argsort(-scores[high], kind="stable")], self._labels_of(self._rows)
        closest = self._closest(self._leaves(self._rows.take(high)), high, N_SIMILAR)
        agreeing = ((classes[closest] == classes[high, None]) | (closest < 0)).sum(axis=1)
        misplaced = (agreeing <= _MOST_AGREEING) & ~is_dense[high]
        # Each misplaced row above the cut is a gain, and each other row an equal loss.
        count = np.append(0, np.cumsum(2 * misplaced - 1)).argmax()
        return min(cut, thresholds.just_above(np.append(scores[high], _BREIMANS_THRESHOLD)[count]))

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

    def _index_measure(self, leaves: Ints32) -> ClassMeasure:
        classes = self._labels_of(self._rows)
        return ClassMeasure(leaves, self._trees.sizes, classes, self._in_bag, self.n_jobs)

    def _read_votes(self, fitted: FittedForest) -> Votes:
        """The forest's own votes if it predicts our classes; else those of each leaf's rows."""
        theirs, ours = getattr(self.forest_, "classes_", None), fitted.classes
        if ours is None and theirs is not None and hasattr(self, "classes_"):
            ours = match_classes(theirs, self.classes_)
            if ours.min() < 0 and np.array_equal(theirs, np.arange(self._n_classes)):
                ours = np.arange(self._n_classes)  # XGBoost knows classes only by their codes
        if theirs is None or ours is None or len(np.unique(ours)) != len(theirs) or ours.min() < 0:
            labels = self._labels_of(self._rows)
            return Votes.of_rows(self._trees, fitted.leaves, labels, self._n_classes)
        forest = fitted.forest
        return Votes.of_trees(forest.trees, fitted.used, forest.baseline, ours, self._n_classes)

    def _closest(self, leaves: Ints32, selves: Ints, count: int) -> Ints:
        return self._neighbourhoods.find(leaves, selves, count, self._n_classes, self.n_jobs).rows

    def _faults(self, rows: Rows, new: bool) -> list[Finding]:
        return [found for found in self._evidence(rows, new).findings if found.kind != "rare"]

    def _evidence(self, rows: Rows, new: bool) -> Evidence:
        evidence = super()._evidence(rows, new)
        if self._n_classes == 1:
            return evidence
        leaves, labels = self._leaves(rows), self._labels_of(rows)
        classes, selves = self._judged_classes(rows, leaves), self._selves(rows, labels, new)
        closest = self._closest_ordinary(self._closest(leaves, selves, 2 * N_SIMILAR))
        around = np.where(closest >= 0, self._labels_of(self._rows)[closest], NO_LABEL)
        backing = ((around[:, :, None] == around[:, None]) & (around >= 0)[:, None]).sum(axis=2)
        rivals = around[np.arange(len(around)), backing.argmax(axis=1)].clip(0)
        outvoted = backing.max(axis=1) > (around == classes[:, None]).sum(axis=1)
        is_high = self._score(rows, new).scores > min(self.threshold_, _BREIMANS_THRESHOLD)
        disputed = (outvoted & (labels != NO_LABEL)) | (labels == UNSEEN_LABEL)
        findings = []
        for i in np.flatnonzero(disputed | is_high).tolist():
            if disputed[i]:
                findings.append(self._label_finding(i, labels[i], rivals[i], closest[i]))
                continue
            cause = f"the forest seldom groups it with other {self.classes_[classes[i]]} rows"
            findings += [Finding(i, "rare", cause=cause, reason=cause), Finding(i, "rare")]
        return evidence._replace(findings=findings)

    def _restored(self) -> None:
        super()._restored()
        require(self._training.labels.min() >= 0, "every row has a class")
        require(len(self._votes.starts) == len(self._trees.nodes) + 1, "every node has its votes")
        require(len(self._votes.baseline) == self._n_classes, "every class has its votes")
        self._measure = self._index_measure(self._leaves(self._rows))
        self._adopt_raw(self._raw)
