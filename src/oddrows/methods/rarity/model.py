"""The rarity score, from a table's numbers and codes to one number for each row."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.kernels.pool import map_blocks, one_blas_thread
from oddrows.methods.rarity.measures import MEASURES, FittedStatistics
from oddrows.methods.rarity.network import InputScaler, Network, trained_network
from oddrows.methods.rarity.rows import SplitRows
from oddrows.methods.sampling import sample_in_any_units

_MOST_SAMPLED_ROWS = 4096
_CELLS_WORTH_THREADS = 100_000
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
        sample = cells.take(drawn)
        measures = _by_blocks(lambda part: statistics.measure(part, False), sample, n_jobs)
        model = cls(statistics, InputScaler.fit(measures), trained_network(), 0.0)
        if len(drawn) == len(cells.numbers):
            scores = model.blend(measures)[drawn.argsort()]
        else:
            scores = model.score(cells, new=False, n_jobs=n_jobs)
        offset = float(np.median(scores))
        return model._replace(offset=offset), scores - offset

    def score(self, cells: SplitRows, new: bool, n_jobs: int | None) -> Floats:
        """Unless the rows are `new`, one that equals a sampled row is not held against that row."""
        measure = self.statistics.measure
        return _by_blocks(lambda part: self.blend(measure(part, new)), cells, n_jobs)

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


def _by_blocks(work: Callable[[SplitRows], Floats], cells: SplitRows, n_jobs: int | None) -> Floats:
    width = cells.numbers.shape[1] + cells.codes.shape[1] ** 2 + 2 * len(MEASURES)
    block = _FEWEST_AT_ONCE + _CELLS_AT_ONCE // width
    with _threads(cells, n_jobs) as threads:
        found = map_blocks(
            lambda start, stop: work(cells.take(slice(start, stop))),
            len(cells.codes),
            block,
            threads,
        )
    return np.concatenate(found, axis=-1)


@contextmanager
def _threads(cells: SplitRows, n_jobs: int | None) -> Iterator[int | None]:
    """Yield the `n_jobs` to use. A small table is done sooner than BLAS can be limited."""
    if cells.numbers.size + cells.codes.size < _CELLS_WORTH_THREADS:
        yield 1
    else:
        with one_blas_thread():
            yield n_jobs
