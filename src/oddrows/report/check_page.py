"""The report on a checked file: the verdict, each problem with its pictures, and the notes."""

from collections.abc import Iterator
from itertools import islice

from matplotlib.axes import Axes

from oddrows.monitoring.column import ComparedColumn
from oddrows.monitoring.problems.problem import Problem
from oddrows.monitoring.results import FileResults
from oddrows.plots.before_after import against_partner, before_and_after
from oddrows.plots.drawing.frame import blank_axes
from oddrows.report.figures import Figure, data_url
from oddrows.report.privacy import Privacy
from oddrows.report.templating import render_page

_INCHES = (5.2, 2.9)
_MOST_PICTURED_PROBLEMS, _MOST_FOR_A_PROBLEM, _MOST_OTHERS, _MOST_NAMES = 12, 2, 6, 200


def render_check(results: FileResults) -> str:
    """One page that works offline. It holds no whole row."""
    privacy = Privacy(results.command, (results.source, *results.inputs))
    comparison = results.comparison
    columns = comparison.by_name if comparison else {}
    problems = [
        (
            problem.kind.replace("_", " "),
            privacy.text(problem.message),
            list(_figures(problem, columns)) if k < _MOST_PICTURED_PROBLEMS else [],
        )
        for k, problem in enumerate(results.problems)
    ]
    named = {name for problem in results.problems for name in problem.columns}
    sound = [column for column in columns.values() if column.name not in named]
    moved = [column for column in sound if column.fitted and not column.has_moved_on]
    moved.sort(key=lambda column: -column.distance)
    drifted = {column.name for column in moved if comparison and comparison.has_drifted(column)}
    return render_page(
        "check.html",
        styles=["check.css"],
        results=results,
        source=privacy.text(results.source),
        problems=problems,
        notes=[privacy.text(note) for note in results.notes],
        others=[
            (_figure(column, False), column.name in drifted) for column in moved[:_MOST_OTHERS]
        ],
        sound=[column.name for column in sound[:_MOST_NAMES]],
        n_more=max(len(sound) - _MOST_NAMES, 0),
        command=privacy.command,
    )


def _figures(problem: Problem, columns: dict[str, ComparedColumn]) -> Iterator[Figure]:
    own = [columns[name] for name in problem.columns if name in columns]
    if problem.kind in ("relation", "rule") and len(own) > 1 and all(p.fitted for p in own[:2]):
        title = f"{own[0].name} against {own[1].name}"
        yield _captioned(title, against_partner(own[0], own[1], blank_axes(_INCHES)))
    elif problem.kind != "duplicates":
        yield from (_figure(column, True) for column in islice(own, _MOST_FOR_A_PROBLEM))


def _figure(column: ComparedColumn, is_faulty: bool) -> Figure:
    return _captioned(column.name, before_and_after(column, is_faulty, blank_axes(_INCHES)))


def _captioned(title: str, ax: Axes) -> Figure:
    return Figure(title, f"{title}, in the history and in this file", data_url(ax))
