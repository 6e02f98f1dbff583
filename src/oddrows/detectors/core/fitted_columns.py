"""The fitted attributes that describe the table, as the preprocessor learnt it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddrows.methods.background import BackgroundSample
from oddrows.preprocess.columns import Column
from oddrows.preprocess.encoder import Encoder
from oddrows.preprocess.rows import Preprocessor


class FittedColumnsMixin:
    _preprocessor: Preprocessor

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

    @property
    def _encoder(self) -> Encoder:
        return self._preprocessor.encoder

    @property
    def _background(self) -> BackgroundSample:
        return self._preprocessor.background
