from __future__ import annotations

from abc import ABC
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import pytest
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats, Floats32, Ints32
from oddrows.errors import InputError
from oddrows.persistence.serialiser import restore_entries, to_entries, to_plain
from oddrows.schema import Allow, Index, Lengths, Range, Shape, require
from tests.restoring import restore


class Colour(StrEnum):
    RED = "red"


class Limits(NamedTuple):
    low: Annotated[Floats, Shape("width")]
    high: Annotated[Floats, Shape("width"), Allow.INFINITY]

    def validate(self):
        require((self.low <= self.high).all(), "low is under high")


class Test(ABC):  # noqa: B024
    __test__ = False


@dataclass(frozen=True)
class Above(Test):
    limit: float


@dataclass(frozen=True)
class Model:
    points: Annotated[Floats32, Shape("points", "columns"), Range(above=0)]
    parents: Annotated[Ints32, Shape("points"), Index("points", low=-1)]
    limits: Annotated[Limits | None, Lengths(width="columns")]
    others: tuple[Limits, ...]
    tests: Mapping[int, Test]
    width: float | Annotated[Floats, Shape(2, ...)]
    colour: Colour
    side: Literal["left", "right"] = "left"
    names: Annotated[frozenset[str], Shape("names")] = frozenset("a")
    cache: dict = field(init=False, default_factory=dict)


def limits(width):
    return Limits(np.zeros(width), np.full(width, np.inf))


def model():
    points, parents = np.ones((3, 2), np.float32), np.array([-1, 0, 2], np.int32)
    others = (limits(1), limits(4))
    return Model(points, parents, limits(2), others, {7: Above(0.5)}, np.eye(2), Colour.RED)


def test_state_comes_back_as_it_was():
    assert repr(restore(Model, to_plain(model()))) == repr(model())


def test_a_file_may_lack_defaults_and_optional_entries():
    plain = to_plain(model())
    del plain["side"], plain["limits"]
    restored = restore(Model, plain)
    assert (restored.side, restored.limits) == ("left", None)


@pytest.mark.parametrize(
    ("change", "claim"),
    [
        ({"points": np.ones(3)}, "points is a 2-D array"),
        ({"points": np.ones((0, 2))}, "points is not empty"),
        ({"points": np.zeros((3, 2))}, "points is above 0"),
        ({"points": np.full((3, 2), np.nan)}, "points has no NaN"),
        ({"points": np.full((3, 2), np.inf)}, "points is finite"),
        ({"points": None}, "points is an array"),
        ({"parents": np.array([0, 1, 3])}, "parents is from -1 to 2"),
        ({"parents": np.array([0, 1, 2**32])}, "parents is an array of int32"),
        ({"parents": np.zeros(3)}, "parents is an array of int32"),
        ({"parents": np.array([0, 1])}, "parents has length 3"),
        ({"limits": to_plain(limits(3))}, "limits.low has length 2"),
        ({"others": [{"low": np.ones(1), "high": np.zeros(1)}]}, "low is under high"),
        ({"tests": [[7, {"$class": "Popen"}]]}, "known class"),
        ({"tests": [[7, {}]]}, "can be saved"),
        ({"tests": [[7]]}, "has 2 items"),
        ({"width": True}, "width is a number"),
        ({"width": 10**400}, "fits 64 bits"),
        ({"colour": "blue"}, "one of"),
        ({"names": []}, "names is not empty"),
        ({"extra": 1}, "holds only the entries"),
    ],
)
def test_each_broken_claim_is_named(change, claim):
    with pytest.raises(InputError, match=claim):
        restore(Model, to_plain(model()) | change)


def test_arrays_reach_kernels_in_native_order():
    swapped = np.asfortranarray(np.arange(6.0).reshape(2, 3).astype(">f8"))
    for annotation in (Floats, NDArray[Any], np.ndarray):
        values = restore(annotation, swapped)
        assert (values.dtype, values.flags.c_contiguous) == (np.float64, True)
        assert (values == swapped).all()
    assert restore(Bools, np.array([2], np.uint8).view(bool)).view(np.uint8) == 1


def test_attributes_are_saved_without_their_underscores():
    plain = to_entries({"_limit": np.float64(2), "names_": [1, 2.0, "3", True]})
    assert set(plain) == {"limit", "names"}
    restored = restore_entries({"_limit": float, "names_": list[float | int | str | bool]}, plain)
    assert repr(restored) == "{'_limit': 2.0, 'names_': [1, 2.0, '3', True]}"


def test_other_objects_are_not_saved():
    with pytest.raises(InputError, match="function is not declared state"):
        to_plain([limits])
