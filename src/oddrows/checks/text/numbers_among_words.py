"""A number in a column of a few words, such as 180 among Never, Former and Current."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from oddrows.arrays import Ints
from oddrows.checks.check import Diagnosis
from oddrows.checks.text.near_constants import FEWEST_ROWS, LOG_ODDS
from oddrows.checks.text.validator import TextFault, TextValidator
from oddrows.text import quoted

if TYPE_CHECKING:
    import polars as pl

_NUMBER = r"^[-+]?[\d.,]*\d$"
# Among many names, such as those of cars, one may well be a number.
_MOST_WORDS = 20
_MOST_ROWS = 2


@dataclass(frozen=True, eq=False)
class NumbersAmongWords(TextValidator):
    @classmethod
    def fit(cls, texts: pl.Series, counts: Ints) -> Self | None:
        """None unless there are few texts, and none that has a digit recurs much."""
        if len(texts) > _MOST_WORDS or counts.sum() < FEWEST_ROWS:
            return None
        with_digits = counts[texts.str.contains(r"\d").fill_null(False).to_numpy()]
        are_rare = with_digits.max(initial=0) <= _MOST_ROWS
        return cls() if are_rare and FEWEST_ROWS * with_digits.sum() <= counts.sum() else None

    def judge(self, texts: pl.Series, counts: Ints) -> dict[int, TextFault]:
        faults = {}
        for k in texts.str.contains(_NUMBER).arg_true():
            reason = f"{texts.name} is {quoted(texts[k])}, a number in a column of words"
            faults[k] = TextFault(LOG_ODDS, Diagnosis(f"{texts.name} is a number", reason))
        return faults
