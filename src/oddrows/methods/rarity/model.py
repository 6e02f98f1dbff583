"""The rarity score, from a table's numbers and codes to one number for each row."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.kernels.blas import one_blas_thread
from oddrows.kernels.pool import map_blocks
from oddrows.methods.points import distinct_rows
from oddrows.methods.rarity.measures import MEASURES, FittedStatistics
from oddrows.methods.rarity.network import InputScaler, Network, trained_network
from oddrows.methods.rarity.rows import SplitRows
from oddrows.methods.sampling import row_hashes, sample_in_any_units

_MOST_SAMPLED_ROWS = 4096
_CELLS_WORTH_THREADS = 100_000
_COPIES_WORTH_MERGING = 0.1
# A block should fit the cache, yet make good use of each column's tables once they are fetched.
_CELLS_AT_ONCE, _FEWEST_AT_ONCE = 100_000, 400


class RarityModel(NamedTuple):
    statistics: FittedStatistics
    scaler: InputScaler
    network: Network
    #: The network's median over the training rows, which is taken off every score.
    offset: float

    @classmethod
    def fit(
        cls, cells: SplitRows, counts: Sequence[Sequence[int]], seed: int | None, n_jobs: int | None
    ) -> tuple[RarityModel, Floats]:
        """The model and the rows' scores. `counts` has each categorical column's category sizes."""
        drawn = sample_in_any_units(cells.observed(), _MOST_SAMPLED_ROWS, seed)
        with _threads(cells, n_jobs) as threads:
            statistics = FittedStatistics.fit(cells, counts, drawn, threads)
        measures = _by_blocks(partial(statistics.measure, new=False), cells, drawn, n_jobs)
        model = cls(statistics, InputScaler.fit(measures), trained_network(), 0.0)
        scores = np.empty(len(cells.numbers))
        scores[drawn] = model.blend(measures)
        if len(others := np.delete(np.arange(len(scores)), drawn)):
            scores[others] = model.score(cells, new=False, n_jobs=n_jobs, rows=others)
        offset = float(np.median(scores))
        return model._replace(offset=offset), scores - offset

    def score(
        self, cells: SplitRows, new: bool, n_jobs: int | None, rows: Ints | None = None
    ) -> Floats:
        """Unless the rows are `new`, one that equals a sampled row is not compared with it."""
        measure = self.statistics.measure
        rows = np.arange(len(cells.codes)) if rows is None else rows
        return _by_blocks(lambda part: self.blend(measure(part, new)), cells, rows, n_jobs)

    def blend(self, measures: Floats) -> Floats:
        """Scores, from `MEASURES` x rows."""
        return self.network.apply(self.scaler.inputs(measures)) - self.offset

    def contributions(self, cells: SplitRows, new: bool, names: Sequence[str]) -> dict[str, Floats]:
        """For each named measure, how far each row's score would fall without it."""
        measures, found = self.statistics.measure(cells, new), {}
        scores = self.blend(measures)
        for name in names:
            k, reset = MEASURES.index(name), measures.copy()
            reset[k] = self.scaler.bulk.centre[k]
            found[name] = scores - self.blend(reset)
        return found


def _by_blocks(
    work: Callable[[SplitRows], Floats], cells: SplitRows, rows: Ints, n_jobs: int | None
) -> Floats:
    """`work`'s results for these rows, along the last axis."""
    width = cells.numbers.shape[1] + cells.codes.shape[1] ** 2 + 2 * len(MEASURES)
    block = _FEWEST_AT_ONCE + _CELLS_AT_ONCE // width
    places = None
    if len(rows) > block and _has_many_copies(cells.take(rows[:block])):
        distinct, places = distinct_rows(cells.take(rows).observed())
        one_of_each = np.empty(len(distinct), np.int64)
        one_of_each[places] = rows
        rows = one_of_each
    with _threads(cells, n_jobs) as threads:
        parts = map_blocks(lambda a, b: work(cells.take(rows[a:b])), len(rows), block, threads)
    found = np.concatenate(parts, axis=-1)
    return found if places is None else found.take(places, axis=-1)


def _has_many_copies(cells: SplitRows) -> bool:
    hashes = np.sort(row_hashes(cells.observed()))
    return bool(np.mean(hashes[1:] == hashes[:-1]) > _COPIES_WORTH_MERGING)


@contextmanager
def _threads(cells: SplitRows, n_jobs: int | None) -> Iterator[int | None]:
    """Yield the `n_jobs` to use. A small table is done sooner than BLAS can be limited."""
    if cells.numbers.size + cells.codes.size < _CELLS_WORTH_THREADS:
        yield 1
    else:
        with one_blas_thread():
            yield n_jobs
