"""Walking a tree with a packet of nearby queries, one in each vector lane.

A box or a point is measured against the whole packet at once, and each lane's k smallest distances
are kept by minima and maxima, without a branch. Every point that some lane may need is kept
pending until the bounds are final. Distances are kept as the totals that `packet` describes.
"""

from typing import NamedTuple

import numpy as np

from oddrows.arrays import Bools, Ints, Ints32
from oddrows.kernels.jit import kernel, subroutine
from oddrows.kernels.lanes import (
    LANES,
    Lanes,
    at_most,
    count_bits,
    filled,
    load,
    maximum,
    minimum,
    one_if_at_most,
    store,
)
from oddrows.kernels.neighbours.packet import (
    GROUP,
    add_gap,
    box_distances,
    distance_of,
    far_corner,
    load_packet,
    scan_leaf,
)
from oddrows.kernels.neighbours.tree import LEFT, START, STOP, Coordinates, KDTree

# Float32 is too coarse for a leaf if the margin for rounding passes this share of its width.
_COARSE = 1 / 64
_SAFE_TO_SQUARE = 1e18


class SearchBounds(NamedTuple):
    """What to look for, in the tree's units: the k nearest or, if k is 0, all within `radius`."""

    k: int
    radius: float
    #: Bounds on the error of a distance: a share of it, and a share of the query's own length.
    relative_error: float
    position_error: float
    #: A distance under this may have lost its digits to underflow.
    smallest: float
    #: Distances tie if they differ by at most `tie`, relatively, and by at most `widest_tie`.
    tie: float
    widest_tie: float
    #: A packet is given up once it has met more coarse leaves than this.
    most_coarse: int


class Scratch(NamedTuple):
    """Working space. The tables of coordinates have one column for each lane."""

    #: One row for each column of the queries.
    packet: Coordinates
    #: The k smallest distances so far, ascending; or one row of counts.
    nearest: Coordinates
    #: Nodes still to visit, and the distances to their boxes.
    stack: Ints32
    stack_totals: Coordinates
    #: Points that may be needed, their distances, and which lanes want them in the end.
    pending: Ints32
    pending_totals: Coordinates
    pending_lanes: Ints32
    #: By node: the last packet that met it, counted from 1.
    last_packet: Ints32


class CandidatePoints(NamedTuple):
    """Query i's candidates are `candidates[starts[i] : starts[i + 1]]`."""

    starts: Ints
    candidates: Ints32
    #: For a radius: the weight of the points that are surely within it, and so are not listed.
    surely_within: Ints
    #: Queries whose packet was given up, because this precision is too coarse for it.
    coarse: Bools


@kernel
def find_candidates(
    tree: KDTree,
    queries: Coordinates,
    positions: Ints,
    limits: SearchBounds,
    manhattan: bool | None,
    scratch: Scratch,
    found: CandidatePoints,
) -> int:
    """List every point that may be within the bounds. Return how many queries had room."""
    packet, nearest, stack, stack_totals, pending, pending_totals, pending_lanes, last_packet = (
        scratch
    )
    points, nodes, _, lows, highs, widths, leaves, rows_before = tree
    starts, candidates, surely_within, coarse = found
    k = limits.k
    zero = filled(load(packet, 0), 0)
    for first in range(0, len(queries), LANES):
        size = min(LANES, len(queries) - first)
        length = load_packet(queries, first, size, packet, manhattan)
        absolute_error = length * limits.position_error + limits.smallest
        sure, bound, margin = zero - 1, zero + np.inf, zero
        if not k:
            bound, margin = _widen(zero + limits.radius, absolute_error, limits, manhattan)
            inner = minimum(maximum(zero + limits.radius - margin, 0), _SAFE_TO_SQUARE)
            sure = add_gap(zero, inner, manhattan) - one_if_at_most(inner, 0)
        for rank in range(len(nearest)):
            store(nearest, rank, bound)

        height = _stack_nearby_leaves(nodes, leaves, positions, first, size, k, stack)
        for place in range(height):
            store(stack_totals, place, zero)
        n_pending = n_coarse = 0
        while height and n_coarse <= limits.most_coarse:
            height -= 1
            node = stack[height]
            active = at_most(load(stack_totals, height), bound)
            if not active or last_packet[node] == first + 1:
                continue
            start, stop = nodes[node, START], nodes[node, STOP]
            if not k and at_most(far_corner(lows, highs, node, packet, manhattan), sure) == active:
                n_rows = rows_before[stop] - rows_before[start]
                for lane in range(size):
                    surely_within[first + lane] += n_rows * (active >> lane & 1)
                continue
            if nodes[node, LEFT]:
                left = nodes[node, LEFT]
                to_left, to_right = box_distances(lows, highs, left, packet, manhattan)
                nearer_left = count_bits(at_most(to_left, to_right) & active)
                left_first = 2 * nearer_left >= count_bits(active)
                stack[height + left_first], stack[height + 1 - left_first] = left, left + 1
                store(stack_totals, height + left_first, to_left)
                store(stack_totals, height + 1 - left_first, to_right)
                height += 2
                continue

            last_packet[node] = first + 1
            if n_pending + stop - start + GROUP > len(pending):
                return first
            if stop - start > 1 and n_pending >= k:
                n_coarse += at_most(zero + _COARSE * widths[node], margin) & active != 0
            n_old = n_pending
            n_pending = scan_leaf(
                points, start, stop, packet, bound, pending, pending_totals, n_pending, manhattan
            )
            if n_pending == n_old:
                continue
            if k:
                kth = _keep_nearest(nearest, pending_totals, n_old, n_pending)
                bound, margin = _widen(
                    distance_of(kth, manhattan), absolute_error, limits, manhattan
                )
            else:
                n_pending = _count_sure(
                    rows_before, sure, bound, pending, pending_totals, n_old, n_pending, nearest
                )
                for lane in range(size):
                    surely_within[first + lane] += np.int64(nearest[0, lane])

        given_up = n_coarse > limits.most_coarse
        n_kept = _filter_pending(
            pending, pending_totals, 0 if given_up else n_pending, sure, bound, pending_lanes
        )
        for lane in range(size):
            end = starts[first + lane]
            if end + n_kept >= len(candidates):
                return first
            for entry in range(n_kept):
                candidates[np.uint64(end)] = pending[entry]
                end += pending_lanes[entry] >> lane & 1
            starts[first + lane + 1], coarse[first + lane] = end, given_up
    return len(queries)


