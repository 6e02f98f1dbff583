"""Every test of a file's columns, in the order that tells each fault once."""

from collections.abc import Iterable, Iterator

import numpy as np

from oddrows.explain.relations import duration
from oddrows.methods.drift.chance import present
from oddrows.monitoring.comparison import FileComparison
from oddrows.monitoring.content import blanks, content_problem
from oddrows.monitoring.problem import Problem
from oddrows.monitoring.relations import relation_problems
from oddrows.monitoring.scale import scale_problem
from oddrows.monitoring.summary import FileSummary
from oddrows.monitoring.swaps import copy_problems, swap_problems
from oddrows.text import listed

_FEWEST_DATES = 10
# A date is too far ahead past so many times the spread of the file's later half, and so many days.
_SPREADS, _DAYS = 10, 60


def column_problems(comparison: FileComparison, learnt: Iterable[Problem] = ()) -> list[Problem]:
    """A column that one problem names is set aside, in `comparison.faulty`, for the next tests.

    `learnt` gives, when its turn comes, the problems with the relations that the model knows.
    """
    problems = []
    for problem in _in_turn(comparison, learnt):
        comparison.faulty.update(problem.columns)
        problems.append(problem)
    return _with_blanks_joined(problems, comparison)


def _in_turn(comparison: FileComparison, learnt: Iterable[Problem]) -> Iterator[Problem]:
    yield from copy_problems(comparison)
    yield from swap_problems(comparison)
    yield from filter(None, (content_problem(pair, comparison) for pair in comparison.sound))
    # The column that moved most goes first, lest it mislead the others' predictions.
    by_distance = sorted(comparison.sound, key=lambda pair: -pair.distance)
    yield from filter(None, (scale_problem(pair, comparison) for pair in by_distance))
    yield from learnt
    yield from relation_problems(comparison)


def _with_blanks_joined(problems: list[Problem], comparison: FileComparison) -> list[Problem]:
    """Columns that are blank in the same rows have one fault."""
    pairs = {pair.name: pair for pair in comparison.pairs}
    groups: dict[object, list[Problem]] = {}
    for problem in problems:
        is_blank = problem.kind == "blank"
        key = blanks(pairs[problem.columns[0]])[1].tobytes() if is_blank else problem
        groups.setdefault(key, []).append(problem)
    joined = []
    for first, *others in groups.values():
        if others:
            names = tuple(problem.columns[0] for problem in (first, *others))
            rows = comparison.after.rows(int(blanks(pairs[names[0]])[1].sum()))
            message = f"{listed(names)} are blank in {rows}, far more than in the history."
            first = Problem("blank", names, message)
        joined.append(first)
    return joined


def far_future_dates(comparison: FileComparison, summary: FileSummary) -> Iterator[Problem]:
    """A later date that time would explain, were it not so far from the file's others."""
    for pair in comparison.sound:
        days, latest = present(pair.after), summary.latest.get(pair.name)
        if not (latest and pair.column and pair.future and len(days) >= _FEWEST_DATES):
            continue
        middle, high = np.quantile(days, [0.5, 0.85], method="lower")
        # Some dates, such as when a bill is due, ran ahead of the rest in the history too.
        lead = max(pair.future.seen, default=pair.future.after) - pair.future.after
        margin = max(_SPREADS * (high - middle), _DAYS, 2 * lead)
        rest = days[days <= max(high, pair.future.after) + margin].max()
        if ahead := [
            (day, row) for day, row in latest if day > max(rest, pair.future.after) + margin
        ]:
            (day, row), *others = ahead
            message = (
                f"{pair.label} is {pair.column.format(day)} in row {row}, "
                f"{duration(round(day - rest))} after the rest of the file."
            )
            more = f" Also far ahead: {listed([f'row {row}' for _, row in others])}."
            yield Problem("cell", (pair.name,), message + (more if others else ""))
