"""Finding the relations that a table keeps."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.methods.cells.forecast.linear import fit_robustly
from oddrows.methods.cells.forecast.training import Training
from oddrows.methods.cells.records import quantile, quantiles
from oddrows.methods.cells.relations import Relation, Term
from oddrows.methods.cells.scales import spread_of

_FEWEST_ROWS = 15
_MOST_BROKEN = 0.1
_ROWS_SEARCHED = 1_000
_MOST_ORDERS = 100


def find_equation(training: Training, column: int, others: Ints, steps: Floats) -> Relation | None:
    """A sum or product of some of `others` that gives `column`, up to rounding to `steps`."""
    values = training.rows.values
    found = []
    for guess in (_guess_sum(values, column, others), _guess_product(values, column, others)):
        if guess is not None:
            relation = _simplest(guess, values, steps)
            if relation.kind == "sum":
                relation = _with_rare_terms(relation, values, np.flatnonzero(~training.categorical))
            if _is_telling(relation, values):
                found.append(relation)
    return min(found, key=lambda r: (r.n_broken, len(r.terms)), default=None)


def independent(equations: list[Relation]) -> list[Relation]:
    """Those that derive each column at most once, and never from itself; the most natural first."""

    def awkwardness(relation: Relation) -> tuple[float, ...]:
        return (
            len(relation.terms),
            sum(term.rounding > 0 for term in relation.terms),
            relation.result.rounding >= 0.5,
            sum(term.weight < 0 for term in relation.terms) * (relation.result.rounding == 0),
            -relation.result.column,
        )

    kept: list[Relation] = []
    for relation in sorted(equations, key=awkwardness):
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
    if (fit := _fit(cells[:, ~np.isnan(cells).any(axis=0)])) is None:
        return None
    terms = tuple(Term(int(j), float(w)) for j, w in zip(others, fit, strict=True) if w)
    return Relation("sum", Term(column), terms) if terms else None


def _guess_product(values: Floats, column: int, others: Ints) -> Relation | None:
    factors = [Term(j) for j in others.tolist()]
    for j in others.tolist():
        high = quantile(np.nan_to_num(values[j, :_ROWS_SEARCHED]), 0.98)
        rate = 1.0 if high < 1 else 0.01
        factors += [Term(j, rate=rate), Term(j, rate=-rate)] if high < 100 else []
    cells = np.array([term.factor(values) for term in (*factors, Term(column))])
    usable = (cells <= 0).mean(axis=1) < 0.5
    usable[: len(others)] &= [
        not any(t.rate and t.column == j for t in factors) or (values[j] == 0).mean() < 0.1
        for j in others
    ] | ((cells[: len(others)] == 0) <= (cells[-1] == 0)).all(axis=1)
    if not usable[-1]:
        return None
    cells = cells[usable]
    if (fit := _fit(np.log(cells[:, (cells > 0).all(axis=0)]))) is None:
        return None
    factors = [term for term, used in zip(factors, usable[:-1], strict=True) if used]
    terms = [t._replace(weight=float(round(w))) for t, w in zip(factors, fit, strict=True)]
    terms = [term for term in terms if 0 < abs(term.weight) <= 3]
    is_sound = terms and len({term.column for term in terms}) == len(terms)
    return Relation("product", Term(column), tuple(terms), 1.0) if is_sound else None


def _fit(cells: Floats) -> Floats | None:
    """The slopes of the last row on the others, if they leave next to nothing unexplained."""
    cells = cells[:, :_ROWS_SEARCHED]
    if cells.shape[1] < _FEWEST_ROWS or len(cells) < 2:
        return None
    ordered = np.sort(cells, axis=1)
    spreads = np.array([spread_of(row) for row in ordered])
    scaled = ((cells - ordered[:, [cells.shape[1] // 2]]) / spreads[:, None]).clip(-1e6, 1e6)
    terms, ones = scaled[:-1], np.ones(cells.shape[1])
    fit = fit_robustly(terms, scaled[-1], np.zeros(terms.shape), ones)
    misses = np.abs(scaled[-1] - fit[0] - (fit[1:, None] * terms).sum(axis=0))
    if (size := quantile(misses, 0.7)) > 0.05:
        return None
    return np.where(np.abs(fit[1:]) > size / 2 + 1e-7, fit[1:], 0) * spreads[-1] / spreads[:-1]


def _simplest(guess: Relation, values: Floats, steps: Floats) -> Relation:
    """The guess with the fewest digits, and the least allowance for rounding, that fit as well."""
    few = values[:, :_ROWS_SEARCHED]

    def allowing(relation: Relation, level: int) -> Relation:
        def rounded(term: Term, least_level: int) -> Term:
            return term._replace(
                rounding=0.501 * steps[term.column] * (level >= least_level) + 1e-300 * (level > 0)
            )

        terms = tuple(rounded(t, 2 + (steps[t.column] >= 1)) for t in relation.terms)
        terms = tuple(t._replace(rounding=t.rounding * (t.rounding > 1e-200)) for t in terms)
        return relation._replace(result=rounded(relation.result, 1), terms=terms)

    def first_as_good(options: list[Relation]) -> Relation:
        counts = np.array([option.broken(few).sum() for option in options])
        return options[np.flatnonzero(counts <= 1.1 * counts.min() + 0.001 * few.shape[1])[0]]

    best = first_as_good([allowing(option, 3) for option in _roundings(guess, few)])
    return _counted(first_as_good([allowing(best, level) for level in range(4)]), values)


def _roundings(guess: Relation, values: Floats) -> Iterator[Relation]:
    """The guess with no constant, then with one; each with ever more significant digits."""
    result, is_sum = values[guess.result.column], guess.kind == "sum"
    with_constant = []
    for digits in (1, 2, 3, 4, 6, 9):
        terms = tuple(t._replace(weight=float(f"{t.weight:.{digits}g}")) for t in guess.terms)
        option = guess._replace(terms=terms)
        if option != guess or not with_constant:
            yield option
        with np.errstate(all="ignore"):
            total = option.evaluate(values)[0]
            constants = result - total if is_sum else result / total
        constants = constants[np.isfinite(constants)]
        if len(constants) and (constant := quantile(constants, 0.5)):
            kept = (digits, 9) if is_sum else (digits,)
            with_constant += [option._replace(constant=float(f"{constant:.{k}g}")) for k in kept]
    yield from with_constant


def _with_rare_terms(relation: Relation, values: Floats, numbers: Ints) -> Relation:
    """Add each column that is mostly 0, and makes up the difference where it is not."""
    while 1 < relation.n_broken < relation.n_rows / 2:
        total, slack = relation.evaluate(values)
        rows = np.flatnonzero(relation.broken(values))[:100]
        lacking, cells = (values[relation.result.column] - total)[rows], values[:, rows][numbers]
        mended = np.array([np.abs(lacking - s * cells) <= slack[rows] for s in (1, -1)]).sum(axis=2)
        mended[:, np.isin(numbers, relation.columns)] = 0
        side, best = np.unravel_index(mended.argmax(), mended.shape)
        term = Term(int(numbers[best]), 1.0 - 2 * int(side))
        longer = _counted(relation._replace(terms=(*relation.terms, term)), values)
        if (
            mended.max() < 2
            or longer.n_broken > relation.n_broken - 2
            or longer.n_rows < relation.n_rows / 2
        ):
            break
        relation = longer
    return relation


def _counted(relation: Relation, values: Floats) -> Relation:
    kept, broken = (int(rows.sum()) for rows in relation.status(values))
    return relation._replace(n_rows=max(kept + broken, 1), n_broken=broken)


def _is_telling(relation: Relation, values: Floats) -> bool:
    """Whether nearly all rows keep it, though few would with another row's result."""
    shifted = values[relation.columns]
    shifted[0] = np.roll(shifted[0], 1)
    local = relation._replace(
        result=relation.result._replace(column=0),
        terms=tuple(term._replace(column=1 + k) for k, term in enumerate(relation.terms)),
    )
    kept, broken = (rows.sum() for rows in local.status(shifted))
    strict = relation.result.rounding == 0 or kept < 0.1 * broken
    return strict and broken >= _FEWEST_ROWS and relation.n_broken <= _MOST_BROKEN * broken


