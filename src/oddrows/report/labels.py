"""How many rows of each given class seem to belong to each class."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.parsing.words import cell_text
from oddrows.preprocess.labels import NO_LABEL, UNSEEN_LABEL, match_classes
from oddrows.results import Results
from oddrows.text import printable

_MOST_CLASSES_IN_GRID = 12
_MOST_CHANGES = 25
_LONGEST_LABEL = 40


class Pair(NamedTuple):
    given: str
    suggested: str
    n_rows: int
    differs: bool


class LabelTable(NamedTuple):
    """A grid of every pair of classes or, for many classes, the commonest changes."""

    caption: str
    #: A line for each given class.
    grid: list[list[Pair]]
    changes: list[Pair]


def label_table(results: Results) -> LabelTable | None:
    """None unless there are labels, and the method suggests classes."""
    if results.labels is None or "suggested_class" not in results.assessment.details:
        return None
    suggested = results.assessment.details["suggested_class"]
    classes = results.detector.classes_
    counts = _pair_counts(match_classes(results.labels, classes), suggested, results.weights)
    names = {code: printable(cell_text(c), _LONGEST_LABEL) for code, c in enumerate(classes)}
    names |= {NO_LABEL: "(no label)", UNSEEN_LABEL: "(unknown class)"}

    def pair(given: int, seeming: int) -> Pair:
        return Pair(names[given], names[seeming], counts[given, seeming], given != seeming)

    caption = "Counts of all scored rows, flagged or not."
    if len(results.rows) < results.n_rows:
        caption = "Counts of all scored rows, estimated from the most unusual ones and a sample."
    if len(classes) <= _MOST_CLASSES_IN_GRID:
        present = {given for given, _ in counts}
        lines = [given for given in names if given in present]
        grid = [[pair(given, seeming) for seeming in range(len(classes))] for given in lines]
        return LabelTable(f"{caption} Marked ones seem to belong to another class.", grid, [])
    changes = [pair(*codes) for codes, _ in counts.most_common() if codes[0] != codes[1]]
    if not changes:
        caption = "No row seems to belong to another class."
    elif len(changes) > _MOST_CHANGES:
        caption += f" These are the commonest {_MOST_CHANGES} of {len(changes):,} changes of class."
    return LabelTable(caption, [], changes[:_MOST_CHANGES])


def seems_of_another_class(results: Results, indices: Ints) -> Bools:
    """Whether each row's suggested class differs from its label, however that is spelt."""
    if results.labels is None or "suggested_class" not in results.assessment.details:
        return np.zeros(len(indices), bool)
    suggested = results.assessment.details["suggested_class"][indices]
    given = match_classes(results.labels[indices], results.detector.classes_)
    return (suggested >= 0) & (suggested != given)


def _pair_counts(given: Ints, suggested: Ints, weights: Floats) -> Counter[tuple[int, int]]:
    scored = suggested >= 0
    width = int(suggested.max(initial=0)) + 1
    keys, which = np.unique(given[scored] * width + suggested[scored], return_inverse=True)
    totals = np.bincount(which, weights[scored])
    return Counter(
        {divmod(int(key), width): round(total) for key, total in zip(keys, totals, strict=True)}
    )
