"""Changes that are worth knowing of, and are no problem."""

from collections.abc import Iterator

import numpy as np

from oddrows.methods.drift.chance import ks_noise, present
from oddrows.monitoring.comparison import ColumnPair, FileComparison
from oddrows.monitoring.content import blanks, differing_from_constant, examples, unseen
from oddrows.monitoring.problem import percent
from oddrows.preprocess.columns import UNSEEN
from oddrows.text import listed, quoted

_NOTABLE_DISTANCE = 0.2
_NOTABLE_SHARE = 0.05
_MOST_NOTES = 5


def column_notes(comparison: FileComparison) -> list[str]:
    """The largest changes, a sentence each, and then the names of the other columns that moved."""
    later = [pair for pair in comparison.sound if has_moved_on(pair)]
    found = [
        (*change, pair.name)
        for pair in comparison.sound
        if pair not in later and (change := max(_changes(pair, comparison), default=None))
    ]
    found.sort(key=lambda change: -change[0])
    notes = [note for _, note, _ in found[:_MOST_NOTES]]
    if rest := [name for *_, name in found[_MOST_NOTES:]]:
        notes.append(f"Smaller changes: {listed(rest)}.")
    if later:
        notes.append(f"Time has moved on in {listed([pair.name for pair in later])}.")
    return notes


def has_moved_on(pair: ColumnPair) -> bool:
    if pair.is_categorical:
        return bool(pair.future and np.any((pair.after == UNSEEN) & ~unseen(pair)))
    return pair.moves_on and bool(pair.is_later.any())


def has_drifted(pair: ColumnPair, comparison: FileComparison) -> bool:
    """For categories, by the one whose share changed most."""
    gap = np.abs(pair.share_changes).max() if pair.is_categorical else pair.distance
    noise = ks_noise(pair.before, pair.after, comparison.baseline.level)
    return bool(gap >= max(_NOTABLE_DISTANCE, noise))


def _changes(pair: ColumnPair, comparison: FileComparison) -> Iterator[tuple[float, str]]:
    """Each with its size, from 0 to 1."""
    before, after = blanks(pair)
    rise = after.mean() - before.mean()
    by_chance = comparison.baseline.without_drift()
    if abs(rise) >= _NOTABLE_SHARE and by_chance.mean_differs(present(before), present(after)):
        yield abs(rise), f"{pair.label} is blank in {comparison.shares(before, after)}."
    if pair.constant and (others := differing_from_constant(pair)).any():
        rows = comparison.after.rows(int(others.sum()))
        note = f"had one value in the history, and has another in {rows}"
        yield 1.0, f"{pair.label} {note}: {examples(pair, others)}."
    if pair.is_categorical and (new := unseen(pair)).mean() >= _NOTABLE_SHARE:
        note = f"has categories that the history lacks in {comparison.after.rows(int(new.sum()))}"
        yield 1.0, f"{pair.label} {note}: {examples(pair, new)}."
    elif pair.column and has_drifted(pair, comparison):
        if pair.is_measured:
            change = f"it is mostly {pair.usual(pair.after)}, against {pair.usual(pair.before)}"
            if pair.usual(pair.after) == pair.usual(pair.before):
                now, then = (f"{np.nanmean(side):.3g}" for side in (pair.after, pair.before))
                change = f"its mean is {now}, against {then}"
        else:
            code = int(np.abs(pair.share_changes[1:]).argmax())
            now, then = (percent(np.mean(present(s) == code)) for s in (pair.after, pair.before))
            change = f"{quoted(pair.column.format(code))} is {now} of it, against {then}"
        yield pair.distance, f"{pair.label} has drifted: {change} in the history."
