"""Robust linear fits on plain or logarithmic terms, which see sums and products."""

from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.cells.linear import add_terms, fit_stepwise
from oddrows.methods.cells.prediction.features import Features, Predictors
from oddrows.methods.cells.scales import LARGEST, Scales
from oddrows.methods.ordered import nearest_quantile
from oddrows.schema import Allow, Index, Range, Shape

MOST_TERMS = 12
_ROWS_FOR_EACH_TERM = 10
_MOST_ROUNDS = 8


class LinearModels(NamedTuple):
    """For each model, its column's plain or logged term as a sum of other columns' terms."""

    columns: Annotated[Ints, Shape("models"), Index("cell columns"), Allow.EMPTY]
    logged: Annotated[Bools, Shape("models")]
    intercepts: Annotated[Floats, Shape("models")]
    terms: Annotated[Ints, Shape("models", MOST_TERMS), Range(0)]
    slopes: Annotated[Floats, Shape("models", MOST_TERMS)]
    #: No value is predicted below this.
    floors: Annotated[Floats, Shape("models")]

    def predict(
        self, rows: Predictors, features: Features, scales: Scales
    ) -> tuple[Floats, Floats]:
        """Models x rows: the prediction on each model's scale, and its variance."""
        sums = np.repeat(self.intercepts[:, None], len(rows.folds), axis=1)
        variances = np.zeros(sums.shape)
        add_terms(rows.design, rows.term_errors, self.terms, self.slopes, sums, variances)
        values, units = features.undo(sums, self.columns, self.logged)
        values.clip(self.floors[:, None], LARGEST, out=values)
        models = np.arange(len(values))[:, None]
        variances *= np.minimum(units / scales.jacobian(values, models), 1e20) ** 2
        return scales.forward(values, models), variances


def fit_robustly(terms: Floats, target: Floats, term_errors: Floats, precision: Floats) -> Floats:
    """The intercept and the slopes, most of them 0, by iteratively reweighted least squares.

    `precision` scales each row's residual, and `term_errors` each term's error.
    """
    n_rows = len(target)
    design = np.vstack([np.ones(n_rows), terms, target])
    # A far predictor would pull the line to itself before any residual could show it to be wrong.
    farthest = np.maximum(design.max(axis=0), -design.min(axis=0))
    weights = 1 / (1 + (farthest / 4) ** 2) ** 2
    coefficients, fitted = np.zeros(len(design) - 1), np.empty(n_rows)
    most_terms = min(MOST_TERMS, 1 + n_rows // _ROWS_FOR_EACH_TERM)
    least_gain = min((4 + 2 * np.log(len(design))) / n_rows, 0.9)
    size = np.inf
    for done in range(_MOST_ROUNDS):
        fit_stepwise(design, weights * precision**2, most_terms, least_gain, coefficients, fitted)
        residuals = np.abs(design[-1] - fitted) * precision
        earlier, size = size, 2 * nearest_quantile(residuals, 0.7) + 1e-9
        if size > (0.95 if done < 2 else 0.85) * earlier:
            break
        used = np.flatnonzero(coefficients[1:])
        unknown = np.einsum(
            "j,ji,ji->i", coefficients[1 + used] ** 2, term_errors[used], term_errors[used]
        )
        weights = 1 / (1 + (residuals**2 + unknown * precision**2 / 4) / (1.5 * size) ** 2) ** 2
    return coefficients
