"""Changes that are worth knowing of, and are no problem."""

from collections.abc import Iterator

import numpy as np

from oddrows.methods.subsets import present
from oddrows.monitoring.column import ComparedColumn
from oddrows.monitoring.comparison import FileComparison
from oddrows.text import listed, percent, quoted

_NOTABLE_SHARE = 0.05
_MOST_NOTES = 5


def column_notes(comparison: FileComparison) -> list[str]:
    """The largest changes, a sentence each, and then the names of the other columns that moved."""
    later = [column for column in comparison.sound if column.has_moved_on]
    found = [
        (*change, column.name)
        for column in comparison.sound
        if column not in later and (change := max(_changes(column, comparison), default=None))
    ]
    found.sort(key=lambda change: -change[0])
    notes = [note for _, note, _ in found[:_MOST_NOTES]]
    if rest := [name for *_, name in found[_MOST_NOTES:]]:
        notes.append(f"Smaller changes: {listed(rest)}.")
    if later:
        notes.append(f"Time has moved on in {listed([column.name for column in later])}.")
    return notes


def _changes(column: ComparedColumn, comparison: FileComparison) -> Iterator[tuple[float, str]]:
    """Each with its size, from 0 to 1."""
    before, after = column.blanks
    rise = after.mean() - before.mean()
    by_chance = comparison.tests.without_drift()
    if abs(rise) >= _NOTABLE_SHARE and by_chance.mean_differs(present(before), present(after)):
        yield abs(rise), f"{column.shown_name} is blank in {comparison.shares(before, after)}."
    if column.constant and (others := column.differs_from_constant).any():
        note = f"had one value in the history, and has another in {comparison.rows(others)}"
        yield 1.0, f"{column.shown_name} {note}: {column.examples(others)}."
    if (new := column.is_new_category).mean() >= _NOTABLE_SHARE:
        note = f"has categories that the history lacks in {comparison.rows(new)}"
        yield 1.0, f"{column.shown_name} {note}: {column.examples(new)}."
    elif column.fitted and comparison.has_drifted(column):
        if column.is_measured:
            change = f"it is {column.ranges()}"
            if column.usual(column.after) == column.usual(column.before):
                now, then = (f"{np.nanmean(side):.3g}" for side in (column.after, column.before))
                change = f"its mean is {now}, against {then} in the history"
        else:
            code = int(np.abs(column.share_changes[1:]).argmax())
            sides = column.after, column.before
            now, then = (percent(np.mean(present(side) == code)) for side in sides)
            category = quoted(column.fitted.format(code))
            change = f"{category} is {now} of it, against {then} in the history"
        yield column.distance, f"{column.shown_name} has drifted: {change}."
