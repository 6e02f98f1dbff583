"""One column that decides another, as a code decides a name."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Annotated, NamedTuple, Self

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.checks.named_cells import NamedCells
from oddrows.methods.dependencies import KeyGroups, fit_groups, screen
from oddrows.methods.ordered import factorise, find_sorted
from oddrows.methods.sampling import sample_rows
from oddrows.preprocess.identifiers import MANY_CATEGORIES
from oddrows.schema import Allow, Range, Shape
from oddrows.text import listed, printable

_FEWEST_ROWS = 20
_SAMPLE, _LARGEST_SAMPLE = 2_000, 30_000
_TRIED_FOR_EACH, _KEPT_FOR_EACH = 6, 3
_ROWS_GROUPED, _FEWEST_TRIED = 5_000_000, 24
_LEAST_COVERED = 0.3
# The loosest rule that is believed, among two values and among many.
_LOOSEST = (0.04, 0.2)
_MANY = 30
_SUREST = 4.0


class Dependency(NamedTuple):
    """Values are as `NamedCells.values` gives them, so that identifiers are hashed."""

    determinant: str
    dependent: str
    keys: Annotated[Floats, Shape("groups")]
    #: For each key: the commonest value of the dependent, and its rows.
    usual: Annotated[Floats, Shape("groups")]
    n_usual: Annotated[Ints, Shape("groups"), Range(1)]
    #: That another value is an error, unless the training rows had it.
    log_odds: Annotated[Floats, Shape("groups")]
    #: Where they had others: the groups in order, and the log odds for those rows.
    broken: Annotated[Floats, Shape("broken"), Allow.EMPTY]
    broken_log_odds: Annotated[Floats, Shape("broken")]
    #: The share of the training rows, among those that it could judge, that depart from it.
    rate: Annotated[float, Range(0, 1)]
    #: The log odds that it is a rule at all.
    belief: float
    #: The text of some hashes, to suggest. Only of categories that are too many to be scored.
    spellings: dict[str, str]

    @classmethod
    def fit_all(cls, cells: NamedCells, wrong: dict[str, Ints]) -> Iterator[Self]:
        """`wrong` has each column's rows that are known to be wrong, and so have no say."""

        @cache
        def coded(name: str) -> tuple[Floats, Ints]:
            distinct, codes = factorise(cells.values(name))
            codes[wrong.get(name, [])] = -1
            return distinct, codes

        found: dict[str, list[tuple[float, str, KeyGroups, float]]] = {}
        for determinant, dependent in _candidates(cells, wrong):
            codes = coded(determinant)[1]
            groups, n_keyed = fit_groups(codes, coded(dependent)[1]), int((codes >= 0).sum())
            is_number = cells.is_measured(determinant)
            if groups and is_number and not _is_code(coded(determinant)[0], groups):
                continue
            names_things = not all(map(cells.is_measured, (determinant, dependent)))
            if groups and (belief := _belief(groups, n_keyed, names_things)) > 0:
                support = belief * (groups.n_usual - 1).sum()
                found.setdefault(dependent, []).append((-support, determinant, groups, belief))
        for dependent, candidates in found.items():
            for _, determinant, groups, belief in sorted(candidates)[:_KEPT_FOR_EACH]:
                keys, usual = coded(determinant)[0][groups.keys], coded(dependent)[0][groups.usual]
                is_broken = groups.n_usual < groups.sizes
                has_majority = 2 * groups.n_usual > groups.sizes
                yield cls(
                    determinant,
                    dependent,
                    keys,
                    usual,
                    groups.n_usual,
                    _both(groups.new_log_odds, belief, has_majority),
                    np.flatnonzero(is_broken).astype(np.float64),
                    _both(groups.log_odds, belief, has_majority)[is_broken],
                    float(1 - groups.n_usual.sum() / groups.sizes.sum()),
                    belief,
                    _spellings(cells, dependent, usual[is_broken]),
                )

    def groups_of(self, cells: NamedCells) -> Ints:
        return find_sorted(self.keys, cells.values(self.determinant))

    def tally(self, cells: NamedCells) -> tuple[int, int]:
        """The rows with a known key and a value, and those that depart from the rule, to compare
        with `rate`. The counts of batches add up."""
        if not (cells.has(self.determinant) and cells.has(self.dependent)):
            return 0, 0
        groups, values = self.groups_of(cells), cells.values(self.dependent)
        is_judged = (groups >= 0) & (values == values)
        return int(is_judged.sum()), int(self.departs(groups, values).sum())

    def departs(self, groups: Ints, values: Floats) -> Bools:
        return (groups >= 0) & (values == values) & (values != self.usual[groups])

    def log_odds_in(self, groups: Ints) -> Floats:
        """That a departure from each of these groups is an error."""
        places = find_sorted(self.broken, groups.astype(np.float64))
        return np.where(
            places >= 0, np.append(self.broken_log_odds, 0)[places], self.log_odds[groups]
        )


