"""Relations among numbers and dates, in words."""

from collections.abc import Sequence

from oddrows.methods.cells.relations.relation import Relation, Term
from oddrows.preprocess.columns import Column, Kind

_SECONDS_IN_A_DAY = 86_400


def formula(relation: Relation, columns: Sequence[Column]) -> str:
    """Such as "total = price * quantity" or "shipped is not before ordered"."""
    result = columns[relation.result.column].name
    if relation.is_equation:
        return f"{result} = {right_side(relation, columns)}"
    word = "before" if relation.kind == "sequence" else "below"
    return f"{result} is not {word} {columns[relation.terms[0].column].name}"


def right_side(relation: Relation, columns: Sequence[Column]) -> str:
    terms = sorted(relation.terms, key=lambda term: term.weight < 0)
    if relation.kind == "product":
        parts = [("/" if t.weight < 0 else "*", _factor(t, columns[t.column].name)) for t in terms]
        if relation.constant != 1 or parts[0][0] == "/":
            parts.insert(0, ("*", f"{relation.constant:.9g}"))
    else:
        parts = [
            ("-" if t.weight < 0 else "+", _multiple(t, columns[t.column].name)) for t in terms
        ]
        if constant := relation.constant:
            is_date = columns[relation.result.column].kind == Kind.DATE
            size = duration(abs(constant)) if is_date else f"{abs(constant):.9g}"
            is_first = parts[0][0] == "-" and constant > 0
            parts.insert(0 if is_first else len(parts), ("-" if constant < 0 else "+", size))
    (sign, first), *rest = parts
    return "-" * (sign == "-") + " ".join([first, *(f"{sign} {part}" for sign, part in rest)])


def describe_relations(relations: Sequence[Relation], columns: Sequence[Column]) -> list[str]:
    """A sentence for the summary, if there are any."""
    texts = []
    for relation in relations:
        text = formula(relation, columns)
        if relation.kind == "sequence":
            least, most = map(duration, relation.gaps)
            least = (
                least.split()[0]
                if least.split()[1].rstrip("s") in most or not relation.gaps[0]
                else least
            )
            text += f" (usually {least} to {most} later)"
        texts.append(text)
    return [f"Relations that nearly every row keeps: {listed_in_full(texts)}."] if texts else []


def listed_in_full(texts: list[str], most: int = 20) -> str:
    return "; ".join(texts[:most]) + (
        f"; and {len(texts) - most:,} more" if len(texts) > most else ""
    )


def duration(days: float) -> str:
    """In the largest unit that fits."""
    for unit, size in (("day", 1), ("hour", 24), ("minute", 1_440), ("second", _SECONDS_IN_A_DAY)):
        if days * size >= 1 - 1e-6 or days == 0 or unit == "second":
            count = f"{days * size:.0f}" if days * size >= 100 else f"{days * size:.3g}"
            break
    return f"{count} {unit}{'' if count == '1' else 's'}"


def _multiple(term: Term, name: str) -> str:
    return name if abs(term.weight) == 1 else f"{abs(term.weight):.9g} * {name}"


def _factor(term: Term, name: str) -> str:
    if term.rate:
        share = name if abs(term.rate) == 1 else f"{name} / {1 / abs(term.rate):g}"
        name = f"(1 {'+' if term.rate > 0 else '-'} {share})"
    return name if abs(term.weight) == 1 else f"{name}^{abs(term.weight):g}"
