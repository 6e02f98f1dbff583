"""One row beside the rows most like it, column by column."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from oddrows.arrays import Floats
from oddrows.errors import InputError
from oddrows.explain.explanation import CellExplanation
from oddrows.explain.value_text import encoded_value, expected_text
from oddrows.methods.subsets import spaced
from oddrows.plots.drawing.frame import finish, prepare
from oddrows.plots.drawing.style import BLUE, GREY, INCHES, INK, PALE, RED, SMALL, Style
from oddrows.plots.drawing.text import literal
from oddrows.plots.points import Points, row_names
from oddrows.plots.source import Source, as_results
from oddrows.text import counted, printable, score_text

_MOST_COLUMNS = 8
_MOST_CATEGORIES_NAMED = 5
_MOST_BACKGROUND_ROWS = 400

_ALL: Style = {"marker": "|", "ms": 7, "color": PALE, "ls": "", "label": "all rows"}
_SIMILAR: Style = _ALL | {"marker": "o", "ms": 6, "mew": 0, "color": BLUE, "label": "similar rows"}
_USUAL: Style = _ALL | {"marker": "D", "mew": 1.3, "mfc": "none", "color": INK, "label": "this row"}
_SUSPECT: Style = {
    "marker": "D",
    "ms": 8,
    "mew": 0,
    "color": RED,
    "ls": "",
    "label": "suspect cell",
}


def explain_row(
    source: Source,
    X: Any = None,
    y: Any = None,
    *,
    row: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A row's values against those of similar rows, for the eight columns that matter most.

    `row` is a position in the table, counted from 0. The default is the worst row.
    """
    results = as_results(source, X, y)
    if not len(results.rows):
        raise InputError("There is no row to draw.")
    index = results.ranking[:1] if row is None else results.locate(row)
    (explanation,) = results.explanations(index, _MOST_COLUMNS)
    (values,) = results.detector.encode(results.rows.take(index))
    cells, columns = explanation.cells, results.detector.columns_
    places = {column.name: j for j, column in enumerate(columns)}

    points, ax = Points(results), prepare(ax, (INCHES[0], 1.7 + 0.6 * len(cells)))
    for line, cell in enumerate(cells):
        j = places[cell.column]
        expected = expected_text(columns[j], cell, explanation.findings) if cell.suspect else ""
        _draw_strip(ax, line, cell, values[j], expected, points, j)
    has_shares = explanation.is_rare
    names = [literal(c.column) + (f"\nshare {c.share:.0%}" if has_shares else "") for c in cells]
    ax.set_yticks(range(len(cells)), names)
    ax.set(xlim=(-0.02, 1.02), ylim=(max(1, len(cells)) - 0.5, -0.6), xticks=[])
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)

    (position,), (score,) = results.positions[index], results.scores[index]
    alias = f" ({row_names(results, index)[0]})" if results.name_column else ""
    threshold = score_text(results.threshold)
    verdict = "is flagged" if results.is_outlier[index].all() else "is not flagged"
    scored = f": it scores {score_text(score)}, and the threshold is {threshold}"
    title = f"Row {position}{alias} {verdict}{'' if np.isnan(score) else scored}."
    note = [f"Why: {printable(explanation.reason, 300)}."]
    if cells and (hidden := len(columns) - len(cells)):
        note.append(f"Not drawn: {counted(hidden, 'other column')}.")
    handles = [Line2D([], [], **style) for style in (_SUSPECT, _USUAL, _SIMILAR, _ALL)]
    return finish(ax, title, handles if cells else [], "\n".join(note))


def _draw_strip(
    ax: Axes, line: int, cell: CellExplanation, value: float, expected: str, points: Points, j: int
) -> None:
    """A line on the column's own scale, from its lowest value to its highest."""
    column = points.results.detector.columns_[j]
    similar = np.array([encoded_value(column, known) for known in cell.similar])
    span = points.span(j, also=np.append(similar, value))

    def mark(values: Floats, style: Style) -> Floats:
        along = span.fraction(values)
        ax.plot(along, np.full(len(along), line), **style)
        return along

    def write(text: str, along: float, rise: float, colour: str) -> None:
        side = "left" if along < 0.15 else "right" if along > 0.85 else "center"
        place: Style = {"textcoords": "offset points", "ha": side, "va": "center"}
        ax.annotate(text, (along, line), (0, rise), fontsize=SMALL, color=colour, **place)

    ax.plot([0, 1], [line, line], color=PALE, linewidth=0.8)
    mark(spaced(points.values[:, j], _MOST_BACKGROUND_ROWS), _ALL)
    mark(similar, _SIMILAR | {"alpha": 0.6})
    (along,) = mark(np.array([value]), _SUSPECT if cell.suspect else _USUAL)
    is_known = not np.isnan(value) and (value >= 0 or not column.is_categorical)
    held = column.format(value) if is_known or cell.value is None else cell.value
    text = literal(held) + (f" (expected {literal(expected)})" if expected else "")
    write(text, float(np.nan_to_num(along)), 11, RED if cell.suspect else INK)
    codes = range(len(column.categories))
    ends = codes if len(codes) <= _MOST_CATEGORIES_NAMED else (codes[0], codes[-1])
    for end in ends or (span.low, span.high):
        label = literal(column.format(end), 24 if len(ends) < 3 else 12)
        if end != value:
            write(label, float(span.fraction(end)), -11, GREY)
    if span.is_squeezed:
        write("far values on a log scale", 0.5, -11, GREY)
