"""What a detector knows of why rows got their scores, before it is put into words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.explain.findings import Finding
from oddrows.methods.background.comparison import compare
from oddrows.methods.background.sample import BackgroundSample


class Evidence(NamedTuple):
    """Why each of n rows got its score, over M columns and k similar rows.

    Attributes
    ----------
    shares
        n x M: each column's part in the row's oddness. Not negative; need not sum to 1.
    expected
        n x M: the encoded value that each cell was expected to hold.
    similar_rows
        n x k: positions in the training table, most similar first; -1 where there are too few.
    similar_values
        n x k x M: those rows' encoded values, NaN where missing.
    findings
        The detector's own words for why rows are rare, in which `row` counts these n rows.
    context
        The column beside which each row's leading cell is odd, or -1. None if no row has one.

    Examples
    --------
    >>> shares, expected = np.array([[0.0, 4.0]]), np.array([[1.0, 2.0]])
    >>> evidence = Evidence(shares, expected, np.array([[7]]), np.array([[[1.0, 2.1]]]))
    >>> evidence.similar_values.shape
    (1, 1, 2)
    """

    shares: Floats
    expected: Floats
    similar_rows: Ints
    similar_values: Floats
    findings: Sequence[Finding] = ()
    context: Ints | None = None

    @classmethod
    def from_similar_rows(
        cls,
        ordinary: BackgroundSample,
        values: Floats,
        new: bool,
        shares: Floats | None,
        n_jobs: int | None,
    ) -> Evidence:
        """Compare each row with the ordinary rows most like it. A method may supply `shares`."""
        found = compare(ordinary, values, new, None if shares is None else shares.argmax(1), n_jobs)
        return cls(
            found.squared_residuals if shares is None else shares,
            found.expected,
            ordinary.positions[found.similar],
            ordinary.values[found.similar],
            context=found.context,
        )

    def with_expected(self, expected: Floats) -> Evidence:
        """With a method's own expected values, wherever those are not NaN."""
        return self._replace(expected=np.where(np.isnan(expected), self.expected, expected))


def relative_odds(log_odds: Floats) -> Floats:
    """Shares from the log odds that each cell is wrong. Each row's highest share is 1."""
    return np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
