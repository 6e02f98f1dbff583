"""Finding the sums and products that a table keeps."""

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.arithmetic import significant
from oddrows.methods.cells.prediction.linear import MOST_TERMS, fit_robustly
from oddrows.methods.cells.relations.relation import FEWEST_ROWS, ROWS_SEARCHED, Relation, Term
from oddrows.methods.cells.relations.times import with_time_units
from oddrows.methods.cells.scales import spread_of
from oddrows.methods.ordered import nearest_quantile

# The share of rows that may break an equation: more if it is exact, and so cannot be chance.
_MOST_BROKEN, _MOST_BROKEN_IF_EXACT = 0.04, 0.1
# Numbers that were once held in single precision agree only so far.
_SINGLE_PRECISION, _DOUBLE_PRECISION = 3e-7, 1e-12
# Allowances for rounding, from the strictest: in nothing, the result, decimal terms, every term.
_EXACT, _RESULT, _DECIMALS, _EVERYTHING = range(4)


def find_equation(
    values: Floats, column: int, others: Ints, steps: Floats, is_date: Bools
) -> Relation | None:
    """A sum or product of some of `others` that gives `column`, in M x n values.

    `steps` has the step to which each column is rounded: 0 if none, NaN for a category.
    """
    guesses = [_guess_sum(values, column, others), _guess_product(values, column, others)]
    found, numbers = [], np.flatnonzero(steps == steps)
    for guess in filter(None, [*guesses, *(_solved_for_whole(g) for g in guesses if g)]):
        has_dates = bool(is_date[guess.columns].any())
        for simple in _simplest(guess, values, steps, has_dates):
            relation = _with_rare_terms(simple.counted(values), values, numbers)
            if _is_informative(relation, values):
                found.append(_lenient(relation).counted(values))
                break
    fewest = min((relation.n_broken for relation in found), default=0)
    return min((r for r in found if r.n_broken <= 2 * fewest + 2), key=_complexity, default=None)


def _complexity(relation: Relation) -> tuple[float, ...]:
    """A sort key. A calculated column is rounded once, is often a total, and follows its parts."""
    return (
        len(relation.terms),
        sum(term.rounding > 0 for term in relation.terms),
        relation.result.rounding >= 1,
        sum(significant(term.weight, 3) != term.weight for term in relation.terms),
        sum(term.weight < 0 for term in relation.terms),
        -relation.result.column,
    )


def independent(equations: list[Relation]) -> list[Relation]:
    """Those that never derive a column from itself, the most natural first."""
    kept: list[Relation] = []
    for relation in sorted(equations, key=_complexity):
        later = derived_from(kept, relation.result.column)
        is_new = all(set(relation.columns) != set(other.columns) for other in kept)
        if is_new and later.isdisjoint(relation.columns):
            kept.append(relation)
    return sorted(kept, key=lambda relation: relation.result.column)


def derived_from(equations: list[Relation], column: int) -> set[int]:
    """The columns that are calculated from this one, directly or not."""
    found, waiting = set(), [column]
    while waiting:
        source = waiting.pop()
        for relation in equations:
            if source in relation.columns[1:] and relation.result.column not in found:
                found.add(relation.result.column)
                waiting.append(relation.result.column)
    return found


def _guess_sum(values: Floats, column: int, others: Ints) -> Relation | None:
    cells = values[np.append(others, column)]
    weights = _close_fit(cells[:, ~np.isnan(cells).any(axis=0)])
    terms = tuple(Term(j, w) for j, w in zip(others.tolist(), weights, strict=True) if w)
    return Relation("sum", Term(column), terms) if terms else None


def _guess_product(values: Floats, column: int, others: Ints) -> Relation | None:
    """By a fit of logarithms, in which a column of shares may stand as 1 plus or minus itself."""
    rows = np.flatnonzero(np.abs(values[column]) > 0)
    if len(rows) < FEWEST_ROWS:
        return None
    factors = []
    for j in others.tolist():
        present = np.append(values[j, rows[~np.isnan(values[j, rows])]], 0)
        high = nearest_quantile(present, 0.98)
        rate = 1.0 if high < 1 else 0.01
        factors += [Term(j, sign=_usual_sign(present))] if (present != 0).mean() > 0.9 else []
        factors += [Term(j, rate=rate), Term(j, rate=-rate)] if high < 100 else []
    plain = [term for term in factors if not term.rate]
    may_have_rates = plain != factors and len(others) <= MOST_TERMS
    for offered in (plain, factors)[: 1 + may_have_rates]:
        cells = np.abs([term.factor(values) for term in (*offered, Term(column))])
        usable = np.flatnonzero((cells > 0).all(axis=0))[:ROWS_SEARCHED]
        weights = np.array(_close_fit(np.log(cells[:, usable])))
        powers = np.rint(weights)
        terms = [t._replace(weight=p) for t, p in zip(offered, powers.tolist(), strict=True) if p]
        is_whole = terms and (np.abs(weights - powers) < 0.1).all() and np.abs(powers).max() <= 3
        if is_whole and len({term.column for term in terms}) == len(terms):
            return Relation("product", Term(column), tuple(terms), 1.0)
    return None


