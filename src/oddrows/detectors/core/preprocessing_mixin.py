"""How a fitted detector reads a table, up to the point where its own maths begins."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Floats, Ints
from oddrows.checks.check import Check
from oddrows.checks.named_cells import NamedCells
from oddrows.detectors.core.estimator import Estimator
from oddrows.detectors.core.examination import Examination
from oddrows.errors import InputError
from oddrows.methods.background import BackgroundSample
from oddrows.preprocess.columns import Column
from oddrows.preprocess.encoder import Encoder
from oddrows.preprocess.rows import Preprocessor
from oddrows.table.adapters import as_table


class PreprocessingMixin(Estimator):
    n_jobs: int | None
    _preprocessor: Preprocessor
    _checks: tuple[Check, ...]

    @property
    def columns_(self) -> tuple[Column, ...]:
        return self._encoder.columns

    @property
    def left_out_(self) -> dict[str, str]:
        return self._encoder.left_out

    @property
    def name_column_(self) -> str | None:
        """The identifier column by which people know a row, if there is one."""
        return self._encoder.name_column

    @property
    def n_features_in_(self) -> int:
        return len(self._encoder.names)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        if not self._encoder.has_names:
            raise AttributeError("It was fitted on columns without names.")
        return np.array(self._encoder.names, dtype=object)

    @property
    def classes_(self) -> NDArray[Any]:
        if not self._preprocessor.classes:
            raise AttributeError("It was fitted without classes.")
        return self._preprocessor.class_array

    def encode(self, X: Any) -> Floats:
        """The scored columns as a matrix: categories as codes, dates as days, NaN where missing."""
        return self._named_cells(X).encoded.values

    def describe_columns(self) -> list[str]:
        """Sentences on which columns are scored and how, and which are left out and why."""
        self._check_fitted()
        return self._encoder.describe() + [line for c in self._checks for line in c.describe()]

    @property
    def _encoder(self) -> Encoder:
        return self._preprocessor.encoder

    @property
    def _background(self) -> BackgroundSample:
        return self._preprocessor.background

    def _named_cells(self, X: Any) -> NamedCells:
        self._check_fitted()
        table = as_table(X)
        by_position = not (table.has_names and self._encoder.has_names)
        if by_position and len(table.names) != self.n_features_in_:
            raise InputError(
                f"X has {len(table.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return NamedCells(table, self._encoder, self._encoder.encode(table))

    def _examine(
        self, cells: NamedCells, labels: Ints | None, only: str | None = None
    ) -> Examination:
        return Examination.of(cells, labels, self._preprocessor, self._checks, only, self.n_jobs)
