"""The ways in which a row is measured. docs/methods/rarity.md defines each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.methods.batch_invariant import mean_down
from oddrows.methods.rarity.by_category import CategoryStatistics
from oddrows.methods.rarity.categories import Categories
from oddrows.methods.rarity.marginals import Marginals
from oddrows.methods.rarity.rank_space import RankMeasures, RankSpace
from oddrows.methods.rarity.references import Neighbourhoods
from oddrows.methods.rarity.rows import SplitRows
from oddrows.methods.rarity.whitening import central_rows, remoteness, whiten, whitening_matrix
from oddrows.schema import Shape, require

_SAMPLE_SIZE = 128
_FEWEST_SAMPLES, _MOST_SAMPLES = 8, 16
# Past these sizes, fewer rows are sampled, which keeps a long or a wide table quick.
_LONG_TABLE_ROWS, _LONG_TABLE_REFERENCES = 50_000, 512
_MOST_REFERENCE_CELLS, _MOST_SAMPLED_CELLS = 128_000, 512_000
_UNPENALISED_SHARE = 0.7
_PENALTY_RATE = 1.2
# Added to both sides of the isolation ratio, as a share of the mean spacing, so that it stays
# modest beside duplicates.
_SPACING_FLOOR = 0.1


class ValueMeasures(NamedTuple):
    """One value of each for every row, from the scaled numbers and the categories."""

    distance: Floats
    extremity: Floats
    isolation: Floats
    dip: Floats
    boundary_mass: Floats
    overshoot: Floats
    category_rarity: Floats
    category_mismatch: Floats
    category_residual: Floats
    gap: Floats


MEASURES = ValueMeasures._fields + RankMeasures._fields


@dataclass(frozen=True)
class FittedStatistics:
    """All that a row is measured against."""

    marginals: Marginals
    categories: Categories
    by_category: CategoryStatistics
    #: The central rows' mean, which unlike the medians keeps any linear relation among the columns.
    central_mean: Annotated[Floats, Shape("width")]
    whitening: Annotated[Floats | None, Shape("width", "width")]
    neighbourhoods: Neighbourhoods
    #: Added to the distance to a remote reference, so that outliers cannot mask each other.
    penalties: Annotated[Floats, Shape(None)]
    #: Without it, as where no column is numeric, its measures are 0.
    rank_space: RankSpace | None

    def validate(self) -> None:
        size, n_samples, width = self.neighbourhoods.references.points.shape
        require(size * n_samples == len(self.penalties), "each reference has a penalty")
        n_coordinates = len(self.marginals.limits) + self.categories.widths.sum()
        require(width == n_coordinates, "the references match the columns")

    @classmethod
    def fit(
        cls, cells: SplitRows, counts: Sequence[Sequence[int]], drawn: Ints, n_jobs: int | None
    ) -> FittedStatistics:
        """`counts` holds, for each categorical column, the number of rows in each category.

        `drawn` is the positions of a sample of the rows, in a random order.
        """
        marginals, is_sparse = Marginals.fit(cells.blanked(cells.numbers), n_jobs)
        categories = Categories.fit(cells.codes, cells.missing_codes, counts)
        n_rows, n_numeric = cells.numbers.shape
        width = n_numeric + int(categories.widths.sum())
        size, n_samples = _reference_plan(n_rows, width)
        sample = cells.take(drawn[: max(size * n_samples, _MOST_SAMPLED_CELLS // width)])

        scaled = marginals.scaler.apply(sample.numbers)
        by_category = CategoryStatistics.fit(scaled, sample.codes)
        remote = remoteness(scaled)
        central = central_rows(scaled, remote)
        whitening = central.mean(axis=0), whitening_matrix(central, is_sparse.astype(np.float64))
        white = whiten(scaled, *whitening)
        points = np.hstack([white, categories.coordinates(sample.codes)])
        neighbourhoods = Neighbourhoods.fit(points, size, n_samples)
        penalties = _penalties(remote, white)[: size * n_samples]
        rank_space = None
        if n_numeric:
            n_samples = min(n_samples, _FEWEST_SAMPLES)
            rank_space = RankSpace.fit(sample, scaled, size, n_samples)
        return cls(
            marginals, categories, by_category, *whitening, neighbourhoods, penalties, rank_space
        )

    def points(self, cells: SplitRows) -> Floats:
        """The rows' whitened numbers, and then their categories' indicators."""
        return self._points(self.marginals.scaler.apply(cells.numbers), cells.codes)

    def measure(self, cells: SplitRows, new: bool) -> Floats:
        """`MEASURES` x rows."""
        scaled = self.marginals.scaler.apply(cells.numbers)
        columns = self._points(scaled, cells.codes).T.copy()
        near = self.neighbourhoods.search(columns, new)
        floor = _SPACING_FLOOR * self.neighbourhoods.spacings.mean() + 1e-6
        own_spacing = (near.mean_distance + near.least_distance) / 2

        present, width = cells.blanked(scaled), scaled.shape[1]
        alone = self.marginals.measure(present, new)
        rarity, mismatch, residual = self._measure_categories(present, cells)
        found = ValueMeasures(
            distance=near.mean_distance + mean_down(self.penalties.take(near.chosen)),
            extremity=np.maximum(np.abs(columns[:width]).max(axis=0, initial=0), alone.extremity),
            isolation=np.log((own_spacing + floor) / (near.spacing + floor)),
            dip=np.sqrt(np.einsum("ij,ij->i", alone.dip_depths, alone.dip_depths)),
            boundary_mass=alone.boundary_mass / np.sqrt(max(1, width)),
            overshoot=alone.overshoot,
            category_rarity=rarity,
            category_mismatch=mismatch,
            category_residual=residual,
            gap=alone.gap,
        )
        if self.rank_space is None:
            return np.pad(found, [(0, len(RankMeasures._fields)), (0, 0)])
        return np.array(found + self.rank_space.measure(cells, scaled, new))

    def _points(self, scaled: Floats, codes: Ints) -> Floats:
        white = whiten(scaled, self.central_mean, self.whitening)
        return np.hstack([white, self.categories.coordinates(codes)]) if codes.size else white

    def _measure_categories(
        self, scaled: Floats, cells: SplitRows
    ) -> tuple[Floats, Floats, Floats]:
        """Each row's largest category rarity, mismatch and residual."""
        codes = cells.codes, cells.missing_codes
        if not cells.codes.size:
            return (np.zeros(len(scaled)),) * 3
        return (
            self.categories.rarities(*codes).max(axis=1),
            self.categories.worst_pairs(*codes)[0],
            self.by_category.residuals(scaled, *codes).max(axis=1, initial=0),
        )


def _reference_plan(n_rows: int, width: int) -> tuple[int, int]:
    """The size of the reference samples, and their number. A small table is used whole."""
    most = _SAMPLE_SIZE * _MOST_SAMPLES if n_rows <= _LONG_TABLE_ROWS else _LONG_TABLE_REFERENCES
    count = min(n_rows, most, max(_SAMPLE_SIZE, _MOST_REFERENCE_CELLS // width))
    n_samples = max(count // _SAMPLE_SIZE, min(_FEWEST_SAMPLES, count // 4), 1)
    return count // n_samples, n_samples


def _penalties(remote: Floats, white: Floats) -> Floats:
    """How much more remote each row is than most, in the units of distance between points."""
    rate = _PENALTY_RATE * np.linalg.norm(white, axis=1).std() / (remote.std() + 1e-6)
    return rate * np.maximum(remote - np.quantile(remote, _UNPENALISED_SHARE), 0)
