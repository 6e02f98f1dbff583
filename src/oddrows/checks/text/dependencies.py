"""One column that decides another, as a code decides a name."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Annotated, NamedTuple, Self

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.checks.named_cells import NamedCells
from oddrows.checks.text.candidates import candidate_pairs
from oddrows.checks.text.covariates import Covariate, fit_covariates
from oddrows.methods.cells.concentration import concentration
from oddrows.methods.dependencies import KeyGroups, fit_groups
from oddrows.methods.grouping import factorise, rows_by_group
from oddrows.methods.ordered import find_sorted
from oddrows.preprocess.left_out import MANY_CATEGORIES
from oddrows.schema import Allow, Range, Shape
from oddrows.text import listed, printable

_FEWEST_CONFIRMING = 10
_MOST_DETERMINANTS = 3  # for one dependent column
_LEAST_COVERED = 0.3  # the share of the rows that must be in the groups that it can judge
# The highest relative error of a dependency, if the dependent has two values and if it has many.
_MOST_ERROR, _MANY = (0.04, 0.2), 30
_MOST_LOG_ODDS = 4.0
_SECOND_ERROR = -20.0  # the log weight of a key that would break another dependency
_MOST_OTHER_KEYS, _SURE_KEY = 200, 0.95  # the keys tried; the probability needed to suggest one


class Dependency(NamedTuple):
    """Values are as `NamedCells.values` gives them, so that identifiers are hashed."""

    determinant: str
    dependent: str
    keys: Annotated[Floats, Shape("groups")]
    #: For each key: the commonest value of the dependent, and its rows.
    usual: Annotated[Floats, Shape("groups")]
    n_usual: Annotated[Ints, Shape("groups"), Range(1)]
    #: The log odds that another value is an error, in a group that had none in training.
    log_odds: Annotated[Floats, Shape("groups")]
    #: The groups that had other values in training, in order, and the log odds in each.
    broken: Annotated[Floats, Shape("broken"), Allow.EMPTY]
    broken_log_odds: Annotated[Floats, Shape("broken")]
    #: The share of the training rows, among those that it could judge, that depart from it.
    rate: Annotated[float, Range(0, 1)]
    #: The log odds that the dependency is exact in clean data, and not a mere tendency.
    exact_log_odds: float
    #: The text of some hashes, to suggest. Only of categories that are too many to be scored.
    texts: dict[str, str]
    #: Kept if the dependent is a number, or no other dependency could say that the key is wrong.
    covariates: tuple[Covariate, ...] = ()

    @classmethod
    def fit_all(cls, cells: NamedCells, wrong: dict[str, Ints]) -> Iterator[Self]:
        """`wrong` has each column's rows that are known to be wrong, and so are left out."""
        fitted = [each for each in cls._fit_pairs(cells, wrong) if not each._has_exemption(cells)]
        pairs = {frozenset(each.names) for each in fitted}
        n_partners = Counter(name for pair in pairs for name in pair)
        for each in fitted:
            if n_partners[each.determinant] > 1 and not cells.is_measured(each.dependent):
                yield each
                continue
            groups = each.groups_of(cells)
            groups[each.departs(groups, cells.values(each.dependent))] = -1
            covariates = fit_covariates(cells, groups, len(each.keys), each.names)
            yield each._replace(covariates=covariates)

    @classmethod
    def _fit_pairs(cls, cells: NamedCells, wrong: dict[str, Ints]) -> Iterator[Self]:
        @cache
        def coded(name: str) -> tuple[Floats, Ints]:
            distinct, codes = factorise(cells.values(name))
            codes[wrong.get(name, [])] = -1
            return distinct, codes

        found: dict[str, list[tuple[float, str, KeyGroups, float]]] = {}
        for determinant, dependent in candidate_pairs(cells, wrong):
            codes = coded(determinant)[1]
            groups, n_keyed = fit_groups(codes, coded(dependent)[1]), int((codes >= 0).sum())
            is_number = cells.is_measured(determinant)
            if groups and is_number and not _is_code(coded(determinant)[0], groups):
                continue
            has_category = not all(map(cells.is_measured, (determinant, dependent)))
            if groups and (exact_log_odds := _exact_log_odds(groups, n_keyed, has_category)) > 0:
                support = exact_log_odds * (groups.n_usual - 1).sum()
                candidate = -support, determinant, groups, exact_log_odds
                found.setdefault(dependent, []).append(candidate)
        for dependent, candidates in found.items():
            for _, determinant, groups, exact_log_odds in sorted(candidates)[:_MOST_DETERMINANTS]:
                keys, usual = coded(determinant)[0][groups.keys], coded(dependent)[0][groups.usual]
                is_broken = groups.n_usual < groups.sizes
                has_majority = 2 * groups.n_usual > groups.sizes
                yield cls(
                    determinant,
                    dependent,
                    keys,
                    usual,
                    groups.n_usual,
                    _joint(groups.new_log_odds, exact_log_odds, has_majority),
                    np.flatnonzero(is_broken).astype(np.float64),
                    _joint(groups.log_odds, exact_log_odds, has_majority)[is_broken],
                    float(1 - groups.n_usual.sum() / groups.sizes.sum()),
                    exact_log_odds,
                    _texts_of(cells, dependent, usual[is_broken]),
                )

    def _has_exemption(self, cells: NamedCells) -> bool:
        """Whether it is arithmetic between two numbers, which one category does in another way."""
        if not (self.rate and all(map(cells.is_measured, self.names))):
            return False
        groups, values = self.groups_of(cells), cells.values(self.dependent)
        departs, is_judged = self.departs(groups, values), (groups >= 0) & (values == values)
        categories = [column for column in cells.encoder.columns if column.is_categorical]
        for column in categories:
            codes = np.nan_to_num(cells.values(column.name), nan=-1).astype(np.intp) + 1
            n_departing, n_rows = (np.bincount(codes, rows)[1:] for rows in (departs, is_judged))
            n_tried = len(categories) * len(column.categories)
            if (concentration(n_departing, n_rows, self.rate, n_tried) > 0).any():
                return True
        return False

    @property
    def names(self) -> tuple[str, str]:
        return self.determinant, self.dependent

    def groups_of(self, cells: NamedCells) -> Ints:
        """Each row's position among `keys`, or -1, in an array that the caller may change."""
        keys = cells.values(self.determinant)
        return cells.cached(("groups", *self.names), lambda: find_sorted(self.keys, keys)).copy()

    def count_departures(self, cells: NamedCells) -> tuple[int, int]:
        """How many rows have a known key and a value, and how many of those depart."""
        if not all(map(cells.has, self.names)):
            return 0, 0
        groups, values = self.groups_of(cells), cells.values(self.dependent)
        is_judged = (groups >= 0) & (values == values)
        return int(is_judged.sum()), int(self.departs(groups, values).sum())

    def departs(self, groups: Ints, values: Floats) -> Bools:
        return (groups >= 0) & (values == values) & (values != self.usual[groups])

    def log_odds_in(self, groups: Ints) -> Floats:
        """The log odds that a departure from each of these groups is an error."""
        places = find_sorted(self.broken, groups.astype(np.float64))
        if_broken = np.append(self.broken_log_odds, 0)[places]
        return np.where(places >= 0, if_broken, self.log_odds[groups])

    def likeliest_keys(
        self, cells: NamedCells, rows: Ints, siblings: Sequence["Dependency"] = ()
    ) -> tuple[Floats, Ints]:
        """For departing rows, going by the covariates: the log odds that the key is the wrong
        cell and not the dependent; and the group that is surely the right one, or -1.

        The right key must also keep `siblings`, the other dependencies of the same determinant.
        """
        log_odds, right = np.zeros(len(rows)), np.full(len(rows), -1)
        if not (self.covariates and len(rows)):
            return log_odds, right
        own = self.groups_of(cells)[rows]
        distinct, codes = factorise(cells.values(self.dependent)[rows])
        for code, at in rows_by_group(codes):
            others = np.flatnonzero(self.usual == distinct[code])
            others = others[np.argsort(-self.n_usual[others], kind="stable")[:_MOST_OTHER_KEYS]]
            if not len(others):
                continue
            log_weights = np.log(self.n_usual[others] / self.n_usual[others].sum())
            for sibling in siblings:
                groups = find_sorted(sibling.keys, self.keys[others])
                departs = sibling.departs(groups, cells.values(sibling.dependent)[rows[at], None])
                log_weights = log_weights + np.where(departs, _SECOND_ERROR, 0)
            for covariate in self.covariates:
                values = cells.values(covariate.name)[rows[at], None]
                gains = covariate.log_density(values, others)
                gains -= covariate.log_density(values, own[at, None])
                log_weights = log_weights + np.nan_to_num(gains)
            log_odds[at] = np.logaddexp.reduce(log_weights, axis=1)
            is_sure = log_weights.max(axis=1) - log_odds[at] > math.log(_SURE_KEY)
            right[at] = np.where(is_sure, others[log_weights.argmax(axis=1)], -1)
        return log_odds, right


