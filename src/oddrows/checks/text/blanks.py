"""Text that stands for a missing value, such as a row of dashes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from oddrows.arrays import Ints
from oddrows.checks.check import Diagnosis
from oddrows.checks.text.validator import TextFault, TextValidator
from oddrows.conventions.placeholders import FILLER, NO_ANSWER
from oddrows.explain.findings import STANDS_FOR_MISSING
from oddrows.text import quoted

if TYPE_CHECKING:
    import polars as pl

_REPEATED_DIGIT = r"[0 -]{7,}|[9 -]{7,}"
_MOST_FILLED, _MOST_UNANSWERED = 0.25, 0.005  # a text in more of the rows is a real value
_FILLER_LOG_ODDS, _NO_ANSWER_LOG_ODDS = 2.0, 0.5


@dataclass(frozen=True, eq=False)
class DisguisedBlanks(TextValidator):
    #: Whether most values of the column differ, so that "unknown" cannot be one of its answers.
    among_codes: bool
    n_rows: int

    @classmethod
    def fit(cls, texts: pl.Series, counts: Ints, among_codes: bool, n_rows: int) -> Self | None:
        """None where dashes and the like are the column's own symbols."""
        if among_codes:
            return cls(among_codes, n_rows)
        is_symbol = (texts.str.len_chars() <= 2) & ~texts.str.contains(r"^(?:\w+|-+|\.+)$")
        if counts[is_symbol.to_numpy()].max(initial=0) > _MOST_UNANSWERED * counts.sum() + 2:
            return None
        return cls(among_codes, n_rows)

    def judge(self, texts: pl.Series, counts: Ints) -> dict[int, TextFault]:
        words = [FILLER, NO_ANSWER, *[_REPEATED_DIGIT] * self.among_codes]
        places = texts.str.contains(f"(?i)^(?:{'|'.join(words)})$").arg_true()
        if places.is_empty():
            return {}
        odd = texts.gather(places)
        is_filler = odd.str.contains(f"(?i)^(?:{FILLER})$") | self.among_codes
        faults = {}
        for k, text, is_sure in zip(places, odd, is_filler, strict=True):
            if counts[k] > max(1, (_MOST_FILLED if is_sure else _MOST_UNANSWERED) * self.n_rows):
                continue
            # "None" is an answer to many a question.
            if is_sure or text.lower() != "none":
                cause = f"{texts.name} is {quoted(text)}"
                log_odds = _FILLER_LOG_ODDS if is_sure else _NO_ANSWER_LOG_ODDS
                reason = cause + STANDS_FOR_MISSING
                faults[k] = TextFault(log_odds, Diagnosis(cause, reason))
        return faults
