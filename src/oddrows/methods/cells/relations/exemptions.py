"""Finding the kinds of row to which a relation does not apply, such as refunds."""

from collections.abc import Iterator, Sequence

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.methods.cells.concentration import FEWEST_MISSES, are_in_one_period, concentration
from oddrows.methods.cells.prediction.groups import GroupingColumn
from oddrows.methods.cells.prediction.training import TrainingSample
from oddrows.methods.cells.relations.relation import Exemption, Relation

_MOST_EXEMPTIONS = 3
_FEWEST_AT_AN_END = 5


def with_exemptions(
    relation: Relation,
    training: TrainingSample,
    conditions: Bools,
    slip_factors: Sequence[Sequence[float]],
) -> Relation:
    """Exempt each category, or end of a number's range, in which the breaks gather.

    `conditions` marks the columns that may give one.
    """
    values = training.rows.values
    is_offered = training.categorical.copy()
    is_offered[training.shortlist(relation.result.column)] = True
    is_offered[[relation.result.column] if relation.is_equation else relation.columns] = False
    while relation.n_broken >= FEWEST_MISSES and len(relation.exemptions) < _MOST_EXEMPTIONS:
        kept, broken = relation.status(values)
        if relation.kind == "product":
            # Where a factor is 1, as for one night's stay, another rule may give the same.
            kept &= (values[[term.column for term in relation.terms]] != 1).all(axis=0)
        misses = broken.copy()
        misses[broken] = ~_are_in_other_units(relation, values[:, broken], slip_factors)
        keys = [training.key(j) for j in np.flatnonzero(is_offered & conditions).tolist()]
        found = sorted(
            each
            for key in keys
            for each in _candidates(key, training.categorical, misses, kept | broken, len(keys))
        )
        rules = (each for _, each in found[::-1] if _is_a_rule(each, relation, training, misses))
        if (best := next(rules, None)) is None:
            break
        relation = relation._replace(exemptions=(*relation.exemptions, best)).counted(values)
    return relation


def _are_in_other_units(
    relation: Relation, values: Floats, slip_factors: Sequence[Sequence[float]]
) -> Bools:
    """Whether a power of ten, or a change of unit, in one cell would mend each broken row."""
    is_mended = np.zeros(values.shape[1], bool)
    for column in relation.columns if relation.is_equation else ():
        solved, tolerance = relation.solve(values, column)
        undone = values[column] / np.array(slip_factors[column])[:, None]
        is_mended |= np.isclose(undone, solved, 2e-3, tolerance).any(axis=0) & (solved != 0)
    return is_mended


def _candidates(
    key: GroupingColumn, categorical: Bools, misses: Bools, applies: Bools, n_keys: int
) -> Iterator[tuple[float, Exemption]]:
    """A column's best category, or its best low end and high end, each with its evidence."""
    size = len(key.values)
    counts = np.array(
        [np.bincount(key.levels, rows, size + 1)[:size] for rows in (misses, applies)]
    )
    ranges = [(counts, key.values, key.values)]
    if not categorical[key.column]:
        from_top, infinite = counts[:, ::-1].cumsum(axis=1)[:, ::-1], np.full(size, np.inf)
        ranges = [(counts.cumsum(axis=1), -infinite, key.values), (from_top, key.values, infinite)]
    share, n_tried = misses.sum() / applies.sum(), n_keys * size * len(ranges)
    for (n_misses, n_rows), lows, highs in ranges:
        evidence = concentration(n_misses, n_rows, share, n_tried)
        if evidence[k := evidence.argmax()] > 0:
            yield float(evidence[k]), Exemption(key.column, float(lows[k]), float(highs[k]))


def _is_a_rule(
    exemption: Exemption, relation: Relation, training: TrainingSample, misses: Bools
) -> bool:
    """Whether its rows are neither a fault of one period, nor put there by their own errors."""
    values, column = training.rows.values, exemption.column
    rows = misses & exemption.holds(values)
    if are_in_one_period(training.times, rows):
        return False
    if column not in relation.columns:
        return True
    # A wrong term is often at an end of its column too, but its solution is an ordinary value.
    solved = np.sort(relation.solve(values[:, rows], column)[0])[rows.sum() // 2]
    low, high = np.quantile(values[column, relation.status(values)[0]], [0.1, 0.9])
    is_at_end = solved > high if exemption.high == np.inf else solved < low
    return bool(is_at_end and rows.sum() >= _FEWEST_AT_AN_END)
