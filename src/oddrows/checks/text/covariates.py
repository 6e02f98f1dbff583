"""Numbers that depend loosely on a key, as takings do on a store.

If a row's store and town disagree, its takings may tell which of the two is the wrong cell.
"""

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.checks.named_cells import NamedCells
from oddrows.methods.grouping import group_medians_and_spreads
from oddrows.methods.sampling import sample_rows
from oddrows.preprocess.columns import Kind
from oddrows.schema import Allow, Range, Shape

_MOST_COVARIATES = 3
_SCREENED_ROWS, _SCREENED_GROUPS, _FEWEST_PAIRS = 2_000, 100, 20
# Two rows of a group differ at most this much, as a share of how much any two rows do.
_MOST_RATIO = 0.6
_MOST_TIES = 0.4  # the share of pairs within a group that may be equal
_DEGREES_OF_FREEDOM = 4


class Covariate(NamedTuple):
    name: str
    #: Each group's median, and the spread of its values around that.
    centres: Annotated[Floats, Shape("groups"), Allow.NAN]
    spreads: Annotated[Floats, Shape("groups"), Range(above=0)]

    def log_density(self, values: Floats, groups: Ints) -> Floats:
        """Student's t, less a constant. NaN if either has no value. The two are broadcast."""
        spreads = self.spreads[groups]
        z = ((values - self.centres[groups]) / spreads).clip(-1e100, 1e100)
        tail = np.log1p(z**2 / _DEGREES_OF_FREEDOM)
        return -np.log(spreads) - (_DEGREES_OF_FREEDOM + 1) / 2 * tail


def fit_covariates(
    cells: NamedCells, groups: Ints, n_groups: int, excluded: tuple[str, ...]
) -> tuple[Covariate, ...]:
    """For the numbers that the groups predict best. A row in no group has -1."""
    columns, values = cells.encoder.columns, cells.encoded.values
    numbers = [j for j, c in enumerate(columns) if c.kind == Kind.NUMBER and c.name not in excluded]
    found = []
    for j in _best_predicted(values, numbers, groups, n_groups) if numbers else ():
        fitted = group_medians_and_spreads(values[:, j], groups, n_groups)
        centres, spreads = (part[:-1] for part in fitted)
        if np.isfinite(spreads).all() and spreads.min() > 0:
            found.append(Covariate(columns[j].name, centres, spreads))
    return tuple(found)


def _best_predicted(values: Floats, numbers: list[int], groups: Ints, n_groups: int) -> list[int]:
    # Whole groups are drawn first, so that rows share a group however many there are.
    rows = np.flatnonzero((groups >= 0) & (groups % (1 + n_groups // _SCREENED_GROUPS) == 0))
    rows = rows[sample_rows(values[rows], _SCREENED_ROWS)]
    sample, order = values[rows][:, numbers], np.argsort(groups[rows], kind="stable")
    within = np.diff(sample[order], axis=0)[np.diff(groups[rows][order]) == 0]
    if len(within) < _FEWEST_PAIRS:
        return []
    # A blank counts as a large gap, so that a column of blanks is passed over.
    near, far = (
        np.median(np.nan_to_num(np.abs(gaps), nan=1e300), axis=0)
        for gaps in (within, np.diff(sample, axis=0))
    )
    # A few amounts that recur, such as tax bands, have no density to speak of.
    is_smooth = (within == 0).mean(axis=0) <= _MOST_TIES
    passing = np.flatnonzero((near < _MOST_RATIO * far) & (far < 1e299) & is_smooth)
    best = passing[np.argsort(near[passing] / far[passing], kind="stable")]
    return [numbers[k] for k in best[:_MOST_COVARIATES]]
