"""Typical rows of each class, in the user's own columns and units."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats
from oddrows.detectors.core.parameters import check_parameter, whole
from oddrows.detectors.forest.validation import checked_leaves
from oddrows.errors import InputError
from oddrows.methods.forest.prototypes import prototype_groups
from oddrows.methods.forest.proximity import find_proximities
from oddrows.methods.grouping import group_quantiles
from oddrows.methods.labels.training_rows import with_every_class
from oddrows.methods.ordered import typical_values
from oddrows.methods.sampling import shuffled
from oddrows.preprocess.columns import Column
from oddrows.preprocess.encoder import Encoder
from oddrows.preprocess.labels import learn_classes
from oddrows.preprocess.rows import Rows
from oddrows.preprocess.training_set import TrainingSet
from oddrows.table.adapters import as_table

# Finding the closest rows takes quadratic time where leaves are large.
_MOST_ROWS = 20_000


class Prototype(NamedTuple):
    """A group of typical rows of one class.

    Attributes
    ----------
    label
        The class.
    rows
        The rows' positions in the table, with the group's centre first.
    lower, median, upper
        By column, the group's quartiles. A category has its commonest value as `median`, and None
        for the others.

    Examples
    --------
    >>> first, _ = prototypes([[1], [2], [3], [8], [9]], list("aaabb"), [0, 0, 0, 1, 1])
    >>> first.label, first.lower, first.upper
    ('a', {'x0': 1.5}, {'x0': 2.5})
    """

    label: Any
    rows: tuple[int, ...]
    lower: dict[str, Any]
    median: dict[str, Any]
    upper: dict[str, Any]


def prototypes(
    X: Any,
    y: Any,
    leaves: Any,
    *,
    n_prototypes: int = 1,
    n_neighbors: int = 20,
    n_jobs: int | None = None,
) -> list[Prototype]:
    """Breiman's prototypes: typical rows of each class, with their medians and quartiles.

    A class's centre is its row with the most rows of that class among its `n_neighbors` closest by
    forest proximity. It and those rows form the prototype. A further one is found among the rest.
    A table of over 20,000 rows is sampled, with at least 64 rows of each class that has them.

    Parameters
    ----------
    X : array or frame of shape (n_rows, n_columns)
    y : labels of shape (n_rows,)
    leaves : array of shape (n_rows, n_trees), as `forest_leaves` gives them
    n_prototypes
        The most to find for each class.
    n_neighbors
        How many of a row's closest rows are counted.
    n_jobs
        Threads to use. None is every core that the process may use.

    Returns
    -------
    A list of `Prototype`, in the order of the sorted classes.

    Examples
    --------
    >>> found = prototypes([[1], [2], [3], [8], [9]], list("aaabb"), [0, 0, 0, 1, 1])
    >>> [(each.label, each.median["x0"]) for each in found]
    [('a', 2.0), ('b', 8.5)]
    """
    table, labels, *_ = TrainingSet.split(as_table(X), y)
    (classes, codes), leaves = learn_classes(labels), checked_leaves(leaves)
    if not len(table) == len(codes) == len(leaves):
        raise InputError(
            f"There are {len(table):,} rows, {len(codes):,} labels and {len(leaves):,} rows of "
            "leaves. Give one of each for every row."
        )
    encoder, encoded = Encoder.fit(table)
    rows = Rows(encoded.values, None, codes, np.arange(len(codes)))
    if len(codes) > _MOST_ROWS:
        order = shuffled(encoded.values)
        sample = order[with_every_class(codes[order], _MOST_ROWS)]
        rows, leaves = rows.take(sample), leaves[sample]
    return prototypes_of(
        rows, leaves, encoder.columns, classes.tolist(), n_prototypes, n_neighbors, n_jobs
    )


def prototypes_of(
    rows: Rows,
    leaves: NDArray[Any],
    columns: tuple[Column, ...],
    classes: list[Any],
    n_prototypes: int,
    n_neighbors: int,
    n_jobs: int | None,
) -> list[Prototype]:
    check_parameter("n_prototypes", n_prototypes, whole(1))
    check_parameter("n_neighbors", n_neighbors, whole(1))
    assert rows.labels is not None
    closest, values = find_proximities(leaves, top_k=n_neighbors, n_jobs=n_jobs), rows.observed
    categorical, found = np.array([column.is_categorical for column in columns]), []
    for group in prototype_groups(closest, rows.labels, n_prototypes):
        quartiles = _quartiles(values[group])
        quartiles[:, categorical] = np.nan
        quartiles[1, categorical] = typical_values(values[None, group], categorical)[0, categorical]
        cells = ({c.name: c.decode(v) for c, v in zip(columns, q, strict=True)} for q in quartiles)
        found.append(
            Prototype(classes[rows.labels[group[0]]], tuple(rows.positions[group].tolist()), *cells)
        )
    return found


def _quartiles(values: Floats) -> Floats:
    """3 x M, skipping NaN. `nanquantile` would loop over the columns, and warn of empty ones."""
    cells, columns, width = values.ravel(), np.indices(values.shape)[1].ravel(), values.shape[1]
    return np.array([group_quantiles(cells, columns, width, q)[0] for q in (0.25, 0.5, 0.75)])
