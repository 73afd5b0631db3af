"""How a kernel takes its arrays: quickly, and refusing any that it would misread.

Numba checks arrays when it picks a function for them, which takes longer than learning a short
text. Kernels skip that, so the check is compiled into them. It reads NumPy's public C structures.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import boxing, cgutils, pythonapi
from numba.np.arrayobj import populate_array
from numba.np.numpy_support import as_dtype

_HEAD = object.__basicsize__
_TYPE, _DATA, _DIMENSIONS, _SHAPE, _STRIDES, _DTYPE, _FLAGS = (-8, 0, 8, 16, 24, 40, 48)
_KIND, _ITEMSIZE = 8, 24  # in a dtype
_NDARRAY = "river_shorttext_ndarray"  # cached code cannot hold the address itself
binding.add_symbol(_NDARRAY, id(np.ndarray))


@contextlib.contextmanager
def checking_arrays() -> Iterator[None]:
    """Applies to what is compiled meanwhile. Hold Numba's compiler lock."""
    unboxers = pythonapi._unboxers.functions  # noqa: SLF001 - Numba has no public way to swap one
    usual = unboxers.get(types.Array, boxing.unbox_array)  # compilations nest
    unboxers[types.Array] = _unbox_exactly
    try:
        yield
    finally:
        unboxers[types.Array] = usual


def _unbox_exactly(kind: Any, array: Any, unboxer: Any) -> Any:
    builder, dtype, pointer = unboxer.builder, as_dtype(kind.dtype), cgutils.voidptr_t
    native, refused = (
        unboxer.context.make_array(kind)(unboxer.context, builder),
        cgutils.alloca_once_value(builder, cgutils.true_bit),
    )

    def field(owner: Any, offset: int, field_type: Any) -> Any:
        address = cgutils.pointer_add(builder, owner, _HEAD + offset, field_type.as_pointer())
        return builder.load(address)

    def equals(value: Any, expected: int) -> Any:
        return builder.icmp_unsigned("==", value, value.type(expected))

    with contextlib.ExitStack() as checks:

        def require(condition: Any) -> None:
            checks.enter_context(builder.if_then(condition, likely=True))

        require(cgutils.is_not_null(builder, array))
        require(_is_ndarray(builder, field(array, _TYPE, pointer)))
        require(equals(field(array, _DIMENSIONS, cgutils.int32_t), kind.ndim))
        actual = field(array, _DTYPE, pointer)
        require(equals(field(actual, _KIND, cgutils.int8_t), ord(dtype.kind)))
        require(equals(field(actual, _ITEMSIZE, cgutils.intp_t), dtype.itemsize))
        if kind.layout == "C":
            require(builder.trunc(field(array, _FLAGS, cgutils.int32_t), cgutils.bool_t))
        shape, strides = (
            builder.load(field(array, at, native.shape.type.as_pointer()))
            for at in (_SHAPE, _STRIDES)
        )
        populate_array(
            native, field(array, _DATA, native.data.type), shape, strides, dtype.itemsize, None
        )
        builder.store(cgutils.false_bit, refused)
    with builder.if_then(builder.load(refused), likely=False):
        unboxer.pyapi.err_set_string("PyExc_TypeError", f"this kernel needs {kind}")
    return pythonapi.NativeValue(native._getvalue(), is_error=builder.load(refused))  # noqa: SLF001


def _is_ndarray(builder: Any, kind: Any) -> Any:
    module, pointer = builder.module, cgutils.voidptr_t
    ndarray = module.globals.get(_NDARRAY) or ir.GlobalVariable(module, cgutils.int8_t, _NDARRAY)
    answer = cgutils.alloca_once_value(builder, cgutils.int32_t(1))
    with builder.if_then(builder.icmp_unsigned("!=", kind, ndarray), likely=False):
        signature = ir.FunctionType(cgutils.int32_t, [pointer, pointer])
        is_subtype = cgutils.get_or_insert_function(module, signature, "PyType_IsSubtype")
        builder.store(builder.call(is_subtype, [kind, ndarray]), answer)
    return builder.trunc(builder.load(answer), cgutils.bool_t)
