"""The pairs of columns that are worth testing for a dependency."""

import math
from collections import Counter

import numpy as np

from oddrows.arrays import Ints
from oddrows.checks.named_cells import NamedCells
from oddrows.checks.text.keys import count_repeats
from oddrows.methods.dependencies import screen
from oddrows.methods.sampling import sample_rows

_FEWEST_ROWS = 20
_SAMPLE, _LARGEST_SAMPLE = 2_000, 30_000
_MOST_DETERMINANTS = 6  # for one dependent column
_ROWS_GROUPED, _FEWEST_TRIED = 5_000_000, 24  # the budget of pairs times rows; the fewest pairs


def candidate_pairs(cells: NamedCells, wrong: dict[str, Ints]) -> list[tuple[str, str]]:
    """The likeliest pairs of columns, few enough that each can be tried on every row."""
    n_rows = len(cells.table)
    if n_rows < _FEWEST_ROWS:
        return []
    # Among this many rows, some dozens of pairs share a key, even if each key has only two rows.
    size = min(max(_SAMPLE, 10 * math.isqrt(n_rows)), _LARGEST_SAMPLE, n_rows)
    rows = np.random.default_rng(0).choice(n_rows, size, replace=False)
    names = [*cells.encoder.places, *cells.high_cardinality]
    preview = np.column_stack(
        [cells.encoded.values[rows], *(cells.hashes(n)[rows] for n in cells.high_cardinality)]
    )
    repeats = np.flatnonzero(count_repeats(preview) > 6)
    if len(repeats) < 2 or (n_rows > 10 * size and not screen(preview[:, repeats])):
        return []
    names = [names[j] for j in repeats]
    values = np.column_stack([cells.values(name) for name in names])
    for j, name in enumerate(names):
        values[wrong.get(name, []), j] = np.nan
    tried: Counter[int] = Counter()
    pairs = []
    for _, i, j in screen(values[sample_rows(values, size)]):
        tried[j] += 1
        pairs.append((tried[j], names[i], names[j]))
    pairs = sorted(
        (pair for pair in pairs if pair[0] <= _MOST_DETERMINANTS), key=lambda pair: pair[0]
    )
    most = max(_FEWEST_TRIED, _ROWS_GROUPED // max(n_rows, _SAMPLE))
    return [(determinant, dependent) for _, determinant, dependent in pairs[:most]]
