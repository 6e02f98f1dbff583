"""The ways in which the default detector measures a row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.kernels.pool import map_blocks
from oddrows.methods.rarity.categories import Categories
from oddrows.methods.rarity.core import core_whitening, remoteness, whiten
from oddrows.methods.rarity.groups import CategoryStatistics
from oddrows.methods.rarity.margins import Margins
from oddrows.methods.rarity.references import References
from oddrows.schema import Range, Shape, require

_SAMPLE_SIZE = 128
_FEWEST_SAMPLES, _MOST_SAMPLES = 8, 16
# Past these sizes, fewer references keep a long or a wide table quick.
_LONG_TABLE_ROWS = 50_000
_MOST_REFERENCE_CELLS = 128_000
_CORE_ROWS_PER_REFERENCE = 4
_UNPENALISED_SHARE = 0.7
_PENALTY_RATE = 1.2
# Added to both sides of the isolation ratio, as a share of the mean spacing, so that it stays
# modest beside duplicates.
_SPACING_FLOOR = 0.1
_CELLS_AT_ONCE = 100_000


class SplitRows(NamedTuple):
    """Rows parted into numbers and category codes. Missing cells are filled, and marked."""

    numbers: Floats
    missing_numbers: Bools
    codes: Ints
    missing_codes: Bools

    @classmethod
    def part(cls, values: Floats, missing: Bools | None, categorical: Bools) -> SplitRows:
        missing = np.zeros(values.shape, bool) if missing is None else missing
        codes = values.compress(categorical, axis=1).astype(np.int64)
        missing_codes = missing.compress(categorical, axis=1)
        if categorical.any():
            values, missing = (part.compress(~categorical, axis=1) for part in (values, missing))
        return cls(values, missing, codes, missing_codes)

    def take(self, rows: Ints | slice) -> SplitRows:
        return SplitRows._make(part[rows] for part in self)

    def blanked(self, numbers: Floats) -> Floats:
        """`numbers`, with NaN for each cell that was missing."""
        missing = self.missing_numbers
        return np.where(missing, np.nan, numbers) if missing.any() else numbers


class Measures(NamedTuple):
    """One value of each for every row. Higher is odder."""

    #: The mean distance to the nearest reference of each sample, with that reference's penalty.
    distance: Floats
    #: The asinh of the largest scaled or whitened cell.
    extremity: Floats
    #: The log of the distance to those references over their own spacing.
    isolation: Floats
    #: The length of the vector of the cells' dip depths.
    dip: Floats
    #: As `Margins.at_limits` gives them; the first over the root of the number of columns.
    boundary_mass: Floats
    overshoot: Floats
    #: The rarest category, and the worst pair of categories.
    rarity: Floats
    mismatch: Floats
    #: The number that is farthest from those of its category.
    misfit: Floats


@dataclass(frozen=True)
class FittedStatistics:
    """All that a row is measured against."""

    margins: Margins
    categories: Categories
    groups: CategoryStatistics
    whitening: Annotated[Floats | None, Shape("width", "width")]
    references: References
    #: Added to the distance to a remote reference, so that outliers cannot vouch for each other.
    penalties: Annotated[Floats, Shape("references")]
    #: Each reference's own mean distance to its nearest references.
    spacings: Annotated[Floats, Shape("references"), Range(0)]
    #: The least distance between references that differ. A copy counts as no nearer, or on a
    #: lattice a row's score would turn on how many copies of it chance has supplied.
    finest: Annotated[float, Range(0)]

    def validate(self) -> None:
        size, n_samples, width = self.references.points.shape
        require(size >= 2 and size * n_samples == len(self.spacings), "references have spacings")
        n_coordinates = len(self.margins.limits) + self.categories.widths.sum()
        require(width == n_coordinates, "the references match the columns")

    @classmethod
    def fit(
        cls, cells: SplitRows, counts: Sequence[Sequence[int]], seed: int | None, n_jobs: int | None
    ) -> FittedStatistics:
        """`counts` holds, for each categorical column, the number of rows in each category."""
        margins, inflated = Margins.fit(cells.blanked(cells.numbers), n_jobs)
        categories = Categories.fit(cells.codes, cells.missing_codes, counts)
        n_rows, width = len(cells.numbers), cells.numbers.shape[1] + categories.widths.sum()
        size, n_samples = _sample_plan(n_rows, width)
        count = size * n_samples
        sampled = min(n_rows, _CORE_ROWS_PER_REFERENCE * count)
        sample = cells.take(np.random.default_rng(seed).choice(n_rows, sampled, replace=False))

        scaled = margins.scaler.apply(sample.numbers)
        groups = CategoryStatistics.fit(scaled, sample.codes)
        remote = remoteness(scaled)
        whitening = core_whitening(scaled, remote, inflated)
        white = whiten(scaled, whitening)

        points = np.hstack([white[:count], categories.coordinates(sample.codes[:count])])
        references = References(points.reshape(size, n_samples, width))
        distances = references.nearest(points, new=False)[0]
        finest = float(distances.min(where=distances > 0, initial=distances.max()))
        spacings = _sample_means(np.maximum(distances, finest))
        penalties = _penalties(remote, white)[:count]
        return cls(margins, categories, groups, whitening, references, penalties, spacings, finest)

    def measure(self, cells: SplitRows, new: bool, n_jobs: int | None) -> Measures:
        n_rows = len(cells.numbers)
        measures = np.empty((len(Measures._fields), n_rows))

        def measure_block(start: int, stop: int) -> None:
            measures[:, start:stop] = self._measure(cells.take(slice(start, stop)), new)

        block = 64 + _CELLS_AT_ONCE // (self.references.points.shape[2] + _FEWEST_SAMPLES)
        map_blocks(measure_block, n_rows, block, n_jobs)
        return Measures._make(measures)

    def _measure(self, cells: SplitRows, new: bool) -> Measures:
        scaled = self.margins.scaler.apply(cells.numbers)
        white = whiten(scaled, self.whitening)
        has_codes = cells.codes.size > 0
        points = (
            np.hstack([white, self.categories.coordinates(cells.codes)]) if has_codes else white
        )
        distances, chosen = self.references.nearest(points, new)
        np.maximum(distances, self.finest, out=distances)
        distance, nearest = _sample_means(distances), distances.min(axis=0)
        floor = _SPACING_FLOOR * self.spacings.mean() + 1e-6
        spacing = _sample_means(self.spacings.take(chosen))

        present = cells.blanked(scaled)
        drawn_in = np.arcsinh(present)
        depths = self.margins.in_dips(drawn_in)
        masses, overshoots = self.margins.at_limits(present, new)
        return Measures(
            distance=distance + _sample_means(self.penalties.take(chosen)),
            extremity=_row_maxima(np.fmax(np.abs(white), np.abs(drawn_in))),
            isolation=np.log(((distance + nearest) / 2 + floor) / (spacing + floor)),
            dip=np.sqrt(np.einsum("ij,ij->i", depths, depths)),
            boundary_mass=masses / np.sqrt(max(1, scaled.shape[1])),
            overshoot=overshoots,
            rarity=_row_maxima(self.categories.rarities(cells.codes, cells.missing_codes)),
            mismatch=self.categories.worst_pairs(cells.codes, cells.missing_codes)[0],
            misfit=_row_maxima(self.groups.misfits(present, cells.codes, cells.missing_codes)),
        )


def _sample_plan(n_rows: int, width: int) -> tuple[int, int]:
    """The size of the reference samples, and their number. A small table is dealt out whole."""
    most = _SAMPLE_SIZE * (_MOST_SAMPLES if n_rows <= _LONG_TABLE_ROWS else _FEWEST_SAMPLES)
    count = min(n_rows, most, max(_SAMPLE_SIZE, _MOST_REFERENCE_CELLS // width))
    n_samples = max(count // _SAMPLE_SIZE, min(_FEWEST_SAMPLES, count // 4), 1)
    return count // n_samples, n_samples


def _penalties(remote: Floats, white: Floats) -> Floats:
    """How much more remote each row is than most, in the units of distance between points."""
    rate = _PENALTY_RATE * np.linalg.norm(white, axis=1).std() / (remote.std() + 1e-6)
    return rate * np.maximum(remote - np.quantile(remote, _UNPENALISED_SHARE), 0)


def _sample_means(values: Floats) -> Floats:
    """Added in order, since `mean` rounds differently for a batch of one row."""
    return reduce(np.add, values) / len(values)


def _row_maxima(values: Floats) -> Floats:
    # NumPy is slow along a short last axis.
    return (values if values.shape[1] > 64 else np.asfortranarray(values)).max(axis=1, initial=0)
