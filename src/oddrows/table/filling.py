"""A copy of the user's own array or frame, with some of its missing cells filled."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.table.inputs import is_pandas
from oddrows.table.table import Table


class Filling(NamedTuple):
    """New values for some rows of one column."""

    rows: Ints
    values: Floats
    #: For each, a row whose cell is nearest to that value.
    donors: Ints


def filled_copy(X: Any, table: Table, fillings: Mapping[int, Filling]) -> Any:
    """`table` was made from `X`, and `fillings` are by its columns' positions.

    Cells other than floats are copied from their donors, which keeps any type and format.
    """
    if is_pandas(X):
        X = X.copy()
    elif not table.has_names:
        X = np.array(X, None if table.is_array and hasattr(X, "dtype") else object)
    elif table.native is None:
        X = table.frame.clone()
    for j, (rows, values, donors) in fillings.items():
        sources = np.arange(len(table))
        sources[rows] = donors
        is_float = table.is_array or table.frame.dtypes[j].is_float()
        if isinstance(X, np.ndarray):
            X[rows, j] = values if is_float else X[donors, j]
        elif is_pandas(X):
            cells = X.iloc[:, j].array.take(sources)
            if cells.dtype.kind == "f":
                cells[rows] = values
            X.isetitem(j, type(X.iloc[:, j])(cells, X.index, X.dtypes.iloc[j]))
        elif table.native is None:
            cells = X.to_series(j).gather(sources)
            X.replace_column(j, cells.scatter(rows, values) if is_float else cells)
        else:
            cells = X.column(j).take(sources)
            if is_float:
                floats = table.frame.to_series(j).clone().scatter(rows, values)
                cells = floats.to_arrow().cast(cells.type)
            X = X.set_column(j, X.field(j), cells)
    holds_objects = isinstance(X, np.ndarray) and X.dtype.kind == "O"
    return X.astype(float) if table.is_array and holds_objects else X
