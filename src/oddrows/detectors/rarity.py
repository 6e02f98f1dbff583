"""The detector of rare rows."""

from dataclasses import dataclass
from typing import ClassVar

from oddrows.arrays import Floats
from oddrows.detectors.core.assessment import Scored
from oddrows.detectors.core.detector import Detector
from oddrows.detectors.core.thresholds import allowing_for_copies
from oddrows.explain.evidence import Evidence
from oddrows.explain.rarity import RarityExplainer
from oddrows.explain.separate_groups import add_group_findings, group_in_words
from oddrows.methods.rarity.far_rows import FarRows
from oddrows.methods.rarity.model import RarityModel
from oddrows.methods.rarity.rows import SplitRows
from oddrows.methods.rarity.threshold import MOST_RARE_SHARE, automatic_threshold
from oddrows.preprocess.rows import Rows
from oddrows.schema import Saved, require


@dataclass(eq=False, repr=False, kw_only=True)
class RarityDetector(Detector):
    """Finds rare rows, by a small network that was trained on a thousand other tables.

    The network blends measures of a row: its distance from the other rows, its most extreme cell,
    how seldom its values and its pairs of values occur, and others. A typical row scores 0. The
    automatic threshold flags a row only if its score stands clear of the tail of the scores.

    It takes only the parameters, and has only the attributes, of `Detector`.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> X[7, 2] = 40
    >>> RarityDetector().fit(X).is_outlier_.nonzero()[0]
    array([7])
    """

    saved: ClassVar[Saved] = {"_rarity": RarityModel, "_far_rows": FarRows | None}
    # The whitening and the histograms have seen the training rows.
    _in_sample: ClassVar[bool] = True

    def _fit(self, rows: Rows) -> Scored:
        cells = self._split(rows)
        model, scores = RarityModel.fit(cells, self._counts(), self.random_state, self.n_jobs)
        far_rows = FarRows.fit(
            scores,
            rows.observed,
            self.background_.categorical,
            lambda chosen: model.statistics.points(cells.take(chosen)),
        )
        self._rarity, self._far_rows = model, far_rows
        return Scored(scores)

    def _score(self, rows: Rows, new: bool) -> Scored:
        return Scored(self._rarity.score(self._split(rows), new, self.n_jobs))

    def _automatic_threshold(self, scores: Floats) -> float:
        threshold = allowing_for_copies(automatic_threshold, scores)
        return min(threshold, self._far_rows.threshold)

    def _evidence(self, rows: Rows, new: bool) -> Evidence:
        explainer = RarityExplainer(
            self.columns_, self._rarity, rows.values, self._split(rows), new
        )
        evidence = self._compare(rows, new)
        if (weights := explainer.column_weights()) is not None:
            evidence = self._compare(rows, new, weights * evidence.shares)
        return add_group_findings(
            explainer.add_findings(evidence), self._far_rows.groups, rows.observed, self.columns_
        )

    def describe_columns(self) -> list[str]:
        least = MOST_RARE_SHARE * len(self.outlier_scores_)
        return super().describe_columns() + [
            f"The table holds {group_in_words(group, self.columns_)}."
            for group in self._far_rows.groups
            if group.n_rows > least
        ]

    def _split(self, rows: Rows) -> SplitRows:
        return SplitRows.of(rows.values, rows.missing, self.background_.categorical)

    def _counts(self) -> list[tuple[int, ...]]:
        return [column.counts for column in self.columns_ if column.is_categorical]

    def _restored(self) -> None:
        self._far_rows = self._far_rows or FarRows()
        counts, width = self._counts(), len(self._rarity.statistics.marginals.limits)
        is_match = list(self._rarity.statistics.categories.counts) == counts
        require(is_match and width + len(counts) == len(self.columns_), "statistics match columns")
