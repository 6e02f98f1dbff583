"""Which cell of a row is the odd one, judged by the rows that resemble it in its other cells."""

from typing import NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.background.sample import N_SIMILAR, BackgroundSample
from oddrows.methods.ordered import typical_values
from oddrows.methods.points import are_equal
from oddrows.methods.scaling import SD_PER_MEAN_DEVIATION

_MOST_SUSPECTS = 6
# Another column is the suspect's context if leaving that one out gives a large residual too.
_CONTEXT_SQUARED_RESIDUAL = 12.0


class RowComparison(NamedTuple):
    #: n x k: the background rows most like each row, in every column but its suspect.
    similar: Ints
    #: n x M: what those rows typically hold, and each cell's squared standardised residual.
    expected: Floats
    squared_residuals: Floats
    #: The column beside which the suspect is odd, though it is not odd alone; or -1.
    context: Ints


def compare(
    background: BackgroundSample,
    values: Floats,
    new: bool,
    suspects: Ints | None,
    n_jobs: int | None,
) -> RowComparison:
    """Leave out each likely column in turn, and blame the one that the others predict worst.

    Matching on all columns would mix two groups, each alike in one cell, whose range hides the
    fault. With `suspects`, only that column of each row is tried.
    """
    n_rows, width = values.shape
    comparer = _Comparer(background, new, n_jobs)
    if suspects is not None:
        tried = suspects[:, None]
    elif width <= _MOST_SUSPECTS:
        tried = np.tile(np.arange(width), (n_rows, 1))
    else:
        on_all_columns = comparer.squared_residuals(values, comparer.similar(values, None))[1]
        tried = np.argsort(-on_all_columns, axis=1, kind="stable")[:, :_MOST_SUSPECTS]

    found = np.stack([comparer.similar(values, columns) for columns in tried.T], axis=1)
    each = np.arange(n_rows)
    squares = comparer.cell_residuals(values[each[:, None], tried], found, tried)
    ranked = np.argsort(-squares, axis=1, kind="stable")
    best, second = ranked[:, 0], ranked[:, min(1, ranked.shape[1] - 1)]
    has_context = (second != best) & (squares[each, second] >= _CONTEXT_SQUARED_RESIDUAL)
    similar = found[each, best]
    context = np.where(has_context, tried[each, second], -1)
    return RowComparison(similar, *comparer.squared_residuals(values, similar), context)


class _Comparer(NamedTuple):
    background: BackgroundSample
    new: bool
    n_jobs: int | None

    def similar(self, values: Floats, left_out: Ints | None) -> Ints:
        """Each row's similar background rows, other than itself."""
        found = self.background.similar(values, N_SIMILAR + 1, self.n_jobs, left_out)
        if found.shape[1] == 1:
            return found
        # One is dropped: the first copy of a row that is not new, or else the farthest.
        dropped = are_equal(self.background.values[found], values[:, None]) & (not self.new)
        dropped[:, -1] = True
        places = np.arange(found.shape[1] - 1)
        return np.take_along_axis(found, places + (places >= dropped.argmax(1)[:, None]), axis=1)

    def squared_residuals(self, values: Floats, found: Ints) -> tuple[Floats, Floats]:
        background = self.background
        return _squared_residuals(
            values, background.values[found], background.categorical, background.resolution
        )

    def cell_residuals(self, cells: Floats, found: Ints, columns: Ints) -> Floats:
        """For cells of any `columns`, each beside its own similar rows."""
        background, flat = self.background, columns.ravel()
        similar = background.values[found.reshape(len(flat), -1).T, flat][None]
        kinds, resolution = background.categorical[flat], background.resolution[flat]
        return _squared_residuals(cells.reshape(1, -1), similar, kinds, resolution)[1].reshape(
            cells.shape
        )


def _squared_residuals(
    values: Floats, similar: Floats, categorical: Bools, resolution: Floats
) -> tuple[Floats, Floats]:
    """The expected values, and the squared residuals in units of the similar rows' spread."""
    expected = typical_values(similar, categorical)
    present = np.maximum(1, (~np.isnan(similar)).sum(axis=1))
    with np.errstate(over="ignore", invalid="ignore"):
        spread = np.nansum(np.abs(similar - expected[:, None]), axis=1) / present
        gaps = np.abs(values - expected) / (SD_PER_MEAN_DEVIATION * spread + resolution)
    # A category is far when the similar rows lack it, more so if they agree on another.
    differing = 1 - (similar == values[:, None]).sum(axis=1) / present
    agreeing = (similar == expected[:, None]).sum(axis=1) / present
    gaps = np.where(categorical, differing**2 * (2 + 3 * agreeing), gaps)
    return expected, np.where(np.isnan(values), 0, np.nan_to_num(gaps).clip(max=1e100) ** 2)
