"""The report on a checked file: the verdict, each problem with its pictures, and the notes."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from matplotlib.axes import Axes

from oddrows.monitoring.column import ComparedColumn
from oddrows.monitoring.problems.problem import Problem
from oddrows.monitoring.results import FileResults
from oddrows.plots.drawing.style import blank_axes
from oddrows.plots.files import png_of
from oddrows.report.before_after import against_partner, before_and_after
from oddrows.report.privacy import Privacy
from oddrows.report.shell import render_page

_INCHES = (5.2, 2.9)
_MOST_PICTURED_PROBLEMS, _MOST_FOR_A_PROBLEM, _MOST_OTHERS, _MOST_NAMES = 12, 2, 6, 200


class Figure(NamedTuple):
    title: str
    address: str


def render_check(results: FileResults) -> str:
    """One page that works offline. It holds no whole row."""
    privacy = Privacy(results.command, getattr(results, "inputs", ()))
    comparison = results.comparison
    columns = {column.name: column for column in comparison.columns} if comparison else {}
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
        yield Figure(title, _address(partial(against_partner, own[0], own[1])))
    elif problem.kind != "duplicates":
        yield from (_figure(column, True) for column in islice(own, _MOST_FOR_A_PROBLEM))


def _figure(column: ComparedColumn, is_faulty: bool) -> Figure:
    return Figure(column.name, _address(partial(before_and_after, column, is_faulty)))


def _address(draw: Callable[[Axes], Axes]) -> str:
    return f"data:image/png;base64,{b64encode(png_of(draw(blank_axes(_INCHES)))).decode()}"
