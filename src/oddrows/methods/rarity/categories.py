"""Measures of categories: a rare one, or two common ones that do not go together.

Codes count from the commonest category, with -1 for an unseen one. A missing cell is skipped.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.rarity.pair_tables import count_pairs, independent_counts, paired_columns
from oddrows.schema import Allow, Range, Shape, require

#: In pairs and in space, the rarest categories share the last of these levels.
N_LEVELS = 24
_MOST_PAIRS = 1024
# Where every category was seen more than once, an unseen one counts as this part of a row.
_UNSEEN_COUNT = 0.25
_DETERMINED_SHARE = 0.9


@dataclass(frozen=True)
class Categories:
    #: For each column, each category's number of training rows.
    counts: Annotated[Sequence[Sequence[int]], Shape("categorical"), Allow.EMPTY]
    #: For each pair of `paired_columns`, the number of rows that have each two levels.
    pair_counts: Annotated[Floats, Shape(None, N_LEVELS, N_LEVELS), Range(0)]
    #: Only these first levels can mismatch: what holds for a pool may be false of each member.
    n_paired_levels: Annotated[int, Range(0, N_LEVELS)]

    def validate(self) -> None:
        require(len(self.pair_counts) == self._pairs.shape[1], "each pair of columns is counted")

    @classmethod
    def fit(cls, codes: Ints, missing: Bools, counts: Sequence[Sequence[int]]) -> Categories:
        pairs = paired_columns(len(counts), _MOST_PAIRS)
        tables = count_pairs(levels_of(codes).T, missing.T, pairs, N_LEVELS)
        return cls(counts, tables, n_paired_levels=N_LEVELS - 1)

    def rarities(self, codes: Ints, missing: Bools) -> Floats:
        """For each cell, minus the log of the share of rows whose category is as rare or rarer."""
        found = np.zeros(codes.shape, order="F")
        for j, rarities in enumerate(self._rarities):
            found[:, j] = rarities[codes[:, j]]
        found[missing] = 0
        return found

    def worst_pairs(self, codes: Ints, missing: Bools) -> tuple[Floats, Ints]:
        """Each row's largest log of expected over found rows, and the two columns that have it."""
        first, second = pairs = self._pairs
        if not len(first):
            return np.zeros(len(codes)), np.empty((len(codes), 0), np.int64)
        levels = levels_of(codes)
        places = (np.arange(len(first)) * N_LEVELS + levels[:, first]) * N_LEVELS
        mismatches = self._mismatches.take(places + levels[:, second])
        mismatches[missing[:, first] | missing[:, second]] = 0
        return mismatches.max(axis=1), pairs.T[mismatches.argmax(axis=1)]

    def pair_table(self, first: int, second: int) -> Floats:
        """The `pair_counts` of two columns that are paired."""
        return self.pair_counts[self._pairs.T.tolist().index([first, second])]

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
        return paired_columns(len(self.counts), _MOST_PAIRS)

    @cached_property
    def _rarities(self) -> list[Floats]:
        """By column and code. The last of each column is for an unseen category."""
        return [tail_rarities(np.array(counts), np.array([*counts, 1])) for counts in self.counts]

    @cached_property
    def _mismatches(self) -> Floats:
        found = self.pair_counts
        backwards = _expected_if_determined(found.swapaxes(1, 2)).swapaxes(1, 2)
        expected = np.max(
            [independent_counts(found), _expected_if_determined(found), backwards], axis=0
        )
        expected[:, self.n_paired_levels :] = expected[:, :, self.n_paired_levels :] = 0
        return np.log(np.maximum(expected / found.clip(min=1), 1))


def tail_rarities(counts: Ints, wanted: Ints) -> Floats:
    """For each `wanted` count, minus the log of the share of rows whose value is no commoner.

    Ask for an unseen value as 1: Good and Turing found new values as likely as those seen once.
    """
    ordered = np.sort(counts)
    totals = np.append(0, ordered.cumsum())
    as_rare = totals[np.searchsorted(ordered, wanted, side="right")]
    return np.log(max(1, totals[-1]) / np.maximum(as_rare, _UNSEEN_COUNT))


def _expected_if_determined(found: Floats) -> Floats:
    """Expected counts where a level all but decides the other column, as a city does its country.

    Each such level is expected to have half as many rows as its usual pair has. Among many levels,
    independence would expect too few rows of any pair for one to stand out.
    """
    usual, totals = found.max(axis=2, keepdims=True), found.sum(axis=2, keepdims=True)
    overall = np.take_along_axis(found.sum(axis=1), found.argmax(axis=2), axis=1)[:, :, None]
    is_determined = (usual >= _DETERMINED_SHARE * totals) & (
        2 * overall < totals.sum(axis=1, keepdims=True)
    )
    return np.broadcast_to(np.where(is_determined, usual / 2, 0), found.shape)


def levels_of(codes: Ints) -> Ints:
    return np.where(codes < 0, N_LEVELS - 1, np.minimum(codes, N_LEVELS - 1))