def _candidates(cells: NamedCells, wrong: dict[str, Ints]) -> list[tuple[str, str]]:
    """The likeliest pairs of columns, few enough that each can be tried on every row."""
    n_rows = len(cells.table)
    if n_rows < _FEWEST_ROWS:
        return []
    # Among this many rows, some dozens of pairs share a key, even if each key has only two rows.
    size = min(max(_SAMPLE, 10 * math.isqrt(n_rows)), _LARGEST_SAMPLE, n_rows)
    rows = np.random.default_rng(0).choice(n_rows, size, replace=False)
    names = [*cells.encoder.places, *cells.unscored]
    preview = np.column_stack(
        [cells.encoded.values[rows], *(cells.hashes(n)[rows] for n in cells.unscored)]
    )
    repeats = np.flatnonzero((np.diff(np.sort(preview, axis=0), axis=0) == 0).sum(axis=0) > 6)
    if len(repeats) < 2 or (n_rows > 10 * size and not screen(preview[:, repeats])):
        return []
    names = [names[j] for j in repeats]
    values = np.column_stack([cells.values(name) for name in names])
    for j, name in enumerate(names):
        values[wrong.get(name, []), j] = np.nan
    tried: Counter[int] = Counter()
    pairs = []
    for _, i, j in screen(values[sample_rows(values, size)]):
        tried[j] += 1
        pairs.append((tried[j], names[i], names[j]))
    pairs = sorted((pair for pair in pairs if pair[0] <= _TRIED_FOR_EACH), key=lambda pair: pair[0])
    most = max(_FEWEST_TRIED, _ROWS_GROUPED // max(n_rows, _SAMPLE))
    return [(determinant, dependent) for _, determinant, dependent in pairs[:most]]


def _is_code(distinct: Floats, groups: KeyGroups) -> bool:
    """Whether a number's single values name things.

    Those with decimals are measurements, which agree by chance or by rounding. And where ranges of
    a number decide, as quantity does packing, the cell model sees that.
    """
    n_ranges = 1 + np.count_nonzero(np.diff(groups.usual))
    by_range = n_ranges <= 2 * len(np.unique(groups.usual)) and 3 * n_ranges <= len(groups.keys)
    return not by_range and 2 * np.count_nonzero(distinct % 1) < len(distinct)


def _belief(groups: KeyGroups, n_rows: int, names_things: bool) -> float:
    """The log odds that the columns are tied by a rule, and not merely by a strong tendency.

    Agreement among many values is harder to come by than among two, so it may be less complete.
    That is not so between two measurements, one of which may simply follow the other.
    """
    n_confirming = (groups.n_usual - 1).sum()
    n_values = len(np.unique(groups.usual))
    if (
        groups.sizes.sum() < _LEAST_COVERED * n_rows
        or n_confirming < _FEWEST_ROWS / 2
        or n_values < 2
    ):
        return -math.inf
    many = min(math.log(max(groups.variety / 2, 1)) / math.log(_MANY / 2), 1)
    loosest = _LOOSEST[0] * (_LOOSEST[1] / _LOOSEST[0]) ** (many * names_things)
    return min(2 * math.log(loosest / max(groups.looseness, 1e-9)), _SUREST)


def _both(log_odds: Floats, belief: float, is_possible: Bools) -> Floats:
    """The log odds that the group is pure and that the rule is one."""
    doubt = np.logaddexp(np.logaddexp(-log_odds, -belief), -log_odds - belief)
    return np.where(is_possible, -doubt, np.minimum(-doubt, -_SUREST))


def _spellings(cells: NamedCells, name: str, hashes: Floats) -> dict[str, str]:
    if cells.encoder.left_out.get(name) != MANY_CATEGORIES:
        return {}
    rows = np.flatnonzero(np.isin(cells.hashes(name), hashes))
    texts = cells.text(name).gather(rows)
    return dict(sorted(zip((f"{h:.0f}" for h in cells.hashes(name)[rows]), texts, strict=True)))


def describe(dependencies: Sequence[Dependency]) -> list[str]:
    """Such as "code decides name and city", with the fewest determinants that cover them all."""
    decided: dict[str, list[str]] = {}
    for each in dependencies:
        decided.setdefault(each.determinant, []).append(each.dependent)
    told: set[str] = set()
    clauses = []
    for determinant, dependents in sorted(
        decided.items(), key=lambda item: (-len(item[1]), item[0])
    ):
        if fresh := sorted(set(dependents) - told):
            clauses.append(f"{printable(determinant, 60)} decides {listed(fresh, 6)}")
            told |= {*fresh, determinant}
    return clauses
