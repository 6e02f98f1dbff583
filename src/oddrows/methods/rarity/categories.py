"""What categories say: a rare one, or two common ones that do not go together.

Codes count from the commonest category, with -1 for an unseen one. A missing cell says nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.schema import Allow, Range, Shape, require

#: In pairs and in space, the rarest categories share the last of these levels.
N_LEVELS = 24
# Where there would be more pairs than this, a column is paired only with those that stand near it.
_MOST_PAIRS = 1024
# Where every category was seen more than once, an unseen one counts as this part of a row.
_UNSEEN_COUNT = 0.25
_RULE_SHARE = 0.9


@dataclass(frozen=True)
class Categories:
    #: For each column, each category's number of training rows.
    counts: Annotated[Sequence[Sequence[int]], Shape("categorical"), Allow.EMPTY]
    #: For each pair of `paired_columns`, the number of rows that have each two levels.
    pair_counts: Annotated[Floats, Shape(None, N_LEVELS, N_LEVELS), Range(0)]

    def validate(self) -> None:
        require(len(self.pair_counts) == self._pairs.shape[1], "each pair of columns is counted")

    @classmethod
    def fit(cls, codes: Ints, missing: Bools, counts: Sequence[Sequence[int]]) -> Categories:
        # A missing cell is counted at one more level, which is then dropped.
        levels, size = np.where(missing, N_LEVELS, levels_of(codes)).T.copy(), N_LEVELS + 1
        tables = [
            np.bincount(levels[a] * size + levels[b], minlength=size**2)
            for a, b in paired_columns(len(counts)).T
        ]
        return cls(counts, np.reshape(tables, (-1, size, size))[:, :-1, :-1].astype(np.float64))

    def rarities(self, codes: Ints, missing: Bools) -> Floats:
        """For each cell, minus the log of the share of rows whose category is as rare or rarer."""
        found = np.zeros(codes.shape)
        for j, rarities in enumerate(self._rarities):
            found[:, j] = rarities[codes[:, j]]
        return np.where(missing, 0, found)

    def worst_pairs(self, codes: Ints, missing: Bools) -> tuple[Floats, Ints]:
        """Each row's largest log of expected over found rows, and the two columns that have it."""
        first, second = pairs = self._pairs
        if not len(first):
            return np.zeros(len(codes)), np.empty((len(codes), 0), np.int64)
        levels = levels_of(codes)
        places = (np.arange(len(first)) * N_LEVELS + levels[:, first]) * N_LEVELS
        shortfalls = self._shortfalls.take(places + levels[:, second])
        shortfalls[missing[:, first] | missing[:, second]] = 0
        return shortfalls.max(axis=1), pairs.T[shortfalls.argmax(axis=1)]

    def coordinates(self, codes: Ints) -> Floats:
        """Indicators, which put rows of different levels one unit apart for each column."""
        widths = self.widths
        points, levels = np.zeros((len(codes), widths.sum())), levels_of(codes)
        rows, columns = np.nonzero(levels < widths)
        points[rows, (widths.cumsum() - widths)[columns] + levels[rows, columns]] = np.sqrt(0.5)
        return points

    @cached_property
    def widths(self) -> Ints:
        """The number of coordinates that each column has."""
        return np.array([min(len(counts), N_LEVELS) for counts in self.counts], np.int64)

    @cached_property
    def _pairs(self) -> Ints:
        return paired_columns(len(self.counts))

    @cached_property
    def _rarities(self) -> list[Floats]:
        """By column and code. The last of each column is for an unseen category."""
        rarities = []
        for counts in self.counts:
            ordered = np.sort(counts)
            totals = np.append(0, ordered.cumsum())
            # As Good and Turing found, new categories are as likely as those seen once.
            as_rare = totals[np.searchsorted(ordered, [*counts, 1], side="right")]
            rarities.append(np.log(max(1, totals[-1]) / np.maximum(as_rare, _UNSEEN_COUNT)))
        return rarities

    @cached_property
    def _shortfalls(self) -> Floats:
        found = self.pair_counts
        totals = found.sum(axis=(1, 2), keepdims=True).clip(min=1)
        expected = found.sum(axis=1, keepdims=True) * found.sum(axis=2, keepdims=True) / totals
        backwards = _against_rules(found.swapaxes(1, 2)).swapaxes(1, 2)
        expected = np.max([expected, _against_rules(found), backwards], axis=0)
        return np.log(np.maximum(expected / found.clip(min=1), 1))


def _against_rules(found: Floats) -> Floats:
    """For a level that all but decides the other column, as a city does its country: a count.

    Among many levels, independence would expect too few rows of any pair for one to stand out.
    """
    usual, totals = found.max(axis=2, keepdims=True), found.sum(axis=2, keepdims=True)
    overall = np.take_along_axis(found.sum(axis=1), found.argmax(axis=2), axis=1)[:, :, None]
    is_rule = (usual >= _RULE_SHARE * totals) & (2 * overall < totals.sum(axis=1, keepdims=True))
    return np.broadcast_to(np.where(is_rule, usual / 2, 0), found.shape)


def paired_columns(width: int) -> Ints:
    """The first and the second column of each pair, as 2 x pairs."""
    pairs = np.array(np.triu_indices(width, 1))
    return pairs[:, (pairs[1] - pairs[0] - 1) * width < _MOST_PAIRS]


def levels_of(codes: Ints) -> Ints:
    return np.where(codes < 0, N_LEVELS - 1, np.minimum(codes, N_LEVELS - 1))
