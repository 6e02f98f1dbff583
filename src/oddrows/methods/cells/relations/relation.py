"""One relation, and the rows that keep or break it."""

from __future__ import annotations

from typing import Annotated, Literal, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats
from oddrows.schema import Allow, Index, Range, require

#: A relation is sought in so many rows, and must apply to at least so many.
ROWS_SEARCHED, FEWEST_ROWS = 1_000, 15
# Where this share of rows breaks a relation, a break is as likely to be meant as not.
_EVEN_ODDS_SHARES = {"sum": 0.025, "product": 0.025, "order": 0.003, "sequence": 0.02}


# Rows that are taken to keep a relation beforehand, so that a small table can still be judged.
_PRIOR_ROWS = 100


class Term(NamedTuple):
    """A column's part in a relation."""

    column: Annotated[int, Index("cell columns")]
    #: Its coefficient in a sum, or its exponent in a product.
    weight: float = 1.0
    #: How far rounding may have moved its values.
    rounding: Annotated[float, Range(0)] = 0.0
    #: In a product, the factor is 1 + rate x value unless this is 0, as for a discount.
    rate: float = 0.0
    #: In a product, the sign of nearly all of its values; 0 if they have both.
    sign: Annotated[float, Range(-1, 1)] = 0.0

    def factor(self, values: Floats) -> Floats:
        cells = values[self.column]
        return 1 + self.rate * cells if self.rate else cells

    def root(self, powers: Floats, values: Floats) -> Floats:
        """The factors that have these powers. An even root has the usual sign, or the cell's."""
        if self.weight % 2 == 1:
            return np.sign(powers) * np.abs(powers) ** (1 / self.weight)
        signs = self.sign or np.where(self.factor(values) < 0, -1, 1)
        return (signs if self.weight % 2 == 0 else 1) * powers ** (1 / self.weight)


class Exemption(NamedTuple):
    """A relation does not apply where this column is from `low` to `high`."""

    column: Annotated[int, Index("cell columns")]
    low: Annotated[float, Allow.INFINITY]
    high: Annotated[float, Allow.INFINITY]

    def holds(self, values: Floats) -> Bools:
        return (values[self.column] >= self.low) & (values[self.column] <= self.high)


