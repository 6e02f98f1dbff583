"""The detector of rare rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oddrows.arrays import Floats
from oddrows.detectors.core.assessment import Scored
from oddrows.detectors.core.detector import Detector
from oddrows.detectors.rarity_reasons import RarityExplainer
from oddrows.explain.evidence import Evidence
from oddrows.methods.rarity.measures import SplitRows
from oddrows.methods.rarity.model import RarityModel
from oddrows.methods.rarity.network import ODD, automatic_threshold
from oddrows.preprocess.rows import Rows
from oddrows.schema import Saved, require

_INNOCENT_SHARE = 0.01


@dataclass(eq=False, repr=False, kw_only=True)
class RarityDetector(Detector):
    """The default without a label: a blend of measures, with nothing to choose.

    The score is a weighted sum, near 0 for a typical row, of: the distance to the nearest
    reference row in each of several samples, after whitening by the table's core, with a penalty on
    remote references; the most extreme cell; that distance against the references' own spacing,
    as in Breunig's local outlier factor; lying in a dip of a column's histogram; lying with
    many others at a column's limit, or beyond it, as in Dixon's test; a rare category; a pair of
    categories that do not go together; and a number far from those of its category.

    Weakness: at most 2,048 references stand for the table, so it misses fine structure in a large
    one, and a small but legitimate group far from the rest scores high.

    It takes only the parameters, and has only the attributes, that every detector has.
    """

    saved: ClassVar[Saved] = {"_rarity": RarityModel}
    # The whitening and the histograms have seen the training rows.
    _in_sample: ClassVar[bool] = True
    _ordinary_limit: ClassVar[float] = ODD

    def _fit(self, rows: Rows) -> Scored:
        self._rarity, scores = RarityModel.fit(
            self._split(rows), self._counts(), self.random_state, self.n_jobs
        )
        return Scored(scores)

    def _score(self, rows: Rows, new: bool) -> Scored:
        return Scored(self._rarity.score(self._split(rows), new, self.n_jobs))

    def _automatic_threshold(self, scores: Floats) -> float:
        return automatic_threshold(scores)

    def _evidence(self, rows: Rows, new: bool) -> Evidence:
        cells = self._split(rows)
        hinge_terms = self._rarity.network.hinge_terms(
            self._rarity.statistics.measure(cells, new, n_jobs=1)
        )
        explainer = RarityExplainer(self.columns_, self._rarity.statistics, rows.values, cells)
        evidence = self._compare(rows, new)
        if cells.codes.size:
            # Any row may differ from similar ones in a category that added little to its score.
            told = (
                np.max([hinge_terms.rarity, hinge_terms.mismatch, hinge_terms.isolation], axis=0)
                > 1
            )
            innocent = np.outer(~told, self._background.categorical)
            shares = np.where(innocent, _INNOCENT_SHARE, 1) * evidence.shares
            evidence = self._compare(rows, new, shares)
        return explainer.add_reasons(evidence, hinge_terms)

    def _split(self, rows: Rows) -> SplitRows:
        return SplitRows.part(rows.values, rows.missing, self._background.categorical)

    def _counts(self) -> list[tuple[int, ...]]:
        return [column.counts for column in self.columns_ if column.is_categorical]

    def _restored(self) -> None:
        counts, width = self._counts(), len(self._rarity.statistics.margins.limits)
        is_match = list(self._rarity.statistics.categories.counts) == counts
        require(is_match and width + len(counts) == len(self.columns_), "statistics match columns")
