"""The exact neighbour search.

1. Copies of a row merge into one point with a count.
2. A k-d tree over float32 coordinates lists each row's candidates: every point that could be a
   neighbour, given a bound on the rounding. In many dimensions the tree stops pruning, and the same
   walk becomes a scan of all pairs at the speed of the vector units.
3. Rows for which float32 is too coarse (far rows, or tight clusters far from the centre) would get
   long lists, so they turn to a second tree in float64, which is grown when first needed.
4. Candidates are measured in float64 from the original values. Only these distances are used.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints, Ints32
from oddrows.kernels.lanes import LANES
from oddrows.kernels.neighbours.exact import kth_distances, measure
from oddrows.kernels.neighbours.tree import Coordinates
from oddrows.kernels.pool import map_blocks
from oddrows.methods.neighbours.index import Rescaling, TreeIndex
from oddrows.methods.ordered import TIE
from oddrows.methods.points import distinct_rows, merge_copies

# Cells that one block of rows may compare, which takes a few tenths of a second at most.
_CELLS_IN_A_BLOCK = 4_000_000_000
_MOST_ROWS_IN_A_BLOCK = 4096


class NeighbourLists(NamedTuple):
    """Some queries' neighbours and a few more, in one list that `starts` divides among them."""

    #: Which of the queries these are.
    queries: Ints
    starts: Ints
    points: Ints32
    distances: Floats
    #: For a radius: the number of rows that are within it and not listed.
    unlisted: Ints

    def kth_distance(self, weights: Floats, k: int) -> Floats:
        """The distance within which each query's entries weigh k."""
        kth = np.empty(len(self.queries))
        kth_distances(self.starts, self.distances, weights, k, kth)
        return kth


#: Turns neighbours into one number for each of their queries.
Summariser = Callable[[NeighbourLists], Floats]


class NeighbourSearch:
    """Reference rows, ready to be searched.

    `points` are the distinct rows, `counts` how many rows stand at each, and `places` each given
    row's point. Methods take `rows=None` for the points themselves.
    """

    def __init__(self, rows: Floats, manhattan: bool, counts: Floats | None = None) -> None:
        points, counts, places = merge_copies(rows, counts)
        self._manhattan = manhattan
        self._rescaling = Rescaling.fit(points)
        self._float32_index = TreeIndex(points, counts, self._rescaling, manhattan, precise=False)
        order = self._float32_index.order
        positions = np.empty(len(points), np.int64)
        positions[order] = np.arange(len(points))
        self.points, self.counts = points.take(order, axis=0), counts[order]
        self.places = positions[places]

    def with_ties(self, distances: Floats) -> Floats:
        """The largest distances that tie with these."""
        return distances + TIE * np.minimum(distances, self._rescaling.size)

    def kth_distance(self, rows: Floats | None, k: int, new: bool, n_jobs: int | None) -> Floats:
        """The distance to the k-th nearest row. Unless rows are `new`, one equal row is skipped."""

        def summary(near: NeighbourLists) -> Floats:
            counts = self.counts.take(near.points)
            return near.kth_distance(counts if new else counts - (near.distances == 0), k)

        return self.summarise(rows, summary, n_jobs, k=k)

    def count_within(
        self, rows: Floats | None, radius: float, new: bool, n_jobs: int | None
    ) -> Floats:
        """The number of rows within `radius`. Unless rows are `new`, one equal row is skipped."""
        limit = self.with_ties(np.array(radius))

        def summary(near: NeighbourLists) -> Floats:
            counts: Floats = self.counts.take(near.points) * (near.distances <= limit)
            return np.diff(np.append(0, counts).cumsum()[near.starts]) + near.unlisted

        counts = self.summarise(rows, summary, n_jobs, radius=radius)
        if new or rows is None:
            return counts - (not new)
        return counts - (self.kth_distance(rows, 1, True, n_jobs) == 0)

    def summarise(
        self,
        rows: Floats | None,
        summary: Summariser,
        n_jobs: int | None,
        k: int = 0,
        radius: float = 0.0,
    ) -> Floats:
        """Summarise each row's k nearest points besides its own, or those within `radius`."""
        if rows is None:
            queries, coordinates = self.points, self._float32_index.tree.points
            order = positions = np.arange(len(queries))
            places: Ints | slice = slice(None)
        else:
            queries, places = distinct_rows(rows)
            coordinates, positions = self._float32_index.locate(queries)
            order = positions.argsort()
        results = np.empty(len(queries))

        def search(
            index: TreeIndex, chosen: Ints, coordinates: Coordinates, positions: Ints
        ) -> None:
            for run, found in index.candidates(coordinates, positions, k and k + 1, radius):
                starts, points, unlisted, coarse = found
                part = chosen[run]
                if index is not self._float32_index:
                    points = index.order.take(points)
                elif coarse.any():
                    search_precisely(part[coarse])
                    starts, unlisted = starts[np.append(~coarse, True)], unlisted[~coarse]
                    part = part[~coarse]
                distances = np.empty(len(points))
                exact = queries.take(part, axis=0)
                measure(self.points, exact, starts, points, self._manhattan, distances)
                results[part] = summary(NeighbourLists(part, starts, points, distances, unlisted))

        def search_precisely(chosen: Ints) -> None:
            coordinates, positions = self._float64_index.locate(queries[chosen])
            order = positions.argsort()
            search(self._float64_index, chosen[order], coordinates[order], positions[order])

        def search_block(start: int, stop: int) -> None:
            chosen = order[start:stop]
            search(self._float32_index, chosen, coordinates.take(chosen, axis=0), positions[chosen])

        map_blocks(search_block, len(queries), self._block_size(k), n_jobs, "Finding neighbours")
        return results[places]

    @cached_property
    def _float64_index(self) -> TreeIndex:
        return TreeIndex(self.points, self.counts, self._rescaling, self._manhattan, precise=True)

    def _block_size(self, k: int) -> int:
        n_points, n_columns = self.points.shape
        n_compared = min(n_points, (k + 32) * 3 ** (n_columns + 1)) if k else n_points
        n_rows = _CELLS_IN_A_BLOCK // (n_compared * (n_columns + 8) + 100 * k * k)
        return min(_MOST_ROWS_IN_A_BLOCK, LANES * (1 + n_rows // LANES))
