"""`impute`: a table with its missing cells filled, in the form in which it came."""

from typing import Any

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.detectors.core.parameters import check_parameter, whole
from oddrows.forests.growing import numeric_target
from oddrows.methods.forest.imputation import impute_cells
from oddrows.methods.forest.rescaling import compress_tails
from oddrows.methods.ordered import nearest_sorted
from oddrows.methods.sampling import sample_in_any_units
from oddrows.methods.scaling import Scaler
from oddrows.preprocess.columns import Column, Kind
from oddrows.preprocess.encoder import Encoder
from oddrows.preprocess.features import FeatureMap
from oddrows.preprocess.labels import learn_classes
from oddrows.preprocess.left_out import CONSTANT
from oddrows.preprocess.training_set import find_labels
from oddrows.table.adapters import as_table
from oddrows.table.filling import Filling, filled_copy
from oddrows.table.inputs import is_pandas


def impute(
    X: Any,
    y: Any = None,
    *,
    n_iter: int = 4,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Any:
    """Fill missing cells from the rows that a forest finds closest, after Breiman.

    Cells start at their column's median or commonest category. Each round grows a forest on the
    filled table, and takes the proximity-weighted mean or vote of the rows that have a value.

    Parameters
    ----------
    X : array, or pandas, Polars or Arrow table, of shape (n_rows, n_columns)
    y : classes or numbers of shape (n_rows,), optional
        They guide the forest. So leave them out if a model is to be tested on these rows.
    n_iter
        The number of rounds.
    random_state
        The seed for every draw.
    n_jobs
        Threads to use. None is every core that the process may use.

    Returns
    -------
    A copy of `X` with the same types. A column that does not hold floats gets the nearest of its
    own values. Identifiers, free text, empty columns and invalid cells stay as they are.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"legs": [2, 4] * 10, "kind": ["hen", "cow"] * 9 + [None, None]})
    >>> impute(frame)["kind"].tolist()[-2:]
    ['hen', 'cow']
    """
    check_parameter("n_iter", n_iter, whole(1))
    check_parameter("random_state", random_state, None, whole(0))
    if type(X).__name__ == "Series":
        frame = impute(X.to_frame(), y, n_iter=n_iter, random_state=random_state, n_jobs=n_jobs)
        return frame.iloc[:, 0].rename(X.name) if is_pandas(frame) else frame.to_series()
    table = as_table(X)
    label_column, labels = find_labels(table, y)
    ignored = [label_column] if label_column else None
    encoder, encoded = Encoder.fit(table, ignore=ignored)
    if constant := [name for name, why in encoder.left_out.items() if why == CONSTANT]:
        encoder, encoded = Encoder.fit(table, columns=[*encoder.places, *constant])
    filled = _filled(encoded.values, encoder.columns, labels, n_iter, random_state, n_jobs)

    is_blank = np.isnan(encoded.values if encoded.unblanked is None else encoded.unblanked)
    if encoded.invalid is not None:
        is_blank &= ~encoded.invalid
    fillings = {}
    for j in np.flatnonzero(is_blank.any(axis=0)):
        rows = np.flatnonzero(is_blank[:, j])
        donors = _nearest_rows(encoded.values[:, j], filled[rows, j])
        position = table.find_position(encoder.columns[j].name)
        fillings[position] = Filling(rows, filled[rows, j], donors)
    return filled_copy(X, table, fillings)


def _filled(
    values: Floats, columns: tuple[Column, ...], labels: Any, n_iter: int, seed: Any, n_jobs: Any
) -> Floats:
    """The target joins the table as one more column."""
    width, classes = len(columns), np.zeros(len(values), np.int64)
    if (target := numeric_target(labels, None)) is not None:
        values, columns = np.column_stack([values, target]), (*columns, Column("", Kind.NUMBER))
    elif labels is not None:
        classes = learn_classes(labels)[1] + 1
        _, codes, counts = np.unique(classes, return_inverse=True, return_counts=True)
        column = Column("", Kind.CATEGORY, tuple(map(str, range(len(counts)))), tuple(counts))
        values, columns = np.column_stack([values, codes]), (*columns, column)
    categorical = np.array([column.is_categorical for column in columns])
    scaler = Scaler.fit(values[:, ~categorical], None if categorical.all() else "standard", n_jobs)
    features, order = FeatureMap(scaler, columns), sample_in_any_units(values, len(values), seed)

    def to_points(rows: Floats) -> Floats:
        return compress_tails(features.apply(rows))

    filled = impute_cells(
        values[order], categorical, classes[order], to_points, n_iter, seed, n_jobs
    )
    return filled[np.argsort(order), :width]


def _nearest_rows(column: Floats, guesses: Floats) -> Ints:
    order = np.argsort(column, kind="stable")[: np.count_nonzero(column == column)]
    return order[nearest_sorted(column[order], guesses)]
