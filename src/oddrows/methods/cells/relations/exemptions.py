"""Finding the kinds of row to which a relation does not apply, such as refunds."""

from collections.abc import Iterator

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.methods.cells.concentration import MANY, concentration
from oddrows.methods.cells.odds.slips import POWERS
from oddrows.methods.cells.prediction.groups import GroupingColumn
from oddrows.methods.cells.prediction.training import TrainingSample
from oddrows.methods.cells.relations.relation import Exemption, Relation

_MOST_EXEMPTIONS = 3


def with_exemptions(relation: Relation, training: TrainingSample) -> Relation:
    """Exempt each category, or end of a number's range, in which the breaks gather."""
    values = training.rows.values
    # Breaks that gather in time are a fault, as are those that a cell of their own explains.
    is_offered = training.categorical.copy()
    is_offered[training.shortlist(relation.result.column)] = True
    is_offered[training.is_date] = is_offered[relation.result.column] = False
    if not relation.is_equation:
        is_offered[relation.columns] = False
    while relation.n_broken > 1 and len(relation.exemptions) < _MOST_EXEMPTIONS:
        kept, broken = relation.status(values)
        keys = [training.key(j) for j in np.flatnonzero(is_offered).tolist()]
        found = (
            each
            for key in keys
            for each in _candidates(relation, training, key, kept, broken, len(keys))
        )
        evidence, best = max(found, default=(0.0, None))
        if best is None or evidence <= 0:
            break
        relation = relation._replace(exemptions=(*relation.exemptions, best)).counted(values)
    return relation


def _candidates(
    relation: Relation,
    training: TrainingSample,
    key: GroupingColumn,
    kept: Bools,
    broken: Bools,
    n_keys: int,
) -> Iterator[tuple[float, Exemption]]:
    """A column's best category, or its best low end and high end, each with its evidence."""
    misses = broken.copy()
    if key.column in relation.columns:
        misses[broken] = ~_are_slips(relation, training.rows.values[:, broken], key.column)
    size = len(key.values)
    counts = np.array([np.bincount(key.levels, rows, size + 1) for rows in (misses, kept | broken)])
    counts, share = counts[:, :size], broken.sum() / relation.n_rows
    # A discount breaks an order among numbers only in those of its rows that were near to it.
    least = 0.0 if relation.kind == "order" else MANY
    infinite = np.full(size, np.inf)
    ranges = [(counts, key.values, key.values)]
    if not training.categorical[key.column]:
        from_top = counts[:, ::-1].cumsum(axis=1)[:, ::-1]
        ranges = [(counts.cumsum(axis=1), -infinite, key.values), (from_top, key.values, infinite)]
    for (n_misses, n_rows), lows, highs in ranges:
        evidence = concentration(n_misses, n_rows, share, n_keys * size * len(ranges), least)
        k = evidence.argmax()
        yield float(evidence[k]), Exemption(key.column, float(lows[k]), float(highs[k]))


def _are_slips(relation: Relation, values: Floats, column: int) -> Bools:
    """Whether each broken row's cell is not above 0, or is off by a power of ten."""
    solved, tolerance = relation.solve(values, column)
    undone = values[column] / np.array(POWERS)[:, None]
    return (values[column] <= 0) | np.isclose(undone, solved, 1e-3, tolerance).any(axis=0)
