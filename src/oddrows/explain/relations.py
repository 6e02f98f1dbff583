"""Relations among numbers and dates, in words."""

import math
from collections.abc import Sequence

from oddrows.methods.cells.relations.relation import Exemption, Relation, Term
from oddrows.preprocess.columns import Column, Kind
from oddrows.text import duration

_MOST_LISTED = 20


def formula(relation: Relation, columns: Sequence[Column]) -> str:
    """Such as "total = price * quantity" or "shipped is not before ordered"."""
    result = columns[relation.result.column].name
    if relation.is_equation:
        return f"{result} = {right_side(relation, columns)}"
    word = "before" if relation.kind == "sequence" else "below"
    return f"{result} is not {word} {columns[relation.terms[0].column].name}"


def statement(relation: Relation, columns: Sequence[Column]) -> str:
    """The formula with its exemptions, such as "total = net + tax, unless status is Refund"."""
    exempt = " or ".join(_condition(each, columns[each.column]) for each in relation.exemptions)
    return formula(relation, columns) + (exempt and f", unless {exempt}")


def _condition(exemption: Exemption, column: Column) -> str:
    _, low, high = exemption
    if low == high:
        return f"{column.name} is {column.format(low)}"
    side, end = ("least", low) if high == math.inf else ("most", high)
    return f"{column.name} is at {side} {column.format(end)}"


def right_side(relation: Relation, columns: Sequence[Column]) -> str:
    terms = sorted(relation.terms, key=lambda term: term.weight < 0)
    if relation.kind == "product":
        parts = [("/" if t.weight < 0 else "*", _factor(t, columns[t.column].name)) for t in terms]
        if relation.constant != 1 or parts[0][0] == "/":
            parts.insert(0, ("*", f"{relation.constant:.9g}"))
        parts += [("-" if t.weight < 0 else "+", columns[t.column].name) for t in relation.added]
    else:
        is_date = columns[relation.result.column].kind == Kind.DATE
        parts = [
            ("-" if t.weight < 0 else "+", _multiple(t, columns[t.column], is_date)) for t in terms
        ]
        if constant := relation.constant:
            size = duration(abs(constant)) if is_date else f"{abs(constant):.9g}"
            is_first = parts[0][0] == "-" and constant > 0
            parts.insert(0 if is_first else len(parts), ("-" if constant < 0 else "+", size))
    (sign, first), *rest = parts
    return "-" * (sign == "-") + " ".join([first, *(f"{sign} {part}" for sign, part in rest)])


def describe_relations(relations: Sequence[Relation], columns: Sequence[Column]) -> list[str]:
    """A sentence for the summary, if there are any."""
    texts = [statement(each, columns) + _usual_gap(each) for each in relations[:_MOST_LISTED]]
    if len(relations) > _MOST_LISTED:
        texts.append(f"and {len(relations) - _MOST_LISTED:,} more")
    return [f"Relations that nearly every row keeps: {'; '.join(texts)}."] if texts else []


def duration_range(low: float, high: float) -> str:
    """Two numbers of days, in words.

    >>> duration_range(1, 5), duration_range(0.5, 2), duration_range(0, 0.5), duration_range(3, 3)
    ('1 to 5 days', '12 hours to 2 days', '0 to 12 hours', '3 days')
    """
    least, most = ("-" * (end < 0) + duration(abs(end)) for end in (low, high))
    count, unit = least.split()
    has_same_unit = unit.rstrip("s") in most or not low
    return most if least == most else f"{count if has_same_unit else least} to {most}"


def _usual_gap(relation: Relation) -> str:
    is_sequence = relation.kind == "sequence"
    return f" (usually {duration_range(*relation.gaps)} later)" if is_sequence else ""


def _multiple(term: Term, column: Column, adds_to_date: bool) -> str:
    """A number that is added to a date has a time for its weight, as in "delay * 1 hour"."""
    if abs(term.weight) == 1:
        return column.name
    if adds_to_date and column.kind != Kind.DATE:
        return f"{column.name} * {duration(abs(term.weight))}"
    return f"{abs(term.weight):.9g} * {column.name}"


def _factor(term: Term, name: str) -> str:
    if term.rate:
        share = name if abs(term.rate) == 1 else f"{name} / {1 / abs(term.rate):g}"
        name = f"(1 {'+' if term.rate > 0 else '-'} {share})"
    return name if abs(term.weight) == 1 else f"{name}^{abs(term.weight):g}"
