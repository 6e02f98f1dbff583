"""Each column of a new file beside the same column of the history."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.methods.drift.chance import Baseline, ks_distance, present
from oddrows.methods.drift.relations import PairedFeatures, normal_scores
from oddrows.monitoring.history import (
    RUN_LENGTH,
    History,
    anonymous_codes,
    cell_keys,
)
from oddrows.monitoring.problem import Extent
from oddrows.parsing.words import cell_text
from oddrows.preprocess.columns import Column, Kind
from oddrows.preprocess.encoder import Encoder
from oddrows.preprocess.future import Future, futures_of
from oddrows.table.table import Table
from oddrows.text import printable, quoted

#: The chance that a file like the history fails, before any allowance for small effects.
FALSE_ALARM_RATE = 0.01

_TESTS_OF_A_COLUMN = 3
_FEWEST_IN_A_FEATURE, _ROWS_FOR_A_FEATURE = 10, 4
_MOST_CATEGORY_FEATURES = 100


@dataclass(eq=False)
class ColumnPair:
    """A column's sampled values before and after, with NaN for blank and invalid cells."""

    name: str
    #: None if it is not scored. Its values are then codes that say only which cells are equal.
    column: Column | None
    before: Floats
    after: Floats
    invalid_before: Bools
    invalid_after: Bools
    #: The new file's sampled rows, and where the column is in them.
    table: Table
    position: int
    #: The values that the passing of time explains.
    future: Future | None = None
    novelty: float = 0.0
    #: The fingerprint of its one value in the history, if it had only one.
    constant: str | None = None
    #: If it is not scored, the share of the history's cells that end in 000.
    round_share: float = 1.0

    @property
    def is_number(self) -> bool:
        return self.column is not None and self.column.kind == Kind.NUMBER

    @property
    def is_measured(self) -> bool:
        """Whether it holds numbers or dates."""
        return self.column is not None and not self.column.is_categorical

    @property
    def is_categorical(self) -> bool:
        return self.column is not None and self.column.is_categorical

    @property
    def label(self) -> str:
        return printable(self.name, 60)

    @cached_property
    def is_later(self) -> Bools:
        """The new cells that are later than the history."""
        if self.future is None:
            return np.zeros(len(self.after), bool)
        return self.future.holds(self.after)

    @cached_property
    def moves_on(self) -> bool:
        """Whether it tells the time, and the file lies in the time that follows the history."""
        if self.future is None or not self.is_measured or not len(values := present(self.after)):
            return False
        earliest = np.nanmin(self.before, initial=self.future.until)
        is_possible = self.future.holds(values) | (values >= earliest) & (
            values <= self.future.until
        )
        if self.future.whole:
            is_possible &= values == np.rint(values)
        return bool(is_possible.mean() >= 0.95)

    @cached_property
    def distance(self) -> float:
        """From 0 to 1: Kolmogorov's for numbers and dates, and total variation for categories."""
        if self.is_categorical:
            return float(np.abs(self.share_changes).sum() / 2)
        return ks_distance(self.before, self.after) if self.is_measured else 0.0

    @property
    def share_changes(self) -> Floats:
        """For the unseen categories together, and then for each code."""
        n_codes = len(self.column.categories) if self.column else 0
        before, after = (
            np.bincount(present(codes).astype(int) + 1, minlength=n_codes + 1)
            for codes in (self.before, self.after)
        )
        return after / max(after.sum(), 1) - before / max(before.sum(), 1)

    def cell(self, row: int) -> str:
        """A sampled cell of the new file, as typed."""
        return cell_text(self.table.cell(row, self.table.names[self.position]))

    def shown(self, row: int) -> str:
        """For a sentence: a number or date in the column's notation, or quoted text."""
        if self.column and self.is_measured:
            return self.column.format(self.after[row])
        return quoted(self.cell(row))

    def usual(self, values: Floats) -> str:
        """Such as "12 to 85": the middle nine tenths of some numbers or dates."""
        assert self.column is not None
        ends = np.quantile(present(values), [0.05, 0.95], method="nearest")
        if (
            self.is_number
            and self.column.notation == "plain"
            and 0 < (width := np.ptp(ends)) < np.inf
        ):
            places = max(2 - math.floor(math.log10(width)), 0)
            ends = np.array([round(end, places) or end for end in ends.tolist()])
        return " to ".join(dict.fromkeys(map(self.column.format, ends)))


