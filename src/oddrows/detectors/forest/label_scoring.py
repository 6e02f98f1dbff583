"""The models from which `LabelDetector` gets its scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from scipy.special import expit

from oddrows.arrays import Bools, Floats, Ints, Ints32
from oddrows.conventions.output_names import CELL_SCORE, LABEL_SCORE
from oddrows.detectors.bases.cell_model import CellModelDetector
from oddrows.detectors.core.assessment import Scored
from oddrows.detectors.forest.given import GivenForestDetector
from oddrows.detectors.forest.growth import FittedForest
from oddrows.explain.labels import label_notes
from oddrows.kernels.pool import map_blocks
from oddrows.methods.background.sample import N_SIMILAR
from oddrows.methods.forest.neighbourhoods import Candidates, ForestNeighbours
from oddrows.methods.labels.model import LEAST_THRESHOLD, LabelModel
from oddrows.methods.labels.residuals import N_NEIGHBOURS, ResidualScales
from oddrows.methods.labels.training_rows import (
    FEWEST_OF_A_CLASS,
    duplicated_rows,
    with_every_class,
)
from oddrows.methods.scaling import Scaler
from oddrows.preprocess.columns import UNSEEN, Column, Kind
from oddrows.preprocess.features import FeatureMap
from oddrows.preprocess.labels import NO_LABEL, UNSEEN_LABEL
from oddrows.preprocess.rows import Rows
from oddrows.schema import Index, Range, Saved, Shape, require

# More trees rank confusable labels a little better, and a small table can afford them.
_FEWEST_TREES, _MOST_TREES, _ROWS_TIMES_TREES = 64, 400, 1_200_000
# The models are fitted on a sample of this many rows, topped up so that each class has its few.
_MOST_ROWS_FITTED = 4_096
_MOST_UNIFORM_ROWS = 20_000  # with many classes, the sample grows to this size before the top-up
# So many rows, topped up likewise, grow the trees and serve as neighbours.
_MOST_REFERENCES = 100_000
_ROWS_AT_ONCE, _CELLS_AT_ONCE = 4_096, 60_000
_ERROR_SHARE = 0.01  # the prior probability that a categorical cell is wrong
_UNSEEN_LOG_ODDS = 12.0  # that a label is wrong, if no training row has it
# Scores are this power of odds.
ODDS_POWER = 0.25
CELL_THRESHOLD = 5.0  # the cell score at even odds


class RowScores(NamedTuple):
    #: The log odds that each label is wrong, and each row's likeliest class.
    log_odds: Floats
    likeliest: Ints
    #: n x M: the log odds that each cell is wrong, and its expected value.
    cell_log_odds: Floats
    expected: Floats
    neighbours: Ints


@dataclass(eq=False, repr=False)
class LabelScorer(GivenForestDetector, CellModelDetector):
    """One forest gives each row its neighbours, which judge both its label and its cells."""

    saved: ClassVar[Saved] = {
        "_references": Annotated[Ints, Shape("references"), Index("rows")] | None,
        "_scaler": Scaler | None,
        "_label_model": LabelModel | None,
        "_sample_weights": Annotated[Floats, Shape("references"), Range(0, 1)] | None,
        "_residual_scales": ResidualScales | None,
    }

    @property
    def _log_odds_threshold(self) -> float:
        return self._label_model.threshold if self._label_model else LEAST_THRESHOLD

    @property
    def _cell_columns(self) -> tuple[Column, ...]:
        return *self.columns_, Column("class", Kind.CATEGORY)

    def _fit(self, rows: Rows) -> Scored:
        self._store_rows(rows._replace(values=rows.values.copy()))
        labels, (references, copies) = self._training.labels, self._choose_references()
        if self.forest is None:
            n_trees = min(max(_ROWS_TIMES_TREES // len(references), _FEWEST_TREES), _MOST_TREES)
            grown_on = rows.values[references], labels[references]
            fitted = FittedForest.of_extra_trees(*grown_on, n_trees, self.random_state, self.n_jobs)
            self._inputs, places = None, np.arange(len(references))
        else:
            fitted, places = self._given_forest(np.setdiff1d(np.arange(len(labels)), copies))
            places = places[references]
        self._trees, self.forest_ = fitted.trees, fitted.model
        leaves = self._fit_models(references, lambda sample: fitted.in_bag(places[sample]))
        return self._scored(rows, self._row_scores(rows, False, leaves, every_cell=False))

    def _choose_references(self) -> tuple[Ints, Ints]:
        """The reference rows; and the copies left out of them, which would hide a row's fault."""
        labels, order = self._training.labels, self._random_order()
        order = order[with_every_class(labels[order], _MOST_REFERENCES)]
        is_copy = duplicated_rows(self._rows.take(order).observed, labels[order])
        return order[~is_copy], order[is_copy]

    def _fit_models(
        self, references: Ints, in_bag: Callable[[Ints], Bools | None]
    ) -> Ints32 | None:
        """Fit all but the trees. `in_bag` says which trees drew each of some reference rows.

        Gives the stored rows' leaves if all of them are reference rows, and otherwise None.
        """
        known = self._rows.take(references)
        numbers, leaves = known.values[:, ~self.background_.categorical], self._leaves(known)
        self._scaler = Scaler.fit(numbers, "robust" if numbers.size else None, self.n_jobs)
        self._index_references(references, leaves)
        self._note_tiny_classes(counts := self._neighbourhoods.counts)
        labels = self._labels_of(known)
        n_uniform = min(max(_MOST_ROWS_FITTED, FEWEST_OF_A_CLASS * len(counts)), _MOST_UNIFORM_ROWS)
        labelled = np.flatnonzero(labels >= 0)
        labelled = labelled[with_every_class(labels[labelled], n_uniform)]
        sample = np.union1d(labelled, np.arange(min(len(labels), _MOST_ROWS_FITTED)))
        rows = known.take(sample)
        found = self._neighbours(leaves[sample], sample, labels[sample], N_NEIGHBOURS)

        self._label_model: LabelModel | None = None
        self._sample_weights = np.zeros(len(references))
        if np.count_nonzero(counts) > 1:
            has_label, uniform = labels[sample] >= 0, labelled[:n_uniform]
            candidates = Candidates._make(part[:, has_label] for part in found.candidates)
            out_of_bag = Candidates._make(part[:, : len(uniform)] for part in candidates)
            if (drawn := in_bag(uniform)) is not None:
                undrawn = np.where(drawn, self._trees.sizes, leaves[uniform])
                out_of_bag = self._neighbours(undrawn, uniform, labels[uniform], 1).candidates
            self._label_model, self._sample_weights[labelled] = LabelModel.fit(
                self._features.apply(known.values[labelled]), candidates, out_of_bag, counts
            )
            self.notes_ += label_notes(self._label_model, self.classes_.tolist())

        classes = corrected_labels(labels[sample], *self._judge_labels(rows, found, sample))
        self._fit_cell_models(rows, found.rows, classes)
        return leaves[np.argsort(references)] if len(references) == len(self._rows.values) else None

    def _fit_cell_models(self, rows: Rows, neighbours: Ints, classes: Ints) -> None:
        self._residual_scales = ResidualScales.fit(
            rows.values, self._known, neighbours, classes, self._n_classes
        )
        judged = np.arange(len(self._cell_columns)) < len(self.columns_)
        self._fit_cells(self._with_class(rows, classes)[:_MOST_ROWS_FITTED], judged)

    def _index_references(self, references: Ints, leaves: Ints32 | None = None) -> None:
        super()._index_references(references, leaves)
        self._features = FeatureMap(self._scaler, self.columns_)
        self._known = self._rows.values[references]
        # The cell model takes categories commonest first.
        self._class_ranks = np.argsort(np.argsort(-self._neighbourhoods.counts, kind="stable"))

    def _score(self, rows: Rows, new: bool) -> Scored:
        return self._scored(rows, self._row_scores(rows, new, every_cell=False))

    def _scored(self, rows: Rows, judged: RowScores) -> Scored:
        by_label = np.exp(ODDS_POWER * (judged.log_odds - self._log_odds_threshold))
        worst = judged.cell_log_odds[:, 0]
        by_cell, has_classes = np.exp(ODDS_POWER * worst), hasattr(self, "classes_")
        details = {
            "given_class": np.where(has_classes, self._labels_of(rows).clip(NO_LABEL), NO_LABEL),
            "suggested_class": np.where(has_classes, judged.likeliest, NO_LABEL),
            LABEL_SCORE: expit(judged.log_odds),
            CELL_SCORE: CELL_THRESHOLD * by_cell,
        }
        by_cell = np.exp(ODDS_POWER * self._with_checks(worst, rows))
        return Scored(np.maximum(by_label, by_cell), details)

    def _row_scores(
        self, rows: Rows, new: bool, leaves: Ints32 | None = None, every_cell: bool = True
    ) -> RowScores:
        """Without `every_cell`, only each row's worst cell is kept, and no neighbour."""

        def judge_block(start: int, stop: int) -> RowScores:
            block = rows.take(order[start:stop])
            labels = self._labels_of(block)
            selves = self._equal_references(block, labels, new)
            reached = self._leaves(block) if leaves is None else leaves[order[start:stop]]
            k = 2 * N_SIMILAR if every_cell else N_NEIGHBOURS
            found = self._neighbours(reached, selves, labels, k)
            by_label = self._judge_labels(block, found, selves)
            classes = corrected_labels(labels, *by_label)
            log_odds, expected = self._judge_cells(block, found.rows, classes)
            if every_cell:
                return RowScores(*by_label, log_odds, expected, found.rows)
            worst = log_odds.max(axis=1, keepdims=True)
            return RowScores(*by_label, worst, np.empty((len(worst), 0)), found.rows[:, :0].copy())

        # Rows of one leaf take the same ways through the trees, which then stay in the cache.
        size = min(_ROWS_AT_ONCE, 256 + _CELLS_AT_ONCE // len(self.columns_))
        order = np.arange(len(rows.values))
        if len(order) > size:
            first_tree = self._trees._replace(roots=self._trees.roots[:1])
            order = np.argsort(self._leaves(rows, first_tree)[:, 0], kind="stable")
        blocks, places = map_blocks(judge_block, len(order), size, self.n_jobs), np.argsort(order)
        return RowScores._make(np.concatenate(parts)[places] for parts in zip(*blocks, strict=True))

    def _judge_labels(
        self, rows: Rows, found: ForestNeighbours, selves: Ints
    ) -> tuple[Floats, Ints]:
        labels = self._labels_of(rows)
        if self._label_model is None:
            log_odds = np.full(len(labels), -np.inf)
            likeliest = np.full(len(labels), self._neighbourhoods.counts.argmax())
        else:
            own = np.where(selves >= 0, self._neighbourhoods.labels[selves], NO_LABEL)
            features, weights = self._features.apply(rows.values), self._sample_weights[selves]
            log_odds, likeliest = self._label_model.judge(
                features, found.candidates, labels, own, weights
            )
        log_odds[labels == NO_LABEL] = -np.inf
        log_odds[labels == UNSEEN_LABEL] = _UNSEEN_LOG_ODDS
        return log_odds, likeliest

    def _judge_cells(self, rows: Rows, neighbours: Ints, classes: Ints) -> tuple[Floats, Floats]:
        """n x M: the log odds that each cell is wrong, and its expected value."""
        assert self._cells
        values, categorical = rows.observed, self.background_.categorical
        scores = self._cells.score(self._with_class(rows, classes), 1, self._cleared(rows))
        log_odds, expected = scores.log_odds[:, :-1], scores.expected[:, :-1]
        numbers = np.where(categorical, np.nan, values)
        log_odds = self._residual_scales.adjust(log_odds, numbers, self._known, neighbours, classes)
        for j in np.flatnonzero(categorical & (values == UNSEEN).any(axis=0)):
            counts = self.columns_[j].counts  # Good and Turing's estimate of a valid new category
            unseen_share = (counts.count(1) + 0.5) / (sum(counts) + 1)
            log_odds[values[:, j] == UNSEEN, j] = np.log(_ERROR_SHARE / unseen_share)
        return np.where(np.isnan(values), -np.inf, log_odds), expected

    def _with_class(self, rows: Rows, classes: Ints) -> Floats:
        return np.column_stack([rows.observed, self._class_ranks[classes]])

    def _cleared(self, rows: Rows) -> Bools | None:
        """`rows.cleared`, with a column for the class."""
        return None if rows.cleared is None else np.pad(rows.cleared, [(0, 0), (0, 1)])

    def _restored(self) -> None:
        super()._restored()
        if self._references is None:  # see `RefittingLabelScorer`
            return
        self._index_references(self._references)
        for name in ("given_class", "suggested_class"):
            codes = self.assessment_.details[name]
            require(-1 <= codes.min() <= codes.max() < self._n_classes, f"{name} is a class")
        require(self._residual_scales and self._scaler and self._cells, "it has all its models")
        self._validate_cells()
        require(len(self._residual_scales.limits) == self._n_classes, "every class has its scales")
        require(len(self._scaler.centre) == sum(~self.background_.categorical), "all is scaled")
        if self._label_model:
            require(len(self._label_model.densities.axes) == self._features.width, "axes fit")


def corrected_labels(labels: Ints, log_odds: Floats, likeliest: Ints) -> Ints:
    """The class by which a row's cells are judged."""
    return np.where((labels < 0) | (log_odds > 0), likeliest, labels)
