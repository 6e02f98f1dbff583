"""Growing a forest so that the answer does not depend on the columns' units.

Tree libraries work in float32, which cannot tell 1,700,000,000 from 1,700,000,001, and scikit-learn
ignores gaps under 1e-7. So trees are grown on ranks or standardised columns, and their thresholds
are then put back into units.
"""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Floats32, Ints
from oddrows.errors import InputError
from oddrows.kernels.pool import map_blocks
from oddrows.methods.forest.shapes import FAR, bend_tails
from oddrows.methods.forest.trees import Tree
from oddrows.methods.scaling import Scaler
from oddrows.progress import progress

# Just off the middle, where rounding would decide the side of a later value on the same grid.
_CUT_POSITION = 0.501
_LARGEST = 1e30
_ROWS_WORTH_A_BAR = 100_000
_TREES_AT_ONCE = 10


class Standardised(NamedTuple):
    """For forests that cut anywhere between two values, to which the gaps matter.

    Far values are drawn in. Otherwise most random cuts would part only them from the rest.
    """

    values: Floats
    scaler: Scaler
    #: By column, how far from 0 a scaled value stays as it is.
    reach: Floats

    @classmethod
    def of(cls, values: Floats, n_jobs: int | None, changed: Bools | None = None) -> Standardised:
        """Standardise all the columns, or the `changed` ones."""
        changed = np.ones(values.shape[1], bool) if changed is None else changed
        centre, scale = np.zeros(len(changed)), np.ones(len(changed))
        if changed.any():
            centre[changed], scale[changed] = Scaler.fit(values[:, changed], n_jobs=n_jobs)
        scaler, reach = Scaler(centre, scale), np.where(changed, FAR, np.inf)
        return cls(bend_tails(scaler.apply(values), reach), scaler, reach)

    def restore_units(self, tree: Tree) -> None:
        """Rewrite the thresholds in place. scikit-learn's are views, so its model follows."""
        nodes = np.flatnonzero(tree.left >= 0)
        centre, scale, reach = (part[tree.columns[nodes]] for part in (*self.scaler, self.reach))
        scaled = bend_tails(tree.thresholds[nodes], reach, np.sinh)
        cuts = scaled * scale + centre
        # XGBoost cuts just under a value, which rounding must not carry to the other side.
        overshoots = (cuts - centre) / scale > scaled
        tree.thresholds[nodes] = np.where(overshoots, np.nextafter(cuts, -np.inf), cuts)


class Ranks(NamedTuple):
    """For forests that cut midway between two values, which then need only their order."""

    #: Each value replaced by how many rows have a smaller one.
    values: Floats32
    #: M x N: at [j, r], a value of column j that parts the ranks up to r from the higher ones.
    cuts: Floats

    @classmethod
    def of(cls, values: Floats, n_jobs: int | None) -> Ranks:
        ranked = np.empty(values.shape, np.float32, order="F")
        cuts, fine = np.empty(values.shape[::-1]), fits_float32(values)

        def rank_block(start: int, stop: int) -> None:
            for j in range(start, stop):
                # No cut may fall between values that the library will later take for the same.
                column = values[:, j].astype(np.float32 if fine[j] else np.float64)
                distinct, which, counts = np.unique(column, return_inverse=True, return_counts=True)
                ranked[:, j] = (counts.cumsum() - counts)[which]
                low = distinct.astype(np.float64)
                high = np.append(low[1:], low[-1])
                between = (1 - _CUT_POSITION) * low + _CUT_POSITION * high
                cuts[j] = np.repeat(np.where(between < high, np.maximum(between, low), low), counts)

        map_blocks(rank_block, len(cuts), 1 + 50_000 // len(values), n_jobs, "Ranking")
        return cls(ranked, cuts)

    def restore_units(self, tree: Tree) -> None:
        nodes = np.flatnonzero(tree.left >= 0)
        ranks = tree.thresholds[nodes].clip(0, self.cuts.shape[1] - 1).astype(np.int64)
        tree.thresholds[nodes] = self.cuts[tree.columns[nodes], ranks]


def fits_float32(values: Floats) -> Bools:
    """Which columns keep their detail in float32."""
    sample = np.sort(values[:: 1 + len(values) // 256], axis=0)
    low, high = sample[len(sample) // 10], sample[-1 - len(sample) // 10]
    least, most = values.min(axis=0), values.max(axis=0)
    low, high = np.where(low < high, [low, high], [least, most])
    is_coarse = high / 2 - low / 2 > 1e-4 * np.maximum(1, np.abs(high))
    return (is_coarse | (low == high)) & (np.maximum(-least, most) < _LARGEST)


def with_shuffled_copy(values: Any, rng: np.random.Generator) -> tuple[Any, Ints]:
    """The rows as class 0 and, as class 1, a copy whose columns are shuffled independently."""
    return np.vstack([values, rng.permuted(values, axis=0)]), np.repeat([0, 1], len(values))


def grow(model: Any, values: Any, targets: Ints) -> Any:
    """Fit a model. A long fit of independent trees goes in steps, to show its progress."""
    settings = model.get_params(deep=False)
    in_steps = (
        "class_weight" in settings and "bootstrap" in settings and len(values) > _ROWS_WORTH_A_BAR
    )
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Some inputs do not have OOB|The number of unique classes"
        )
        if not in_steps or settings["class_weight"] or settings["oob_score"]:
            return model.fit(values, targets)
        total = settings["n_estimators"]
        with progress("Growing trees", total) as advance:
            for done in range(0, total, _TREES_AT_ONCE):
                model.set_params(warm_start=True, n_estimators=min(total, done + _TREES_AT_ONCE))
                model.fit(values, targets)
                advance(model.n_estimators - done)
        return model.set_params(warm_start=settings["warm_start"])


def grow_best(model: Any, values: Any, targets: Ints, count: int) -> tuple[Any, Floats]:
    """Of `count` forests, the one with the best out-of-bag accuracy; and the accuracy of each."""
    from sklearn.base import clone

    if not (getattr(model, "bootstrap", False) and hasattr(model, "oob_score")):
        raise InputError(
            "n_forests compares out-of-bag accuracy, so it needs a forest that draws bootstrap "
            "samples, such as scikit-learn's RandomForestClassifier. Pass one, or leave it at 1."
        )
    seeds = np.random.default_rng(model.random_state).integers(2**31, size=count).tolist()
    best, accuracies = None, []
    with progress("Growing forests", count) as advance:
        for seed in seeds:
            forest = clone(model).set_params(random_state=seed, oob_score=model.oob_score or True)
            accuracies.append(grow(forest, values, targets).oob_score_)
            if best is None or forest.oob_score_ > best.oob_score_:
                best = forest
            advance(1)
    return best, np.array(accuracies)