def find_orders(training: Training, is_date: Bools, equations: list[Relation]) -> list[Relation]:
    """Pairs of which one is never below the other, though their ranges would often allow it."""
    values, found = training.rows.values, {}
    few = values[:, :_ROWS_SEARCHED]
    usable = ~training.categorical & [len(distinct) > 5 for distinct, _ in training.runs]
    in_equations = [set(relation.columns) for relation in equations]
    for high in np.flatnonzero(usable).tolist():
        others = np.flatnonzero(is_date)[:50] if is_date[high] else training.shortlist(high)
        others = others[usable[others] & (is_date[others] == is_date[high]) & (others != high)]
        below = (few[high] < few[others]).sum(axis=1)
        by_chance = (np.roll(few[high], 1) < few[others]).sum(axis=1)
        for low in others[(by_chance >= 10) & (below <= _MOST_BROKEN * by_chance)].tolist():
            is_implied = not is_date[high] and any({low, high} <= c for c in in_equations)
            is_fixed = {low, high} in in_equations
            if not (is_implied or is_fixed) and (order := _order(values, low, high, is_date[high])):
                found[low, high] = order
    highs = {high for _, high in found}
    direct = [
        order
        for (low, high), order in found.items()
        if not any((low, middle) in found and (middle, high) in found for middle in highs)
    ]
    return direct[:_MOST_ORDERS]


def _order(values: Floats, low: int, high: int, is_date: bool) -> Relation | None:
    order = _counted(Relation("sequence" if is_date else "order", Term(high), (Term(low),)), values)
    gaps = values[high] - values[low]
    gaps = gaps[(gaps >= 0) & ((values[high] != 0) | (values[low] != 0))]
    if len(gaps) < _FEWEST_ROWS or (gaps == 0).mean() > 0.97 or order.log_odds < -1:
        return None
    if not is_date:
        # Gaps must crowd up to 0 and stop there. A tail that merely thins out is no rule.
        sizes = np.abs(values[high]) + np.abs(values[low])
        ratios = (values[high] - values[low])[sizes > 0] / sizes[sizes > 0]
        pairs = (values[low] + np.pi * values[high])[sizes > 0]
        ratios = (
            ratios[np.unique(pairs, return_index=True)[1]]
            if len(np.unique(pairs)) > 60
            else ratios[:0]
        )
        if len(ratios := ratios[ratios >= 0]) < _FEWEST_ROWS:
            return None
        edge = quantile(ratios, 0.1)
        n_near = (ratios <= edge / 3).sum()
        if n_near < max(0.025 * len(ratios), 8 * order.n_broken, 12):
            return None
    least, most = quantiles(np.sort(gaps), [0.01, 0.99]).tolist()
    return order._replace(gaps=(least, most))
