"""Arithmetic on eight floats at a time, for use inside kernels.

A model keeps one number per class side by side, so one `Lanes` value covers eight classes. LLVM
maps it to whatever vector registers the processor has. Its own vectoriser is no substitute: it
skips loops as short as ours.

`+ - * /` work on lanes and scalars. A scalar adopts the precision of the lanes.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from river_shorttext.core.compiling import inline
from river_shorttext.core.intrinsics import INT32, address_of, intrinsic

LANES = 8

Lanes = Any  # exists in compiled code only

_POSITIONS = ir.Constant(ir.VectorType(INT32, LANES), list(range(LANES)))
# Each adds up pairs of lanes from two values. Only the last crosses their halves, which is slow.
_FOLDS = [([0, 2, 8, 10, 4, 6, 12, 14], 1)] * 2 + [([0, 1, 2, 3, 12, 13, 14, 15], 4)]


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        element = ir.FloatType() if dtype == types.float32 else ir.DoubleType()
        self.vector = ir.VectorType(element, LANES)
        super().__init__(f"Lanes({dtype})")

    def __reduce__(self) -> Any:
        return _LanesType, (self.dtype,)


extending.register_model(_LanesType)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, kind.vector)
)
_SINGLE, _DOUBLE = _LanesType(types.float32), _LanesType(types.float64)


def _repeat(builder: Any, scalar: Any) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, LANES), None)
    first = builder.insert_element(blank, scalar, INT32(0))
    return builder.shuffle_vector(first, blank, ir.Constant(_POSITIONS.type, None))


def _convert(context: Any, builder: Any, value: Any, source: Any, target: _LanesType) -> Any:
    if not isinstance(source, _LanesType):
        return _repeat(builder, context.cast(builder, value, source, target.dtype))
    if source == target:
        return value
    return (builder.fpext if target == _DOUBLE else builder.fptrunc)(value, target.vector)


def _llvm(builder: Any, name: str, value: Any) -> Any:
    bits = 32 if value.type == _SINGLE.vector else 64
    signature = ir.FunctionType(value.type, [value.type])
    function = cgutils.get_or_insert_function(builder.module, signature, f"{name}.v{LANES}f{bits}")
    return builder.call(function, [value])


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """`array[at : at + LANES]`."""
    kind = _LanesType(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = address_of(context, builder, signature, args, LANES)
        return builder.load(builder.bitcast(address, kind.vector.as_pointer()), align=4)

    return kind(array, at), emit


@intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    """`array[at : at + LANES] = value`."""
    kind = _LanesType(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = address_of(context, builder, signature, args, LANES)
        lanes = _convert(context, builder, args[2], value, kind)
        builder.store(lanes, builder.bitcast(address, kind.vector.as_pointer()), align=4)

    return types.none(array, at, value), emit


@intrinsic
def gather(_: Any, array: Any, positions: Any) -> Any:
    """`array[positions]`, for lanes that hold whole numbers."""
    kind = _LanesType(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole, lanes = builder.fptosi(args[1], _POSITIONS.type), ir.Constant(kind.vector, None)
        for lane in map(INT32, range(LANES)):
            at = args[0], builder.extract_element(whole, lane)
            address = address_of(context, builder, types.none(array, types.int32), at, 1)
            lanes = builder.insert_element(lanes, builder.load(address), lane)
        return lanes

    return kind(array, positions), emit


@intrinsic
def lane_at(_: Any, lanes: Any, position: Any) -> Any:
    return lanes.dtype(lanes, position), lambda _, builder, __, args: builder.extract_element(*args)


@intrinsic
def position_of(_: Any, lanes: Any, value: Any) -> Any:
    """The first lane that equals `value`, or else LANES."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        equal = builder.fcmp_ordered(
            "==", args[0], _convert(context, builder, args[1], value, lanes)
        )
        first = builder.cttz(builder.bitcast(equal, ir.IntType(LANES)), cgutils.false_bit)
        return builder.zext(first, ir.IntType(64))

    return types.int64(lanes, value), emit


def _unary(
    build: Callable[[Any, Any], Any], kind: _LanesType | None = None, scalar: bool = False
) -> Callable[..., Any]:
    """An operation on one value, first converted to `kind` if that is given."""

    def define(_: Any, value: Any) -> Any:
        lanes = kind or value

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return build(builder, _convert(context, builder, args[0], value, lanes))

        return (lanes.dtype if scalar else lanes)(value), emit

    return intrinsic(define)


def _binary(build: Callable[[Any, Any, Any], Any], *operators: Any) -> Callable[..., Any]:
    """An operation on two values, at the precision of the more precise lanes among them."""

    def define(_: Any, a: Any, b: Any) -> Any:
        kind = _DOUBLE if _DOUBLE in (a, b) else _SINGLE

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            left = _convert(context, builder, args[0], a, kind)
            return build(builder, left, _convert(context, builder, args[1], b, kind))

        return kind(a, b), emit

    operation = intrinsic(define)

    def choose(a: Any, b: Any) -> Any:
        def apply(a: Any, b: Any) -> Any:
            return operation(a, b)

        return apply if isinstance(a, _LanesType) or isinstance(b, _LanesType) else None

    for symbol in operators:
        extending.overload(symbol, jit_options={"_nrt": False, "forceinline": True})(choose)
    return operation


def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b, flags=["contract"])


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _reduce(builder: Any, combine: Callable[[Any, Any, Any], Any], value: Any) -> Any:
    for distance in (4, 2, 1):
        partners = ir.Constant(_POSITIONS.type, [lane ^ distance for lane in range(LANES)])
        value = combine(builder, value, builder.shuffle_vector(value, value, partners))
    return builder.extract_element(value, INT32(0))


