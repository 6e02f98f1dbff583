"""A code that breaks its column's pattern, such as AB-12O4 among codes like AB-1234."""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Self

from oddrows.arrays import Ints
from oddrows.checks.check import Diagnosis
from oddrows.checks.hashes import sample_texts
from oddrows.checks.text.validator import TextFault, TextValidator
from oddrows.schema import Range, Shape
from oddrows.text import printable, quoted

if TYPE_CHECKING:
    import polars as pl

_RUN = re.compile(r"A+|9+|.", re.DOTALL)
_ANY_LENGTH = {"A": "a", "9": "0"}
_REGEX = {"A": r"\p{L}", "a": r"\p{L}+", "9": "[0-9]", "0": "[0-9]+"}
_LONGEST = 40
_FEWEST_VALUES, _FEWEST_ROWS = 10, 30
_MOST_PATTERNS = 2
# Shares of the rows: that make a pattern, that all patterns cover, and that fix a run's length.
_PATTERN_SHARE, _COVERED, _FIXED = 0.15, 0.75, 0.95
# From this share, a shape is a second format, however near to the first.
_FORMAT_SHARE = 0.02
_SAMPLE = 1_000
_NEAR_LOG_ODDS, _FAR_LOG_ODDS = 2.5, 1.0


@dataclass(frozen=True, eq=False)
class Pattern(TextValidator):
    """In a shape, A is a letter and 9 a digit. A pattern may also have a and 0, for any number."""

    patterns: Annotated[tuple[str, ...], Shape("patterns")]
    #: The commonest shape that fits each pattern.
    usual: Annotated[tuple[str, ...], Shape("patterns")]
    #: The share of the rows that fit.
    share: Annotated[float, Range(0, 1)]
    n_rows: Annotated[int, Range(1)]
    #: The rows of each shape that does not fit.
    misfits: dict[str, Annotated[int, Range(1)]]

    @classmethod
    def fit(cls, texts: pl.Series, counts: Ints) -> Self | None:
        """None unless one or two patterns, of codes and not of words, cover most rows."""
        is_known = texts.is_not_null()
        texts, counts = texts.filter(is_known), counts[is_known.to_numpy()]
        n_rows = int(counts.sum())
        if len(texts) < _FEWEST_VALUES or n_rows < _FEWEST_ROWS:
            return None
        drawn = sample_texts(texts, _SAMPLE) if len(texts) > _SAMPLE else slice(None)
        shapes = _count_shapes(texts[drawn], counts[drawn])
        found = _patterns(shapes)
        if not found:
            return None
        fits = _fits(texts, tuple(found))
        share = float(counts[fits.to_numpy()].sum() / n_rows)
        if share < _COVERED or fits.sum() < _FEWEST_VALUES:
            return None
        misfits = _count_shapes(texts.filter(~fits), counts[~fits.to_numpy()])
        usual = tuple(found.values())
        return cls(tuple(found), usual, share, n_rows, dict(sorted(misfits.items())))

    def judge(self, texts: pl.Series, counts: Ints) -> dict[int, TextFault]:
        places = (~_fits(texts, self.patterns)).arg_true()
        odd = texts.gather(places)
        wanted = " or ".join(map(printable, self.usual))
        percent = math.floor(1000 * self.share) / 10
        faults = {}
        for k, text, shape in zip(places, odd, _shapes(odd), strict=True):
            if (log_odds := self._log_odds(text, shape, int(counts[k]))) is not None:
                reason = (
                    f"{texts.name} is {quoted(text)}, which breaks the pattern of {percent:g}% "
                    f"of its values, like {wanted}"
                )
                cause = f"{texts.name} is not like {wanted}"
                faults[k] = TextFault(log_odds, Diagnosis(cause, reason))
        return faults

    def _log_odds(self, text: str, shape: str, count: int) -> float | None:
        """Typos are near the pattern, and seldom alike. A valid rare format is neither."""
        n_alike = self.misfits.get(shape, 1)
        if n_alike > max(2, _FORMAT_SHARE * self.n_rows) or self._is_next_serial(text, shape):
            return None
        if self._is_near(shape) and not (n_alike > 2 and self._adds_a_letter(shape)):
            return _NEAR_LOG_ODDS - 2 * math.log(count) - self._variety
        return _FAR_LOG_ODDS - 1.2 * math.log(n_alike) - self._variety

    def _is_near(self, shape: str) -> bool:
        from rapidfuzz.distance import OSA

        # A pattern with runs of any length is compared with the shape with the same freedom.
        return any(
            OSA.distance(shape, usual) <= 1
            or (len(shape) == len(usual) and _punctuation(shape) == _punctuation(usual))
            or (pattern != usual and OSA.distance(_collapsed(shape), _collapsed(usual)) == 1)
            for pattern, usual in zip(self.patterns, self.usual, strict=True)
        )

    def _adds_a_letter(self, shape: str) -> bool:
        return any(shape in (f"{usual}A", f"A{usual}") for usual in self.usual)

    def _is_next_serial(self, text: str, shape: str) -> bool:
        """Serial numbers gain a digit at 1000, and so lacked one at 999."""
        numbers = re.findall(r"[0-9]+", text)
        for usual in self.usual:
            if numbers and _collapsed(usual) == _collapsed(shape):
                extra = len(shape) - len(usual)
                if abs(extra) == 1 and numbers[-1].startswith("100" if extra > 0 else "99"):
                    return True
        return False

    @cached_property
    def _variety(self) -> float:
        """Where there are several patterns, or many shapes far from them, another says little."""
        n_far = sum(n for shape, n in self.misfits.items() if not self._is_near(shape))
        return math.log(len(self.patterns) ** 2 + n_far / (2 + _FORMAT_SHARE * self.n_rows))


