"""The base of the detectors that compare each row with all training rows, or with a sample."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.detectors.bases.scaled import ScaledDetector
from oddrows.detectors.core.parameters import Accepted, whole
from oddrows.methods.sampling import sample_in_any_units

#: The automatic limit for a method that compares every pair of rows through a kernel.
MOST_REFERENCE_ROWS = 50_000


@dataclass(eq=False, repr=False, kw_only=True)
class PairwiseDetector(ScaledDetector):
    """A detector whose cost can grow with the square of the number of rows.

    Parameters
    ----------
    max_reference_rows
        Past this many training rows, each row is compared with a seeded sample of this size.
        "auto" keeps a fit to minutes, and None is always exact.
    """

    max_reference_rows: int | Literal["auto"] | None = "auto"

    _accepted: ClassVar[Accepted] = {"max_reference_rows": ("auto", whole(2), None)}

    def _draw_reference_rows(self, values: Floats, automatic_limit: int) -> Ints:
        """Ascending positions of the reference rows: all rows, or a sample, which is noted."""
        limit = automatic_limit if self.max_reference_rows == "auto" else self.max_reference_rows
        if limit is None or len(values) <= limit:
            return np.arange(len(values))
        self.notes_.append(
            f"Rows were compared with a seeded sample of {limit:,} of the {len(values):,} training "
            "rows; max_reference_rows=None uses them all."
        )
        return np.sort(sample_in_any_units(values, limit, self.random_state))
