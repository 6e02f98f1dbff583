"""A rare spelling that lies close to a common one, such as Pallett for Pallet.

The odds that a text is a typo are the number of such typos that the common spelling should give,
over the number of valid rare values that should lie as close to it by chance.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, NamedTuple, Self

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.checks.check import Diagnosis
from oddrows.checks.text.validator import TextFault, TextValidator
from oddrows.methods.subsets import spaced
from oddrows.preprocess.columns import Column
from oddrows.schema import Range, Shape
from oddrows.text import counted, quoted

if TYPE_CHECKING:
    import polars as pl

_MOST_SPELLINGS = 1_000
_FEWEST_ROWS, _LEAST_RATIO = 4, 3  # a right spelling's rows, and their ratio to a typo's
_LONGEST = 300
_MOST_INITIALS = 5
_SEXES = {"male": "m", "female": "f"}
_MOST_CHANGED = 0.35  # the share of a spelling's characters that a typo may change
_COMPARED, _CLASSIFIED = 400, 500  # the spellings, and the near pairs, behind `near_shares`
# A typo is seldom repeated in more than this share of the right spelling's rows.
_REPEATS = 0.07
# Before looking, a column is expected to hold this many typos.
_PRIOR_TYPOS = 0.5
_UNLIKELY = 0.02  # a match with less chance than this counts towards the rate of typos
_TEXTS_AT_ONCE = 4_096
_EM_ITERATIONS = 12


class _Matches(NamedTuple):
    """Texts that have a far commoner spelling nearby."""

    texts: Ints
    spellings: Ints
    #: The odds of a typo, if every row had one and the column had one valid rare value.
    evidence: Floats
    #: Whether chance could hardly give the match. Only these are evidence for further typos.
    is_unlikely: Bools


@dataclass(frozen=True, eq=False)
class Typos(TextValidator):
    #: The commonest categories, in order, and their rows.
    spellings: Annotated[tuple[str, ...], Shape("spellings")]
    counts: Annotated[Ints, Shape("spellings"), Range(1)]
    #: By kind of edit, the share of pairs of common categories that differ so.
    near_shares: Annotated[Floats, Shape(5), Range(0, 1)]
    #: Typos for each row, over the number of valid rare values.
    prior: Annotated[float, Range(above=0)] = 1.0

    @classmethod
    def fit_all(cls, columns: Sequence[Column]) -> dict[str, Self]:
        """One for each column. Typos in some columns make them likelier in the others."""
        fitted = {c.name: cls._of(c) for c in columns if c.counts and c.counts[0] >= _FEWEST_ROWS}
        counts = [np.array(column.counts) for column in columns if column.name in fitted]
        texts = [column.categories for column in columns if column.name in fitted]
        matches = list(map(cls._matches, fitted.values(), texts, counts))
        priors = _priors(matches, counts)
        return {
            name: replace(typos, prior=prior)
            for (name, typos), prior in zip(fitted.items(), priors, strict=True)
        }

    @classmethod
    def _of(cls, column: Column) -> Self:
        counts = np.array(column.counts[:_MOST_SPELLINGS])
        counts = counts[counts >= _FEWEST_ROWS]
        spellings = column.categories[: len(counts)]
        return cls(spellings, counts, _near_shares(spellings[:_COMPARED], counts[:_COMPARED]))

    def judge(self, texts: pl.Series, counts: Ints) -> dict[int, TextFault]:
        words = texts.to_list()
        faults = {}
        for k, spelling, evidence, _ in zip(*self._matches(words, counts), strict=True):
            text, right = words[k], self.spellings[spelling]
            reason = (
                f"{texts.name} is {quoted(text)}, probably a misspelling of {quoted(right)}, "
                f"which is in {counted(int(self.counts[spelling]), 'row')}"
            )
            diagnosis = Diagnosis(f"{text} for {right}", reason, right)
            faults[int(k)] = TextFault(float(np.log(self.prior * evidence)), diagnosis)
        return faults

    def _matches(self, texts: Sequence[str], counts: Ints) -> _Matches:
        from oddrows.checks.text.edits import SHARE_OF_TYPOS, Edit, classify, probability_near

        rare = np.flatnonzero(_LEAST_RATIO * counts <= self.counts[0])
        found = []
        for start in range(0, len(rare), _TEXTS_AT_ONCE):
            batch = rare[start : start + _TEXTS_AT_ONCE]
            distances = _distances([texts[k] for k in batch], self.spellings)
            distances[_LEAST_RATIO * counts[batch, None] > self.counts] = _LONGEST
            nearest, least = distances.argmin(axis=1), distances.min(axis=1)
            near = least < _LONGEST
            for k, spelling, distance in zip(batch[near], nearest[near], least[near], strict=True):
                text, right = texts[k].casefold(), self.spellings[spelling].casefold()
                if _SEXES.get(text) == right:  # Male for M is as likely as M for Male
                    text, right = right, text
                edit, n_right = classify(text, right, distance), self.counts[spelling]
                repeats = np.exp(-(counts[k] - 1) / n_right / _REPEATS)
                # A valid neighbour is as often common as rare, and a typo seldom is.
                repeats /= counts[k] if edit < Edit.LETTER else np.sqrt(counts[k])
                by_chance = max(probability_near(edit, right), self.near_shares[edit])
                evidence = n_right * SHARE_OF_TYPOS[edit] * repeats / by_chance
                found.append((k, spelling, evidence, by_chance))
        places, spellings, odds, by_chance = np.reshape(found, (-1, 4)).T
        return _Matches(places.astype(int), spellings.astype(int), odds, by_chance < _UNLIKELY)


def _distances(texts: Sequence[str], spellings: Sequence[str]) -> Ints:
    """Texts x spellings: the edits between them, or `_LONGEST` if they are equal or unlike."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    texts, spellings = ([t[:_LONGEST].casefold() for t in side] for side in (texts, spellings))
    lengths = np.array([len(spelling) for spelling in spellings])
    allowed = np.maximum(lengths > 1, _MOST_CHANGED * lengths).astype(np.int16)
    distances = process.cdist(
        texts, spellings, scorer=OSA.distance, score_cutoff=int(allowed.max()), dtype=np.int16
    )
    short_forms, is_form = _short_forms(spellings), np.zeros(distances.shape, bool)
    for i, text in enumerate(texts):
        if (j := short_forms.get(text.replace(".", ""))) is not None:
            distances[i, j] = min(distances[i, j], 1)
            is_form[i, j] = True
    is_near = (distances > 0) & ((distances <= allowed) | is_form)
    return np.where(is_near, distances, np.int16(_LONGEST))


