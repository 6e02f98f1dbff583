"""The rarity score, from a matrix to one number for each row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from oddrows.arrays import Floats
from oddrows.kernels.pool import one_blas_thread
from oddrows.methods.rarity.measures import FittedStatistics, SplitRows
from oddrows.methods.rarity.network import Hinges

_CELLS_WORTH_THREADS = 100_000


class RarityModel(NamedTuple):
    statistics: FittedStatistics
    network: Hinges

    @classmethod
    def fit(
        cls, cells: SplitRows, counts: Sequence[Sequence[int]], seed: int | None, n_jobs: int | None
    ) -> tuple[RarityModel, Floats]:
        """The model and the rows' scores. `counts` has each categorical column's category sizes."""
        with _threads(cells, n_jobs) as n_jobs:
            statistics = FittedStatistics.fit(cells, counts, seed, n_jobs)
            measures = statistics.measure(cells, new=False, n_jobs=n_jobs)
        network = Hinges.fit(measures)
        return cls(statistics, network), network.score(measures)

    def score(self, cells: SplitRows, new: bool, n_jobs: int | None) -> Floats:
        with _threads(cells, n_jobs) as n_jobs:
            return self.network.score(self.statistics.measure(cells, new, n_jobs))


@contextmanager
def _threads(cells: SplitRows, n_jobs: int | None) -> Iterator[int | None]:
    """Yield the `n_jobs` to use. A small table is done sooner than BLAS can be limited."""
    if cells.numbers.size + cells.codes.size < _CELLS_WORTH_THREADS:
        yield 1
    else:
        with one_blas_thread():
            yield n_jobs
