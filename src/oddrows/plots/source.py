"""What a plot is drawn from: a scan, or a fitted detector with a table."""

from typing import Any

from oddrows.detectors.core.detector import Detector
from oddrows.errors import InputError, did_you_mean
from oddrows.preprocess.training_set import find_labels
from oddrows.results import Results
from oddrows.table.adapters import as_table

Source = Results | Detector


def as_results(source: Source, X: Any, y: Any) -> Results:
    if isinstance(source, Results) and X is None and y is None:
        return source
    if not isinstance(source, Detector) or X is None:
        raise InputError("Give a scan alone, or a fitted detector and then the table to draw.")
    table = as_table(X)
    labels = find_labels(table, y)[1]
    return Results.of(source, table, source.assess(table, y), labels)


def find_column(results: Results, column: str | int | None) -> int:
    """A scored column's place in `columns_`. None is the one that marks out the worst row."""
    names = [scored.name for scored in results.detector.columns_]
    if column is None:
        if len(names) == 1 or not len(results.rows):
            return 0
        cells = results.explanations(results.ranking[:1], most_cells=1)[0].cells
        return names.index(cells[0].column) if cells else 0
    name = results.rows.find(column)
    if name not in names:
        raise InputError(f"The column {name!r} was not scored. {did_you_mean(name, names)}")
    return names.index(name)