def _short_forms(spellings: Sequence[str]) -> dict[str, int]:
    """Texts that count as one edit from a spelling, with any full stops: U.K. for UK, M for Male.

    An initial counts only among a few words, each with its own. A word counts for its initial only
    among M and F, since Y and N, say, would also claim "Not known".
    """
    words = {spelling.replace(".", ""): j for j, spelling in enumerate(spellings)}
    words = {word: j for word, j in words.items() if word.isalpha()}
    initials = {word[0]: j for word, j in words.items() if len(word) > 2}
    if words.keys() == set(_SEXES.values()):
        return words | {word: words[initial] for word, initial in _SEXES.items()}
    return words | (initials if len(initials) == len(spellings) <= _MOST_INITIALS else {})


def _near_shares(spellings: Sequence[str], counts: Ints) -> Floats:
    """Codes and names that lie close to each other show that closeness means little."""
    from oddrows.checks.text.edits import Edit, classify

    distances = _distances(spellings, spellings)
    is_near = distances < _LONGEST
    # A typo may be repeated often enough to be among them.
    is_valid = (is_near & (_LEAST_RATIO * counts[:, None] <= counts)).sum(axis=1) == 0
    pairs = np.argwhere(np.triu(is_near & is_valid & is_valid[:, None]))
    some = spaced(pairs, _CLASSIFIED).tolist()
    edits = [
        classify(spellings[i].casefold(), spellings[j].casefold(), distances[i, j]) for i, j in some
    ]
    n_valid = np.count_nonzero(is_valid)
    share = len(pairs) / max(len(some), 1) / max(n_valid * (n_valid - 1) / 2, 1)
    # One such pair may be a typo that has become a habit.
    return np.clip(share * (np.bincount(edits, minlength=len(Edit)) - 0.9), 0.0, 1.0)


def _priors(matches: list[_Matches], counts: list[Ints]) -> list[float]:
    """Each column's rate of typos over its number of valid rare values, by EM."""
    n_rows = np.array([column.sum() for column in counts], float)
    n_rare = np.array([np.count_nonzero(_LEAST_RATIO * column <= column[0]) for column in counts])
    n_typos, n_misspelt = np.zeros(len(counts)), np.zeros(len(counts))
    probabilities = [
        found.evidence / (found.evidence + n) for found, n in zip(matches, n_rows, strict=True)
    ]
    priors = []
    for _ in range(_EM_ITERATIONS if counts else 0):
        for j, (found, p) in enumerate(zip(matches, probabilities, strict=True)):
            rows = p * counts[j][found.texts] * found.is_unlikely
            # Without the commonest typo, which must not be evidence for itself.
            n_typos[j], n_misspelt[j] = rows.sum() - rows.max(initial=0), p.sum()
        rates = (n_typos + _PRIOR_TYPOS) / n_rows
        rates = np.maximum(rates, np.median(n_typos / n_rows))
        priors = (rates / (1 + n_rare - n_misspelt)).tolist()
        odds = [prior * found.evidence for prior, found in zip(priors, matches, strict=True)]
        probabilities = [each / (1 + each) for each in odds]
    return priors