class Relation(NamedTuple):
    """`result` is `constant` plus a weighted sum of `terms`, or `constant` times their product.

    In an "order" of numbers or a "sequence" of dates, it is at least its one term. Methods take
    M x n values, which is the transpose of a table.

    >>> total = Relation("sum", Term(2), (Term(0), Term(1)))
    >>> total.broken(np.array([[1.0, 2, 3], [1, 2, 4], [1, np.nan, 4]]).T)
    array([False,  True, False])
    """

    kind: Literal["sum", "product", "order", "sequence"]
    result: Term
    terms: tuple[Term, ...]
    constant: float = 0.0
    #: The relative error of the arithmetic.
    relative_tolerance: Annotated[float, Range(0)] = 0.0
    #: Of the training sample, the rows to which it applies, and those of them that break it.
    n_rows: Annotated[int, Range(1)] = 1
    n_broken: Annotated[int, Range(0)] = 0
    #: For an order or sequence, the range of nearly all gaps.
    gaps: tuple[float, float] = (0.0, 0.0)
    #: Terms that are added to a product, as a fee is.
    added: tuple[Term, ...] = ()
    exemptions: tuple[Exemption, ...] = ()

    def validate(self) -> None:
        require(self.terms and all(t.weight for t in self.all_terms), "a relation has terms")

    @property
    def all_terms(self) -> tuple[Term, ...]:
        return self.terms + self.added

    @property
    def columns(self) -> list[int]:
        return [self.result.column, *(term.column for term in self.all_terms)]

    @property
    def is_equation(self) -> bool:
        return self.kind in ("sum", "product")

    @property
    def log_odds(self) -> float:
        """The log odds that a row which breaks it is wrong. They fall as more rows break it."""
        share = (max(self.n_broken - 1, 0) + 0.3) / (self.n_rows + _PRIOR_ROWS)
        return 1.5 * float(np.log(_EVEN_ODDS_SHARES[self.kind] / share))

    def evaluate(self, values: Floats) -> tuple[Floats, Floats]:
        """What the terms give for the result, NaN if they cannot; and the tolerance."""
        with np.errstate(all="ignore"):
            total, tolerance = (self._product if self.kind == "product" else self._sum)(values)
        total = total + self._added(values)
        applies = np.isfinite(total) & ~self.is_exempt(values)
        return np.where(applies, total, np.nan), tolerance + self.result.rounding

    def is_exempt(self, values: Floats) -> Bools:
        """The rows that an exemption covers, or might cover since its cell is missing."""
        is_exempt = np.zeros(values.shape[1], bool)
        for exemption in self.exemptions:
            is_exempt |= exemption.holds(values) | np.isnan(values[exemption.column])
        return is_exempt

    def is_reduced(self, values: Floats) -> Bools:
        """The exempt rows whose result is no larger than the terms give, as a refund's is not."""
        if not (is_exempt := self.is_exempt(values)).any():
            return is_exempt
        total, tolerance = self._replace(exemptions=()).evaluate(values)
        return is_exempt & (np.abs(values[self.result.column]) <= np.abs(total) + tolerance)

    def _added(self, values: Floats) -> Floats | float:
        return sum(term.weight * values[term.column] for term in self.added)

    def _sum(self, values: Floats) -> tuple[Floats, Floats]:
        parts = np.array([term.weight * values[term.column] for term in self.terms])
        rounding = sum(abs(term.weight) * term.rounding for term in self.terms)
        tolerance = rounding + self.relative_tolerance * np.abs(parts).sum(axis=0)
        return parts.sum(axis=0) + self.constant, tolerance

    def _product(self, values: Floats) -> tuple[Floats, Floats]:
        total = largest = np.full(values.shape[1], self.constant)
        for term in self.terms:
            factor, rounding = term.factor(values), term.rounding * abs(term.rate or 1)
            total = total * factor**term.weight
            widest = np.maximum(np.abs(factor) + np.sign(term.weight) * rounding, 0)
            largest = largest * widest**term.weight
        return total, np.abs(largest) - np.abs(total) + self.relative_tolerance * np.abs(total)

    def status(self, values: Floats) -> tuple[Bools, Bools]:
        """Which rows keep it, and which break it. A row that lacks a cell of it does neither."""
        total, tolerance = self.evaluate(values)
        excess = total - values[self.result.column]
        excess = np.abs(excess) if self.is_equation else excess
        return excess <= tolerance, excess > tolerance

    def broken(self, values: Floats) -> Bools:
        return self.status(values)[1]

    def suits_dates(self, is_date: Bools) -> bool:
        """Whether it holds whichever day the calendar starts on."""
        dated = [-term.weight for term in self.all_terms if is_date[term.column]]
        dated += [1.0] if is_date[self.result.column] else []
        return not dated or (self.kind != "product" and abs(sum(dated)) < 1e-9)

    def counted(self, values: Floats) -> Relation:
        """With `n_rows` and `n_broken` for these rows."""
        n_kept, n_broken = (int(rows.sum()) for rows in self.status(values))
        return self._replace(n_rows=max(n_kept + n_broken, 1), n_broken=n_broken)

    def solve(self, values: Floats, column: int) -> tuple[Floats, Floats]:
        """The value of `column` that would keep an equation, NaN if none, and its own tolerance."""
        total, tolerance = self.evaluate(values)
        if column == self.result.column:
            return total, tolerance
        term = next(term for term in self.all_terms if term.column == column)
        if term in self.added:
            return values[column] + (values[self.result.column] - total) / term.weight, tolerance
        others = self._replace(terms=tuple(t for t in self.terms if t is not term))
        result = values[self.result.column] - self._added(values)
        with np.errstate(all="ignore"):
            if self.kind == "sum":
                rest = others._sum(values)[0] if others.terms else self.constant
                return (result - rest) / term.weight, tolerance / abs(term.weight)
            rest, rest_tolerance = others._product(values)
            factor = term.root(result / rest, values)
            error = self.result.rounding / np.abs(result) + rest_tolerance / np.abs(rest)
            solved = (factor - 1) / term.rate if term.rate else factor
            tolerance = np.nan_to_num(np.abs(factor * error / (term.rate or 1)), posinf=0)
        return np.where(np.isfinite(solved), solved, np.nan), tolerance
