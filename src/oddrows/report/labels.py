"""What a labelled table's report adds: which classes are mixed up, and each class's typical row."""

from typing import Any, NamedTuple

import numpy as np

from oddrows.explain.value_text import value_text
from oddrows.parsing.words import cell_text
from oddrows.preprocess.columns import Column, Kind
from oddrows.report.overview import Group, Overview
from oddrows.results import Results
from oddrows.text import printable

_MOST_CLASSES_IN_GRID = 12
_MOST_PROTOTYPES, _MOST_PROTOTYPE_COLUMNS = 50, 12
_LONGEST_NAME = 200


class Grid(NamedTuple):
    suggested: list[str]
    #: Each given class, and its mix-up with each suggested class.
    lines: list[tuple[str, list[Group | None]]]


class PrototypeTable(NamedTuple):
    columns: list[str]
    #: Each class, and for each column its median and its middle half.
    lines: list[tuple[str, list[tuple[str, str]]]]
    n_classes: int
    n_columns: int


def mix_up_grid(overview: Overview) -> Grid | None:
    """Given against suggested classes, if they are few enough to read as a grid."""
    pairs: list[Any] = list(overview.mix_ups)
    given, suggested = (sorted({pair[side] for pair in pairs}) for side in (0, 1))
    if not 1 < max(len(given), len(suggested)) <= _MOST_CLASSES_IN_GRID:
        return None
    lines = [(_name(a), [overview.mix_ups.get((a, b)) for b in suggested]) for a in given]
    return Grid(list(map(_name, suggested)), lines)


def prototype_table(results: Results) -> PrototypeTable | None:
    """A typical row of each class, if the detector can give one."""
    detector: Any = results.detector
    if not (prototypes := detector.prototypes() if hasattr(detector, "prototypes") else []):
        return None
    shown = prototypes[:_MOST_PROTOTYPES]
    columns = [column for column in detector.columns_ if column.name in shown[0].median]
    if len(columns) > _MOST_PROTOTYPE_COLUMNS:
        columns.sort(key=lambda column: -_separation(column, shown))
    columns = columns[:_MOST_PROTOTYPE_COLUMNS]
    lines = [(_name(p.label), [_typical(column, p) for column in columns]) for p in shown]
    names = [_name(column.name) for column in columns]
    return PrototypeTable(names, lines, len(prototypes), len(detector.columns_))


def _typical(column: Column, prototype: Any) -> tuple[str, str]:
    parts = prototype.lower, prototype.median, prototype.upper
    lower, median, upper = (_name(value_text(column, part[column.name])) for part in parts)
    return median, f"{lower} to {upper}" if lower != upper else ""


def _separation(column: Column, prototypes: list[Any]) -> float:
    """The share of pairs of classes whose middle halves, or commonest values, differ."""
    if column.kind != Kind.NUMBER:
        middles = np.array([str(p.median[column.name]) for p in prototypes])
        return float(np.mean(middles[:, None] != middles))
    lower, upper = np.array(
        [[p.lower[column.name], p.upper[column.name]] for p in prototypes], float
    ).T
    return 2 * float(np.mean(lower[:, None] > upper))


def _name(name: object) -> str:
    return printable(cell_text(name), _LONGEST_NAME)