def _shapes(texts: pl.Series) -> pl.Series:
    short = texts.str.head(_LONGEST + 1)
    return short.str.replace_all(r"\p{L}", "A").str.replace_all("[0-9]", "9")


def _count_shapes(texts: pl.Series, counts: Ints) -> Counter[str]:
    shapes: Counter[str] = Counter()
    for shape, count in zip(_shapes(texts).to_list(), counts.tolist(), strict=True):
        shapes[shape] += count
    return shapes


def _collapsed(shape: str) -> str:
    return re.sub(r"([A9])\1+", r"\1", shape)


def _punctuation(shape: str) -> str:
    return shape.replace("A", "9")


def _patterns(shapes: Counter[str]) -> dict[str, str]:
    """Each pattern, with its commonest shape."""
    families: dict[str, Counter[str]] = {}
    for shape, count in sorted(shapes.items()):
        families.setdefault(_collapsed(shape), Counter())[shape] = count
    found = {}
    for family in sorted(families.values(), key=lambda f: -f.total())[:_MOST_PATTERNS]:
        if family.total() >= _PATTERN_SHARE * shapes.total():
            found[_generalised(family)] = family.most_common(1)[0][0]
    # Names and addresses may take any form.
    are_codes = all(len(usual) <= _LONGEST and _is_code(p) for p, usual in found.items())
    return found if are_codes else {}


def _is_code(pattern: str) -> bool:
    if "9" in pattern or "0" in pattern:
        return pattern.count("a") <= (" " not in pattern)
    return pattern in ("AA", "AAA")


def _generalised(family: Counter[str]) -> str:
    """The pattern of shapes that differ only in the lengths of their runs."""
    parts = []
    for runs in zip(*map(_RUN.findall, family), strict=True):
        tally: Counter[str] = Counter()
        for run, count in zip(runs, family.values(), strict=True):
            tally[run] += count
        run, count = tally.most_common(1)[0]
        parts.append(run if count >= _FIXED * family.total() else _ANY_LENGTH[run[0]])
    return "".join(parts)


def _fits(texts: pl.Series, patterns: tuple[str, ...]) -> pl.Series:
    """A missing cell fits."""
    choices = ("".join(_REGEX.get(c) or f"\\x{{{ord(c):x}}}" for c in p) for p in patterns)
    return texts.str.contains(f"^(?:{'|'.join(choices)})$").fill_null(True)
