"""What a detector knows of why rows got their scores, before it is put into words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from oddrows.arrays import Floats, Ints
from oddrows.explain.findings import Finding
from oddrows.methods.background import BackgroundSample
from oddrows.methods.comparison import compare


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
    #: The detector's own words for why rows are rare, in which `row` counts these n rows.
    findings: Sequence[Finding] = ()
    #: The column beside which each row's leading cell is odd, or -1. None if no row has one.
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
        """Hold each row against the ordinary rows most like it. A method may supply `shares`."""
        found = compare(ordinary, values, new, None if shares is None else shares.argmax(1), n_jobs)
        return cls(
            found.surprises if shares is None else shares,
            found.expected,
            ordinary.positions[found.similar],
            ordinary.values[found.similar],
            context=found.context,
        )
