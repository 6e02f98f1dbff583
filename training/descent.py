"""Fits the network, by Adam, to put each table's outliers above its ordinary rows."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.special import softmax

from oddrows.methods.rarity.network import INPUT_MEASURES, N_ABSOLUTE, Network
from oddrows.methods.rarity.threshold import CLEARANCE
from training.examples import Examples

N_UNITS = 24
N_STEPS, BATCH, N_NEGATIVES = 2_000, 192, 39
LEARNING_RATE, WEIGHT_DECAY = 0.02, 0.005
# The loss is (1 - p^q) / q, which unlike -ln p gives up on outliers that nothing sets apart.
Q = 0.5
# The score can only rise with these, so that it keeps rising as a cell moves out.
RISING = (
    *("distance", "extremity", "isolation", "dip", "overshoot", "gap"),
    *("category_rarity", "category_mismatch", "category_residual", "curve_residual"),
)
LEAST_SLOPE = 0.02
# These grow with a table's width, and so mean something only beside other rows'.
ONLY_RELATIVE = ("distance", "boundary_mass")
# A training row across a gap this wide is rare, whatever its label.
WIDE_GAP = 0.6


def fit_network(tables: Sequence[Examples], without: Collection[str] = ()) -> Network:
    """Fit to these tables, with no weight on the measures `without`."""
    rng, n_inputs = np.random.default_rng(0), len(INPUT_MEASURES)
    unused, rising = np.isin(INPUT_MEASURES, without), np.isin(INPUT_MEASURES, RISING)
    unused[:N_ABSOLUTE] |= np.isin(INPUT_MEASURES[:N_ABSOLUTE], ONLY_RELATIVE)
    # Half of the units are convex and half concave. With these signs taken out, weights that are
    # not negative make a rising function.
    signs = np.resize(np.float32([1, -1]), N_UNITS)
    hidden = np.abs(rng.normal(0, n_inputs**-0.5, (n_inputs, N_UNITS)))
    hidden *= rng.random(hidden.shape) < 0.3
    start = np.zeros(n_inputs), hidden, rng.normal(0, 0.5, N_UNITS), np.full(N_UNITS, 0.1)
    weights = Network._make(part.astype(np.float32) for part in start)
    means, squares = ([np.zeros_like(part) for part in weights] for _ in range(2))

    batches = _Batches(tables)
    for step in range(1, N_STEPS + 1):
        rate = LEARNING_RATE * min(step / 30, 1 - step / N_STEPS)
        slopes = gradient(weights, signs, *batches.draw(rng))
        for part, slope, mean, square in zip(weights, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            part -= rate * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-7)
        weights.output.clip(min=0, out=weights.output)
        weights.hidden[rising] = weights.hidden[rising].clip(min=0)
        weights.linear[rising] = weights.linear[rising].clip(min=LEAST_SLOPE)
        weights.hidden[unused] = weights.linear[unused] = 0
    return weights._replace(hidden=weights.hidden * signs, output=weights.output * signs)


def gradient(
    weights: Network, signs: np.ndarray, inputs: np.ndarray, is_made_up: np.ndarray
) -> Network:
    """Of the mean loss, where p is the outlier's softmax among its negatives.

    A made-up fault must beat its negatives by `CLEARANCE` more, and is never given up on.
    """
    units = np.maximum(inputs @ (weights.hidden * signs) + weights.biases, 0)
    scores = inputs @ weights.linear + units @ (weights.output * signs)
    scores = scores.reshape(-1, 1 + N_NEGATIVES)
    scores[:, 0] -= CLEARANCE * is_made_up
    errors = softmax(scores, axis=1)
    emphasis = np.where(is_made_up, 1, (errors[:, 0] * (1 + N_NEGATIVES)) ** Q)
    errors[:, 0] -= 1
    errors = (errors * emphasis[:, None] / len(scores)).ravel()
    back = (units > 0) * errors[:, None]
    return Network(
        errors @ inputs + WEIGHT_DECAY * weights.linear,
        inputs.T @ back * weights.output + WEIGHT_DECAY * weights.hidden,
        back.sum(axis=0) * weights.output * signs,
        errors @ units * signs + WEIGHT_DECAY * weights.output,
    )


class _Batches:
    """Each example is one outlier, and then ordinary rows, its negatives, from its own table."""

    def __init__(self, tables: Sequence[Examples]) -> None:
        parts = [t.inputs[rows] for t in tables for rows in (t.is_outlier, _negatives(t))]
        self._inputs, sizes = np.concatenate(parts), np.array([len(part) for part in parts])
        side = np.minimum(np.arange(1 + N_NEGATIVES), 1)
        self._sizes = sizes.reshape(-1, 2)[:, side]
        self._starts = (sizes.cumsum() - sizes).reshape(-1, 2)[:, side]
        weights = np.array([table.weight for table in tables])
        self._probabilities = weights / weights.sum()
        self._is_made_up = np.array([table.protocol == "made up" for table in tables])

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        chosen = rng.choice(len(self._probabilities), BATCH, p=self._probabilities)
        within = (rng.random((BATCH, 1 + N_NEGATIVES)) * self._sizes[chosen]).astype(np.int64)
        rows = (self._starts[chosen] + within).ravel()
        return self._inputs.take(rows, axis=0), self._is_made_up[chosen]


def _negatives(table: Examples) -> np.ndarray:
    is_across_gap = table.inputs[:, INPUT_MEASURES.index("gap")] > WIDE_GAP
    negatives = ~table.is_outlier & ~(is_across_gap & (table.protocol != "clean"))
    return negatives if negatives.any() else ~table.is_outlier
