"""Kernels that read Python's own lists and strings, through the stable part of its C API.

For a short text, a loop in Python or NumPy would take as long as classifying it.
"""

from typing import Any

from numba import types

from river_shorttext.core.arrays import Codes, Ints
from river_shorttext.core.compiling import inline, kernel_on_objects
from river_shorttext.core.intrinsics import OBJECT, raise_if_failed

_item = types.ExternalFunction("PySequence_GetItem", OBJECT(OBJECT, types.intp))
_value = types.ExternalFunction("PyObject_GetItem", OBJECT(OBJECT, OBJECT))
_release = types.ExternalFunction("Py_DecRef", types.void(OBJECT))
_integer = types.ExternalFunction("PyLong_AsSsize_t", types.intp(OBJECT))
_length = types.ExternalFunction("PyUnicode_GetLength", types.intp(OBJECT))
_copy = types.ExternalFunction(
    "PyUnicode_AsUCS4", OBJECT(OBJECT, types.voidptr, types.intp, types.int32)
)


@inline
def _text(texts: Any, row: int) -> tuple[Any, int]:
    """A text and its length. The list keeps it alive, as nothing else runs meanwhile."""
    text = _item(texts, row)
    raise_if_failed(text)
    length = _length(text)
    _release(text)
    raise_if_failed(length)
    return text, length


@kernel_on_objects
def measure(texts: list[Any], lengths: Ints) -> int:
    """Write the length of each, and return the greatest. Anything but a string is a TypeError."""
    longest = 0
    for row in range(len(lengths)):
        lengths[row] = _text(texts, row)[1]
        longest = max(longest, lengths[row])
    return longest


@kernel_on_objects
def copy_codes(texts: list[str], rows: Ints, codes: Codes, bounds: Ints) -> bool:
    """Write the code points of some texts from `bounds[0]` on, and where each ends, if all fit."""
    for index in range(len(rows)):
        (text, length), start = _text(texts, rows[index]), bounds[index]
        if start + length > len(codes):
            return False
        raise_if_failed(_copy(text, codes[start:].ctypes, length, 0))
        bounds[index + 1] = start + length
    return True


@kernel_on_objects
def look_up(keys: list[Any], numbers: dict[Any, int], out: Ints) -> None:
    """Write `numbers[key]`, which must not be negative, for each key."""
    for row in range(len(out)):
        key = _item(keys, row)
        raise_if_failed(key)
        number = _value(numbers, key)
        _release(key)
        raise_if_failed(number)
        out[row] = _integer(number)
        _release(number)
