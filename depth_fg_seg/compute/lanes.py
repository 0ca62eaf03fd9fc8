"""Sixteen pixels as one value inside a kernel.

The numba that apt installs leaves most of our loops scalar, so kernels state their vectors.
`Lanes` holds 16 float32 and `Flags` 16 booleans. Both take Python's operators, and a plain number
counts as the same value in each lane. LLVM maps them onto whatever SIMD the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16

Lanes = Any  # these exist only in compiled code, so mypy cannot know them
Flags = Any

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTS, _BITS = (ir.VectorType(t, WIDTH) for t in (_FLOAT, _INT, ir.IntType(1)))
_FUSE = ("contract",)  # allows fused multiply-add, and unlike fastmath keeps the checks for NaN


class _Vector(types.Type):
    pass


_LANES, _FLAGS = _Vector("Lanes"), _Vector("Flags")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _FLOATS if kind == _LANES else _BITS)


def _shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(_INTS, list(order)))


def _vectors(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """The arguments, with each plain number repeated across the lanes."""
    vectors = []
    for kind, value in zip(kinds, values, strict=True):
        if not isinstance(kind, _Vector):
            number = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(ir.Constant(_FLOATS, None), number, _INT(0))
            value = _shuffle(builder, first, first, [0] * WIDTH)
        vectors.append(value)
    return vectors


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, call, args: emit(builder, *_vectors(context, builder, call.args, args))


def _llvm(builder: Any, name: str, value: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32"), [value])


def _binary_operator(symbol: Any, operand: _Vector, result: _Vector, emit: Callable[..., Any]) -> None:
    type_callable(symbol)(lambda _: lambda left, right: result if operand in (left, right) else None)
    for kinds in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
        lower_builtin(symbol, *kinds)(_lowering(emit))


def _unary_operator(symbol: Any, operand: _Vector, emit: Callable[..., Any]) -> None:
    type_callable(symbol)(lambda _: lambda value: operand if value == operand else None)
    lower_builtin(symbol, _Vector)(_lowering(emit))


for _name, _opcode in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _symbol in getattr(operator, _name), getattr(operator, "i" + _name):
        _binary_operator(_symbol, _LANES, _LANES, lambda b, x, y, op=_opcode: getattr(b, op)(x, y, flags=_FUSE))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _binary_operator(getattr(operator, _name), _LANES, _FLAGS, lambda b, x, y, op=_sign: b.fcmp_ordered(op, x, y))
for _symbol in operator.and_, operator.iand:
    _binary_operator(_symbol, _FLAGS, _FLAGS, ir.IRBuilder.and_)
for _symbol in operator.or_, operator.ior:
    _binary_operator(_symbol, _FLAGS, _FLAGS, ir.IRBuilder.or_)
_unary_operator(operator.invert, _FLAGS, lambda b, x: b.xor(x, ir.Constant(_BITS, [1] * WIDTH)))
_unary_operator(abs, _LANES, lambda b, x: _llvm(b, "fabs", x))


def _function(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a kernel function from one that emits LLVM instructions for vector arguments."""

    def define(emit: Callable[..., Any]) -> Any:
        def name(*values: Any) -> Any:
            raise TypeError(f"{emit.__name__} can only be called from a kernel")

        arity = emit.__code__.co_argcount - 1
        typers = [lambda a: result, lambda a, b: result, lambda a, b, c: result]
        name.__name__ = emit.__name__
        type_callable(name)(lambda _: typers[arity - 1])
        lower_builtin(name, *[types.Any] * arity)(_lowering(emit))
        return name

    return define


@_function(_LANES)
def splat(builder: Any, number: Any) -> Any:
    """The number in every lane."""
    return number


@_function(_LANES)
def ramp(builder: Any, start: Any) -> Any:
    """start, start + 1, ... start + 15."""
    return builder.fadd(start, ir.Constant(_FLOATS, [float(i) for i in range(WIDTH)]))


@_function(_LANES)
def where(builder: Any, flags: Any, yes: Any, no: Any) -> Any:
    return builder.select(flags, yes, no)


