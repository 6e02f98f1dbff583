"""The stops of the slider. They are spaced by rank, so one extreme score does not crowd them."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oddrows.arrays import Floats
from oddrows.detectors.core.thresholds import just_above
from oddrows.methods.arithmetic import significant
from oddrows.results import Results
from oddrows.text import counted, score_text

# Before rounding merges the first ones, which leaves a stop at each of the first few dozen rows.
_MOST_STOPS = 250


@dataclass(frozen=True)
class Stop:
    threshold: float
    #: How many rows of the whole table it flags.
    count: int
    text: str
    #: Whether it is the threshold that the scan used.
    is_original: bool = False


def slider_stops(results: Results, n_listed: int) -> list[Stop]:
    """From a threshold that no score passes, down past the listed rows and the scan's own."""
    # A row with a certain fault, such as a word among numbers, is flagged at any threshold.
    is_unreviewed = np.True_ if results.is_fine is None else ~results.is_fine
    certain = results.assessment.has_stray_cell & is_unreviewed
    certain_weights = results.weights[certain]
    n_above = int(np.count_nonzero(results.is_outlier & ~certain))
    depth = max(n_listed - len(certain_weights), 2 * n_above)
    order = results.ranking[: len(certain_weights) + depth + 1]
    order = order[(is_unreviewed & ~certain & ~np.isnan(results.scores))[order]]
    weights = np.concatenate([certain_weights, results.weights[order]])

    def text(score: str, count: str) -> str:
        also = ", or a certain fault" if len(certain_weights) else ""
        return f"Score above {score}{also}: {count} of {counted(results.n_rows, 'row')}"

    threshold, n_flagged = results.threshold, results.n_flagged
    stops = [
        Stop(threshold, n_flagged, text(score_text(threshold), f"{n_flagged:,}"), is_original=True)
    ]
    for rank, score in _thresholds(results.scores[order], depth):
        if rank == n_above:
            continue
        count, is_exact = _count(weights, len(certain_weights) + rank)
        # An estimate must agree with the totals, which are exact.
        low, high = (0, n_flagged) if rank < n_above else (n_flagged, results.n_rows)
        count = min(max(count, low), high)
        stated = f"{count:,}" if is_exact else f"about {count:,}"
        stops.append(Stop(score, count, text(f"{score:,}".removesuffix(".0"), stated)))
    return sorted(stops, key=lambda stop: -stop.threshold)


def _thresholds(descending: Floats, depth: int) -> Iterator[tuple[int, float]]:
    """Up to `depth`, how many scores pass a threshold, and that threshold. None splits a tie."""
    if not len(descending):
        return
    scores = descending.tolist()
    top, bottom = (max(abs(score), 1) / 10 for score in (scores[0], scores[-1]))
    edges = [min(scores[0] + top, sys.float_info.max), *scores, scores[-1] - bottom]
    rank = 0
    for wanted in np.geomspace(1, min(depth, len(scores)) + 1, _MOST_STOPS).round() - 1:
        if wanted < rank:
            continue
        rank = int(wanted)
        while rank < len(scores) and edges[rank] <= just_above(edges[rank + 1]):
            rank += 1
        if rank > depth:
            return
        yield rank, _roundest(just_above(edges[rank + 1]), edges[rank])
        rank += 1


def _roundest(low: float, high: float) -> float:
    """A number with few digits that is at least `low` and under `high`."""
    middle = low / 2 + high / 2
    rounded = (significant(middle, digits) for digits in range(2, sys.float_info.dig + 1))
    return next((number for number in rounded if low <= number < high), low)


def _count(weights: Floats, n_first: int) -> tuple[int, bool]:
    """How many rows the first ones stand for, and whether that is exact."""
    # Rows that a sample missed may lie just above the next row too.
    if (weights[: n_first + 1] == 1).all():
        return n_first, True
    return round(significant(weights[:n_first].sum(), 2)), False
