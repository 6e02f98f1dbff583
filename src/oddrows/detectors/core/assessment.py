"""A detector's scores, and the flags that follow from them."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats, Ints
from oddrows.schema import Allow, Shape


class Scored(NamedTuple):
    """What `_fit` and `_score` give: finite scores, higher for more outlying rows.

    Attributes
    ----------
    scores
        Of shape (n_rows,).
    details
        Further results by name, each with one entry or one row for each scored row.

    Examples
    --------
    >>> sizes = np.array([[1.0, 2.0], [0.0, 9.0]])
    >>> Scored(sizes.max(axis=1), {"worst_column": sizes.argmax(axis=1)}).scores
    array([2., 9.])
    """

    scores: Floats
    details: Mapping[str, NDArray[Any]] = MappingProxyType({})


class Assessment(NamedTuple):
    """The scores and flags of every row of a table."""

    #: NaN for a row that has no value to score.
    scores: Annotated[Floats, Shape("table rows"), Allow.NAN]
    #: The score is above the threshold, or a check is certain of a fault.
    is_outlier: Annotated[Bools, Shape("table rows")]
    #: A check is certain of a fault, such as a word among numbers.
    has_stray_cell: Annotated[Bools, Shape("table rows")]
    #: As in `Scored`; NaN, or -1 among integers, for an unscored row.
    details: dict[str, Annotated[NDArray[Any], Shape("table rows", ...), Allow.NAN]]

    @classmethod
    def of(
        cls, scored: Scored, positions: Ints, n_rows: int, log_odds: Floats | None, threshold: float
    ) -> Assessment:
        """From the scores of the rows at `positions`, and the checks' log odds for all rows."""
        scores = among_all_rows(scored.scores, positions, n_rows)
        details = {k: among_all_rows(v, positions, n_rows) for k, v in scored.details.items()}
        is_certain = np.zeros(n_rows, bool) if log_odds is None else log_odds == np.inf
        return cls(scores, is_certain, is_certain, details).at(threshold)

    @classmethod
    def concat(cls, parts: list[Assessment]) -> Assessment:
        *arrays, details = zip(*parts, strict=True)
        merged = {name: np.concatenate([part[name] for part in details]) for name in details[0]}
        return cls._make([*map(np.concatenate, arrays), merged])

    def at(self, threshold: float) -> Assessment:
        return self._replace(is_outlier=(self.scores > threshold) | self.has_stray_cell)

    def take(self, rows: Ints) -> Assessment:
        details = {name: values[rows] for name, values in self.details.items()}
        scores, is_outlier, is_certain, _ = self
        return Assessment(scores[rows], is_outlier[rows], is_certain[rows], details)


def among_all_rows(results: NDArray[Any], positions: Ints, n_rows: int) -> NDArray[Any]:
    """Results for the rows at `positions`, with NaN, or -1 among integers, for the other rows."""
    if len(results) == n_rows:
        return results
    blank = np.nan if results.dtype.kind == "f" else -1
    expanded = np.full((n_rows, *results.shape[1:]), blank, dtype=results.dtype)
    expanded[positions] = results
    return expanded
