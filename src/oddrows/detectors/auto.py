"""The default detector for a table without a label."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oddrows.arrays import Floats
from oddrows.detectors.auto_reasons import AutoExplainer
from oddrows.detectors.core.assessment import Scored
from oddrows.detectors.core.detector import Detector
from oddrows.explain.evidence import Evidence
from oddrows.kernels.pool import one_blas_thread
from oddrows.methods.auto.hinges import ODD, Hinges, automatic_threshold
from oddrows.methods.auto.measures import FittedStatistics, SplitRows
from oddrows.preprocess.rows import Rows
from oddrows.schema import Saved, require

_CELLS_WORTH_THREADS = 100_000
_INNOCENT_SHARE = 0.01


@dataclass(eq=False, repr=False, kw_only=True)
class AutoDetector(Detector):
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

    saved: ClassVar[Saved] = {"_statistics": FittedStatistics, "_hinges": Hinges}
    # The whitening and the histograms have seen the training rows.
    _in_sample: ClassVar[bool] = True
    _ordinary_limit: ClassVar[float] = ODD

    def _fit(self, rows: Rows) -> Scored:
        cells = self._cells(rows)
        with self._threads(rows) as n_jobs:
            self._statistics = FittedStatistics.fit(
                cells, self._counts(), self.random_state, n_jobs
            )
            measures = self._statistics.measure(cells, new=False, n_jobs=n_jobs)
        self._hinges = Hinges.fit(measures)
        return Scored(self._hinges.score(measures))

    def _score(self, rows: Rows, new: bool) -> Scored:
        with self._threads(rows) as n_jobs:
            measures = self._statistics.measure(self._cells(rows), new, n_jobs)
        return Scored(self._hinges.score(measures))

    def _automatic_threshold(self, scores: Floats) -> float:
        return automatic_threshold(scores)

    def _evidence(self, rows: Rows, new: bool) -> Evidence:
        cells = self._cells(rows)
        hinge_terms = self._hinges.hinge_terms(self._statistics.measure(cells, new, n_jobs=1))
        explainer = AutoExplainer(self.columns_, self._statistics, rows.values, cells)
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

    @contextmanager
    def _threads(self, rows: Rows) -> Iterator[int | None]:
        """Yield the `n_jobs` to use. A small table is done sooner than BLAS can be limited."""
        if rows.values.size < _CELLS_WORTH_THREADS:
            yield 1
        else:
            with one_blas_thread():
                yield self.n_jobs

    def _cells(self, rows: Rows) -> SplitRows:
        return SplitRows.part(rows.values, rows.missing, self._background.categorical)

    def _counts(self) -> list[tuple[int, ...]]:
        return [column.counts for column in self.columns_ if column.is_categorical]

    def _restored(self) -> None:
        counts, width = self._counts(), len(self._statistics.margins.limits)
        is_match = list(self._statistics.categories.counts) == counts
        require(is_match and width + len(counts) == len(self.columns_), "statistics match columns")
