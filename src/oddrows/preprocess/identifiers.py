"""Telling numbers that name a row, a thing or a day from those that measure something."""

import re
from collections.abc import Sequence

import numpy as np

from oddrows.arrays import Floats
from oddrows.conventions.names import (
    is_code_name,
    is_dotted_code_name,
    is_serial_name,
    is_time_name,
    name_words,
)
from oddrows.methods.subsets import present

# What we, pandas and R call a first column that has no name.
_INDEX_NAMES = ("x0", "x0_2", "Unnamed: 0", "rownames")
# What pandas and Dask call an index with no name when they save it.
_SAVED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
# A day in 1982. Stata and SAS count days from 1960, and so give smaller numbers.
_LEAST_SERIAL_DAY = 30_000
_FEWEST_FROM_ONE, _FEWEST_RUNNING = 10, 50
_LONG_CODE, _VERY_LONG_CODE = 10_000, 10_000_000
_PREVIEW_ROWS = 64


def holds_codes(name: str, values: Floats) -> bool:
    """Whether numbers are codes by their name. Few names say so of a fraction, such as 250.00."""
    return is_code_name(name) and (are_whole(values) or is_dotted_code_name(name_words(name)[-1]))


def is_serial(name: str, values: Floats) -> bool:
    """Whether whole numbers count the rows, or are serial numbers under a name like `order_no`."""
    if _SAVED_INDEX.fullmatch(name):
        return True
    known = present(values)
    if len(known) < 3 or not _all_differ(known):
        return False
    least, most, steps = known.min(), known.max(), np.diff(known)
    if least in (0, 1) and most - least == len(steps) and len(known) >= _FEWEST_FROM_ONE:
        return True
    ascends = steps.min() > 0
    runs = len(known) >= _FEWEST_RUNNING and (steps.min() > 0 or steps.max() < 0)
    runs = runs and np.mean(np.abs(steps) == 1) > 0.5
    are_long_codes = least >= _LONG_CODE and len(f"{least:.0f}") == len(f"{most:.0f}")
    is_named = is_serial_name(name)
    # Long codes come in clusters, by district or by year, and some have lost a leading zero.
    if is_named and least >= _VERY_LONG_CODE and len(f"{most:.0f}") - len(f"{least:.0f}") <= 1:
        return True
    return bool(runs or (is_named and (ascends or are_long_codes))) and _are_evenly_spread(known)


def is_index(names: Sequence[str], values: Floats) -> bool:
    """Whether a table's first column, with these values, is a frame's index that was saved."""
    is_unnamed = names[0] in _INDEX_NAMES and (names[0] != "x0" or "x1" not in names)
    return is_unnamed and len(names) > 1 and are_whole(values) and _all_differ(values)


def may_be_codes_or_dates(name: str, values: Floats) -> bool:
    """Whether a column of numbers needs a closer look before it counts as a measurement."""
    is_code = holds_codes(name, values) or (are_whole(values) and is_serial(name, values))
    return is_code or may_be_dates(name, values)


def may_be_dates(name: str, values: Floats) -> bool:
    """Whether a column is named so that its numbers, like 20241231 or 1700000000, are dates."""
    if not is_time_name(name):
        return False
    # A spreadsheet's days are as small as many an amount, so they need a plainer name.
    words = {*name_words(name)}
    is_plain = words & {"date", "datum"} and not words & {"to", "until", "since"}
    least = _LEAST_SERIAL_DAY if is_plain else 1e7
    return bool(np.mean(values >= least) > np.mean(values < least))


def are_whole(values: Floats) -> bool:
    return not any(
        (part != np.rint(part))[part == part].any() for part in (values[:_PREVIEW_ROWS], values)
    )


def _all_differ(values: Floats) -> bool:
    return all(len(np.unique(part)) == len(part) for part in (values[:_PREVIEW_ROWS], values))


def _are_evenly_spread(values: Floats) -> bool:
    """Uniform numbers span twice their interquartile range, and an outlier makes it far more."""
    least, low, high, most = np.quantile(values, [0, 0.25, 0.75, 1])
    return bool(most - least <= 3 * (high - low))
