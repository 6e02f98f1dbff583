"""What a detector is fitted on: a table, its labels, and any larger table that it stands for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats, Ints
from oddrows.methods.blockwise.blocks import Blocks
from oddrows.preprocess.labels import check_label_count, read_labels
from oddrows.table.table import Table


class Population(NamedTuple):
    """A table in partitions, from which the training rows were drawn."""

    n_rows: int
    #: Where each training row stands in it; None if they are all of its rows.
    positions: Ints | None
    #: `blocks(width, encode)` gives all its rows, where `encode(batch, start)` gives a batch's.
    blocks: Callable[[int, Callable[[Table, int], Floats]], Blocks]


class TrainingSet(NamedTuple):
    #: Without the label column, which would give the labels away.
    table: Table
    labels: Any = None
    label_column: str | None = None
    population: Population | None = None

    @classmethod
    def split(cls, table: Table, label: Any, population: Population | None = None) -> TrainingSet:
        column, labels = find_labels(table, label)
        return cls(table if column is None else table.drop(column), labels, column, population)


def find_labels(table: Table, label: Any) -> tuple[str | None, NDArray[Any] | None]:
    """The label column's name, if it is one, and each row's label, with None for no label.

    `label` is a column's name or position, or the labels, which may be a column: `frame["y"]`.
    """
    if label is None:
        return None, None
    if isinstance(label, str | int):
        return table.find(label), read_labels(table.column(label))
    labels, name = read_labels(label), getattr(label, "name", None)
    check_label_count(labels, len(table))
    is_column = name in table.names and np.array_equal(read_labels(table.column(str(name))), labels)
    return name if is_column else None, labels
