"""How two near texts differ, which says whether one is likely to be a typo of the other."""

import re
from enum import IntEnum
from itertools import pairwise

from rapidfuzz.distance import Levenshtein

_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)*")
_WORD = re.compile(r"[^\W\d_]+")
_SUFFIX = re.compile(r"\s?[-+\d]+|\s?[^\W\d_]")
# Such as III, XXL and AAA.
_GRADE = re.compile("[ivx]+|x+[sl]|a+|b+|c+")
_LONGEST_SYMBOL = 2
_EDITS_APART = 3  # edits that are closer together are one change of wording


class Edit(IntEnum):
    NUMBER = 0  # Store 12 and Store 13
    SYMBOL = 1  # 108-N and 108-S, or A and A+
    WORDING = 2  # agree and disagree
    LETTER = 3  # Iran and Iraq
    SLIP = 4  # a letter dropped, added, doubled or moved, or a character of the wrong kind


#: For each `Edit`, its share of all typos.
SHARE_OF_TYPOS = (0.05, 0.1, 0.05, 0.3, 0.5)
# For each `Edit`, the probability that two valid words of four letters differ in that way.
_PROBABILITIES = (1.0, 0.05, 0.1, 0.01, 0.0004)
_FALL_PER_LETTER = 0.3  # each further letter multiplies that by this
_LONGEST_COUNTED = 8


def probability_near(edit: Edit, right: str) -> float:
    """The probability of a valid value this near to `right`. Long words seldom have neighbours."""
    if edit < Edit.LETTER:
        return _PROBABILITIES[edit]
    return _PROBABILITIES[edit] * _FALL_PER_LETTER ** (min(len(right), _LONGEST_COUNTED) - 4)


def classify(text: str, right: str, distance: int) -> Edit:
    """The kind of difference between two texts that are `distance` edits apart.

    >>> [classify(a, b, 1).name for a, b in [("pallett", "pallet"), ("108-s", "108-n")]]
    ['SLIP', 'SYMBOL']
    """
    if _NUMBER.sub("9", text) == _NUMBER.sub("9", right):
        return Edit.LETTER if distance == 1 and _has_wrong_length(text, right) else Edit.NUMBER
    if _WORD.sub("a", text) != _WORD.sub("a", right):
        return _change_of_form(text, right, distance)
    pairs = zip(_WORD.findall(text), _WORD.findall(right), strict=True)
    changed = [(word, other) for word, other in pairs if word != other]
    if any(_is_symbol(word, other, is_alone=other == right) for word, other in changed):
        return Edit.SYMBOL
    if distance > 1:
        return Edit.LETTER if _are_scattered(text, right) else Edit.WORDING
    word, other = changed[0]
    if _is_doubling(word, other) or sorted(word) == sorted(other):
        return Edit.SLIP
    is_ending = word.startswith(other) or other.startswith(word)
    return Edit.LETTER if is_ending or len(word) == len(other) else Edit.SLIP


def _change_of_form(text: str, right: str, distance: int) -> Edit:
    shorter, longer = sorted([text, right], key=len)
    if longer.startswith(shorter) and _SUFFIX.fullmatch(longer.removeprefix(shorter)):
        return Edit.SYMBOL
    if distance == 1:
        return Edit.SYMBOL if len(text) == len(right) <= _LONGEST_SYMBOL + 1 else Edit.SLIP
    same_letters = re.sub(r"[\W_]", "", text) == re.sub(r"[\W_]", "", right)
    if same_letters and not re.search(r"[<>=≤≥+]", text + right):
        return Edit.LETTER
    return Edit.LETTER if _are_scattered(text, right) else Edit.WORDING


def _has_wrong_length(text: str, right: str) -> bool:
    """Whether a year, or a longer number that is not round, has a digit too many or too few."""
    pairs = zip(_NUMBER.findall(text), _NUMBER.findall(right), strict=False)
    return any(len(a) != len(b) and re.fullmatch(r"-?\d{4,}(?<!00)", b) for a, b in pairs)


def _is_symbol(word: str, other: str, is_alone: bool) -> bool:
    """Among other words, one of three letters that is replaced may be a day or a month."""
    if len(other) == _LONGEST_SYMBOL + 1 and not _GRADE.fullmatch(other):
        return len(word) == len(other) and not is_alone
    return len(other) <= _LONGEST_SYMBOL or bool(_GRADE.fullmatch(other))


def _is_doubling(word: str, other: str) -> bool:
    return re.sub(r"(.)\1+", r"\1", word) == re.sub(r"(.)\1+", r"\1", other)


def _are_scattered(text: str, right: str) -> bool:
    """Separate typos lie apart, whereas North and South differ in one stretch."""
    places = [edit.src_pos for edit in Levenshtein.editops(right, text)]
    return all(second - first >= _EDITS_APART for first, second in pairwise(places))
