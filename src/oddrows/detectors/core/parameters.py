"""What each parameter accepts, and one wording for a value that it does not."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from oddrows.errors import InputError
from oddrows.text import joined


class Constraint(NamedTuple):
    """A family of accepted values. A bare string or None among constraints accepts itself."""

    description: str
    accepts: Callable[[Any], bool]


Accepted = dict[str, tuple[Constraint | str | None, ...]]


def whole(least: int | None = None) -> Constraint:
    return Constraint(
        "a whole number" + ("" if least is None else f" of at least {least}"),
        lambda value: _is(value, Integral) and (least is None or value >= least),
    )


def number(description: str = "", accepts: Callable[[float], bool] = math.isfinite) -> Constraint:
    return Constraint(
        f"a number {description}".strip(),
        lambda value: _is(value, Real) and math.isfinite(value) and accepts(value),
    )


def sequence(description: str) -> Constraint:
    return Constraint(description, lambda value: np.iterable(value) and not isinstance(value, str))


COLUMN_NAME = Constraint("a column's name", lambda value: isinstance(value, str))
COLUMNS = sequence("a list of columns")
POSITIVE = number("above 0", lambda value: value > 0)
NOT_NEGATIVE = number("of at least 0", lambda value: value >= 0)
SHARE = number("from 0 up to, but not including, 1", lambda value: 0 <= value < 1)
FLAG = Constraint("True or False", lambda value: isinstance(value, bool | np.bool_))


def check_parameter(name: str, value: object, *constraints: Constraint | str | None) -> None:
    for constraint in constraints:
        if isinstance(constraint, Constraint):
            if constraint.accepts(value):
                return
        elif isinstance(value, type(constraint)) and value == constraint:
            return
    choices = [c.description if isinstance(c, Constraint) else repr(c) for c in constraints]
    wanted = joined(choices, "or")
    raise InputError(f"{name} must be {wanted}, not {value!r}.")


def _is(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)
