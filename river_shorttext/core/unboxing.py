"""Making a compiled function refuse arrays that it would misread, at no measurable cost.

Numba checks arrays when it picks a function for them, which takes longer than learning a short
text. Kernels skip that, so the check is compiled into them. It reads NumPy's public C structures.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import boxing, cgutils, pythonapi
from numba.np.numpy_support import as_dtype

_DIMENSIONS, _DTYPE, _FLAGS, _KIND = (object.__basicsize__ + at for at in (8, 40, 48, 8))


@contextlib.contextmanager
def checking_arrays() -> Iterator[None]:
    """Applies to what is compiled meanwhile. Hold Numba's compiler lock."""
    unboxers = pythonapi._unboxers.functions  # noqa: SLF001 - Numba has no public way to swap one
    usual, unboxers[types.Array] = unboxers[types.Array], _unbox_exactly
    try:
        yield
    finally:
        unboxers[types.Array] = usual


def _unbox_exactly(kind: Any, array: Any, unboxer: Any) -> Any:
    builder, dtype = unboxer.builder, as_dtype(kind.dtype)

    def field(owner: Any, offset: int, field_type: Any) -> Any:
        return builder.load(cgutils.pointer_add(builder, owner, offset, field_type.as_pointer()))

    def differs(value: Any, expected: int) -> Any:
        return builder.icmp_unsigned("!=", value, value.type(expected))

    misshapen = differs(field(array, _DIMENSIONS, ir.IntType(32)), kind.ndim)
    array = builder.select(misshapen, unboxer.pyapi.borrow_none(), array)
    unboxed = boxing.unbox_array(kind, array, unboxer)
    refused = cgutils.alloca_once_value(builder, unboxed.is_error)
    with builder.if_then(builder.not_(unboxed.is_error), likely=True):
        letter = field(field(array, _DTYPE, cgutils.voidptr_t), _KIND, ir.IntType(8))
        size = unboxer.context.make_array(kind)(unboxer.context, builder, unboxed.value).itemsize
        wrong = builder.or_(differs(letter, ord(dtype.kind)), differs(size, dtype.itemsize))
        if kind.layout == "C":
            is_contiguous = field(array, _FLAGS, ir.IntType(32))
            wrong = builder.or_(wrong, builder.not_(builder.trunc(is_contiguous, ir.IntType(1))))
        with builder.if_then(wrong, likely=False):
            unboxer.pyapi.err_set_string("PyExc_TypeError", f"this kernel needs {kind}")
            builder.store(wrong, refused)
    return pythonapi.NativeValue(unboxed.value, is_error=builder.load(refused))
