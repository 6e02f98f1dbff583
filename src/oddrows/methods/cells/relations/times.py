"""What is special about equations with dates, which are encoded as days."""

import numpy as np

from oddrows.methods.cells.odds.rounding import CLOCK_STEPS
from oddrows.methods.cells.relations.relation import Relation

_UNITS = np.append(CLOCK_STEPS, 7)
_RATIOS = np.append(_UNITS, 1 / _UNITS)


def with_time_units(guess: Relation) -> Relation | None:
    """The sum with exact weights, if each is close to one that converts days to another unit."""
    weights = np.array([term.weight for term in guess.terms])
    misses = np.abs(np.abs(weights)[:, None] / _RATIOS - 1)
    if misses.min(axis=1).max() > 0.02:
        return None
    exact = (np.sign(weights) * _RATIOS[misses.argmin(axis=1)]).tolist()
    terms = (term._replace(weight=w) for term, w in zip(guess.terms, exact, strict=True))
    return guess._replace(terms=tuple(terms))
