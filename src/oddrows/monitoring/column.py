"""One column of a new file beside the same column of the history."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.checks.named_cells import NamedCells
from oddrows.explain.sentences import span
from oddrows.methods.drift.two_sample import ks_distance
from oddrows.methods.ordered import runs_of
from oddrows.methods.subsets import present
from oddrows.parsing.words import cell_text
from oddrows.preprocess.columns import UNSEEN, Column, Kind
from oddrows.preprocess.later import PERIOD_LABEL, LaterRange
from oddrows.text import listed, printable, quoted

#: With no more different values than this, a column is a closed list.
FEW_LEVELS = 12

_EXAMPLES = 3


@dataclass(eq=False)
class ComparedColumn:
    """A column's sampled values before and after, with NaN for blank and invalid cells."""

    name: str
    #: None if it is not scored. Its values are then codes that say only which cells are equal.
    fitted: Column | None
    before: Floats
    after: Floats
    invalid_before: Bools
    invalid_after: Bools
    #: The new file's sampled rows.
    cells: NamedCells
    #: The values that the passing of time explains.
    later_range: LaterRange | None = None
    #: As in `History`.
    new_category_share: float = 0.0
    #: The fingerprint of its one value in the history, if it had only one.
    constant: str | None = None
    #: If it is not scored, the share of the history's cells that end in 000.
    round_share: float = 1.0

    @property
    def is_number(self) -> bool:
        return self.fitted is not None and self.fitted.kind == Kind.NUMBER

    @property
    def is_measured(self) -> bool:
        """Whether it holds numbers or dates."""
        return self.fitted is not None and not self.fitted.is_categorical

    @property
    def is_categorical(self) -> bool:
        return self.fitted is not None and self.fitted.is_categorical

    @property
    def shown_name(self) -> str:
        return printable(self.name, 60)

    @cached_property
    def position(self) -> int:
        """Among the new file's columns."""
        return self.cells.place(self.name)

    @property
    def header(self) -> str:
        """Its name as the new file spells it."""
        return self.cells.table.names[self.position]

    @cached_property
    def value_counts(self) -> tuple[Floats, Ints]:
        """The new file's different values, and how often each occurs."""
        return runs_of(np.sort(present(self.after)))

    @cached_property
    def levels(self) -> Floats:
        """The history's different values."""
        return np.unique(present(self.before))

    @property
    def blanks(self) -> tuple[Bools, Bools]:
        before, after = np.isnan(self.before), np.isnan(self.after)
        return before & ~self.invalid_before, after & ~self.invalid_after

    @property
    def differs_from_constant(self) -> Bools:
        return self.cells.differs_from(self.name, self.constant)

    @cached_property
    def is_new_category(self) -> Bools:
        """The new cells in a category that the history lacks, other than later periods."""
        is_new = (self.after == UNSEEN) & self.is_categorical
        for row in np.flatnonzero(is_new).tolist() if self.later_range else ():
            is_new[row] = not re.match(PERIOD_LABEL, self.cell(row))
        return is_new

    @cached_property
    def is_later(self) -> Bools:
        """The new cells that are later than the history."""
        if self.later_range is None:
            return np.zeros(len(self.after), bool)
        return self.later_range.holds(self.after)

    @cached_property
    def follows_in_time(self) -> bool:
        """Whether it tells the time, and the file lies in the time that follows the history."""
        if (
            self.later_range is None
            or not self.is_measured
            or not len(values := present(self.after))
        ):
            return False
        earliest, latest = (
            np.nanmin(self.before, initial=self.later_range.until),
            self.later_range.until,
        )
        is_possible = self.later_range.holds(values) | (values >= earliest) & (values <= latest)
        if self.later_range.whole:
            is_possible &= values == np.rint(values)
        return bool(is_possible.mean() >= 0.95)

    @property
    def has_moved_on(self) -> bool:
        """Whether it holds times or periods that are later than the history's."""
        if self.is_categorical:
            return bool(np.any((self.after == UNSEEN) & ~self.is_new_category))
        return self.follows_in_time and bool(self.is_later.any())

    @cached_property
    def distance(self) -> float:
        """From 0 to 1: Kolmogorov's for numbers and dates, and total variation for categories."""
        if self.is_categorical:
            return float(np.abs(self.share_changes).sum() / 2)
        return ks_distance(self.before, self.after) if self.is_measured else 0.0

    @property
    def share_lost(self) -> float:
        """The rise in the share of rows that have no value."""
        return float(np.isnan(self.after).mean() - np.isnan(self.before).mean())

    @property
    def category_counts(self) -> tuple[Ints, Ints]:
        """Before and after: of the unseen categories together, and then of each code."""
        n_codes = len(self.fitted.categories) if self.fitted else 0
        before, after = (
            np.bincount(present(codes).astype(int) + 1, minlength=n_codes + 1)
            for codes in (self.before, self.after)
        )
        return before, after

    @property
    def share_changes(self) -> Floats:
        """In the order of `category_counts`."""
        before, after = self.category_counts
        return after / max(after.sum(), 1) - before / max(before.sum(), 1)

    def cell(self, row: int) -> str:
        """A sampled cell of the new file, as typed."""
        return cell_text(self.cells.table.cell(row, self.header))

    def shown(self, row: int) -> str:
        """For a sentence: a number or date in the column's notation, or quoted text."""
        if self.fitted and self.is_measured:
            return self.fitted.format(self.after[row])
        return quoted(self.cell(row))

    def examples(self, rows: Bools) -> str:
        """The commonest of some new cells, as typed."""
        counts = Counter(map(self.cell, np.flatnonzero(rows).tolist()))
        shown = listed([quoted(text) for text, _ in counts.most_common(_EXAMPLES)])
        return shown if len(counts) <= _EXAMPLES else f"{shown} and others"

    def ranges(self) -> str:
        """Such as "mostly 20 to 77, against 12 to 51 in the history"."""
        return f"mostly {self.usual(self.after)}, against {self.usual(self.before)} in the history"

    def usual(self, values: Floats) -> str:
        """Such as "12 to 85": the middle nine tenths of some numbers or dates."""
        assert self.fitted is not None
        ends = np.quantile(present(values), [0.05, 0.95], method="nearest")
        if self.fitted.is_plain_number and 0 < (width := np.ptp(ends)) < np.inf:
            places = max(2 - math.floor(math.log10(width)), 0)
            ends = np.array([round(end, places) or end for end in ends.tolist()])
        return span(self.fitted, *ends)


def fewer_present(before: Floats, after: Floats) -> int:
    """The number of values that are not NaN, on the side that has fewer."""
    return min(len(present(before)), len(present(after)))
