"""Another value in a column that had only one in the training rows."""

import re
from collections.abc import Iterator
from typing import Annotated, NamedTuple, Self

import numpy as np

from oddrows.checks.check import Diagnosis, SuspectCells
from oddrows.checks.named_cells import NamedCells
from oddrows.checks.text.near_constants import FEWEST_ROWS, LOG_ODDS
from oddrows.conventions.names import may_differ_by_file
from oddrows.parsing.booleans import TRUTH_OR_BIT
from oddrows.preprocess.later import PERIOD_LABEL
from oddrows.preprocess.left_out import CONSTANT
from oddrows.schema import Range
from oddrows.text import quoted

_DATE = re.compile(r"\d{4}[-/.]?\d\d[-/.]?\d\d|\d\d?[-/.]\d\d?[-/.]\d{2,4}")


class Constant(NamedTuple):
    name: str
    #: Stands for its one value, which may be private.
    fingerprint: str
    n_rows: Annotated[int, Range(1)]

    @classmethod
    def fit_all(cls, cells: NamedCells) -> Iterator[Self]:
        for name, reason in cells.encoder.left_out.items():
            if reason != CONSTANT:
                continue
            texts, codes = cells.distinct(name)
            n_rows = int(np.count_nonzero(codes >= 0))
            if n_rows < FEWEST_ROWS or len(values := set(cells.fingerprints(name).texts)) > 1:
                continue
            # A flag or a count that was always 0 may rightly rise.
            if texts[0].lower() not in TRUTH_OR_BIT and not names_the_file(name, texts[0]):
                yield cls(name, values.pop(), n_rows)

    def find(self, cells: NamedCells) -> Iterator[SuspectCells]:
        if not cells.has(self.name):
            return
        distinct = cells.distinct(self.name)

        def diagnose(row: int) -> Diagnosis:
            cause = f"{self.name} is {quoted(distinct.texts[distinct.codes[row]])}"
            reason = f"{cause}, but it had one other value in all {self.n_rows:,} training rows"
            return Diagnosis(cause, reason)

        differs = cells.differs_from(self.name, self.fingerprint)
        yield SuspectCells(self.name, np.flatnonzero(differs), LOG_ODDS, diagnose)


def names_the_file(name: str, text: str) -> bool:
    """Whether a constant tells the time or the delivery, so that each file may have its own."""
    return may_differ_by_file(name) or bool(_DATE.search(text) or re.match(PERIOD_LABEL, text))
