"""Distances from a packet of queries, one in each vector lane, to boxes and to points.

Totals are squared distances, unless `manhattan`. That is True or None, so that each metric is
compiled apart.
"""

import numpy as np

from oddrows.arrays import Ints32
from oddrows.kernels.jit import subroutine
from oddrows.kernels.lanes import (
    LANES,
    Lanes,
    at_most,
    filled,
    load,
    magnitude,
    maximum,
    minimum,
    prefetch,
    root,
    store,
)
from oddrows.kernels.neighbours.tree import Coordinates

#: Points measured together: as many sums as the registers of AVX2 and NEON can hold.
GROUP = 6
# A group that is already too far is dropped part way, at one of a few checks.
_MOST_CHECKS = 6
_FEWEST_COLUMNS_BETWEEN_CHECKS = 12
# A table this wide soon outgrows the cache, so the next group is fetched during this one.
_FEWEST_PREFETCHED_COLUMNS = 256


@subroutine(forceinline=True)
def add_gap(total: Lanes, gap: Lanes, manhattan: bool | None) -> Lanes:
    if manhattan is None:
        return total + gap * gap
    return total + magnitude(gap)


@subroutine(forceinline=True)
def distance_of(total: Lanes, manhattan: bool | None) -> Lanes:
    # Squaring makes a huge Manhattan distance infinite too: it may rest on clipped coordinates.
    return root(total if manhattan is None else total * total)


@subroutine(forceinline=True)
def load_packet(
    queries: Coordinates, first: int, size: int, packet: Coordinates, manhattan: bool | None
) -> Lanes:
    """Put a query in each lane, repeating the last in spare lanes. Return their lengths."""
    for lane in range(LANES):
        query = first + min(lane, size - 1)
        for j in range(len(packet)):
            packet[j, lane] = queries[query, j]
    total = filled(load(packet, 0), 0)
    for j in range(len(packet)):
        total = add_gap(total, load(packet, j), manhattan)
    return distance_of(total, manhattan)


@subroutine(forceinline=True)
def box_distances(
    lows: Coordinates, highs: Coordinates, left: int, packet: Coordinates, manhattan: bool | None
) -> tuple[Lanes, Lanes]:
    a, b = np.uint64(left), np.uint64(left + 1)
    to_a = to_b = filled(load(packet, 0), 0)
    for j in range(len(packet)):
        query = load(packet, j)
        to_a = add_gap(to_a, query - minimum(maximum(query, lows[a, j]), highs[a, j]), manhattan)
        to_b = add_gap(to_b, query - minimum(maximum(query, lows[b, j]), highs[b, j]), manhattan)
    return to_a, to_b


@subroutine(forceinline=True)
def far_corner(
    lows: Coordinates, highs: Coordinates, node: int, packet: Coordinates, manhattan: bool | None
) -> Lanes:
    total = filled(load(packet, 0), 0)
    for j in range(len(packet)):
        query = load(packet, j)
        gap = maximum(magnitude(query - lows[node, j]), magnitude(query - highs[node, j]))
        total = add_gap(total, gap, manhattan)
    return total


@subroutine(forceinline=True)
def scan_leaf(
    points: Coordinates,
    start: int,
    stop: int,
    packet: Coordinates,
    bound: Lanes,
    pending: Ints32,
    pending_totals: Coordinates,
    n_pending: int,
    manhattan: bool | None,
) -> int:
    """Add to `pending` the points that are within some lane's bound, and return its length."""
    last, n_columns = np.uint64(stop - 1), len(packet)
    stride = max(_FEWEST_COLUMNS_BETWEEN_CHECKS, 1 + n_columns // _MOST_CHECKS)
    for head in range(start, stop, GROUP):
        p0, p1, p2 = np.uint64(head), min(np.uint64(head + 1), last), min(np.uint64(head + 2), last)
        p3, p4 = min(np.uint64(head + 3), last), min(np.uint64(head + 4), last)
        p5 = min(np.uint64(head + 5), last)
        d0 = d1 = d2 = d3 = d4 = d5 = filled(bound, 0)
        column, wanted = 0, 1
        while wanted and column < n_columns:
            pause = min(n_columns, column + stride)
            for j in range(np.uint64(column), np.uint64(pause)):
                if n_columns >= _FEWEST_PREFETCHED_COLUMNS:
                    prefetch(points, (head + GROUP) * n_columns + GROUP * np.int64(j))
                query = load(packet, j)
                d0 = add_gap(d0, query - points[p0, j], manhattan)
                d1 = add_gap(d1, query - points[p1, j], manhattan)
                d2 = add_gap(d2, query - points[p2, j], manhattan)
                d3 = add_gap(d3, query - points[p3, j], manhattan)
                d4 = add_gap(d4, query - points[p4, j], manhattan)
                d5 = add_gap(d5, query - points[p5, j], manhattan)
            least = minimum(minimum(minimum(d0, d1), minimum(d2, d3)), minimum(d4, d5))
            column, wanted = pause, at_most(least, bound)
        if wanted:
            point = head
            for distances in (d0, d1, d2, d3, d4, d5):
                pending[np.uint64(n_pending)] = point
                store(pending_totals, n_pending, distances)
                n_pending += (at_most(distances, bound) != 0) & (point < stop)
                point += 1
    return n_pending
