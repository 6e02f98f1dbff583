"""A sample of a new file beside the history, with what all tests of the two share."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.checks.named_cells import NamedCells
from oddrows.methods.drift.regressions import PairedFeatures, normal_scores
from oddrows.methods.drift.two_sample import TwoSampleTests, ks_noise
from oddrows.methods.subsets import present
from oddrows.monitoring.column import ComparedColumn
from oddrows.monitoring.history import RUN_LENGTH, History
from oddrows.monitoring.shares import RowCounts
from oddrows.preprocess.time_columns import later_ranges_of

#: The chance that a file like the history fails, before any allowance for small effects.
FALSE_ALARM_RATE = 0.01

_TESTS_OF_A_COLUMN = 3  # for Bonferroni's correction
_FEWEST_IN_A_FEATURE, _ROWS_FOR_A_FEATURE = 10, 4
_MOST_CATEGORY_FEATURES = 100
_NOTABLE_DISTANCE = 0.2  # in `ComparedColumn.distance`


@dataclass(eq=False)
class FileComparison:
    columns: list[ComparedColumn]
    tests: TwoSampleTests
    #: Of the history, and of the new file.
    before: RowCounts
    after: RowCounts
    #: The columns that a problem has named, and that later tests leave out.
    faulty: set[str] = field(default_factory=set)
    _drifts: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def of(cls, history: History, cells: NamedCells, n_rows: int, absent: set[str]) -> Self:
        """`cells` is a sample of `n_rows`, with blanks in the columns that are `absent`."""
        encoder = cells.encoder
        read = encoder.read(cells.table)
        invalid = read.invalid_mask
        in_order = history.values[np.argsort(history.positions)]
        later_ranges = later_ranges_of(encoder.columns, in_order, encoder.has_names)
        columns = []
        for j, fitted in enumerate(encoder.columns):
            sides = history.values[:, j], read.values[:, j], history.invalid[:, j], invalid[:, j]
            later_range = fitted.later_range or later_ranges[j]
            new_category_share = history.new_category_share[j]
            columns.append(
                ComparedColumn(fitted.name, fitted, *sides, cells, later_range, new_category_share)
            )
        for name, (before, constant, round_share) in history.left_out.items():
            if not cells.has(name):
                continue
            codes = cells.distinct(name).codes
            after = np.where(codes >= 0, codes, np.nan)
            sides = before, after, np.zeros(len(before), bool), np.zeros(len(after), bool)
            column = ComparedColumn(name, None, *sides, cells)
            columns.append(replace(column, constant=constant, round_share=round_share))
        columns = [column for column in columns if column.name not in absent]
        level = FALSE_ALARM_RATE / (_TESTS_OF_A_COLUMN * max(len(columns), 1))
        return cls(
            sorted(columns, key=lambda column: column.position),
            TwoSampleTests.of(history.positions, max(n_rows, RUN_LENGTH), level),
            RowCounts(history.n_rows, len(history.positions)),
            RowCounts(n_rows, len(cells.table)),
        )

    @cached_property
    def by_name(self) -> dict[str, ComparedColumn]:
        return {column.name: column for column in self.columns}

    @property
    def sound(self) -> list[ComparedColumn]:
        """The columns that no problem has named so far."""
        return [column for column in self.columns if column.name not in self.faulty]

    def drifts_in_history(self, column: ComparedColumn) -> bool:
        """Whether a column's numbers differ between segments of the history itself."""
        if column.is_measured and column.name not in self._drifts:
            drift = self.tests.drift(normal_scores(column.before, column.before))
            self._drifts[column.name] = drift.variance > 0
        return self._drifts.get(column.name, False)

    def has_drifted(self, column: ComparedColumn) -> bool:
        """Whether the new file differs notably. Categories go by the one that changed most."""
        gap = np.abs(column.share_changes).max() if column.is_categorical else column.distance
        noise = ks_noise(column.before, column.after, self.tests.level)
        return bool(gap >= max(_NOTABLE_DISTANCE, noise))

    def without_values(self) -> list[str]:
        """The scored columns in which the new file has no value."""
        return [each.name for each in self.columns if each.fitted and np.isnan(each.after).all()]

    def rose(self, before: Floats | Bools, after: Bools) -> bool:
        """Whether more new rows have some trait than chance and drift would give."""
        return self.tests.share_rose(before, int(after.sum()), len(after))

    def rows(self, after: Bools) -> str:
        """Such as "40 of 200 rows"."""
        return self.after.rows(int(after.sum()))

    def shares(self, before: Bools, after: Bools) -> str:
        """Such as "40 of 200 rows, against 2% of the history"."""
        return f"{self.rows(after)}, against {self.before.in_history(int(before.sum()))}"

    def features(self) -> PairedFeatures:
        """The sound columns as predictors. `column_indices` are positions in `columns`."""
        faulty = [j for j, column in enumerate(self.columns) if column.name in self.faulty]
        return self._features.without(*faulty)

    @cached_property
    def _features(self) -> PairedFeatures:
        found: list[tuple[Floats, Floats, int]] = []
        levels: list[tuple[int, int, float]] = []
        for j, column in enumerate(self.columns):
            known = present(column.before)
            if len(known) < _FEWEST_IN_A_FEATURE or not np.ptp(known) or column.is_later.any():
                continue
            if column.is_measured:
                scores = normal_scores(known, column.before), normal_scores(known, column.after)
                found.append((*scores, j))
            elif column.is_categorical:
                codes, counts = np.unique(known, return_counts=True)
                levels += [(count, j, code) for code, count in zip(codes, counts, strict=True)]
        # A regression needs several rows for each predictor, so a wide table's last are left out.
        del found[self.before.n_sampled // _ROWS_FOR_A_FEATURE :]
        room = min(_MOST_CATEGORY_FEATURES, self.before.n_sampled // _FEWEST_IN_A_FEATURE)
        for count, j, code in sorted(levels, reverse=True)[:room]:
            if count >= _FEWEST_IN_A_FEATURE:
                found.append((self.columns[j].before == code, self.columns[j].after == code, j))
        before, after = (
            np.array([feature[side] for feature in found], float).reshape(-1, rows.n_sampled).T
            for side, rows in enumerate((self.before, self.after))
        )
        return PairedFeatures.of(before, after, np.array([j for *_, j in found], np.int64))