@dataclass(eq=False)
class FileComparison:
    pairs: list[ColumnPair]
    baseline: Baseline
    #: Of the history, and of the new file.
    before: Extent
    after: Extent
    #: The columns that a problem has named, and that later tests leave out.
    faulty: set[str] = field(default_factory=set)

    @classmethod
    def of(
        cls, history: History, encoder: Encoder, sample: Table, n_rows: int, absent: set[str]
    ) -> FileComparison:
        """`sample` has all the model's scored columns, with blanks in those that are `absent`."""
        read, positions = encoder.read(sample), encoder.positions_in(sample)
        invalid = read.invalid_mask
        in_order = history.values[np.argsort(history.positions)]
        futures = futures_of(encoder.columns, in_order, encoder.has_names)
        pairs = [
            ColumnPair(
                column.name,
                column,
                history.values[:, j],
                read.values[:, j],
                history.invalid[:, j],
                invalid[:, j],
                sample,
                positions[j],
                column.future or futures[j],
                history.novelty[j],
            )
            for j, column in enumerate(encoder.columns)
            if column.name not in absent
        ]
        for name, (codes, constant, round_share) in history.unscored.items():
            position = encoder.position_in(sample, name)
            if position is not None and name not in absent:
                after = anonymous_codes(cell_keys(sample, position))
                valid = np.zeros(len(codes), bool), np.zeros(len(after), bool)
                pairs.append(
                    ColumnPair(
                        name,
                        None,
                        codes,
                        after,
                        *valid,
                        sample,
                        position,
                        constant=constant,
                        round_share=round_share,
                    )
                )
        level = FALSE_ALARM_RATE / (_TESTS_OF_A_COLUMN * max(len(pairs), 1))
        return cls(
            sorted(pairs, key=lambda pair: pair.position),
            Baseline.of(history.positions, max(n_rows, RUN_LENGTH), level),
            Extent(history.n_rows, len(history.positions)),
            Extent(n_rows, len(sample)),
        )

    @property
    def sound(self) -> list[ColumnPair]:
        return [pair for pair in self.pairs if pair.name not in self.faulty]

    def drifts(self, pair: ColumnPair) -> bool:
        """Whether a column's numbers differ between stretches of the history itself."""
        return (
            pair.is_measured
            and self.baseline.drift(normal_scores(pair.before, pair.before)).variance > 0
        )

    def rose(self, before: Floats | Bools, after: Bools, n_choices: float = 1) -> bool:
        """Whether more new rows have some trait than chance and drift would give."""
        return self.baseline.among(n_choices).share_rose(before, int(after.sum()), len(after))

    def shares(self, before: Bools, after: Bools) -> str:
        """Such as "40 of 200 rows, against 2% of the history"."""
        now, then = self.after.rows(int(after.sum())), self.before.in_history(int(before.sum()))
        return f"{now}, against {then}"

    def features(self) -> PairedFeatures:
        """The sound columns as predictors. Their owners are positions in `pairs`."""
        faulty = [j for j, pair in enumerate(self.pairs) if pair.name in self.faulty]
        return self._features.without(*faulty)

    @cached_property
    def _features(self) -> PairedFeatures:
        found: list[tuple[Floats, Floats, int]] = []
        levels: list[tuple[int, int, float]] = []
        for j, pair in enumerate(self.pairs):
            known = present(pair.before)
            if len(known) < _FEWEST_IN_A_FEATURE or not np.ptp(known) or pair.is_later.any():
                continue
            if pair.is_measured:
                scores = normal_scores(known, pair.before), normal_scores(known, pair.after)
                found.append((*scores, j))
            elif pair.is_categorical:
                codes, counts = np.unique(known, return_counts=True)
                levels += [(count, j, code) for code, count in zip(codes, counts, strict=True)]
        # A regression needs several rows for each predictor, so a wide table's last are left out.
        del found[self.before.n_sampled // _ROWS_FOR_A_FEATURE :]
        room = min(_MOST_CATEGORY_FEATURES, self.before.n_sampled // _FEWEST_IN_A_FEATURE)
        for count, j, code in sorted(levels, reverse=True)[:room]:
            if count >= _FEWEST_IN_A_FEATURE:
                found.append((self.pairs[j].before == code, self.pairs[j].after == code, j))
        before, after = (
            np.array([feature[side] for feature in found], float).reshape(-1, extent.n_sampled).T
            for side, extent in enumerate((self.before, self.after))
        )
        return PairedFeatures.of(before, after, np.array([j for *_, j in found], np.int64))
