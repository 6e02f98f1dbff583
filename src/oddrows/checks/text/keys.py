"""A repeated value in a column that otherwise names each row once."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, NamedTuple, Self

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.checks.check import Diagnosis, SuspectCells
from oddrows.checks.hashes import sample_texts
from oddrows.checks.named_cells import NamedCells
from oddrows.methods.ordered import find_sorted
from oddrows.methods.subsets import present
from oddrows.preprocess.columns import Kind
from oddrows.preprocess.identifiers import are_whole, is_serial
from oddrows.preprocess.left_out import IDENTIFIER
from oddrows.schema import Allow, Range, Shape

if TYPE_CHECKING:
    import polars as pl

_MOST_REPEATS = 0.02  # the share of a key's rows that may repeat an earlier value
_FEWEST_ROWS = 20
_PREVIEW_ROWS = 64
_SAMPLE, _LONGEST = 1_000, 12  # the texts, and their last characters, that chance is judged on
_LOG_ODDS = 2.0


class Key(NamedTuple):
    """It keeps only the hashes of repeated values, so that its size does not grow with the rows."""

    name: str
    repeated: Annotated[Floats, Shape("repeated"), Allow.EMPTY]
    counts: Annotated[Ints, Shape("repeated"), Range(2)]

    @classmethod
    def fit_all(cls, cells: NamedCells, wrong: dict[str, Ints]) -> Iterator[Self]:
        """`wrong` has each column's rows that are known to hold no real value."""
        codes = [name for name in cells.high_cardinality if _holds_codes(cells, name)]
        for name in [*codes, *_serials(cells)]:
            hashes = present(np.delete(cells.hashes(name), wrong.get(name, [])))
            distinct, counts = np.unique(hashes, return_counts=True)
            n_repeats = len(hashes) - len(distinct)
            if len(hashes) < _FEWEST_ROWS or n_repeats > max(1, _MOST_REPEATS * len(hashes)):
                continue
            if not _may_be_chance(cells.text(name), n_repeats):
                yield cls(name, distinct[counts > 1], counts[counts > 1])

    def find(self, cells: NamedCells) -> Iterator[SuspectCells]:
        if not (len(self.repeated) and cells.has(self.name)):
            return
        places = find_sorted(self.repeated, cells.hashes(self.name))

        def diagnose(row: int) -> Diagnosis:
            return Diagnosis(
                f"{self.name} is repeated",
                f"{self.name} is {cells.shown(self.name, row)} in {self.counts[places[row]]:,} "
                "rows, though nearly every row has its own",
            )

        yield SuspectCells(self.name, np.flatnonzero(places >= 0), _LOG_ODDS, diagnose)


def count_repeats(values: Floats) -> Ints:
    """For each column, the number of cells that equal an earlier one."""
    return (np.diff(np.sort(values, axis=0), axis=0) == 0).sum(axis=0)


def _holds_codes(cells: NamedCells, name: str) -> bool:
    """Two people may share a name, but not a code or an address for mail."""
    if cells.encoder.left_out[name] == IDENTIFIER:
        return True
    text = cells.text(name)
    return text.str.contains(r"^\S*[0-9@]\S*$").sum() > 0.9 * text.count()


def _serials(cells: NamedCells) -> Iterator[str]:
    """The columns that are scored as numbers only because a serial number is repeated."""
    preview = cells.encoded.values[:_PREVIEW_ROWS]
    mostly_differ = count_repeats(preview) <= 2
    for j in np.flatnonzero(mostly_differ & (preview == preview.round()).all(axis=0)):
        column, values = cells.encoder.columns[j], cells.encoded.values[:, j]
        if cells.encoder.has_names and column.kind == Kind.NUMBER and are_whole(values):
            _, first = np.unique(values, return_index=True)
            if is_serial(column.name, values[np.sort(first)]):
                yield column.name


def _may_be_chance(text: pl.Series, n_repeats: int) -> bool:
    """Whether as many repeats would come from drawing each character at random, as in a phone book.

    Issued numbers have far fewer repeats than that, and long random codes expect none.
    """
    if not n_repeats:
        return False
    known = text.drop_nulls()
    drawn = known.gather(sample_texts(known, _SAMPLE)).str.tail(_LONGEST).to_list()
    characters = np.array([cell.rjust(_LONGEST) for cell in drawn]).view(np.uint32)
    expected = len(known) ** 2 / 2
    for place in characters.reshape(-1, _LONGEST).T:
        counts = np.unique(place, return_counts=True)[1]
        expected *= (counts * (counts - 1)).sum() / (len(place) * (len(place) - 1))
    margin = 2 * math.sqrt(expected) + expected / 2 + 1
    return expected > 0.05 and abs(n_repeats - expected) <= margin
