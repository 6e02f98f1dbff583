"""How a fitted detector reads a table, up to the point where its own maths begins."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats, Ints
from oddrows.checks.check import Check
from oddrows.checks.named_cells import NamedCells
from oddrows.detectors.core.estimator import Estimator
from oddrows.detectors.core.examination import Examination
from oddrows.detectors.core.preprocessor import Preprocessor
from oddrows.errors import InputError
from oddrows.methods.background.sample import BackgroundSample
from oddrows.preprocess.columns import Column
from oddrows.preprocess.encoder import Encoder
from oddrows.table.adapters import as_table


class PreprocessingMixin(Estimator):
    n_jobs: int | None
    _preprocessor: Preprocessor
    checks_: tuple[Check, ...]

    @property
    def columns_(self) -> tuple[Column, ...]:
        return self.encoder_.columns

    @property
    def left_out_(self) -> dict[str, str]:
        return self.encoder_.left_out

    @property
    def name_column_(self) -> str | None:
        """The identifier column by which people know a row, if there is one."""
        return self.encoder_.name_column

    @property
    def n_features_in_(self) -> int:
        return len(self.encoder_.names)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        if not self.encoder_.has_names:
            raise AttributeError("It was fitted on columns without names.")
        return np.array(self.encoder_.names, dtype=object)

    @property
    def classes_(self) -> NDArray[Any]:
        if not self._preprocessor.classes:
            raise AttributeError("It was fitted without classes.")
        return self._preprocessor.class_array

    @property
    def target_position_(self) -> int | None:
        """Among the scored columns, the only one that is judged; None if all are."""
        return None

    def encode(self, X: Any) -> Floats:
        """The scored columns as a matrix: categories as codes, dates as days, NaN where missing."""
        return self._named_cells(X).encoded.values

    def describe_columns(self) -> list[str]:
        """Sentences on which columns are scored and how, and which are left out and why."""
        self._check_fitted()
        return self.encoder_.describe() + [line for c in self.checks_ for line in c.describe()]

    @property
    def encoder_(self) -> Encoder:
        return self._preprocessor.encoder

    @property
    def background_(self) -> BackgroundSample:
        return self._preprocessor.background

    def _named_cells(self, X: Any) -> NamedCells:
        self._check_fitted()
        table = as_table(X)
        if self.encoder_.has_wrong_width(table):
            raise InputError(
                f"X has {len(table.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return NamedCells(table, self.encoder_, self.encoder_.encode(table))

    def _examine(
        self, cells: NamedCells, labels: Ints | None, only: str | None = None
    ) -> Examination:
        return Examination.of(cells, labels, self._preprocessor, self.checks_, only, self.n_jobs)