def _usual_sign(cells: Floats) -> float:
    """1 or -1, if the cells of the other sign are few enough to be errors; otherwise 0."""
    n_positive, n_negative = (cells > 0).sum(), (cells < 0).sum()
    has_both = min(n_positive, n_negative) > 2 + 0.003 * len(cells)
    return 0.0 if has_both else float(np.sign(n_positive - n_negative))


def _close_fit(cells: Floats) -> list[float]:
    """The slopes of the last row on the others; all 0 unless they leave next to nothing."""
    cells, none = cells[:, :ROWS_SEARCHED], [0.0] * (len(cells) - 1)
    if cells.shape[1] < FEWEST_ROWS or not none:
        return none
    ordered = np.sort(cells, axis=1)
    spreads = np.array([spread_of(row) for row in ordered])
    scaled = ((cells - ordered[:, [cells.shape[1] // 2]]) / spreads[:, None]).clip(-1e6, 1e6)
    terms, target = scaled[:-1], scaled[-1]
    fit = fit_robustly(terms, target, np.zeros(terms.shape), np.ones(len(target)))
    residual = nearest_quantile(np.abs(target - fit[0] - (fit[1:, None] * terms).sum(axis=0)), 0.7)
    slopes = (
        np.where(np.abs(fit[1:]) > residual / 2 + 1e-7, fit[1:], 0) * spreads[-1] / spreads[:-1]
    )
    return slopes.tolist() if residual < 0.05 else none


def _simplest(guess: Relation, values: Floats, steps: Floats, has_dates: bool) -> list[Relation]:
    """The guess with the fewest digits, and the least allowance for rounding, that fit as well.

    It is followed by the same with less allowance, since a wide one may only have hidden a fee.
    """
    few = values[:, :ROWS_SEARCHED]

    def first_as_good(options: list[Relation]) -> Relation:
        counts = np.array([option.broken(few).sum() for option in options])
        return options[np.flatnonzero(counts <= 1.1 * counts.min() + 0.001 * few.shape[1])[0]]

    def allowing(relation: Relation, level: int) -> Relation:
        # A date's size is its distance from 1970, and says nothing of its precision.
        tolerance = _DOUBLE_PRECISION if level == _EXACT or has_dates else _SINGLE_PRECISION
        return _with_rounding(relation, steps, level)._replace(relative_tolerance=tolerance)

    elapsed = with_time_units(guess) if has_dates and guess.kind == "sum" else None
    guess = elapsed or guess
    # Whole numbers may have been rounded, but a fitted multiple of them would then fit anything.
    is_plain = guess.kind == "product" or all(abs(abs(t.weight) - 1) < 0.02 for t in guess.terms)
    loosest = _EVERYTHING if is_plain or elapsed else _DECIMALS
    fitted = allowing(_with_constant(guess, few, 12), loosest).counted(few)
    if 2 * fitted.n_broken > fitted.n_rows:
        return []
    rounded = {_with_digits(guess, digits): digits for digits in (9, 6, 4, 3, 2, 1)}
    options = [elapsed] if elapsed else sorted(rounded, key=rounded.__getitem__)
    options += [_with_constant(o, few, digits) for o in options for digits in (1, 2, 3, 4, 6, 9)]
    best = first_as_good([allowing(option, loosest) for option in dict.fromkeys(options)])
    levels = [allowing(best, k) for k in range(loosest + 1)]
    found = []
    while levels:
        found.append(first_as_good(levels))
        levels = levels[: levels.index(found[-1])]
    return found


def _with_rounding(relation: Relation, steps: Floats, level: int) -> Relation:
    def rounded(term: Term, from_level: int) -> Term:
        return term._replace(rounding=float(0.501 * steps[term.column] * (level >= from_level)))

    terms = (rounded(t, _EVERYTHING if steps[t.column] >= 1 else _DECIMALS) for t in relation.terms)
    return relation._replace(result=rounded(relation.result, _RESULT), terms=tuple(terms))


def _with_digits(relation: Relation, digits: int) -> Relation:
    terms = (term._replace(weight=significant(term.weight, digits)) for term in relation.terms)
    return relation._replace(terms=tuple(terms))


def _with_constant(relation: Relation, values: Floats, digits: int) -> Relation:
    result, total = values[relation.result.column], relation.evaluate(values)[0]
    with np.errstate(all="ignore"):
        constants = result - total if relation.kind == "sum" else result / total
    constants = constants[np.isfinite(constants)]
    constant = nearest_quantile(constants, 0.5) if len(constants) else 0
    return relation._replace(constant=significant(constant, digits) or relation.constant)


def _with_rare_terms(relation: Relation, values: Floats, numbers: Ints) -> Relation:
    """Add each column that is mostly 0, and makes up the difference where it is not."""
    while 1 < relation.n_broken < relation.n_rows / 2:
        rows = values[:, np.flatnonzero(relation.broken(values))[:100]]
        total, tolerance = relation.evaluate(rows)
        lacking = rows[relation.result.column] - total
        corrected = np.array(
            [np.abs(lacking - sign * rows[numbers]) <= tolerance for sign in (1, -1)]
        )
        counts = corrected.sum(axis=2) * ~np.isin(numbers, relation.columns)
        side, best = np.unravel_index(counts.argmax(), counts.shape)
        term = Term(int(numbers[best]), 1.0 - 2 * int(side))
        if relation.kind == "sum":
            longer = relation._replace(terms=(*relation.terms, term)).counted(values)
        else:
            longer = relation._replace(added=(*relation.added, term)).counted(values)
        is_better = counts.max() > 1 and longer.n_broken <= relation.n_broken - 2
        if not is_better or longer.n_rows < relation.n_rows / 2:
            break
        relation = longer
    return relation


def _is_informative(relation: Relation, values: Floats) -> bool:
    """Whether nearly all rows keep it, though it is strict, and shifted rows break it."""
    total, tolerance = relation.evaluate(values)
    result = values[relation.result.column]
    n_by_chance = (np.abs(total - np.roll(result, 1)) > tolerance).sum()
    if n_by_chance < FEWEST_ROWS:
        return False
    if not any(term.rounding for term in (relation.result, *relation.terms)):
        return bool(relation.n_broken <= _MOST_BROKEN_IF_EXACT * n_by_chance)
    known = np.isfinite(total + tolerance + result)
    ordered = np.sort(result[known])
    is_strict = known.any() and nearest_quantile(tolerance[known], 0.5) < 0.02 * spread_of(ordered)
    is_kept = relation.n_broken <= _MOST_BROKEN * n_by_chance + 1
    return bool(is_strict and is_kept and not _varies(relation, result - total, tolerance))


def _varies(relation: Relation, errors: Floats, tolerance: Floats) -> bool:
    """Whether the errors are often at both ends of the tolerance, so that they are not rounding.

    Rounding two figures moves a gap of 2.5 days to 2 or 3, but never the same gap to 1 and to 3.
    """
    at_ends = (float(np.mean(sign * errors > 0.99 * tolerance)) for sign in (-1, 1))
    return any(term.rounding for term in relation.terms) and min(at_ends) > _MOST_BROKEN


def _lenient(relation: Relation) -> Relation:
    """Where there is rounding at all, a figure may have been rounded more than once."""
    result, *terms = (
        t._replace(rounding=3 * t.rounding) for t in (relation.result, *relation.terms)
    )
    return relation._replace(result=result, terms=tuple(terms))


def _solved_for_whole(guess: Relation) -> Relation | None:
    """`a = whole - b - c` as `whole = a + b + c`, or the same for a product."""
    added = [term for term in guess.terms if term.weight > 0]
    if len(added) != 1 or len(guess.terms) < 2 or added[0].rate or abs(added[0].weight - 1) > 0.02:
        return None
    parts = (term._replace(weight=-term.weight) for term in guess.terms if term.weight < 0)
    terms = sorted([guess.result, *parts], key=lambda term: (bool(term.rate), term.column))
    return guess._replace(result=Term(added[0].column), terms=tuple(terms))
