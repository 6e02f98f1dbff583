"""The odds that a category, or a column's one common value, stands where it does not belong.

Trees give each class a lift: how much likelier the rest of the row makes it. Out-of-fold counts
then say how often a class with so low a lift turns up, against how often errors would put it there.
"""

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Floats, Floats32, Ints
from oddrows.kernels.cells.lookup import interpolate
from oddrows.kernels.cells.trees import N_BINS, N_FOLDS, N_LEAVES, Bytes
from oddrows.methods.cells.odds.error_model import NO_EVIDENCE
from oddrows.methods.cells.prediction.features import Predictors
from oddrows.methods.cells.prediction.folds import out_of_fold
from oddrows.methods.cells.prediction.training import TrainingSample
from oddrows.methods.cells.prediction.trees import ObliviousTrees
from oddrows.methods.cells.records import for_one_model
from oddrows.methods.sampling import split_mix
from oddrows.schema import Allow, Index, Shape, require

#: Rarer categories than these share the last class, which is never judged.
MOST_CLASSES = N_BINS - 1
_N_TREES = 4
_FEWEST_TOLD_APART = 20
_LIFTS = np.linspace(-7.5, 0.5, 17)
# The share of a column's errors that are another of its values.
_MISPLACED_SHARE = 0.6
_CLEAN_RATES = 10.0 ** np.arange(-6, 0.6, 0.125)


class Classifiers(NamedTuple):
    """One model for each categorical column, and for each numeric one with a common value."""

    columns: Annotated[Ints, Shape("models"), Index("cell columns"), Allow.EMPTY]
    #: A numeric column's common value (an atom of its distribution), which is class 0 of two.
    #: NaN for a categorical column.
    atoms: Annotated[Floats, Shape("models"), Allow.NAN]
    #: The sum of a model's trees is each class's log lift.
    trees: ObliviousTrees
    log_shares: Annotated[Floats, Shape(None), Allow.EMPTY]
    #: The log odds of an error at each of the log lifts; and for a category that no other row has.
    curves: Annotated[Floats, Shape("models", len(_LIFTS))]
    novel_log_odds: Annotated[Floats, Shape("models")]
    #: Categories from this code on are in one training row at most.
    n_recurring: Annotated[Ints, Shape("models")]
    #: The column of the first split, and the codes in it that the trees can tell apart. What holds
    #: for the rarer categories together may be false of each, so their rows are not judged.
    first_splits: Annotated[Ints, Shape("models"), Index("cell columns")]
    known_codes: Annotated[Floats, Shape("models", 2), Allow.INFINITY]

    def validate(self) -> None:
        require(len(self.log_shares) == self.trees.n_outputs.sum(), "every class has a share")

    def judge(self, rows: Predictors) -> tuple[Floats, Floats32]:
        """Models x rows of log odds, and classes x rows of log lifts."""
        lifts = self.trees.predict(rows.bins, rows.bins, rows.folds)
        values, sizes = rows.values[self.columns], self.trees.n_outputs[:, None]
        classes = classes_of(values, rows.bins[self.columns], self.atoms[:, None])
        known = (classes >= 0) & (classes < np.minimum(sizes, MOST_CLASSES - 1))
        codes, (least, most) = rows.values[self.first_splits], self.known_codes.T[..., None]
        known &= ~((codes < least) | (codes > most))
        outputs = np.cumsum(sizes)[:, None] - sizes + classes * known
        places = (np.take_along_axis(lifts, outputs, axis=0) - _LIFTS[0]) / (_LIFTS[1] - _LIFTS[0])
        curves = places.astype(float, order="C").clip(0, len(_LIFTS) - 1)
        interpolate(self.curves, np.arange(len(curves)), curves)
        log_odds = np.where(known, curves, NO_EVIDENCE)
        novel = (values < 0) | (values >= self.n_recurring[:, None])
        novel &= np.isnan(self.atoms)[:, None]
        return np.where(novel, self.novel_log_odds[:, None], log_odds), lifts

    def likeliest(self, lifts: Floats32) -> Ints:
        """Models x rows: the class that the rest of the row suggests."""
        logs = lifts + self.log_shares[:, None].astype(np.float32)
        parts = np.split(logs, np.cumsum(self.trees.n_outputs)[:-1])
        return np.array([part[: MOST_CLASSES - 1].argmax(axis=0) for part in parts])


def classes_of(values: Floats, bins: Bytes, atoms: Floats | float) -> Ints:
    """-1 for a missing cell or an unseen category."""
    return np.where(np.isnan(atoms) | (bins == 0), bins.astype(np.intp) - 1, values != atoms)


