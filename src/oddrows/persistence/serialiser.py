"""Declared state to plain data, and back, checked against its annotations.

Kernels check no bounds, so nothing from a file reaches one except through this module.
"""

import dataclasses
import inspect
from collections.abc import Collection, Iterator, Mapping
from enum import Enum, EnumType
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from oddrows.errors import InputError
from oddrows.schema import Allow, Index, Lengths, Range, Saved, Shape, require

_SUBCLASS = "$class"
_SCALARS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_CASTS = {"f": "f", "i": "iu", "u": "iu", "b": "b"}


def to_plain(value: Any) -> Any:
    """State as JSON's types and arrays. A mapping becomes a list of pairs."""
    kind: Any = type(value)
    if _is_record(kind):
        entries = to_entries({name: getattr(value, name) for name in _fields(kind)[0]})
        is_subclass = kind.__bases__ not in ((object,), (tuple,))
        return {_SUBCLASS: kind.__name__} | entries if is_subclass else entries
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, np.ndarray | str | int | float):
        return value
    if isinstance(value, Mapping):
        return [to_plain(pair) for pair in value.items()]
    if isinstance(value, tuple | list | set | frozenset):
        return [to_plain(v) for v in (value if isinstance(value, tuple | list) else sorted(value))]
    raise InputError(f"a {kind.__name__} is not declared state, such as an array or a NamedTuple")


