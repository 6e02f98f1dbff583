"""Matching the names of columns, and keeping them distinct."""

import re
from collections.abc import Iterable, Sequence

from oddrows.parsing.words import tidy


def name_key(name: str) -> str:
    """What all spellings of one column's name share."""
    return re.sub(r"[\s_]", "", tidy(name).casefold()).removeprefix("'")


def distinct_names(names: Sequence[str], taken: Iterable[str] = ()) -> tuple[str, ...]:
    """Names with x0, x1, ... for blank ones, and _2, _3, ... after those that repeat."""
    used = set(taken)
    reserved = used | set(names)
    last_copy: dict[str, int] = {}
    result = []
    for position, given in enumerate(names):
        # Polars would take * or ^a$ for a pattern that selects columns.
        is_pattern = given == "*" or (given.startswith("^") and given.endswith("$"))
        name = stem = f"{given} " if is_pattern else given or f"x{position}"
        while name in used or (name != given and name in reserved):
            last_copy[stem] = last_copy.get(stem, 1) + 1
            name = f"{stem}_{last_copy[stem]}"
        used.add(name)
        result.append(name)
    return tuple(result)
