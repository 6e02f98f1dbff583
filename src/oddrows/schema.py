"""The annotations with which fitted state declares what a model file must hold.

State is a NamedTuple or a dataclass. Its annotations are all that is needed to save it, check it
and restore it:

>>> from typing import Annotated, NamedTuple
>>> from oddrows.arrays import Floats
>>> class Clusters(NamedTuple):
...     centres: Annotated[Floats, Shape("clusters", "columns")]
...     weights: Annotated[Floats, Shape("clusters"), Range(above=0)]
...     n_iter: Annotated[int, Range(0)] = 0
...
...     def validate(self) -> None:
...         require(abs(self.weights.sum() - 1) < 1e-9, "the weights sum to 1")

A field may be an array, a number, a string, a boolean, an enum, a `Literal`, more such state, or a
union, tuple, list, set or dict of those. A file may lack a field that has a default or can be None.
`validate`, if there is one, checks what involves several fields. docs/model-files.md says more.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from types import EllipsisType
from typing import Any

from oddrows.errors import InputError

#: The annotation of each attribute that an object keeps in a model file.
Saved = Mapping[str, Any]


class Shape:
    """The lengths of an array's axes, or the length of a collection.

    Each is a number; None for any length; or a name, which stands for one length throughout the
    file. A name that is first met inside an item of a collection holds for that item only. A
    last `...` allows any further axes.
    """

    def __init__(self, *lengths: int | str | EllipsisType | None) -> None:
        self.lengths = lengths


class Lengths:
    """Other names for the lengths inside a field, as in `Annotated[Scaler, Lengths(width="x")]`."""

    def __init__(self, **names: str) -> None:
        self.names = names


@dataclass(frozen=True)
class Range:
    """Every number is from `low` to `high`, and greater than `above`."""

    low: float = -math.inf
    high: float = math.inf
    above: float | None = None


@dataclass(frozen=True)
class Index:
    """Every number is a position along a length that an earlier `Shape` named, or down to `low`."""

    length: str
    low: int = 0


class Allow(Enum):
    """Without these, numbers are finite, and a length is at least 1 where it is first named."""

    NAN = "nan"
    INFINITY = "infinity"
    EMPTY = "empty"


def require(holds: object, claim: str) -> None:
    """Refuse a model file unless `claim`, such as "the weights sum to 1", holds."""
    if not holds:
        raise InputError(f"it is not true that {claim}")