def to_entries(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Plain data for each attribute, under its name without the outer underscores."""
    return {name.strip("_"): to_plain(value) for name, value in attributes.items()}


def restore_entries(saved: Saved, plain: Any) -> dict[str, Any]:
    """The reverse of `to_entries`. Raises `InputError` on a mismatch."""
    return _entries(saved, (), plain, _Place("state", {}, {}))


class _Place(NamedTuple):
    """Where a value stands in the file, and the named lengths that are known there."""

    path: str
    lengths: dict[str, int]
    aliases: dict[str, str]

    def require(self, holds: object, claim: str) -> None:
        require(holds, f"{self.path} {claim}")

    def of_item(self, i: int) -> "_Place":
        return _Place(f"{self.path}[{i}]", dict(self.lengths), self.aliases)

    def alias(self, name: str) -> str:
        return self.aliases.get(name, name)


def _restore(annotation: Any, plain: Any, place: _Place, constraints: tuple[Any, ...] = ()) -> Any:
    kind, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if kind is Annotated:
        for constraint in arguments[1:]:
            if isinstance(constraint, Lengths):
                renamed = {old: place.alias(new) for old, new in constraint.names.items()}
                place = place._replace(aliases=place.aliases | renamed)
        return _restore(arguments[0], plain, place, constraints + arguments[1:])
    if kind in (Union, UnionType):
        return _first_match(arguments, plain, place, constraints)
    if kind in _SCALARS:
        is_right = type(plain) is kind or (kind is float and type(plain) is int)
        place.require(is_right, f"is {_SCALARS[kind]}")
        if kind in (int, float):
            place.require(isinstance(plain, float) or -(2**63) <= plain < 2**64, "fits 64 bits")
            _check_numbers(np.array(plain), place, constraints)
        return kind(plain)
    if kind is np.ndarray or kind is NDArray:
        return _array(arguments, plain, place, constraints)
    if kind is Literal or isinstance(kind, EnumType):
        choices = arguments if kind is Literal else tuple(annotation)
        names = [to_plain(choice) for choice in choices]
        place.require(not isinstance(plain, np.ndarray) and plain in names, f"is one of {names}")
        return choices[names.index(plain)]
    if arguments and issubclass(kind, Collection):
        return _collection(kind, arguments, plain, place, constraints)
    return _record(kind, plain, place)


def _first_match(
    choices: tuple[Any, ...], plain: Any, place: _Place, constraints: tuple[Any, ...]
) -> Any:
    if plain is None and NoneType in choices:
        return None
    refusals = []
    # A float takes a whole number too, so an int has the first try.
    for choice in sorted((c for c in choices if c is not NoneType), key=lambda c: c is not int):
        trial = place._replace(lengths=dict(place.lengths))
        try:
            value = _restore(choice, plain, trial, constraints)
        except InputError as refusal:
            refusals.append(str(refusal))
        else:
            place.lengths.update(trial.lengths)
            return value
    raise InputError(", and ".join(refusals))


def _collection(
    kind: type, arguments: tuple[Any, ...], plain: Any, place: _Place, constraints: tuple[Any, ...]
) -> Any:
    place.require(isinstance(plain, list), "is a list")
    _check_shape((len(plain),), place, constraints)
    constraints = tuple(each for each in constraints if not isinstance(each, Shape))
    if kind is tuple and arguments[-1] is not ...:
        place.require(len(plain) == len(arguments), f"has {len(arguments)} items")
        return tuple(
            _restore(a, v, place, constraints) for a, v in zip(arguments, plain, strict=True)
        )
    is_mapping = issubclass(kind, Mapping)
    item = tuple[arguments] if is_mapping else arguments[0]  # type: ignore[valid-type]
    items = [_restore(item, v, place.of_item(i), constraints) for i, v in enumerate(plain)]
    return (dict if is_mapping else tuple if inspect.isabstract(kind) else kind)(items)


def _record(kind: type, plain: Any, place: _Place) -> Any:
    if isinstance(plain, dict) and _SUBCLASS in plain:
        # Only classes that are already imported can be named.
        plain, known = dict(plain), {c.__name__: c for c in _descendants(kind)}
        name = str(plain.pop(_SUBCLASS))
        place.require(name in known, f"is of a known class, as {name!r} is not")
        kind = known[name]
    place.require(_is_record(kind), "is declared as something that can be saved")
    record = kind(**_entries(*_fields(kind), plain, place))
    if hasattr(record, "validate"):
        record.validate()
    return record


def _entries(saved: Saved, defaults: Collection[str], plain: Any, place: _Place) -> dict[str, Any]:
    names = {name.strip("_"): name for name in saved}
    place.require(len(names) == len(saved), "has names that differ by more than underscores")
    is_known = isinstance(plain, dict) and plain.keys() <= names.keys()
    place.require(is_known, f"holds only the entries {', '.join(names)}")
    return {
        name: _restore(saved[name], plain.get(entry), place._replace(path=f"{place.path}.{entry}"))
        for entry, name in names.items()
        if entry in plain or name not in defaults
    }


def _array(
    arguments: tuple[Any, ...], plain: Any, place: _Place, constraints: tuple[Any, ...]
) -> Any:
    place.require(isinstance(plain, np.ndarray) and plain.dtype.kind in _CASTS, "is an array")
    scalar = (get_args(arguments[-1]) or arguments)[-1] if arguments else Any
    dtype = plain.dtype.newbyteorder("=") if scalar is Any else np.dtype(scalar)
    place.require(plain.dtype.kind in _CASTS[dtype.kind], f"is an array of {dtype}")
    _check_shape(plain.shape, place, constraints)
    if dtype.kind == "b":
        return np.asarray(plain.view(np.uint8) != 0, order="C")
    values = np.require(plain, dtype, requirements=["C", "A", "W"])
    place.require(dtype.kind == "f" or (values == plain).all(), f"is an array of {dtype}")
    _check_numbers(values, place, constraints)
    return values


def _check_shape(found: tuple[int, ...], place: _Place, constraints: tuple[Any, ...]) -> None:
    for lengths in (each.lengths for each in constraints if isinstance(each, Shape)):
        if lengths[-1:] == (...,):
            lengths = lengths[:-1] + (None,) * (len(found) - len(lengths) + 1)
        place.require(len(found) == len(lengths), f"is a {len(lengths)}-D array")
        for axis, (wanted, size) in enumerate(zip(lengths, found, strict=True)):
            if isinstance(wanted, str):
                name = place.alias(wanted)
                may_be_empty = name in place.lengths or Allow.EMPTY in constraints
                place.require(size or may_be_empty, "is not empty")
                wanted = place.lengths.setdefault(name, size)
            place.require(wanted in (None, size), f"has length {wanted} along axis {axis}")


def _check_numbers(values: NDArray[Any], place: _Place, constraints: tuple[Any, ...]) -> None:
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        place.require(Allow.NAN in constraints or not np.isnan(values).any(), "has no NaN")
        place.require(Allow.INFINITY in constraints or not np.isinf(values).any(), "is finite")
    for constraint in constraints:
        if isinstance(constraint, Index):
            constraint = Range(constraint.low, place.lengths[place.alias(constraint.length)] - 1)
        if isinstance(constraint, Range):
            is_outside = (values < constraint.low) | (values > constraint.high)
            place.require(not is_outside.any(), f"is from {constraint.low} to {constraint.high}")
            if (above := constraint.above) is not None:
                place.require(not (values <= above).any(), f"is above {above}")


def _is_record(kind: type) -> bool:
    return dataclasses.is_dataclass(kind) or hasattr(kind, "_field_defaults")


@cache
def _fields(kind: type) -> tuple[Saved, frozenset[str]]:
    """The annotation of each argument of a record's constructor, and which have defaults."""
    hints = get_type_hints(kind, include_extras=True)
    parameters = inspect.signature(kind).parameters
    defaults = frozenset(name for name, p in parameters.items() if p.default is not p.empty)
    return {name: hints[name] for name in parameters}, defaults


def _descendants(kind: Any) -> Iterator[type]:
    yield kind
    for subclass in kind.__subclasses__():
        yield from _descendants(subclass)
