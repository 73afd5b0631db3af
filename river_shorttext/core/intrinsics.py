"""What Numba lacks, written in LLVM: methods on tuples, Python's objects, and hints."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

INT32 = ir.IntType(32)


class _ObjectType(types.Opaque):  # type: ignore[misc]
    """A reference to a Python object, or a null one."""


OBJECT = _ObjectType("object")
extending.register_model(_ObjectType)(extending.models.OpaqueModel)
extending.unbox(_ObjectType)(lambda _, given, __: extending.NativeValue(given))


def intrinsic(define: Callable[..., Any]) -> Callable[..., Any]:
    defined: Callable[..., Any] = extending.intrinsic(define)
    return defined


def method(name: str) -> Callable[..., Any]:
    """For kernels: `call(part, argument)` calls the `@inline` method of a NamedTuple.

    Given a plain tuple of parts, it calls the method of each that has it, in order.
    """

    def call(typing: Any, owner: Any, argument: Any) -> Any:
        is_one, calls = isinstance(owner, types.BaseNamedTuple), []
        for position, part in enumerate([owner] if is_one else owner):
            if hasattr(part.instance_class, name):
                function = typing.resolve_value_type(getattr(part.instance_class, name))
                calls.append(
                    (position, function, function.get_call_type(typing, (part, argument), {}))
                )

        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            for position, function, signature in calls:
                part = args[0] if is_one else builder.extract_value(args[0], position)
                result = context.get_function(function, signature)(builder, (part, args[1]))
            return result if is_one else None

        return (calls[0][2].return_type if is_one else types.none)(owner, argument), emit

    return intrinsic(call)


@intrinsic
def raise_if_failed(_: Any, result: Any) -> Any:
    """Pass on the exception of a function of Python's C API, if it gave null or -1."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        failure = args[0].type(None if result == OBJECT else -1)
        with builder.if_then(builder.icmp_signed("==", args[0], failure), likely=False):
            context.call_conv.return_exc(builder)

    return types.none(result), emit


def address_of(context: Any, builder: Any, signature: Any, args: Any, reach: int) -> Any:
    """The address of `array[at]`, where `reach` elements are about to be used."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    at = context.cast(builder, args[1], signature.args[1], types.intp)
    if context.enable_boundscheck and reach:
        for index in (at, builder.add(at, at.type(reach - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.gep(array.data, [at])


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start bringing `array[at]` into the processor's cache. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(
            address_of(context, builder, signature, args, 0), cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, INT32, INT32, INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, INT32(0), INT32(3), INT32(1)])

    return types.none(array, at), emit


@intrinsic
def touch(_: Any, array: Any, at: Any) -> Any:
    """Have the system provide the page of `array[at]`. Another thread may be writing there."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = address_of(context, builder, signature, args, 1)
        zero = address.type.pointee(0)
        builder.cmpxchg(address, zero, zero, "monotonic")  # a write that changes nothing

    return types.none(array, at), emit


@intrinsic
def choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """One of two scalars, without a branch: for conditions that the processor cannot guess."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(args[0], args[1], context.cast(builder, args[2], if_false, if_true))
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return if_true(types.boolean, if_true, if_false), emit
