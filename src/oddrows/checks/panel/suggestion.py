"""Noticing that a table is a panel, so as to suggest `--by` and `--time`."""

import shlex

import numpy as np

from oddrows.arrays import Floats
from oddrows.checks.named_cells import NamedCells
from oddrows.checks.panel.layout import tells_time
from oddrows.methods.grouping import factorise
from oddrows.methods.sampling import row_hashes
from oddrows.preprocess.columns import Kind
from oddrows.text import printable

_FEWEST_MOMENTS, _MOST_TRIED = 8, 5
_NEARLY_ALL = 0.99
_PREVIEW_ROWS = 2_000  # most pairs of columns can be ruled out on the first rows alone


def suggest_layout(cells: NamedCells) -> list[str]:
    """A note, if a category and a date together identify each row."""
    columns, n_rows = cells.encoder.columns, len(cells.table)
    time_columns = sorted(filter(tells_time, columns), key=lambda column: column.kind != Kind.DATE)
    groups = [
        c for c in columns if c.kind == Kind.CATEGORY and _FEWEST_MOMENTS * len(c.counts) <= n_rows
    ]
    if not any(column.kind == Kind.NUMBER and column not in time_columns for column in columns):
        return []
    for time_column in time_columns[:_MOST_TRIED]:
        times = cells.values(time_column.name)
        for group in sorted(groups, key=lambda column: len(column.counts))[: 2 * _MOST_TRIED]:
            codes = cells.values(group.name)
            pairs = np.column_stack([times, codes])
            if _nearly_all_differ(pairs[:_PREVIEW_ROWS]) and _nearly_all_differ(pairs):
                # Times that hardly repeat would identify the rows beside any category.
                if len(factorise(times)[0]) > 0.6 * n_rows:
                    break
                by, time = printable(group.name), printable(time_column.name)
                options = shlex.join(["--by", by, "--time", time])
                return [
                    f"Each {by} has one row for each {time}. To judge a value against its own "
                    f"{by} and its neighbours in time, add {options}."
                ]
    return []


def _nearly_all_differ(pairs: Floats) -> bool:
    return len(np.unique(row_hashes(pairs))) >= _NEARLY_ALL * len(pairs)
