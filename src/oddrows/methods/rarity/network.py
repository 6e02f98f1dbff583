"""The small network that blends a row's measures into its score."""

from __future__ import annotations

from functools import cache
from importlib.resources import files
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.kernels.asinh import asinh
from oddrows.methods.batch_invariant import product
from oddrows.methods.rarity.measures import MEASURES
from oddrows.methods.scaling import Scaler, sorted_median_and_scale
from oddrows.schema import Lengths, Shape, require

WEIGHTS_FILE = "weights.npz"
#: The first measures mean much the same in any table.
N_ABSOLUTE = MEASURES.index("curve_residual") + 1
#: Those are inputs as they are, and again by how far they pass their 99th percentile. Then every
#: measure is an input by its distance from its median.
INPUT_MEASURES = 2 * MEASURES[:N_ABSOLUTE] + MEASURES
# Added to a measure's spread, so that one which hardly varies is not magnified without bound.
_LEAST_SPREAD, _LEAST_TAIL_SPREAD = 0.03, 0.3
# Beyond this, a row only seems farther because the others are all alike, as beside a rare flag.
_LARGEST_RELATIVE = 2.5


class Network(NamedTuple):
    """`x @ linear + max(x @ hidden + biases, 0) @ output`."""

    linear: Annotated[Floats, Shape(len(INPUT_MEASURES))]
    hidden: Annotated[Floats, Shape(len(INPUT_MEASURES), "units")]
    biases: Annotated[Floats, Shape("units")]
    output: Annotated[Floats, Shape("units")]

    def apply(self, inputs: Floats) -> Floats:
        """From inputs x rows."""
        units = product(np.vstack([self.hidden.T, self.linear]), inputs)
        units[:-1] += self.biases[:, None]
        units[:-1].clip(0, np.inf, out=units[:-1])  # quicker than np.maximum
        return product(np.append(self.output, 1)[None], units)[0]


@cache
def trained_network() -> Network:
    """The weights that `make train` wrote."""
    with (files(__package__) / WEIGHTS_FILE).open("rb") as file, np.load(file) as arrays:
        return Network._make(arrays[name].astype(np.float64) for name in Network._fields)


class InputScaler(NamedTuple):
    """Standardises each measure by its values among the training rows."""

    #: The medians and spreads of all measures.
    bulk: Annotated[Scaler, Lengths(width="measures")]
    #: For the absolute ones: the 99th percentile, and its distance from the 90th.
    tail: Annotated[Scaler, Lengths(width="absolute measures")]

    def validate(self) -> None:
        lengths = len(self.bulk.centre), len(self.tail.centre)
        require(lengths == (len(MEASURES), N_ABSOLUTE), "each measure is scaled")

    @classmethod
    def fit(cls, measures: Floats) -> InputScaler:
        """From `MEASURES` x rows."""
        ordered = np.sort(measures)
        medians, spreads = np.transpose([sorted_median_and_scale(v) for v in ordered]).copy()
        upper, top = (ordered[:N_ABSOLUTE, int(q * (ordered.shape[1] - 1))] for q in (0.9, 0.99))
        bulk = Scaler(medians, spreads + _LEAST_SPREAD)
        return cls(bulk, Scaler(top.copy(), top - upper + _LEAST_TAIL_SPREAD))

    def inputs(self, measures: Floats) -> Floats:
        """`INPUT_MEASURES` x rows, from `MEASURES` x rows."""
        absolute = measures[:N_ABSOLUTE]
        inputs = np.vstack([absolute, absolute, measures])
        relative = inputs[N_ABSOLUTE:]
        relative -= np.append(self.tail.centre, self.bulk.centre)[:, None]
        relative /= np.append(self.tail.scale, self.bulk.scale)[:, None]
        relative[:N_ABSOLUTE].clip(0, np.inf, out=relative[:N_ABSOLUTE])
        relative[:] = asinh(relative)
        relative[N_ABSOLUTE:].clip(-_LARGEST_RELATIVE, _LARGEST_RELATIVE, out=relative[N_ABSOLUTE:])
        return inputs
