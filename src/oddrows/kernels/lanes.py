"""Sixteen floats as one value, for loops whose sums must stay in vector registers.

These are LLVM's portable vectors, which it maps to whatever the processor has: one AVX-512
register, two of AVX2 or four of NEON. They hold float32 or float64, as the array that they were
loaded from does. `+`, `-` and `*` work lane by lane, and a scalar on the right is repeated
in every lane. A comparison gives an integer with one bit for each lane.

Numba's low-level extension API promises less stability than the rest, so pyproject.toml bounds
Numba and llvmlite, and tests/kernels/test_lanes.py runs every operation here.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

from oddrows.kernels.jit import subroutine

LANES = 16
_CACHE_LINE = 64
#: A value of `_LanesType`, which exists only in compiled code.
Lanes = Any


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """An array that starts on a cache line. A vector that spans two takes twice as long to load."""
    size = math.prod(shape)
    cells = np.empty(size + LANES, dtype)
    skip = -cells.ctypes.data % _CACHE_LINE // cells.itemsize
    return cells[skip : skip + size].reshape(shape)


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, LANES))


def _row_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    table_type, row_type = signature.args[:2]
    table = context.make_array(table_type)(context, builder, args[0])
    row = context.cast(builder, args[1], row_type, types.intp)
    address = builder.gep(table.data, [builder.mul(row, row.type(LANES))])
    return builder.bitcast(address, ir.VectorType(table.data.type.pointee, LANES).as_pointer())


@intrinsic
def load(_: Any, table: Any, row: Any) -> Any:
    """One row of a C-ordered array, taken as a table that has `LANES` columns."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_row_address(context, builder, signature, args), align=4)

    return _LanesType(table.dtype)(table, row), generate


@intrinsic
def store(_: Any, table: Any, row: Any, values: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _row_address(context, builder, signature, args), align=4)

    return types.void(table, row, _LanesType(table.dtype)), generate


@intrinsic
def prefetch(_: Any, array: Any, cell: Any) -> Any:
    """Start to fetch a cell, counted in C order, into the cache. It may lie past the end."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), ir.IntType(8).as_pointer())
        for_reading, into_second_level, as_data = map(ir.IntType(32), (0, 2, 1))
        operands = [address, for_reading, into_second_level, as_data]
        _call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), operands)

    return types.void(array, types.intp), generate


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    if kind == wanted:
        return value
    scalar = context.cast(builder, value, kind, wanted.dtype)
    blank = context.get_value_type(wanted)(ir.Undefined)
    first = builder.insert_element(blank, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), LANES)(None))


def _lanewise(emit: Callable[..., Any], result: Any = None) -> Any:
    """A compiled function of lanes and a second operand, from the instructions that it emits."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wanted, kind = signature.args
        return emit(builder, args[0], _as_lanes(context, builder, args[1], kind, wanted))

    return intrinsic(lambda _, left, right: ((result or left)(left, right), generate))


def _call(builder: Any, name: str, value: Any) -> Any:
    full_name = f"llvm.{name}.v{LANES}{value.type.element.intrinsic_name}"
    return _call_llvm(builder, full_name, value.type, [value])


def _call_llvm(builder: Any, name: str, result: Any, operands: list[Any]) -> Any:
    try:
        function = builder.module.get_global(name)
    except KeyError:
        kind = ir.FunctionType(result, [operand.type for operand in operands])
        function = ir.Function(builder.module, kind, name)
    return builder.call(function, operands)


def _pick(comparison: str) -> Any:
    return _lanewise(lambda b, x, y: b.select(b.fcmp_ordered(comparison, x, y), x, y))


def _bits(builder: Any, truths: Any) -> Any:
    return builder.zext(builder.bitcast(truths, ir.IntType(LANES)), ir.IntType(64))


def _define(symbol: Any, operation: Any) -> None:
    @overload(symbol)
    def choose(left, right):  # type: ignore[no-untyped-def]
        return (lambda left, right: operation(left, right)) if type(left) is _LanesType else None


minimum, maximum = _pick("<"), _pick(">")
#: `filled(like, x)` has x in every lane.
filled = _lanewise(lambda b, _, y: y)
#: `at_most(x, y)` has a bit set for each lane in which x <= y.
at_most = _lanewise(lambda b, x, y: _bits(b, b.fcmp_ordered("<=", x, y)), types.int64)
#: `one_if_at_most(x, y)` is 1 in each lane in which x <= y, and 0 in the others.
one_if_at_most = _lanewise(lambda b, x, y: b.uitofp(b.fcmp_ordered("<=", x, y), x.type))
_define(operator.add, _lanewise(lambda b, x, y: b.fadd(x, y, flags=["contract"])))
_define(operator.sub, _lanewise(lambda b, x, y: b.fsub(x, y)))
_define(operator.mul, _lanewise(lambda b, x, y: b.fmul(x, y, flags=["contract"])))


@intrinsic
def replace_where_above(_: Any, values: Any, old: Any, new: Any, tested: Any, limit: Any) -> Any:
    """`values`, with `new` in each lane that holds `old` and in which `tested` is above `limit`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kinds = zip(args, signature.args, strict=True)
        now, was, then, x, y = (_as_lanes(context, builder, *kind, values) for kind in kinds)
        is_old, is_above = builder.fcmp_ordered("==", now, was), builder.fcmp_ordered(">", x, y)
        return builder.select(builder.and_(is_old, is_above), then, now)

    return values(values, old, new, tested, limit), generate


@intrinsic
def magnitude(_: Any, values: Any) -> Any:
    return values(values), lambda context, builder, signature, args: _call(builder, "fabs", *args)


@intrinsic
def root(_: Any, values: Any) -> Any:
    return values(values), lambda context, builder, signature, args: _call(builder, "sqrt", *args)


@subroutine(forceinline=True)
def count_bits(bits: int) -> int:
    count, word = 0, np.uint64(bits)
    while word:  # the compiler turns this loop into one instruction
        word &= word - np.uint64(1)
        count += 1
    return count
