"""The default detector for a table without a label."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oddrows.arrays import Floats
from oddrows.detectors.auto_remarks import Remarker
from oddrows.detectors.core.assessment import Scored
from oddrows.detectors.core.detector import Detector
from oddrows.detectors.core.state import SavedState, State
from oddrows.explain.evidence import Evidence
from oddrows.kernels.pool import one_blas_thread
from oddrows.methods.auto.blend import ODD, Blend, automatic_cut
from oddrows.methods.auto.categories import N_LEVELS, Categories, paired_columns
from oddrows.methods.auto.groups import Groups
from oddrows.methods.auto.margins import N_BINS, Margins
from oddrows.methods.auto.measures import Cells, Measures, Yardsticks
from oddrows.methods.auto.references import LARGEST_COORDINATE, References
from oddrows.methods.scaling import Scaler
from oddrows.preprocess.rows import Rows

_CELLS_WORTH_THREADS = 100_000
_INNOCENT_SHARE = 0.01


@dataclass(eq=False, repr=False, kw_only=True)
class AutoDetector(Detector):
    """The default without a label: a blend of measures, with nothing to choose.

    The score is a weighted sum, near 0 for a typical row, of: the distance to the nearest
    reference row in each of several samples, after whitening by the table's core, with a toll on
    remote references; the most extreme cell; that distance against the references' own spacing,
    as in Breunig's local outlier factor; lying in a valley of a column's histogram; lying in a
    pile at a column's limit, or beyond the limit, as in Dixon's test; a rare category; a pair of
    categories that do not go together; and a number far from those of its category.

    Weakness: at most 2,048 references stand for the table, so it misses fine structure in a large
    one, and a small but legitimate group far from the rest scores high.

    It takes only the parameters, and has only the attributes, that every detector has.
    """

    # The whitening and the histograms have seen the training rows.
    _in_sample: ClassVar[bool] = True
    _ordinary_limit: ClassVar[float] = ODD

    def _fit(self, rows: Rows) -> Scored:
        cells = self._cells(rows)
        with self._threads(rows) as n_jobs:
            self._yardsticks = Yardsticks.fit(cells, self._counts(), self.random_state, n_jobs)
            measures = self._yardsticks.measure(cells, new=False, n_jobs=n_jobs)
        self._blend = Blend.fit(measures)
        return Scored(self._blend.score(measures))

    def _score(self, rows: Rows, new: bool) -> Scored:
        with self._threads(rows) as n_jobs:
            measures = self._yardsticks.measure(self._cells(rows), new, n_jobs)
        return Scored(self._blend.score(measures))

    def _automatic_threshold(self, scores: Floats) -> float:
        return automatic_cut(scores)

    def _evidence(self, rows: Rows, new: bool) -> Evidence:
        cells = self._cells(rows)
        boosted = self._blend.boosted(self._yardsticks.measure(cells, new, n_jobs=1))
        remarker = Remarker(self.columns_, self._yardsticks, rows.values, cells)
        evidence = self._compare(rows, new)
        if cells.codes.size:
            # Any row may differ from similar ones in a category that added little to its score.
            told = np.max([boosted.rarity, boosted.mismatch, boosted.isolation], axis=0) > 1
            innocent = np.outer(~told, self._background.categorical)
            shares = np.where(innocent, _INNOCENT_SHARE, 1) * evidence.shares
            evidence = self._compare(rows, new, shares)
        return remarker.add_remarks(evidence, boosted)

    @contextmanager
    def _threads(self, rows: Rows) -> Iterator[int | None]:
        """Yield the `n_jobs` to use. A small table is done sooner than BLAS can be limited."""
        if rows.values.size < _CELLS_WORTH_THREADS:
            yield 1
        else:
            with one_blas_thread():
                yield self.n_jobs

    def _cells(self, rows: Rows) -> Cells:
        return Cells.part(rows.values, rows.missing, self._background.categorical)

    def _counts(self) -> list[tuple[int, ...]]:
        return [column.counts for column in self.columns_ if column.is_categorical]

    def _state(self) -> State:
        sticks = self._yardsticks
        margins = sticks.margins._asdict()
        state = (
            margins.pop("scaler")._asdict()
            | margins
            | sticks.groups._asdict()
            | self._blend._asdict()
        )
        state |= {
            "pair_counts": sticks.categories.pair_counts,
            "references": sticks.references.points,
            "tolls": sticks.tolls,
            "spacings": sticks.spacings,
            "finest": sticks.finest,
        }
        return state if sticks.whitening is None else state | {"whitening": sticks.whitening}

    def _restore(self, saved: SavedState) -> None:
        counts = self._counts()
        width, n_pairs = len(self.columns_) - len(counts), paired_columns(len(counts)).shape[1]
        pair_counts = _not_negative(saved, "pair_counts", n_pairs, N_LEVELS, N_LEVELS)
        categories = Categories(counts, pair_counts)
        n_coordinates = width + int(categories.widths.sum())
        points = saved.floats("references", "size", "samples", n_coordinates)
        saved.require(len(points) >= 2, "each sample has at least two references")
        saved.require(np.abs(points).max() <= LARGEST_COORDINATE, "references are within bounds")
        n_references = points.shape[0] * points.shape[1]
        self._yardsticks = Yardsticks(
            _restore_margins(saved, width),
            categories,
            Groups(
                saved.ints("guides", width, below=len(counts), low=-1),
                saved.floats("group_centres", width, N_LEVELS),
                saved.floats("group_spreads", width, N_LEVELS),
            ),
            saved.floats("whitening", width, width) if "whitening" in saved else None,
            References(points),
            saved.floats("tolls", n_references),
            _not_negative(saved, "spacings", n_references),
            saved.number("finest", low=0),
        )
        slopes, knees, boosts = (
            saved.floats(name, len(Measures._fields)) for name in ("slopes", "knees", "boosts")
        )
        self._blend = Blend(slopes, knees, boosts, saved.number("typical_sum"))


def _restore_margins(saved: SavedState, width: int) -> Margins:
    limits, runners_up = saved.floats("limits", width, 2), saved.floats("runners_up", width, 2)
    saved.require((runners_up <= limits).all(), "no runner-up is beyond its limit")
    return Margins(
        Scaler(saved.floats("centre", width), saved.floats("scale", width, positive=True)),
        limits,
        runners_up,
        saved.floats("tail_scales", width, 2, positive=True),
        saved.floats("pile_rarities", width, 2),
        saved.floats("valley_depths", width, N_BINS),
    )


def _not_negative(saved: SavedState, name: str, *shape: int) -> Floats:
    values = saved.floats(name, *shape)
    saved.require((values >= 0).all(), f"{name} is not negative")
    return values
