"""Artefacts that a program left in a value, such as garbled letters or an HTML entity."""

from __future__ import annotations

import html
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from oddrows.arrays import Ints
from oddrows.checks.check import Diagnosis
from oddrows.checks.text.validator import TextFault, TextValidator
from oddrows.explain.findings import probably
from oddrows.text import quoted

if TYPE_CHECKING:
    import polars as pl

_LOG_ODDS = 2.0
_PROSE_LENGTH = 60
_MOST_SHARE = 0.25


def _as_utf_8(text: str) -> str | None:
    try:
        return text.encode("cp1252").decode()
    except UnicodeError:
        return None


_TRAILING = r"[-\s]*[*#~|^]+$"
# What each artefact is called, how it is found, and the text without it.
_ARTEFACTS: dict[str, tuple[str, Callable[[str], str | None]]] = {
    "a doubled apostrophe": (r"\p{L}''\p{L}", lambda text: text.replace("''", "'")),
    "garbled letters": (r"[ÃÂ][\x{a0}-\x{bf}]|â€|\x{fffd}", _as_utf_8),
    "an HTML entity": (r"&(?:amp|quot|lt|gt|nbsp|#[0-9]+);", html.unescape),
    "a mark at its end": (r"\w\w[-\s]+[*#~|^]+$", lambda text: re.sub(_TRAILING, "", text)),
}
_ANY = "|".join(pattern for pattern, _ in _ARTEFACTS.values())


@dataclass(frozen=True, eq=False)
class Artefacts(TextValidator):
    @classmethod
    def fit(cls, texts: pl.Series, counts: Ints) -> Self | None:
        """None for prose, in which an artefact changes little, and where they are common."""
        lengths = texts.str.len_bytes().fill_null(0).to_numpy()
        if np.average(lengths, weights=counts) > _PROSE_LENGTH:
            return None
        has_any = texts.str.contains(_ANY).fill_null(False).to_numpy()
        return cls() if counts[has_any].sum() <= _MOST_SHARE * counts.sum() else None

    def judge(self, texts: pl.Series, counts: Ints) -> dict[int, TextFault]:
        places = texts.str.contains(_ANY).arg_true()
        faults = {}
        for artefact, (pattern, mend) in _ARTEFACTS.items() if len(places) else ():
            for k in places.filter(texts.gather(places).str.contains(pattern)):
                text = texts[k]
                right = None if mend(text) == text else mend(text)
                reason = f"{texts.name} is {quoted(text)}, with {artefact}"
                reason += probably(right and quoted(right))
                diagnosis = Diagnosis(f"{texts.name} has {artefact}", reason, right)
                faults[k] = TextFault(_LOG_ODDS, diagnosis)
        return faults
