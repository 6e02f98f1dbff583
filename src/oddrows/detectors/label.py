"""The default with a label: wrong labels and damaged cells, from one forest."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from oddrows.arrays import Bools, Floats, Ints, Ints32
from oddrows.detectors.bases.scaled import FeatureMap
from oddrows.detectors.core import thresholds
from oddrows.detectors.core.assessment import Assessment, Scored
from oddrows.detectors.forest.base import FittedForest, ForestDetector
from oddrows.explain.evidence import Evidence
from oddrows.explain.findings import Finding
from oddrows.kernels.pool import map_blocks
from oddrows.methods.background import typical_values
from oddrows.methods.forest.cells import LocalMeans, ResidualModel, step_scaler
from oddrows.methods.forest.copies import duplicated_rows
from oddrows.methods.forest.labels import LEAST_THRESHOLD, LabelModel
from oddrows.methods.forest.neighbourhoods import ROWS_AT_ONCE, ForestNeighbours
from oddrows.methods.forest.rescaling import Standardised
from oddrows.methods.scaling import Scaler
from oddrows.preprocess.labels import NO_LABEL, UNSEEN_LABEL
from oddrows.preprocess.rows import Rows
from oddrows.schema import Range, Saved, Shape, require

# More trees rank confusable labels a little better, and a small table can afford them.
_FEWEST_TREES, _MOST_TREES, _ROWS_TIMES_TREES = 100, 400, 1_200_000
_N_NEIGHBOURS = 24
# The models are fitted on a sample of this many rows, topped up so that each class has its few.
_MOST_ROWS_FITTED = 4_096
_FEWEST_OF_A_CLASS = 64
_CELLS_AT_ONCE = 60_000
_UNSEEN_LOG_ODDS = 12.0
# Odds 16 times as high rank with a cell twice as far out.
_ODDS_POWER = 0.25
_LEAST_CELL_THRESHOLD = 5.0
_TAIL_MULTIPLE = 1.5


class RowScores(NamedTuple):
    #: The log odds that each label is wrong, and each row's likeliest class.
    log_odds: Floats
    likeliest: Ints
    cell_scores: Floats
    #: In steps, as `step_scaler` measures them.
    expected: Floats
    neighbours: Ints


@dataclass(eq=False, repr=False)
class LabelDetector(ForestDetector):
    """Wrong labels, each with a suggested one, and damaged cells.

    A forest of extra trees gives each row its neighbours: `p(i, k)` is the mean over trees of
    [same leaf] / (other rows in that leaf), after Breiman's proximity. The label score is the
    probability that the label is wrong, given each class's sum of `p^2`, class densities and the
    estimated share of wrong labels. A cell's score is its distance from what the neighbours and the
    row's other cells expect. The row's score is the larger of `(odds / their cut)^(1/4)` and
    `worst cell / its cut`, so the automatic cut is 1 for both faults.

    Where classes overlap, a wrong label cannot be told from an unusual row; and many rows with the
    same fault vouch for each other.

    Parameters
    ----------
    forest
        None for 100 to 400 extra trees with at least 3 rows in a leaf; or an unfitted or fitted
        forest.

    Attributes
    ----------
    label_scores_
        For each training row, the probability that its label is wrong.
    suggested_labels_
        The class that each row seems to belong to, which for most is their own; None if unscored.
    is_mislabelled_
        The flagged rows whose label alone would have them flagged.
    cell_scores_
        N x M, over `columns_`: 0 for a missing cell, NaN for an unscored row.
    label_cut_, cell_cut_
        The label score and the cell score above which the automatic cut flags a row.
    label_noise_
        The estimated share of wrong labels.
    classes_, forest_, leaves_
        As in `ForestDetector`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[20] = 2
    >>> detector = LabelDetector().fit(X, y)
    >>> int(detector.outlier_scores_.argmax()), int(detector.suggested_labels_[20])
    (20, 0)
    """

    _rescaling = Standardised
    saved: ClassVar[Saved] = {
        "_scaler": Scaler,
        "_label_model": LabelModel | None,
        "_sample_weights": Annotated[Floats, Shape("rows"), Range(0, 1)],
        "_cell_model": ResidualModel,
        "cell_cut_": Annotated[float, Range(1)],
    }

    @property
    def label_scores_(self) -> Floats:
        self._check_fitted()
        return self.assessment_.details["label_score"]

    @property
    def suggested_labels_(self) -> NDArray[Any]:
        self._check_fitted()
        codes, classes = self.assessment_.details["suggested_class"], getattr(self, "classes_", [])
        names = np.asarray(classes) if codes.min() >= 0 else np.array([*classes, None], object)
        return names[codes]

    @property
    def is_mislabelled_(self) -> Bools:
        threshold = expit(
            self._log_odds_threshold + np.log(max(self.threshold_, 1e-30)) / _ODDS_POWER
        )
        return self.is_outlier_ & (self.label_scores_ > threshold)

    @property
    def label_cut_(self) -> float:
        self._check_fitted()
        return float(expit(self._log_odds_threshold))

    @property
    def _log_odds_threshold(self) -> float:
        return self._label_model.threshold if self._label_model else LEAST_THRESHOLD

    @property
    def label_noise_(self) -> float:
        self._check_fitted()
        return self._label_model.noise if self._label_model else 0.0

    @cached_property
    def cell_scores_(self) -> Floats:
        self._check_fitted()
        scores = np.full((len(self.outlier_scores_), len(self.columns_)), np.nan)
        scores[self._rows.positions] = self._row_scores(self._rows, new=False).cell_scores
        return scores

    def _default_forest(self, n_rows: int) -> Any:
        from sklearn.ensemble import ExtraTreesClassifier

        n_trees = min(max(_ROWS_TIMES_TREES // n_rows, _FEWEST_TREES), _MOST_TREES)
        return ExtraTreesClassifier(n_trees, min_samples_leaf=3, bootstrap=True)

    def _fit(self, rows: Rows) -> Scored:
        fitted = self._fit_forest(rows)
        numbers = rows.values[:, ~self._background.categorical]
        self._scaler = Scaler.fit(numbers, "robust" if numbers.size else None, self.n_jobs)
        self._index_rows(fitted.leaves)
        self._fit_models(fitted)
        judged = self._row_scores(self._rows, new=False, leaves=fitted.leaves, in_full=False)
        worst = np.log(np.maximum(judged.cell_scores[:, 0], 1))
        self.cell_cut_ = max(
            _LEAST_CELL_THRESHOLD, np.exp(thresholds.tail_threshold(worst, _TAIL_MULTIPLE))
        )
        return self._scored(judged)

    def _store_rows(self, rows: Rows) -> None:
        """Copies would vouch for each other's wrong label, so only the first counts."""
        super()._store_rows(rows)
        if self._n_classes > 1:
            self._effective_labels = np.where(
                duplicated_rows(self._lookup), NO_LABEL, self._effective_labels
            )

    def _index_rows(self, leaves: Ints32) -> None:
        self._features = FeatureMap(self._scaler, self.columns_)
        self._neighbourhoods = self._index_neighbourhoods(leaves)
        self._steps = step_scaler(self._rows.values, self._background.categorical, self.n_jobs)
        self._known = self._steps.apply(self._rows.values)

    def _fit_models(self, fitted: FittedForest) -> None:
        own = np.flatnonzero(self._effective_labels == self._labels_of(self._rows))
        sample = own[_sample_with_every_class(self._effective_labels[own], self.random_state)]
        rows, leaves = self._rows.take(sample), fitted.leaves[sample]
        labels, found = self._labels_of(rows), self._neighbours(leaves, sample)
        self._label_model: LabelModel | None = None
        self._sample_weights = np.zeros(len(fitted.leaves))
        if np.count_nonzero(counts := self._class_counts()) > 1:
            unbiased, known = found, labels >= 0
            if (in_bag := self._read_in_bag(fitted, fitted.places[sample])) is not None:
                unbiased = self._neighbours(
                    np.where(in_bag, self._trees.sizes, leaves), sample, count=1
                )
            self._label_model, self._sample_weights[sample[known]] = LabelModel.fit(
                self._features.apply(rows.values[known]),
                found.class_sums[known],
                unbiased.class_sums[known],
                labels[known],
                counts,
            )
            if not self._label_model.noise:
                self.notes_.append(
                    "The columns do not predict the labels better than chance, so no label is "
                    "called wrong; only cells are checked."
                )
        classes = _corrected_labels(labels, *self._judge_labels(rows, found, sample))
        self._cell_model = ResidualModel.fit(
            self._local_means(rows, found), classes, self._n_classes
        )

    def _automatic_threshold(self, scores: Floats) -> float:
        return 1.0

    def _score(self, rows: Rows, new: bool) -> Scored:
        return self._scored(self._row_scores(rows, new, in_full=False))

    def _scored(self, judged: RowScores) -> Scored:
        worst, likeliest = judged.cell_scores[:, 0], judged.likeliest
        details = {
            "suggested_class": likeliest
            if hasattr(self, "classes_")
            else np.full_like(likeliest, -1),
            "label_score": expit(judged.log_odds),
            "cell_score": worst,
        }
        return Scored(np.maximum(*self._over_thresholds(judged)), details)

    def _over_thresholds(self, judged: RowScores) -> tuple[Floats, Floats]:
        """How bad each row's label is, and its worst cell, on one scale where the cuts are 1."""
        by_label = np.exp(_ODDS_POWER * (judged.log_odds - self._log_odds_threshold))
        return by_label, judged.cell_scores.max(axis=1) / self.cell_cut_

    def _row_scores(
        self, rows: Rows, new: bool, leaves: Ints32 | None = None, in_full: bool = True
    ) -> RowScores:
        """Unless `in_full`, only each row's worst cell score is kept of the wide arrays."""

        def judge_block(start: int, stop: int) -> RowScores:
            block = rows.take(np.arange(start, stop))
            labels = self._labels_of(block)
            selves = self._selves(block, labels, new)
            reached = self._leaves(block) if leaves is None else leaves[start:stop]
            found = self._neighbours(reached, selves)
            by_label = self._judge_labels(block, found, selves)
            around = self._local_means(block, found)
            scores, expected = self._cell_model.judge(around, _corrected_labels(labels, *by_label))
            if in_full:
                return RowScores(*by_label, scores, expected, found.rows)
            worst = scores.max(axis=1, keepdims=True)
            return RowScores(*by_label, worst, expected[:, :0].copy(), found.rows[:, :0].copy())

        size = min(ROWS_AT_ONCE, 32 + _CELLS_AT_ONCE // (len(self.columns_) + self._n_classes))
        blocks = map_blocks(judge_block, len(rows.values), size, self.n_jobs)
        return RowScores._make(map(np.concatenate, zip(*blocks, strict=True)))

    def _neighbours(
        self, leaves: Ints32, selves: Ints, count: int = _N_NEIGHBOURS
    ) -> ForestNeighbours:
        return self._neighbourhoods.find(leaves, selves, count, self._n_classes, self.n_jobs)

    def _judge_labels(
        self, rows: Rows, found: ForestNeighbours, selves: Ints
    ) -> tuple[Floats, Ints]:
        labels = self._labels_of(rows)
        if self._label_model is None:
            log_odds = np.full(len(labels), -np.inf)
            likeliest = np.full(len(labels), self._labels_of(self._rows).max(initial=0))
        else:
            own = np.where(selves >= 0, self._labels_of(self._rows)[selves], NO_LABEL)
            features = self._features.apply(rows.values)
            log_odds, likeliest = self._label_model.judge(
                features, found.class_sums, labels.clip(NO_LABEL), own, self._sample_weights[selves]
            )
        log_odds[labels == NO_LABEL] = -np.inf
        log_odds[labels == UNSEEN_LABEL] = _UNSEEN_LOG_ODDS
        return log_odds, likeliest

    def _local_means(self, rows: Rows, found: ForestNeighbours) -> LocalMeans:
        cells, categorical = self._steps.apply(rows.values), self._background.categorical
        return LocalMeans.of(cells, self._known, found, categorical, rows.missing)

    def _faults(self, rows: Rows, new: bool) -> list[Finding]:
        return [found for found in self._evidence(rows, new).findings if found.kind != "rare"]

    def _evidence(self, rows: Rows, new: bool) -> Evidence:
        judged, labels = self._row_scores(rows, new), self._labels_of(rows)
        closest = self._closest_ordinary(judged.neighbours)
        known = self._rows.take(closest)
        similar = np.where(closest[:, :, None] >= 0, known.observed, np.nan)
        expected, categorical = self._steps.undo(judged.expected), self._background.categorical
        expected[:, categorical] = typical_values(
            similar[:, :, categorical], categorical[categorical]
        )

        by_label, by_cell = self._over_thresholds(judged)
        disputed = (judged.likeliest != labels) & (by_label > np.minimum(by_cell, 1))
        findings = [
            self._label_finding(i, labels[i], judged.likeliest[i], closest[i])._replace(
                kind="label" if by_label[i] > 1 else "rare", probability=expit(judged.log_odds[i])
            )
            for i in np.flatnonzero(disputed).tolist()
        ]
        findings += [Finding(i, "error") for i in np.flatnonzero(by_cell > 1).tolist()]
        positions = np.where(closest >= 0, known.positions, -1)
        shares = judged.cell_scores**2
        return Evidence(shares, expected, positions, similar, findings)

    def _output_columns(self, assessment: Assessment) -> dict[str, Any]:
        import polars as pl

        if not hasattr(self, "classes_") or not (details := assessment.details):
            return {}
        suggested = pl.Series([*self.classes_.tolist(), None]).gather(details["suggested_class"])
        return {"suggested_label": suggested} | {
            k: details[k] for k in ("label_score", "cell_score")
        }

    def _restored(self) -> None:
        super()._restored()
        self._index_rows(self._leaves(self._rows))
        suggested = self.assessment_.details["suggested_class"]
        require(-1 <= suggested.min() <= suggested.max() < self._n_classes, "suggestions are known")
        require(len(self._cell_model.typical) == self._n_classes, "every class has a typical row")
        require(len(self._scaler.centre) == sum(~self._background.categorical), "all is scaled")
        if self._label_model:
            require(len(self._label_model.densities.axes) == self._features.width, "axes fit")
            self._label_model = self._label_model._replace(counts=self._class_counts())


def _corrected_labels(labels: Ints, log_odds: Floats, likeliest: Ints) -> Ints:
    """The class by which a row's cells are judged."""
    return np.where((labels < 0) | (log_odds > 0), likeliest, labels)


def _sample_with_every_class(labels: Ints, seed: int | None) -> Ints:
    """Rows in random order: a uniform sample first, then more of any class that it has few of."""
    order = np.random.default_rng(seed).permutation(len(labels))
    by_class = np.argsort(labels[order], kind="stable")
    grouped = labels[order][by_class]
    kept = np.arange(len(labels)) < _MOST_ROWS_FITTED
    kept[by_class] |= (
        np.arange(len(labels)) - np.searchsorted(grouped, grouped) < _FEWEST_OF_A_CLASS
    )
    return order[kept]