@intrinsic
def totals(_: Any, array: Any, at: Any) -> Any:
    """The sum of each of the LANES runs of LANES numbers from `array[at]` on."""
    kind = _LanesType(array.dtype)

    def add(builder: Any, pair: list[Any], picks: list[int], step: int) -> Any:
        sides = (ir.Constant(_POSITIONS.type, [at ^ side for at in picks]) for side in (0, step))
        return builder.fadd(*(builder.shuffle_vector(*pair, side) for side in sides))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = address_of(context, builder, signature, args, LANES**2)
        first = builder.bitcast(address, kind.vector.as_pointer())
        sums = [builder.load(builder.gep(first, [INT32(run)]), align=4) for run in range(LANES)]
        for picks, step in _FOLDS:
            sums = [
                add(builder, sums[run : run + 2], picks, step) for run in range(0, len(sums), 2)
            ]
        return sums[0]

    return kind(array, at), emit


def _where_position(builder: Any, comparison: str, bound: Any) -> Any:
    positions = ir.Constant(bound.type, [float(lane) for lane in range(LANES)])
    return builder.uitofp(builder.fcmp_ordered(comparison, positions, bound), bound.type)


def _layout(value: Any) -> tuple[Callable[[int], Any], int, int]:
    """For the floats in `value`: a maker of integers as wide, mantissa bits and exponent bias."""
    bits, mantissa, bias = (32, 23, 127) if value.type == _SINGLE.vector else (64, 52, 1023)
    return (
        lambda n: ir.Constant(ir.VectorType(ir.IntType(bits), LANES), [n] * LANES),
        mantissa,
        bias,
    )


def _emit_exponent(builder: Any, value: Any) -> Any:
    integer, mantissa, bias = _layout(value)
    biased = builder.lshr(builder.bitcast(value, integer(0).type), integer(mantissa))
    return builder.sitofp(builder.sub(biased, integer(bias)), value.type)


def _emit_power_of_two(builder: Any, value: Any) -> Any:
    integer, mantissa, bias = _layout(value)
    biased = builder.add(builder.fptosi(value, integer(0).type), integer(bias))
    return builder.bitcast(builder.shl(biased, integer(mantissa)), value.type)


def _emit_rough_log2(builder: Any, value: Any) -> Any:
    integer, mantissa, bias = _layout(value)
    bits = builder.sub(builder.bitcast(value, integer(0).type), integer(bias << mantissa))
    unit = ir.Constant(value.type, [2.0**-mantissa] * LANES)
    return builder.fmul(builder.sitofp(bits, value.type), unit)


_binary(_add, operator.add, operator.iadd)
_binary(lambda builder, a, b: builder.fsub(a, b, flags=["contract"]), operator.sub, operator.isub)
_binary(lambda builder, a, b: builder.fmul(a, b, flags=["contract"]), operator.mul, operator.imul)
_binary(lambda builder, a, b: builder.fdiv(a, b), operator.truediv, operator.itruediv)
# Unlike `+`, it is never fused with a product, and so a chain of them waits half as long.
add_unfused = _binary(lambda builder, a, b: builder.fadd(a, b))
maximum = _binary(_larger)
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))

single = _unary(lambda builder, value: value, _SINGLE)
double = _unary(lambda builder, value: value, _DOUBLE)
sqrt = _unary(lambda builder, value: _llvm(builder, "llvm.sqrt", value))
total = _unary(lambda builder, value: _reduce(builder, _add, value), scalar=True)
largest = _unary(lambda builder, value: _reduce(builder, _larger, value), scalar=True)
# 1 in lane `n`, or in the lanes before it, and 0 in the others.
one_at = _unary(lambda builder, n: _where_position(builder, "==", n), _SINGLE)
ones_before = _unary(lambda builder, n: _where_position(builder, "<", n), _SINGLE)
# Exact at powers of two and straight between them, so within 0.09, at a tenth of the cost.
rough_log2 = _unary(_emit_rough_log2)

_round = _unary(lambda builder, value: _llvm(builder, "llvm.rint", value))
_exponent = _unary(_emit_exponent)
_power_of_two = _unary(_emit_power_of_two)
_bits = _unary(lambda builder, value: value.type.element(_layout(value)[1]), scalar=True)

_LN2 = math.log(2)


@inline
def log(x: Lanes) -> Lanes:
    """The natural logarithm of positive, normal numbers, to their own precision."""
    exponent = _exponent(x * math.sqrt(2))
    power = _power_of_two(exponent)
    s = (x - power) / (x + power)  # log(x / power) = 2 atanh(s)
    square = s * s
    series = square * (2 / 7) + 2 / 5
    if _bits(x) > 23:
        tail = (((square * (2 / 19) + 2 / 17) * square + 2 / 15) * square + 2 / 13) * square
        series += ((tail + 2 / 11) * square + 2 / 9) * square * square
    return exponent * _LN2 + s * ((series * square + 2 / 3) * square + 2)


@inline
def exp(x: Lanes) -> Lanes:
    """The exponential, to the precision of `x`. Results stay within the normal numbers."""
    limit, terms = (700, 12) if _bits(x) > 23 else (80, 6)
    x = minimum(maximum(x, -limit), limit)
    exponent = _round(x * (1 / _LN2))
    rest = x - exponent * _LN2
    series = rest * (1 / terms) + 1
    for term in range(terms - 1, 0, -1):
        series = series * (rest * (1 / term)) + 1
    return series * _power_of_two(exponent)
