"""What each parameter accepts, and one wording for a value that it does not."""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from oddrows.errors import InputError
from oddrows.text import joined


class Rule(NamedTuple):
    """A family of accepted values. A bare string or None among rules accepts itself."""

    description: str
    accepts: Callable[[Any], bool]


Accepted = dict[str, tuple[Rule | str | None, ...]]


def whole(least: int | None = None) -> Rule:
    return Rule(
        "a whole number" + ("" if least is None else f" of at least {least}"),
        lambda value: _is(value, Integral) and (least is None or value >= least),
    )


def number(description: str = "", accepts: Callable[[float], bool] = math.isfinite) -> Rule:
    return Rule(
        f"a number {description}".strip(),
        lambda value: _is(value, Real) and math.isfinite(value) and accepts(value),
    )


def sequence(description: str) -> Rule:
    return Rule(description, lambda value: np.iterable(value) and not isinstance(value, str))


POSITIVE = number("above 0", lambda value: value > 0)
NOT_NEGATIVE = number("of at least 0", lambda value: value >= 0)
SHARE = number("from 0 up to, but not including, 1", lambda value: 0 <= value < 1)
FLAG = Rule("True or False", lambda value: isinstance(value, bool | np.bool_))


def check_parameter(name: str, value: object, *rules: Rule | str | None) -> None:
    for rule in rules:
        if isinstance(rule, Rule):
            if rule.accepts(value):
                return
        elif isinstance(value, type(rule)) and value == rule:
            return
    wanted = joined(
        [rule.description if isinstance(rule, Rule) else repr(rule) for rule in rules], "or"
    )
    raise InputError(f"{name} must be {wanted}, not {value!r}.")


def _is(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)
