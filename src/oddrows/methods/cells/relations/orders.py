"""Finding pairs of columns of which one is never below the other."""

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.cells.prediction.training import TrainingSample
from oddrows.methods.cells.relations.relation import FEWEST_ROWS, ROWS_SEARCHED, Relation, Term
from oddrows.methods.ordered import nearest_quantile, sorted_quantiles

_FEWEST_PAIRS = 60
_MOST_DATES = 50
_MOST_ORDERS = 100
# Measurements that are equal may differ by this share, as counts cannot.
_MEASURING_ERROR = 1e-3


def find_orders(training: TrainingSample, equations: list[Relation]) -> list[Relation]:
    """The orders that the columns' ranges would often break, and that no other relation implies."""
    values, is_date, found = training.rows.values, training.is_date, {}
    few = values[:, :ROWS_SEARCHED]
    usable = ~training.categorical & [len(distinct) > 5 for distinct, _ in training.runs]
    related = [set(relation.columns) for relation in equations]
    for high in np.flatnonzero(usable).tolist():
        dated = bool(is_date[high])
        others = np.flatnonzero(is_date)[:_MOST_DATES] if dated else training.shortlist(high)
        others = others[usable[others] & (is_date[others] == dated) & (others != high)]
        n_below = (few[high] < few[others]).sum(axis=1)
        by_chance = (np.roll(few[high], 1) < few[others]).sum(axis=1)
        for low in others[(by_chance >= 10) & (10 * n_below <= by_chance)].tolist():
            is_implied = any({low, high} <= c and (len(c) == 2 or not dated) for c in related)
            if not is_implied and (order := _order(values, low, high, dated)):
                found[low, high] = order
    middles = {high for _, high in found}
    return [
        order
        for (low, high), order in found.items()
        if not any((low, middle) in found and (middle, high) in found for middle in middles)
    ][:_MOST_ORDERS]


def _order(values: Floats, low: int, high: int, is_date: bool) -> Relation | None:
    lows, highs = values[low], values[high]
    order = Relation("sequence" if is_date else "order", Term(high), (Term(low),))
    if not is_date and (np.abs(lows - np.rint(lows)) > 0).mean() > 0.1:
        order = order._replace(relative_tolerance=_MEASURING_ERROR)
    order = order.counted(values)
    kept = (lows <= highs) & ((lows != 0) | (highs != 0))
    gaps = np.sort((highs - lows)[kept])
    if len(gaps) < FEWEST_ROWS or (gaps == 0).mean() > 0.97 or order.log_odds < -1:
        return None
    if not (is_date or _is_bounded(lows[kept], highs[kept], order.n_broken)):
        return None
    least, most = sorted_quantiles(gaps, [0.01, 0.99]).tolist()
    return order._replace(gaps=(least, most))


def _is_bounded(lows: Floats, highs: Floats, n_broken: int) -> bool:
    """Whether the gaps crowd up to 0 and stop there. A tail that merely thins out is no rule."""
    pairs = np.unique(lows + 1j * highs)
    if len(pairs) < _FEWEST_PAIRS:
        return False
    gaps = (pairs.imag - pairs.real) / (np.abs(pairs.imag) + np.abs(pairs.real))
    n_near = (gaps <= nearest_quantile(gaps, 0.1) / 3).sum()
    ranks = np.argsort(np.argsort(pairs.imag))
    # The pairs are sorted by their lower value, so this is Spearman's correlation.
    are_alike = np.corrcoef(ranks, np.arange(len(ranks)))[0, 1] > 0.6 or (gaps == 0).mean() > 0.1
    return bool(are_alike and n_near >= max(0.025 * len(gaps), 8 * n_broken, 10))
