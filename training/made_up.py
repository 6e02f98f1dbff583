"""Made-up tables with one obvious fault each.

The labelled tables have no categories, and their outliers are seldom obvious. These teach the
network what a rare category or pair is worth, and to put such a row well clear of all others.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from benchmarks.unlabelled import Marked

#: Given the faulty rows, a fault gives further columns: numbers, then category codes.
Fault = Callable[[Generator, np.ndarray], tuple[list[np.ndarray], list[np.ndarray]]]


def made_up_table(seed: int) -> tuple[Marked, np.ndarray]:
    """The table, and which of its columns are categorical."""
    rng = np.random.default_rng(seed)
    fault, fewest_rows, most_beside = FAULTS[seed % len(FAULTS)]
    n_rows = int(_log_uniform(rng, fewest_rows, 3_000))
    share = rng.uniform(0, 0.05) if fault in (_far_clump, _many_past_short_tails) else 0
    odd = np.arange(n_rows) <= share * n_rows
    numbers, codes = fault(rng, odd)
    numbers += _ordinary_numbers(rng, n_rows, int(_log_uniform(rng, 1, most_beside + 2)) - 1)
    if most_beside and n_rows >= 100 and rng.random() < 0.3:
        codes += [_ordinary_codes(rng, n_rows) for _ in range(rng.integers(1, 4))]
    categorical = np.arange(len(numbers + codes)) >= len(numbers)
    return Marked(np.column_stack(numbers + codes).astype(float), odd), categorical


def _log_uniform(rng: Generator, low: float, high: float, size: int | None = None) -> np.ndarray:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def _ordinary_numbers(rng: Generator, n_rows: int, width: int) -> list[np.ndarray]:
    draws = (
        lambda z: z,
        lambda z: z + 6 * rng.integers(3, size=n_rows),
        np.tanh,
        lambda z: np.exp(rng.uniform(0.3, 1.2) * z),
        lambda z: rng.poisson(_log_uniform(rng, 0.5, 20) * np.exp(0.3 * z)),
        lambda z: z > rng.uniform(0, 2.4),
        lambda z: np.expm1(np.maximum(z - rng.uniform(0, 1), 0)),
    )
    hidden = rng.normal(size=(width, n_rows))
    if rng.random() < 0.5:
        hidden = (hidden + rng.normal(size=(width, 2)) @ rng.normal(size=(2, n_rows))) / np.sqrt(3)
    kinds = rng.choice(rng.integers(len(draws), size=rng.integers(1, 5)), width)
    return [draws[kind](z) for kind, z in zip(kinds, hidden, strict=True)]


def _ordinary_codes(rng: Generator, n_rows: int) -> np.ndarray:
    weights = np.arange(1, int(_log_uniform(rng, 3, n_rows / 5))) ** -rng.uniform(0, 1.2)
    return rng.choice(len(weights), n_rows, p=weights / weights.sum())


def _far_cell(rng, odd):
    column = _ordinary_numbers(rng, len(odd), 1)[0].astype(float)
    # A few rows say little of a column's range.
    beyond = _log_uniform(rng, 2 + 200 / len(odd), 1e4, odd.sum()) * (np.ptp(column) or 1)
    column[odd] = column.max() + beyond
    return [column * rng.choice([-1, 1])], []


def _past_a_short_tail(rng, odd):
    return [np.where(odd, rng.uniform(5.5, 10), rng.normal(size=len(odd)))], []


def _beside_a_rare_flag(rng, odd):
    (column,), _ = _past_a_short_tail(rng, odd)
    flag = ~odd & (rng.random(len(odd)) < rng.uniform(0.01, 0.06))
    return [column, flag, *rng.normal(size=(rng.integers(3), len(odd)))], []


def _many_past_short_tails(rng, odd):
    """As a code for "unknown" would be, or a slipped decimal point."""
    width = rng.integers(1, 9)
    columns = rng.normal(size=(width, width)) @ rng.normal(size=(width, len(odd)))
    columns /= columns.std(axis=1, keepdims=True)
    far = _log_uniform(rng, 10, 300) * (1 + rng.choice([0, 0.2]) * columns[0, odd])
    columns[rng.integers(width, size=odd.sum()), odd] = far
    return list(columns), []


def _far_clump(rng, odd):
    columns = rng.normal(size=(int(_log_uniform(rng, 2, 5)), len(odd)))
    columns[:, odd] = columns[:, odd] * rng.choice([0, 0.05, 0.1, 0.3]) + rng.uniform(6.5, 10)
    return list(columns), []


def _between_clusters(rng, odd):
    sides = np.where(odd, 0, rng.choice([-1, 1], len(odd))) * rng.uniform(4, 8)
    return list(sides + rng.normal(size=(rng.integers(2, 6), len(odd))) * ~odd), []


def _beside_a_tight_cluster(rng, odd):
    is_tight, spread = odd | (rng.random(len(odd)) < 0.5), _log_uniform(rng, 0.03, 0.15)
    columns = rng.normal(size=(rng.integers(2, 4), len(odd))) + odd * rng.uniform(8, 16)
    return list(np.where(is_tight, spread * columns, 10 + 2 * columns)), []


def _off_a_curve(rng, odd):
    x, other = rng.uniform(-2, 2, (2, len(odd)))
    curve = (np.square, np.abs, np.exp, lambda x: np.sin(2 * x))[rng.integers(4)]
    y = curve(x) / curve(x).std()
    misses = y[np.abs(y - y[odd, None]).argmax(axis=1)] - y[odd]
    y[odd] += misses * rng.uniform(0.6, 1, odd.sum())
    return [x, y + _log_uniform(rng, 0.01, 0.1) * other], []


def _broken_sum(rng, odd):
    parts = rng.normal(size=(rng.integers(2, 5), len(odd)))
    if rng.random() < 0.5:
        parts = np.exp(parts)
    total = parts.sum(axis=0)
    return [*parts, total + odd * total.std() * _log_uniform(rng, 0.02, 1)], []


def _rare_category(rng, odd):
    return [], [np.where(odd, -1 - np.arange(len(odd)), rng.integers(6, size=len(odd)) // 2)]


def _impossible_pair(rng, odd):
    n_levels = int(_log_uniform(rng, 2, min(20, len(odd) / 50)))
    first = rng.integers(n_levels, size=len(odd))
    if n_levels > 3:
        return [], [first, (first + odd) % n_levels]
    second = (first > 0) & (rng.random(len(odd)) < rng.uniform(0.2, 1))
    return [], [first * ~odd, second | odd]


def _unlike_its_category(rng, odd):
    levels = _log_uniform(rng, 1, 100, rng.integers(2, 8))
    codes = rng.integers(len(levels), size=len(odd))
    noise = rng.choice([0, 0.02, 0.1]) * rng.normal(size=len(odd))
    return [levels[codes] * np.exp(noise) * np.where(odd, rng.uniform(3, 10), 1)], [codes]


#: Each fault, with the fewest rows, and the most unrelated columns, among which it is obvious.
FAULTS: list[tuple[Fault, int, int]] = [
    (_far_cell, 5, 300),
    (_past_a_short_tail, 200, 40),
    (_beside_a_rare_flag, 1_000, 2),
    (_many_past_short_tails, 300, 6),
    (_far_clump, 200, 0),
    (_far_clump, 700, 0),
    (_far_clump, 200, 1),
    (_between_clusters, 500, 2),
    (_beside_a_tight_cluster, 500, 0),
    (_off_a_curve, 500, 4),
    (_off_a_curve, 700, 20),
    (_broken_sum, 300, 6),
    (_rare_category, 700, 8),
    (_impossible_pair, 700, 8),
    (_unlike_its_category, 300, 8),
]