def fit_classifier(training: TrainingSample, column: int, atom: float, rate: float) -> Classifiers:
    """One column's model."""
    classes = classes_of(training.rows.values[column], training.rows.bins[column], atom)
    rows = np.flatnonzero(classes >= 0)
    classes = classes[rows]
    counts = np.bincount(classes, minlength=1)
    shares = (counts + 0.1) / (counts + 0.1).sum()
    trees, lifts = _grow(training, column, rows, classes, shares)
    codes, copies = training.runs[column]
    n_alone = (copies == 1).sum()
    n_recurring = codes[copies > 1].max(initial=-1).clip(-1, 2**31) + 1
    novel = min(np.log(0.05 * rate * (len(rows) + 1) / (n_alone + 0.5)), -2.5)
    curve = _log_odds_curve(lifts, classes, shares, rate * _MISPLACED_SHARE)
    columns, atoms = for_one_model(column, atom)
    others = for_one_model(curve, novel, int(n_recurring), *_first_split(training, trees))
    return Classifiers(columns, atoms, trees, np.log(shares), *others)


def _first_split(training: TrainingSample, trees: ObliviousTrees) -> tuple[int, Floats]:
    column, codes = next(iter(trees.leading_columns(0)), 0), [-np.inf, np.inf]
    if trees.n_trees[0] and training.categorical[column]:
        values, counts = training.runs[column]
        codes = [0, min(values[counts >= _FEWEST_TOLD_APART].max(initial=0), MOST_CLASSES - 2)]
    return column, np.array(codes, float)


def _grow(
    training: TrainingSample, column: int, rows: Ints, classes: Ints, shares: Floats
) -> tuple[ObliviousTrees, Floats32]:
    """Trees that each split the classes along a random direction, and the out-of-fold log lifts."""
    n_classes, splits, tables = len(shares), [], []
    lifts = np.zeros((n_classes, len(rows)), np.float32)
    if n_classes < 2 or not len(training.shortlist(column)):
        return ObliviousTrees.of([], [], n_classes), lifts
    grower = training.grower(column, rows, own_feature=False)
    cells = (classes * (N_FOLDS + 1) + grower.withheld) * N_LEAVES
    for tree in range(_N_TREES + n_classes // 4):
        direction = np.argsort(split_mix(np.arange(n_classes), tree)).astype(np.float32)
        targets = (direction - np.float32((direction * shares).sum()))[classes]
        if (split := grower.grow(targets, 4.0)) is None:
            continue
        counts = np.bincount(cells + grower.leaves, minlength=n_classes * (N_FOLDS + 1) * N_LEAVES)
        counts = out_of_fold(counts.reshape(n_classes, N_FOLDS + 1, N_LEAVES))
        expected = counts.sum(axis=0) * shares[:, None, None]
        table = np.log((counts + 0.3) / (expected + 0.3)).reshape(n_classes, -1)
        splits.append(split)
        tables.append(table.astype(np.float32))
        lifts += tables[-1].take(grower.folds * N_LEAVES + grower.leaves, axis=1)
    n_trees = np.float32(max(len(tables), 1))
    trees = ObliviousTrees.of(splits, [table / n_trees for table in tables], n_classes)
    return trees, (lifts / n_trees).astype(np.float32)


def _log_odds_curve(lifts: Floats32, classes: Ints, shares: Floats, rate: float) -> Floats:
    """At each log lift, the log odds that a class with that lift is there by error."""
    width = _LIFTS[1] - _LIFTS[0]
    places = ((lifts - _LIFTS[0]) / width + 0.5).clip(0, len(_LIFTS) - 1).astype(np.intp)
    seen = np.bincount(places[classes, np.arange(len(classes))], minlength=len(_LIFTS))
    # How many there would be if classes were assigned at random.
    chance = np.bincount(places.ravel(), np.repeat(shares, len(classes)), len(_LIFTS))
    near, at_random = (np.convolve(part, [0.5, 1, 0.5], "same")[:, None] for part in (seen, chance))
    # The clean rate is averaged over its posterior. Its prior is centred on the trees' lift.
    means = at_random * (_CLEAN_RATES + rate) + 1e-300
    prior = -(((np.log(_CLEAN_RATES) - 1.3 * _LIFTS[:, None]) / 2) ** 2) / 2
    logs = np.maximum(near - 1, 0) * np.log(means) - means + prior
    posterior = np.exp(logs - logs.max(axis=1, keepdims=True))
    clean = (posterior * _CLEAN_RATES).sum(axis=1) / posterior.sum(axis=1)
    return np.log(rate) - np.maximum.accumulate(np.log(clean)) - 0.01 * _LIFTS
