"""The local outlier factor, with a rule for ties and duplicates.

A row's radius is the distance to the k-th distinct point other than its own. Its neighbours are all
other rows within that radius, copies and ties included. So no radius is 0, and row order is of no
account.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.kernels.neighbours.exact import neighbour_means
from oddrows.kernels.pool import map_blocks
from oddrows.methods.neighbours.search import NeighbourLists, NeighbourSearch
from oddrows.methods.points import is_almost_constant

# Lists that ties have made this many times longer than k are found again, to keep memory linear.
_LONGEST_KEPT = 16


class KNeighbourhoods(NamedTuple):
    """Some queries' neighbours, and each query's k-distance."""

    near: NeighbourLists
    radii: Floats
    search: NeighbourSearch

    @classmethod
    def of(cls, near: NeighbourLists, search: NeighbourSearch, k: int) -> KNeighbourhoods:
        radii = near.kth_distance((near.distances > 0).astype(np.float64), k)
        # Where all training rows are equal there is no other point, and any radius will do.
        return cls(near, np.where(radii > 0, radii, 1.0), search)

    def mean(self, values: Floats, new: bool, at_least_distance: bool = False) -> Floats:
        """For each query, the mean over its neighbours of a value that each point has."""
        _, starts, points, distances, _ = self.near
        limits, counts = self.search.with_ties(self.radii), self.search.counts
        means = np.empty(len(limits))
        neighbour_means(
            starts, points, distances, limits, counts, 1 - new, values, at_least_distance, means
        )
        return means


class LocalDensities(NamedTuple):
    """By point of the search: its radius, and 1 over its mean reachability distance."""

    search: NeighbourSearch
    k: int
    radii: Floats
    densities: Floats

    @classmethod
    def fit(
        cls, search: NeighbourSearch, k: int, n_jobs: int | None
    ) -> tuple[LocalDensities, Floats]:
        """The model, and each point's factor."""
        kept: list[KNeighbourhoods] = []
        is_kept = np.zeros(len(search.points), bool)

        def keep(near: NeighbourLists) -> Floats:
            around = KNeighbourhoods.of(near, search, k)
            if len(near.points) <= _LONGEST_KEPT * k * len(near.queries):
                kept.append(around)
                is_kept[near.queries] = True
            return around.radii

        def for_each_point(summary: Callable[[KNeighbourhoods], Floats]) -> Floats:
            results = np.empty(len(is_kept))

            def summarise_kept(start: int, stop: int) -> None:
                for around in kept[start:stop]:
                    results[around.near.queries] = summary(around)

            map_blocks(summarise_kept, len(kept), 4, n_jobs)
            results[~is_kept] = _summarise(search, search.points[~is_kept], k, summary, n_jobs)
            return results

        radii = search.summarise(None, keep, n_jobs, k=k)
        # Amid nothing but copies, the few other rows would set the very scale that judges them.
        if is_almost_constant(counts := search.counts):
            radii[counts.argmax()] *= 1 - counts.max() / counts.sum()
        reachability = for_each_point(
            lambda around: around.mean(radii, False, at_least_distance=True)
        )
        densities = 1 / reachability
        factors = reachability * for_each_point(lambda around: around.mean(densities, False))
        return cls(search, k, radii, densities), factors

    def factors(self, rows: Floats, new: bool, n_jobs: int | None) -> Floats:
        """Unless rows are `new`, one equal row is left out of each one's neighbours."""

        def factor(around: KNeighbourhoods) -> Floats:
            reachability = around.mean(self.radii, new, at_least_distance=True)
            return reachability * around.mean(self.densities, new)

        return _summarise(self.search, rows, self.k, factor, n_jobs)


def _summarise(
    search: NeighbourSearch,
    rows: Floats,
    k: int,
    summary: Callable[[KNeighbourhoods], Floats],
    n_jobs: int | None,
) -> Floats:
    return search.summarise(
        rows, lambda near: summary(KNeighbourhoods.of(near, search, k)), n_jobs, k=k
    )
