"""What is special about equations with dates, which are encoded as days."""

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.cells.relations.relation import Relation
from oddrows.methods.subsets import spaced
from oddrows.text import IN_A_DAY

# A day, an hour, a minute and a second.
_CLOCK_STEPS = 1 / np.array(list(IN_A_DAY.values()))
_UNITS = np.append(_CLOCK_STEPS, 7)
_RATIOS = np.append(_UNITS, 1 / _UNITS)


def clock_step(days: Floats) -> float:
    """The largest of a day, an hour and a minute to which moments are rounded; else a second."""
    ticks = spaced(days, 400) / _CLOCK_STEPS[:-1, None]
    is_whole = (np.abs(ticks - np.rint(ticks)) < 1e-6).mean(axis=1) >= 0.97
    return float(_CLOCK_STEPS[np.append(is_whole, True).argmax()])


def with_time_units(guess: Relation) -> Relation | None:
    """The sum with exact weights, if each is close to one that converts days to another unit."""
    weights = np.array([term.weight for term in guess.terms])
    misses = np.abs(np.abs(weights)[:, None] / _RATIOS - 1)
    if misses.min(axis=1).max() > 0.02:
        return None
    exact = (np.sign(weights) * _RATIOS[misses.argmin(axis=1)]).tolist()
    terms = (term._replace(weight=w) for term, w in zip(guess.terms, exact, strict=True))
    return guess._replace(terms=tuple(terms))
