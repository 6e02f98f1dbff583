"""The training sample, and which other columns each column is predicted from."""

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.cells.trees import Bytes
from oddrows.methods.cells.prediction.features import Features
from oddrows.methods.cells.prediction.folds import withheld_folds
from oddrows.methods.cells.prediction.groups import GroupingColumn
from oddrows.methods.cells.prediction.trees import TreeGrower
from oddrows.methods.ordered import runs_of

_MOST_PREDICTORS = 24
_MOST_KEYS = 16
_MOST_TIMES = 8
_ROWS_FOR_SHORTLISTS = 2_000
_COLUMNS_AT_ONCE = 512


class TrainingSample:
    """Rows in a random order, as M x n values, with all that the columns' models share."""

    def __init__(
        self, values: Floats, categorical: Bools, is_date: Bools, is_time: Bools, seed: int
    ) -> None:
        self.categorical, self.is_date = categorical, is_date
        #: The columns that tell when a row was made: dates, and periods such as months.
        self.times = values[is_time][:_MOST_TIMES]
        n_present = np.count_nonzero(values == values, axis=1)
        self.ordered = [
            column[:count] if count else np.zeros(1)
            for column, count in zip(np.sort(values, axis=1), n_present, strict=True)
        ]
        self.runs = [runs_of(ordered) for ordered in self.ordered]
        self.features = Features.fit(self.ordered, categorical, values.shape[1])
        self.rows = self.features.predictors(values, seed)
        self.withheld = withheld_folds(self.rows.bins, self.rows.folds, seed)
        self._n_distinct = np.array([len(distinct) for distinct, _ in self.runs])
        self._shortlists = _shortlists(self.rows.bins[:, :_ROWS_FOR_SHORTLISTS])
        self._repeats = (self._n_distinct > 2) & (2 * self._n_distinct < n_present)
        self._keys: dict[int, GroupingColumn] = {}
        self._excluded: dict[int, list[int]] = {}

    def exclude(self, column: int, others: set[int]) -> None:
        """Keep `others` from predicting `column`."""
        self._excluded[column] = sorted(others)

    def shortlist(self, column: int) -> Ints:
        """The columns that may predict this one."""
        others = self._shortlists[column]
        others = others[others != column]
        if column in self._excluded:
            others = np.setdiff1d(others, self._excluded[column])
        return others

    def terms_for(self, column: int) -> Ints:
        """Rows of the design: a term for each two-valued column, and two for each other number."""
        others = self.shortlist(column)
        is_flag, is_number = self._n_distinct[others] <= 2, ~self.categorical[others]
        logged = len(self.categorical) + others[is_number & ~is_flag]
        return np.concatenate([others[is_number | is_flag], logged])

    def keys_for(self, column: int) -> list[GroupingColumn]:
        """The columns that may group this one: categories, then numbers with the most values."""
        is_offered = self.categorical.copy()
        is_offered[self.shortlist(column)], is_offered[column] = True, False
        candidates = np.flatnonzero(is_offered & self._repeats)
        order = np.lexsort((-self._n_distinct[candidates], ~self.categorical[candidates]))
        return [self.key(key) for key in candidates[order[:_MOST_KEYS]].tolist()]

    def key(self, column: int) -> GroupingColumn:
        """Any column, with each row's position among its values."""
        if column not in self._keys:
            distinct = self.runs[column][0]
            levels = np.searchsorted(distinct, self.rows.values[column])
            self._keys[column] = GroupingColumn(column, distinct, levels)
        return self._keys[column]

    def grower(self, column: int, rows: Ints, own_feature: bool) -> TreeGrower:
        """For trees that predict `column` in `rows`.

        `own_feature` adds the prediction so far as a feature, whose bins the caller sets.
        """
        columns = self.shortlist(column)
        if own_feature:
            columns = np.append(columns, -1)
        bins = self.rows.bins[columns].take(rows, axis=1)
        unordered = self.categorical[columns] & (columns >= 0)
        return TreeGrower(bins, columns, unordered, self.rows.folds[rows], self.withheld[rows])


def _shortlists(bins: Bytes) -> Ints:
    """For each column, those whose bins correlate best with its own."""
    if len(bins) <= _MOST_PREDICTORS + 1:
        return np.tile(np.arange(len(bins)), (len(bins), 1))
    # Small whole numbers multiply exactly, so the order of the sums changes nothing.
    ranks = bins.astype(np.float32)
    means, sizes = ranks.mean(axis=1, dtype=float), ranks.std(axis=1, dtype=float) + 1e-9
    lists = []
    for start in range(0, len(bins), _COLUMNS_AT_ONCE):
        block = slice(start, start + _COLUMNS_AT_ONCE)
        products = (ranks[block] @ ranks.T).astype(float) / bins.shape[1]
        strengths = np.abs(products - np.outer(means[block], means)) / sizes
        best = np.argpartition(-strengths, _MOST_PREDICTORS, axis=1)[:, : _MOST_PREDICTORS + 1]
        lists.append(np.sort(best, axis=1))
    return np.concatenate(lists)
