"""Rows as a detector's maths takes them: numbers, with every missing cell filled."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints


class Rows(NamedTuple):
    """Encoded rows, each with at least one value.

    Attributes
    ----------
    values
        n x M, finite and C-ordered, in the user's units; categories as codes. Never write to it.
    missing
        Which cells were missing, and now hold what the row's other cells suggest; None if none.
    labels
        Class codes, `NO_LABEL` or `UNSEEN_LABEL`; None if no labels were given.
    positions
        Where each row stands in the table that it came from.
    check_log_odds
        The checks' highest log odds that a cell of each row is wrong; None if they doubt no cell.
    cleared
        n x M: the cells that a check has shown to be right; None if there are none.
    cell_log_odds
        n x M: the checks' log odds for each cell, where a detector asks for them.

    Examples
    --------
    >>> rows = Rows(np.array([[1.0, 2.0]]), np.array([[False, True]]), None, np.array([0]))
    >>> rows.observed
    array([[ 1., nan]])
    """

    values: Floats
    missing: Bools | None
    labels: Ints | None
    positions: Ints
    check_log_odds: Floats | None = None
    cleared: Bools | None = None
    cell_log_odds: Floats | None = None

    @property
    def observed(self) -> Floats:
        """The values with NaN, in place of a guess, in each missing cell."""
        return self.values if self.missing is None else np.where(self.missing, np.nan, self.values)

    def take(self, rows: Ints | Bools) -> Rows:
        return Rows._make(None if part is None else part[rows] for part in self)