@subroutine(forceinline=True)
def _widen(
    distance: Lanes, absolute_error: Lanes, limits: SearchBounds, manhattan: bool | None
) -> tuple[Lanes, Lanes]:
    """The bound that every point as near in exact terms, or tied, stays within; and its margin."""
    margin = (
        distance * limits.relative_error
        + absolute_error
        + minimum(distance * limits.tie, limits.widest_tie)
    )
    return add_gap(filled(absolute_error, 0), distance + margin, manhattan), margin


@subroutine(forceinline=True)
def _stack_nearby_leaves(
    nodes: Ints32, leaves: Ints32, positions: Ints, first: int, size: int, k: int, stack: Ints32
) -> int:
    """Stack the root and, above it, leaves with k points near each query, for early bounds."""
    stack[0] = 0
    height, covered = 1, 0
    for query in range(first, first + size):
        start = max(0, min(positions[query] - k // 2, len(leaves) - k))
        covered = max(covered, start)
        while covered < start + k:
            stack[height] = leaves[covered]
            covered = nodes[stack[height], STOP]
            height += 1
    return height


@subroutine(forceinline=True)
def _keep_nearest(
    nearest: Coordinates, pending_totals: Coordinates, start: int, stop: int
) -> Lanes:
    """Merge pending distances into each lane's ascending list, and return its last."""
    for spare in range(stop, stop + 3):
        store(pending_totals, spare, filled(load(nearest, 0), np.inf))
    for entry in range(start, stop, 4):
        a, b = load(pending_totals, entry), load(pending_totals, entry + 1)
        c, d = load(pending_totals, entry + 2), load(pending_totals, entry + 3)
        for rank in range(len(nearest)):
            kept = load(nearest, rank)
            kept, a = minimum(kept, a), maximum(kept, a)
            kept, b = minimum(kept, b), maximum(kept, b)
            kept, c = minimum(kept, c), maximum(kept, c)
            kept, d = minimum(kept, d), maximum(kept, d)
            store(nearest, rank, kept)
    return load(nearest, len(nearest) - 1)


@subroutine(forceinline=True)
def _count_sure(
    rows_before: Ints,
    sure: Lanes,
    bound: Lanes,
    pending: Ints32,
    pending_totals: Coordinates,
    start: int,
    stop: int,
    counts: Coordinates,
) -> int:
    """Weigh the pending points that are surely within the radius, and keep only doubtful ones."""
    total, n_pending = filled(sure, 0), start
    for entry in range(start, stop):
        point, distances = pending[entry], load(pending_totals, entry)
        total = total + one_if_at_most(distances, sure) * (
            rows_before[point + 1] - rows_before[point]
        )
        pending[n_pending] = point
        store(pending_totals, n_pending, distances)
        n_pending += at_most(distances, bound) != at_most(distances, sure)
    store(counts, 0, total)
    return n_pending


@subroutine(forceinline=True)
def _filter_pending(
    pending: Ints32,
    pending_totals: Coordinates,
    n_pending: int,
    sure: Lanes,
    bound: Lanes,
    lanes: Ints32,
) -> int:
    """Keep the entries that are within a final bound, and note for which lanes."""
    n_kept = 0
    for entry in range(n_pending):
        distances = load(pending_totals, entry)
        active = at_most(distances, bound) & ~at_most(distances, sure)
        pending[np.uint64(n_kept)], lanes[np.uint64(n_kept)] = pending[entry], active
        n_kept += active != 0
    return n_kept
