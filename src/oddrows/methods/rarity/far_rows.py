"""What the rows that lie far from the others are: scattered outliers, or groups of like rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.points import thin_ties
from oddrows.methods.rarity.threshold import LEAST_THRESHOLD, MOST_RARE_SHARE, count_beyond_tail
from oddrows.methods.subsets import spaced
from oddrows.schema import Allow, Index, Range, Shape

_FEWEST_IN_GROUP = 5
_MOST_COMPARED_ROWS = 400
# A gross outlier is this many times as far from the centre as 95% of the ordinary rows are.
_GROSS = 2.0
# Fewer gross outliers than this do not mask each other.
_FEWEST_GROSS, _LEAST_GROSS_SHARE = 10, 0.02
_MOST_COLUMNS = 3
# A column sets a group apart if its range there holds at most this share of the ordinary rows.
_MOST_OVERLAP = 0.01
# At least this share of the rows within a group's ranges are its members.
_LEAST_PURITY = 0.8


class SeparateGroup(NamedTuple):
    """Like rows that lie apart from the others, known by their ranges in a few columns."""

    columns: Annotated[Ints, Shape("group columns"), Index("columns")]
    lows: Annotated[Floats, Shape("group columns")]
    highs: Annotated[Floats, Shape("group columns")]
    #: The training rows within all those ranges.
    n_rows: Annotated[int, Range(1)]

    def contains(self, values: Floats) -> Bools:
        cells = values[:, self.columns]
        return np.asarray(((cells >= self.lows) & (cells <= self.highs)).all(axis=1))


class FarRows(NamedTuple):
    #: Largest first.
    groups: tuple[SeparateGroup, ...] = ()
    #: Many gross outliers mask each other: they score low. This score then separates them.
    threshold: Annotated[float, Allow.INFINITY] = math.inf

    @classmethod
    def fit(
        cls, scores: Floats, values: Floats, categorical: Bools, points_of: Callable[[Ints], Floats]
    ) -> FarRows:
        """From the training rows, with NaN where missing. `points_of` gives rows' `points`."""
        n_high = max(count_beyond_tail(scores), int(np.sum(scores > LEAST_THRESHOLD)))
        if not _FEWEST_IN_GROUP <= n_high < len(scores):
            return cls()
        order = np.argsort(-scores)
        high, ordinary = order[:n_high], spaced(order[n_high:], _MOST_COMPARED_ROWS)
        points, ordinary_points = points_of(high), points_of(ordinary)
        is_gross = _are_gross(points, ordinary_points)
        # Where most rows are copies, any other row can score high without being far.
        is_far = is_gross | ((scores[high] > LEAST_THRESHOLD) & (thin_ties(scores) is scores))
        clusters = [high[is_far][members] for members in _clusters(points[is_far], ordinary_points)]
        described = (_describe(members, ordinary, values, categorical) for members in clusters)
        groups = tuple(sorted(filter(None, described), key=lambda group: -group.n_rows))
        n_gross, most_rare = np.count_nonzero(is_gross), math.ceil(MOST_RARE_SHARE * len(scores))
        is_part_of_table = any(len(members) > most_rare for members in clusters) or (
            n_gross > most_rare and _describe(high[is_gross], ordinary, values, categorical)
        )
        if is_part_of_table or n_gross < max(_FEWEST_GROSS, _LEAST_GROSS_SHARE * len(scores)):
            return cls(groups)
        return cls(groups, float(scores[order[n_gross - 1 : n_gross + 1]].mean()))


def _are_gross(points: Floats, ordinary: Floats) -> Bools:
    """By distance from the centre, along the axes on which most ordinary points differ."""
    varies = np.ptp(np.quantile(ordinary, [0.25, 0.75], axis=0), axis=0) > 1e-6
    radii, usual = (np.linalg.norm(np.sinh(p[:, varies]), axis=1) for p in (points, ordinary))
    if_normal = math.sqrt(varies.sum()) + 1.5  # among counts, the 95% point can be much nearer
    return radii > _GROSS * max(np.quantile(usual, 0.95), if_normal)


def _clusters(points: Floats, ordinary: Floats) -> Iterator[Bools]:
    """Single linkage, in which two points are linked if neither is nearer to an ordinary one."""
    if len(points) < _FEWEST_IN_GROUP:
        return
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial.distance import cdist

    some = spaced(points, _MOST_COMPARED_ROWS)
    to_ordinary = cdist(some, ordinary).min(axis=1)
    is_linked = cdist(some, some) < np.minimum.outer(to_ordinary, to_ordinary)
    clusters = connected_components(is_linked, directed=False)[1]
    for cluster in np.flatnonzero(np.bincount(clusters) >= _FEWEST_IN_GROUP):
        is_member = clusters == cluster
        offsets = some[is_member].mean(axis=0) - ordinary.mean(axis=0)
        widening = some[is_member].var(axis=0).sum() - ordinary.var(axis=0).sum()
        if 2 * widening < offsets @ offsets:  # else they are scattered around the ordinary points
            if len(some) < len(points):
                to_members = cdist(points, spaced(some[is_member], most=50)).min(axis=1)
                is_member = to_members < to_ordinary[is_member].min()
            yield is_member


def _describe(
    members: Ints, ordinary: Ints, values: Floats, categorical: Bools
) -> SeparateGroup | None:
    """By the columns that best set the members apart; None if no few columns do."""
    own, others = values[members], values[ordinary]
    lows, highs = own.min(axis=0), own.max(axis=0)
    usable = np.flatnonzero(np.where(categorical, lows == highs, lows <= highs))
    overlaps = ((others >= lows) & (others <= highs)).mean(axis=0)[usable]
    ranked = np.argsort(overlaps, kind="stable")[:_MOST_COLUMNS]
    apart = ranked[overlaps[ranked] <= _MOST_OVERLAP]
    columns = usable[apart if len(apart) else ranked]
    group = SeparateGroup(columns, lows[columns], highs[columns], len(members))
    n_rows = int(np.count_nonzero(group.contains(values)))
    return group._replace(n_rows=n_rows) if len(members) >= _LEAST_PURITY * n_rows else None
