"""The validators of one column of text, applied once to each different text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, NamedTuple, Self

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.checks.check import LEAST_LOG_ODDS, SuspectCells
from oddrows.checks.named_cells import NamedCells
from oddrows.checks.text.artefacts import Artefacts
from oddrows.checks.text.blanks import DisguisedBlanks
from oddrows.checks.text.numbers_among_words import NumbersAmongWords
from oddrows.checks.text.patterns import Pattern
from oddrows.checks.text.typos import Typos
from oddrows.checks.text.validator import TextFault, TextValidator
from oddrows.methods.ordered import find_sorted
from oddrows.preprocess.columns import UNSEEN
from oddrows.schema import Allow, Shape

if TYPE_CHECKING:
    import polars as pl


class TextColumn(NamedTuple):
    """The validators for one column's texts, and their faults among its known categories."""

    name: str
    validators: tuple[TextValidator, ...]
    codes: Annotated[Floats, Shape("faults"), Allow.EMPTY]
    faults: Annotated[tuple[TextFault, ...], Shape("faults")]

    @classmethod
    def fit(cls, name: str, cells: NamedCells, typos: Typos | None) -> Self:
        import polars as pl

        if column := cells.column(name):
            texts, counts = pl.Series(name, column.categories), np.array(column.counts)
        else:
            texts, counts = cells.text(name), np.ones(len(cells.table), np.int64)
        blanks = DisguisedBlanks.fit(texts, counts, column is None, len(cells.table))
        forms = Pattern.fit(texts, counts), NumbersAmongWords.fit(texts, counts)
        fitted = blanks, Artefacts.fit(texts, counts), typos, *forms
        validators = tuple(filter(None, fitted))
        faults = _judge(validators, texts, counts) if column else {}
        return cls(name, validators, np.array(list(faults), np.float64), tuple(faults.values()))

    def find(self, cells: NamedCells) -> Iterator[SuspectCells]:
        if not cells.has(self.name):
            return
        if cells.column(self.name) is None:
            texts = cells.text(self.name)
            yield self._suspects(_judge(self.validators, texts, np.ones(len(texts), np.int64)))
            return
        codes = cells.values(self.name)
        if self.faults:
            places = find_sorted(self.codes, codes)
            faulty = np.flatnonzero(places >= 0).tolist()
            yield self._suspects({row: self.faults[places[row]] for row in faulty})
        if len(rows := np.flatnonzero(codes == UNSEEN)):
            texts = cells.text(self.name).gather(rows)
            distinct = texts.unique().drop_nulls()
            found = _judge(self.validators, distinct, np.ones(len(distinct), np.int64))
            faults = {distinct[k]: fault for k, fault in found.items()}
            pairs = zip(rows.tolist(), texts, strict=True)
            yield self._suspects({row: faults[text] for row, text in pairs if text in faults})

    def _suspects(self, faults: dict[int, TextFault]) -> SuspectCells:
        log_odds = np.array([fault.log_odds for fault in faults.values()])
        rows = np.array(list(faults), np.int64)
        return SuspectCells(self.name, rows, log_odds, lambda row: faults[row].diagnosis)


def _judge(
    validators: tuple[TextValidator, ...], texts: pl.Series, counts: Ints
) -> dict[int, TextFault]:
    """For each text, the first finding that it is probably wrong, or else the likeliest."""
    faults: dict[int, TextFault] = {}
    for validator in validators:
        for k, fault in validator.judge(texts, counts).items():
            known = faults[k].log_odds if k in faults else LEAST_LOG_ODDS
            if known < min(0, fault.log_odds):
                faults[k] = fault
    return dict(sorted(faults.items()))
