"""The ways in which a row is measured. docs/methods/rarity.md defines each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints
from oddrows.methods.rarity.categories import Categories
from oddrows.methods.rarity.core import core_rows, core_whitening, remoteness, whiten
from oddrows.methods.rarity.groups import CategoryStatistics
from oddrows.methods.rarity.margins import Margins
from oddrows.methods.rarity.rank_space import RankMeasures, RankSpace
from oddrows.methods.rarity.references import Neighbourhoods
from oddrows.methods.rarity.rows import SplitRows, ordered_mean, row_maxima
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
    mismatch: Floats
    misfit: Floats
    gap: Floats


MEASURES = ValueMeasures._fields + RankMeasures._fields


@dataclass(frozen=True)
class FittedStatistics:
    """All that a row is measured against."""

    margins: Margins
    categories: Categories
    groups: CategoryStatistics
    #: The core's mean, which unlike the medians keeps any linear relation among the columns.
    core_centre: Annotated[Floats, Shape("width")]
    whitening: Annotated[Floats | None, Shape("width", "width")]
    neighbourhoods: Neighbourhoods
    #: Added to the distance to a remote reference, so that outliers cannot vouch for each other.
    penalties: Annotated[Floats, Shape(None)]
    #: Without it, as where no column is numeric, its measures are 0.
    rank_space: RankSpace | None

    def validate(self) -> None:
        size, n_samples, width = self.neighbourhoods.references.points.shape
        require(size * n_samples == len(self.penalties), "each reference has a penalty")
        n_coordinates = len(self.margins.limits) + self.categories.widths.sum()
        require(width == n_coordinates, "the references match the columns")

    @classmethod
    def fit(
        cls, cells: SplitRows, counts: Sequence[Sequence[int]], drawn: Ints, n_jobs: int | None
    ) -> FittedStatistics:
        """`counts` holds, for each categorical column, the number of rows in each category.

        `drawn` is the positions of a sample of the rows, in a random order.
        """
        margins, is_sparse = Margins.fit(cells.blanked(cells.numbers), n_jobs)
        categories = Categories.fit(cells.codes, cells.missing_codes, counts)
        n_rows, n_numeric = cells.numbers.shape
        width = n_numeric + int(categories.widths.sum())
        size, n_samples = _reference_plan(n_rows, width)
        sample = cells.take(drawn[: max(size * n_samples, _MOST_SAMPLED_CELLS // width)])

        scaled = margins.scaler.apply(sample.numbers)
        groups = CategoryStatistics.fit(scaled, sample.codes)
        remote = remoteness(scaled)
        core = core_rows(scaled, remote)
        whitening = core.mean(axis=0), core_whitening(core, is_sparse.astype(np.float64))
        white = whiten(scaled, *whitening)
        points = np.hstack([white, categories.coordinates(sample.codes)])
        neighbourhoods = Neighbourhoods.fit(points, size, n_samples)
        penalties = _penalties(remote, white)[: size * n_samples]
        rank_space = None
        if n_numeric:
            n_samples = min(n_samples, _FEWEST_SAMPLES)
            rank_space = RankSpace.fit(sample, scaled, size, n_samples)
        return cls(margins, categories, groups, *whitening, neighbourhoods, penalties, rank_space)

    def measure(self, cells: SplitRows, new: bool) -> Floats:
        """`MEASURES` x rows."""
        scaled = self.margins.scaler.apply(cells.numbers)
        points = white = whiten(scaled, self.core_centre, self.whitening)
        if cells.codes.size:
            points = np.hstack([white, self.categories.coordinates(cells.codes)])
        near = self.neighbourhoods.search(points.T, new)
        floor = _SPACING_FLOOR * self.neighbourhoods.spacings.mean() + 1e-6
        own_spacing = (near.mean_distance + near.least_distance) / 2

        present = cells.blanked(scaled)
        drawn_in = np.arcsinh(present)
        depths, gaps = self.margins.in_dips(drawn_in), self.margins.gaps
        masses, overshoots = self.margins.at_limits(present, new)
        found = ValueMeasures(
            distance=near.mean_distance + ordered_mean(self.penalties.take(near.chosen)),
            extremity=row_maxima(np.fmax(np.abs(white), np.abs(drawn_in))),
            isolation=np.log((own_spacing + floor) / (near.spacing + floor)),
            dip=np.sqrt(np.einsum("ij,ij->i", depths, depths)),
            boundary_mass=masses / np.sqrt(max(1, scaled.shape[1])),
            overshoot=overshoots,
            category_rarity=row_maxima(self.categories.rarities(cells.codes, cells.missing_codes)),
            mismatch=self.categories.worst_pairs(cells.codes, cells.missing_codes)[0],
            misfit=row_maxima(self.groups.misfits(present, cells.codes, cells.missing_codes)),
            gap=gaps.widest_passed(drawn_in) if gaps else np.zeros(len(scaled)),
        )
        if self.rank_space is None:
            return np.pad(found, [(0, len(RankMeasures._fields)), (0, 0)])
        return np.array(found + self.rank_space.measure(cells, scaled, new))


def _reference_plan(n_rows: int, width: int) -> tuple[int, int]:
    """The size of the reference samples, and their number. A small table is dealt out whole."""
    most = _SAMPLE_SIZE * _MOST_SAMPLES if n_rows <= _LONG_TABLE_ROWS else _LONG_TABLE_REFERENCES
    count = min(n_rows, most, max(_SAMPLE_SIZE, _MOST_REFERENCE_CELLS // width))
    n_samples = max(count // _SAMPLE_SIZE, min(_FEWEST_SAMPLES, count // 4), 1)
    return count // n_samples, n_samples


def _penalties(remote: Floats, white: Floats) -> Floats:
    """How much more remote each row is than most, in the units of distance between points."""
    rate = _PENALTY_RATE * np.linalg.norm(white, axis=1).std() / (remote.std() + 1e-6)
    return rate * np.maximum(remote - np.quantile(remote, _UNPENALISED_SHARE), 0)
