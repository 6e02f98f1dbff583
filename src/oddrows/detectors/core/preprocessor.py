"""The fitted steps from a table and its labels to `Rows`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.background.filling import Imputer
from oddrows.methods.background.sample import BackgroundSample
from oddrows.preprocess.encoder import Encoder
from oddrows.preprocess.labels import check_label_count, match_classes
from oddrows.preprocess.rows import Rows
from oddrows.schema import Shape, require


@dataclass(frozen=True, eq=False)
class Preprocessor:
    encoder: Encoder
    background: BackgroundSample
    classes: Annotated[tuple[bool | int | float | str, ...], Shape("classes")] | None = None

    @cached_property
    def class_array(self) -> NDArray[Any]:
        has_text = any(isinstance(name, str) for name in self.classes or ())
        return np.array(self.classes, dtype=object if has_text else None)

    @cached_property
    def _imputer(self) -> Imputer:
        return Imputer(self.background)

    def class_codes(self, labels: Any) -> Ints | None:
        return (
            match_classes(labels, self.class_array) if self.classes and labels is not None else None
        )

    def rows(
        self,
        values: Floats,
        labels: Ints | None,
        log_odds: Floats | None,
        n_jobs: int | None,
        cleared: Bools | None = None,
    ) -> Rows:
        """Set aside the empty rows, and fill the others' missing cells."""
        if labels is not None:
            check_label_count(labels, len(values))
        rows = Rows(values, None, labels, np.arange(len(values)), log_odds, cleared)
        if not (missing := np.isnan(values)).any():
            return rows
        rows = rows._replace(missing=missing)
        if len(kept := np.flatnonzero(~missing.all(axis=1))) < len(values):
            rows = rows.take(kept)
        values = self._with_periods(rows.values, n_jobs)
        return rows._replace(values=self._imputer.fill(values, np.isnan(values), n_jobs))

    def _with_periods(self, values: Floats, n_jobs: int | None) -> Floats:
        """Missing years, months and days, all from one similar row.

        Guessed one by one, they would give month 1.5 or 31 February, which would stand out.
        """
        periods = np.flatnonzero(
            [bool(c.later_range and c.later_range.whole) for c in self.encoder.columns]
        )
        rows = np.flatnonzero(np.isnan(values[:, periods]).any(axis=1))
        if not len(rows):
            return values
        donors = self.background.similar(values[rows], 1, n_jobs=n_jobs)[:, 0]
        values, cells = values.copy(), np.ix_(rows, periods)
        theirs = self.background.values[np.ix_(donors, periods)]
        values[cells] = np.where(np.isnan(values[cells]), theirs, values[cells])
        return values

    def validate(self) -> None:
        columns, background = self.encoder.columns, self.background
        kinds = [column.is_categorical for column in columns]
        require(background.categorical.tolist() == kinds, "the background has the scored columns")
        for j in np.flatnonzero(kinds):
            codes = np.append(background.values[:, j], background.fallback[j])
            known = np.isnan(codes) | np.isin(codes, np.arange(-1, len(columns[j].categories)))
            require(known.all(), f"the background holds known categories of {columns[j].name!r}")