@_function(_LANES)
def minimum(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", first, second), first, second)


@_function(_LANES)
def maximum(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


@_function(_LANES)
def sqrt(builder: Any, value: Any) -> Any:
    return _llvm(builder, "sqrt", value)


@_function(_LANES)
def floor(builder: Any, value: Any) -> Any:
    return _llvm(builder, "floor", value)


@_function(_LANES)
def power_of_two(builder: Any, whole: Any) -> Any:
    """2 ** whole, for whole numbers from -126 to 127, written straight into the exponent bits."""
    exponent = builder.add(builder.fptosi(whole, _INTS), ir.Constant(_INTS, [127] * WIDTH))
    return builder.bitcast(builder.shl(exponent, ir.Constant(_INTS, [23] * WIDTH)), _FLOATS)


@_function(_LANES)
def even_lanes(builder: Any, first: Any, second: Any) -> Any:
    """Every second lane of the one, and then of the other."""
    return _shuffle(builder, first, second, range(0, 2 * WIDTH, 2))


@_function(_LANES)
def odd_lanes(builder: Any, first: Any, second: Any) -> Any:
    return _shuffle(builder, first, second, range(1, 2 * WIDTH, 2))


@_function(_LANES)
def repeat_twice(builder: Any, value: Any) -> Any:
    """Each lane of the first half, twice."""
    return _shuffle(builder, value, value, (i // 2 for i in range(WIDTH)))


@_function(_LANES)
def left_neighbours(builder: Any, before: Any, value: Any) -> Any:
    """For each lane the one to its left, where the number `before` is to the left of them all."""
    return _shuffle(builder, before, value, range(WIDTH - 1, 2 * WIDTH - 1))


@_function(_LANES)
def right_neighbours(builder: Any, value: Any, after: Any) -> Any:
    return _shuffle(builder, value, after, range(1, WIDTH + 1))


@_function(types.float32)
def first_lane(builder: Any, value: Any) -> Any:
    return builder.extract_element(value, _INT(0))


@_function(types.boolean)
def any_lane(builder: Any, flags: Any) -> Any:
    return builder.icmp_unsigned("!=", builder.bitcast(flags, ir.IntType(WIDTH)), ir.IntType(WIDTH)(0))


@_function(types.int64)
def lane_bits(builder: Any, flags: Any) -> Any:
    """An integer with a bit for each lane. `lowest_bit` then visits the set lanes alone."""
    return builder.zext(builder.bitcast(flags, ir.IntType(WIDTH)), ir.IntType(64))


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, call, args: builder.cttz(args[0], ir.IntType(1)(0))


def _pointer(context: Any, builder: Any, kinds: Any, args: Any, count: int = WIDTH) -> Any:
    """The address of `count` values from plane[y, x]. A negative index reaches into the margin."""
    plane = context.make_array(kinds[0])(context, builder, args[0])
    y, x = (context.cast(builder, args[i], kinds[i], types.intp) for i in (1, 2))
    row = cgutils.pointer_add(builder, plane.data, builder.mul(y, builder.extract_value(plane.strides, 0)))
    element = context.get_data_type(kinds[0].dtype)
    start = builder.gep(builder.bitcast(row, element.as_pointer()), [x])
    return builder.bitcast(start, ir.VectorType(element, count).as_pointer())


def _as_floats(builder: Any, values: Any) -> Any:
    return values if values.type == _FLOATS else builder.sitofp(builder.zext(values, _INTS), _FLOATS)


def _load(context: Any, builder: Any, kinds: Any, args: Any) -> Any:
    return _as_floats(builder, builder.load(_pointer(context, builder, kinds, args), align=1))


@intrinsic
def load(typing: Any, plane: Any, y: Any, x: Any) -> Any:
    """plane[y, x : x + 16] of a plane of float32 or of integers."""
    return _LANES(plane, y, x), lambda context, builder, call, args: _load(context, builder, call.args, args)


@intrinsic
def load_pairs(typing: Any, plane: Any, y: Any, x: Any) -> Any:
    """The even and the odd ones of 32 uint16 from plane[y, x]. As halves of words they need no shuffle."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        words = builder.load(builder.bitcast(_pointer(context, builder, call.args, args), _INTS.as_pointer()), align=1)
        low = builder.and_(words, ir.Constant(_INTS, [0xFFFF] * WIDTH))
        high = builder.lshr(words, ir.Constant(_INTS, [16] * WIDTH))
        return context.make_tuple(builder, call.return_type, [builder.sitofp(each, _FLOATS) for each in (low, high)])

    return types.UniTuple(_LANES, 2)(plane, y, x), emit


@intrinsic
def load_channels(typing: Any, planes: Any, y: Any, x: Any, factors: Any) -> Any:
    """`load` from each of a tuple of planes, times that channel's factor."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        kinds = (planes.dtype, *call.args[1:])
        loaded = [_load(context, builder, kinds, (p, *args[1:])) for p in cgutils.unpack_tuple(builder, args[0])]
        scales = _vectors(context, builder, factors, cgutils.unpack_tuple(builder, args[3]))
        return context.make_tuple(builder, call.return_type, list(map(builder.fmul, loaded, scales)))

    return types.UniTuple(_LANES, len(planes))(planes, y, x, factors), emit


@intrinsic
def load_interleaved(typing: Any, rows: Any, y: Any, x: Any) -> Any:
    """Split the 48 bytes from rows[y, x] into three channels."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        values = builder.load(_pointer(context, builder, call.args, args, 3 * WIDTH), align=1)
        channels = (_shuffle(builder, values, values, range(c, 3 * WIDTH, 3)) for c in range(3))
        return context.make_tuple(
            builder, call.return_type, [builder.sitofp(builder.zext(c, _INTS), _FLOATS) for c in channels]
        )

    return types.UniTuple(_LANES, 3)(rows, y, x), emit


@intrinsic
def store(typing: Any, plane: Any, y: Any, x: Any, value: Any) -> Any:
    """plane[y, x : x + 16] = value. For a plane of integers, the value must fit."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        (values,) = _vectors(context, builder, call.args[3:], args[3:])
        if plane.dtype != types.float32:
            narrow = ir.VectorType(context.get_data_type(plane.dtype), WIDTH)
            values = builder.trunc(builder.fptosi(values, _INTS), narrow)
        builder.store(values, _pointer(context, builder, call.args, args), align=1)
        return context.get_dummy_value()

    return types.void(plane, y, x, value), emit


@intrinsic
def prefetch(typing: Any, plane: Any, y: Any, x: Any) -> Any:
    """Start to fetch plane[y, x] from memory, without waiting for it."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        address = builder.bitcast(_pointer(context, builder, call.args, args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0i8")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # for reading, into all caches, as data
        return context.get_dummy_value()

    return types.void(plane, y, x), emit


@intrinsic
def look_up(typing: Any, table: Any, index: Any) -> Any:
    """In each lane, the value that lies `index` places after the first of the table."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        data = context.make_array(table)(context, builder, args[0]).data
        indices = builder.fptosi(args[1], _INTS)
        values = ir.Constant(ir.VectorType(context.get_data_type(table.dtype), WIDTH), None)
        for lane in map(_INT, range(WIDTH)):
            entry = builder.load(builder.gep(data, [builder.extract_element(indices, lane)]))
            values = builder.insert_element(values, entry, lane)
        return _as_floats(builder, values)

    return _LANES(table, index), emit
