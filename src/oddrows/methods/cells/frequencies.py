"""How much likelier an exact value is than a smooth density says: round numbers, and repeats."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.cells.distinct import Distinct
from oddrows.methods.cells.knobs import K
from oddrows.methods.cells.records import quantile
from oddrows.schema import Lengths, Range, Shape, require

_POWERS = 10.0 ** np.arange(6, -9, -1)
# The share of all values on a grid that end in no, one, two, and three or more zeros.
_EVEN_SHARES = np.array([0.9, 0.09, 0.009, 0.001])
_CONCENTRATIONS = 2.0 ** np.arange(-14, 4)


def is_multiple(values: Floats, steps: Floats | float) -> Bools:
    """Allows for numbers that were once held in single precision."""
    ratios = values / steps
    return np.abs(ratios - np.rint(ratios)) <= np.minimum(1e-7 * np.abs(ratios) + 1e-9, 2e-3)


def step_of(ordered: Floats) -> float:
    """The largest power of ten of which nearly all values are multiples; 0 if there is none."""
    some = ordered[:: 1 + len(ordered) // 400]
    some = some[some != 0]
    if not len(some):
        return 1.0
    size, gaps = np.abs(some[len(some) // 2]), np.diff(some)
    usual_gap = quantile(gaps[gaps > 0], 0.5) if gaps.any() else size
    usable = _POWERS[(size < 1e10 * _POWERS) & (1.01 * usual_gap > _POWERS)]
    fitting = usable[is_multiple(some, usable[:, None]).mean(axis=1) >= 0.97]
    return float(fitting[0]) if len(fitting) else 0.0


def roundness(values: Floats, steps: Floats | float) -> Ints:
    """0 for a value off the grid, and otherwise 1 and its number of trailing zeros, up to 3."""
    return sum(is_multiple(values, steps * 10**k).astype(np.intp) for k in range(4))  # type: ignore[return-value]


class Frequencies(NamedTuple):
    """A Dirichlet process for each column, over a smooth density that favours round numbers."""

    #: The power of ten to which values are rounded; 0 if they are not.
    steps: Annotated[Floats, Shape("models"), Range(0)]
    #: How much more often than by chance a value has each `roundness`.
    heaping: Annotated[Floats, Shape("models", 5), Range(above=0)]
    #: The share of values that are drawn afresh, and not from those of other rows.
    novelty: Annotated[Floats, Shape("models"), Range(above=0, high=1)]
    n_rows: Annotated[Ints, Shape("models"), Range(1)]
    #: The values that other rows share, and the probability that each is drawn again.
    repeated: Annotated[Distinct, Lengths(runs="models")]
    shares: Annotated[Floats, Shape(None), Range(0, 1)]

    @classmethod
    def fit(cls, values: Floats, counts: Ints, step: float, chances: Floats, is_date: bool) -> Frequencies:
        """For one column's distinct values, whose smooth probabilities are `chances`."""
        n_rows = counts.sum()
        heaping = np.ones(5)
        if step and not is_date:
            kinds = roundness(values, step)
            # A value that is common for its own sake says little of round numbers at large.
            seen = np.bincount(kinds, np.sqrt(counts), 5)
            span = (values[-1] - values[0]) / step + 1
            possible = np.maximum(_EVEN_SHARES, np.minimum(1 / span, 0.1))
            heaping[1:] = (seen[1:] + 10 * possible) / (seen[1:].sum() + 10) / possible
            heaping[0] = max(seen[0] - 0.7, 0.3) / seen.sum()
            chances = chances * heaping[kinds]
        others = np.maximum(counts - 1 - K["disc"], 0) / n_rows
        novelty = (_CONCENTRATIONS / (1 + _CONCENTRATIONS))[:, None]
        fits = (np.log((1 - novelty) * others + novelty * chances) * counts).sum(axis=1)
        best = max(float(novelty[fits.argmax(), 0]), 2 / (n_rows + 2))
        repeats = others > 0
        return cls(
            np.array([step]),
            heaping[None],
            np.array([best]), np.array([n_rows]),
            Distinct.of(values[repeats]),
            (1 - best) * others[repeats],
        )

    def validate(self) -> None:
        require(len(self.shares) == len(self.repeated.values), "every repeated value has a share")

    def heaping_of(self, values: Floats, columns: Ints) -> Floats:
        steps = self.steps[columns]
        return self.heaping[columns, roundness(values, steps + (steps == 0))]

    def shares_of(self, values: Floats, columns: Ints) -> Floats:
        """The probability that each value is drawn as a copy of another row's."""
        return np.append(self.shares, 0)[self.repeated.find(values, columns)]