def _is_code(distinct: Floats, groups: KeyGroups) -> bool:
    """Whether a numeric column holds codes.

    Those with decimals are measurements, which agree by chance or by rounding. And where ranges of
    a number decide, as quantity does packing, the cell model sees that.
    """
    n_ranges = 1 + np.count_nonzero(np.diff(groups.usual))
    by_range = n_ranges <= 2 * len(np.unique(groups.usual)) and 3 * n_ranges <= len(groups.keys)
    return bool(not by_range and 2 * np.count_nonzero(distinct % 1) < len(distinct))


def _exact_log_odds(groups: KeyGroups, n_rows: int, has_category: bool) -> float:
    """The log odds that a dependency is exact in clean data, and not merely a strong tendency.

    Agreement among many values is harder to come by than among two, so it may be less complete.
    That is not so between two measurements, one of which may simply follow the other.
    """
    n_confirming = (groups.n_usual - 1).sum()
    is_supported = n_confirming >= _FEWEST_CONFIRMING and len(np.unique(groups.usual)) > 1
    if not is_supported or groups.sizes.sum() < _LEAST_COVERED * n_rows:
        return -math.inf
    many = min(math.log(max(groups.effective_values / 2, 1)) / math.log(_MANY / 2), 1)
    most_error = _MOST_ERROR[0] * (_MOST_ERROR[1] / _MOST_ERROR[0]) ** (many * has_category)
    return min(2 * math.log(most_error / max(groups.relative_error, 1e-9)), _MOST_LOG_ODDS)


def _joint(log_odds: Floats, exact_log_odds: float, is_possible: Bools) -> Floats:
    """The log odds that the group has one true value and that the dependency is exact."""
    against = np.logaddexp(np.logaddexp(-log_odds, -exact_log_odds), -log_odds - exact_log_odds)
    return np.where(is_possible, -against, np.minimum(-against, -_MOST_LOG_ODDS))


def _texts_of(cells: NamedCells, name: str, hashes: Floats) -> dict[str, str]:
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
    named: set[str] = set()
    clauses = []
    for determinant in sorted(decided, key=lambda name: (-len(decided[name]), name)):
        if fresh := sorted(set(decided[determinant]) - named):
            clauses.append(f"{printable(determinant, 60)} decides {listed(fresh, 6)}")
            named |= {*fresh, determinant}
    return clauses
