"""The `forest` parameter: a detector's forest may be the user's own, fitted or not."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Ints
from oddrows.detectors.core.parameters import Accepted, Constraint
from oddrows.detectors.forest.base import ForestDetector
from oddrows.detectors.forest.growth import FittedForest
from oddrows.errors import InputError
from oddrows.forests.growing import grow
from oddrows.forests.inputs import GivenForest
from oddrows.forests.libraries import is_fitted, library_of, unfrozen
from oddrows.methods.forest.rescaling import Standardised, fits_float32
from oddrows.preprocess.encoded import Encoded
from oddrows.preprocess.encoder import Encoder
from oddrows.preprocess.training_set import TrainingSet
from oddrows.table.table import Table
from oddrows.text import listed

_ESTIMATOR = Constraint(
    "a scikit-learn, XGBoost or LightGBM estimator",
    lambda forest: hasattr(forest, "get_params") and not isinstance(forest, type),
)


@dataclass(eq=False, repr=False)
class GivenForestDetector(ForestDetector):
    """A detector whose trees may come from another library.

    Parameters
    ----------
    forest
        None for the method's own forest. An unfitted scikit-learn, XGBoost or LightGBM estimator
        is cloned and fitted. A fitted one is used as it is, and needs its own columns.
    """

    forest: Any = None

    _accepted: ClassVar[Accepted] = {"forest": (None, _ESTIMATOR)}

    @property
    def _is_given_fitted(self) -> bool:
        return self.forest is not None and is_fitted(unfrozen(self.forest))

    def _corrects_bias(self) -> bool:
        """A user's own forest keeps the formula's scores, and may have seen every row anyway."""
        return self.forest is None

    def _training_set(self, X: Any, y: Any) -> TrainingSet:
        if (
            hasattr(X, "toarray")
            and self._is_given_fitted
            and library_of(unfrozen(self.forest)) == "xgboost"
        ):
            raise InputError(
                "XGBoost takes the absent cells of a sparse matrix for missing, not for 0. Give a "
                "dense array with NaN in them."
            )
        return super()._training_set(X, y)

    def _fit_encoder(self, table: Table) -> tuple[Encoder, Encoded]:
        if hasattr(unfrozen(self.forest), "steps"):
            raise InputError(
                "forest must be the forest itself, not a pipeline. Pass pipeline[-1] with the rows "
                "pipeline[:-1].transform(X), or use outlier_measure(forest_leaves(pipeline, X), y)."
            )
        if not self._is_given_fitted:
            return super()._fit_encoder(table)
        self._given, encoder, encoded = GivenForest.read(
            unfrozen(self.forest), table, self.columns, self.ignore
        )
        return encoder, encoded

    def _given_forest(self, order: Ints) -> tuple[FittedForest, Ints]:
        """The user's forest, and each row's place among those that it saw, or -1.

        An unfitted one is grown on these of the stored rows.
        """
        from sklearn.base import clone

        rows, self._inputs = self._rows, None
        if self._is_given_fitted:
            model, forest, self._inputs, n_rows = self._given
            every_column = np.ones(len(self.columns_), bool)
            fitted, places = FittedForest.of(model, forest, every_column, n_rows), rows.positions
        else:
            # The columns stay as they are, unless float32 would spoil them.
            rescaled = ~fits_float32(rows.values)
            rescale = partial(Standardised.of, changed=rescaled)
            fitted, places = self._grow(clone(self.forest), rescale, order)
            if rescaled.any() and library_of(self.forest) != "scikit-learn":
                names = listed([self.columns_[j].name for j in np.flatnonzero(rescaled)])
                self.notes_.append(f"The forest got {names} standardised: float32 is too coarse.")
        if (has_split := fitted.has_split) is not None and not has_split.all():
            self.notes_.append(
                f"Left out {(~has_split).sum():,} of the {len(has_split):,} trees for having a "
                "single leaf, which would make all rows neighbours."
            )
        return fitted, places

    def _grow(
        self, model: Any, rescale: Callable[..., Any], order: Ints
    ) -> tuple[FittedForest, Ints]:
        """As `_given_forest`. Rows without a target are left out, if others have one."""
        has_target, targets, classes = self._targets()
        order = order if targets is None else order[has_target[order]]
        targets = None if targets is None else targets[order]
        values, fit = self._rows.values[order], self._fit_estimator
        fitted = FittedForest.grow(
            model, values, rescale, targets, classes, fit, self.random_state, self.n_jobs
        )
        places = np.full(len(has_target), -1)
        places[order] = np.arange(len(order))
        return fitted, places

    def _targets(self) -> tuple[Bools, NDArray[Any] | None, NDArray[Any] | None]:
        """Which rows have a target for the forest, the targets, and the classes that they code."""
        labels = self._training.labels
        if len(present := np.unique(labels[labels >= 0])) < 2:
            return labels >= 0, None, None
        return labels >= 0, np.searchsorted(present, labels), self.classes_[present]

    def _fit_estimator(self, model: Any, inputs: Any, targets: Any) -> Any:
        return grow(model, inputs, targets)
