"""What passes between the base class and a detector's maths."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats, Ints


class Rows(NamedTuple):
    """Encoded rows, each with at least one value."""

    #: Finite and C-ordered, in the user's units; categories as codes. Never write to it.
    values: Floats
    #: Which cells were missing, and now hold what the row's other cells suggest; None if none.
    missing: Bools | None
    #: Class codes, `NO_LABEL` or `UNSEEN_LABEL`; None if no labels were given.
    labels: Ints | None
    #: Where each row stands in the table that it came from.
    positions: Ints

    @property
    def observed(self) -> Floats:
        """The values with NaN, in place of a guess, in each missing cell."""
        return self.values if self.missing is None else np.where(self.missing, np.nan, self.values)

    def take(self, rows: Ints | Bools) -> Rows:
        return Rows._make(None if part is None else part[rows] for part in self)


class Scored(NamedTuple):
    """Finite scores, higher for more outlying rows."""

    scores: Floats
    #: Further results by name, each with one entry or one row for each scored row.
    details: Mapping[str, NDArray[Any]] = MappingProxyType({})


class Assessment(NamedTuple):
    """The verdict on every row of a table."""

    #: NaN for a row that has no value to score.
    scores: Floats
    #: The score is above the cut, or a cell is stray.
    is_outlier: Bools
    #: A cell held a stray word or an infinity.
    has_stray_cell: Bools
    #: As in `Scored`; NaN, or -1 among integers, for an unscored row.
    details: dict[str, NDArray[Any]]

    @classmethod
    def cut(
        cls, scores: Floats, threshold: float, stray: Bools, details: dict[str, NDArray[Any]]
    ) -> Assessment:
        return cls(scores, (scores > threshold) | stray, stray, details)

    def take(self, rows: Ints) -> Assessment:
        details = {name: values[rows] for name, values in self.details.items()}
        return Assessment(
            self.scores[rows], self.is_outlier[rows], self.has_stray_cell[rows], details
        )


class Evidence(NamedTuple):
    """Why each of n rows got its score, over M columns and k similar rows."""

    #: n x M: each column's part in the row's oddness. Not negative; need not sum to 1.
    shares: Floats
    #: n x M: the encoded value that each cell was expected to hold.
    expected: Floats
    #: n x k: positions in the training table, most similar first; -1 where there are too few.
    similar_rows: Ints
    #: n x k x M: those rows' encoded values, NaN where missing.
    similar_values: Floats
    #: A clause that opens each row's reason, or "". None if no row has one.
    remarks: list[str] | None = None
    #: Rows whose remark is the whole reason, so that no clause is added. None if there are none.
    remark_suffices: Bools | None = None
    #: The column beside which each row's leading cell is odd, or -1. None if no row has one.
    context: Ints | None = None
    #: By row, the columns that its remark names.
    remarked: Mapping[int, list[int]] = MappingProxyType({})
