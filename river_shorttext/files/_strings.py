"""Columns of strings in Arrow's form, so that a cell need not become a Python object."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
import pyarrow
from pyarrow import compute

from river_shorttext.core.arrays import Array, Ints, offsets_of

Strings: TypeAlias = Any  # a `pyarrow.LargeStringArray` without nulls

# Arrays are made from buffers here, because `pyarrow.array` would import pandas.


def of(texts: list[str]) -> Strings:
    """Half of an emoji, which UTF-8 cannot hold, becomes an escape as in JSON."""
    pieces: list[Any] = texts
    if (whole := "".join(texts)).isascii():
        data = whole.encode()
    else:
        data = b"".join(pieces := [text.encode("utf-8", "backslashreplace") for text in texts])
    return cut(data, offsets_of(np.fromiter(map(len, pieces), np.int64, len(pieces))))


def cut(data: bytes, offsets: Ints) -> Strings:
    """The pieces of UTF-8 from each offset to the next."""
    buffers = map(pyarrow.py_buffer, (offsets, data))
    return pyarrow.LargeStringArray.from_buffers(len(offsets) - 1, *buffers)


def spans(data: bytes, starts: Ints, stops: Ints) -> Strings:
    """Pieces of UTF-8 that are in order and do not overlap."""
    with_gaps = cut(data, np.column_stack([starts, stops]).ravel())
    return take(with_gaps, np.arange(0, len(with_gaps), 2))


def take(strings: Strings, rows: Ints) -> Strings:
    buffer = pyarrow.py_buffer(np.ascontiguousarray(rows, np.int64))
    return strings.take(pyarrow.Array.from_buffers(pyarrow.int64(), len(rows), [None, buffer]))


def buffers(strings: Strings) -> tuple[Array, Ints]:
    """The bytes, and the offsets of the strings in them."""
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(strings) + 1, 8 * strings.offset)
    return np.frombuffer(data, np.uint8, bounds[-1])[bounds[0] :], bounds - bounds[0]


def longest(strings: Strings) -> int:
    """In bytes."""
    return int(np.diff(buffers(strings)[1]).max(initial=0))


def is_among(data: Array, characters: str) -> Array:
    """Whether each byte is one of these ASCII characters."""
    found = np.zeros(len(data), bool)
    for code in characters.encode():
        found |= data == code
    return found


def starting_with(strings: Strings, characters: str) -> Ints:
    """The rows that start with one of these ASCII characters."""
    data, offsets = buffers(strings)
    filled = np.flatnonzero(np.diff(offsets))
    return filled[is_among(data[offsets[filled]], characters)]


def holding(strings: Strings, characters: str) -> Ints:
    """The rows that hold one of these ASCII characters."""
    data, offsets = buffers(strings)
    places = np.flatnonzero(is_among(data, characters))
    return np.flatnonzero(np.diff(places.searchsorted(offsets)))


def edited(strings: Strings, rows: Ints, edit: Callable[[Strings], Strings]) -> Strings:
    """All of them, with only these rows put through `edit`."""
    if not len(rows):
        return strings
    order = np.arange(len(strings))
    order[rows] = len(strings) + np.arange(len(rows))
    return take(pyarrow.concat_arrays([strings, edit(take(strings, rows))]), order)


def joined(pieces: Iterable[Strings | str], separator: str = "") -> Strings:
    """Each row's pieces as one string. A `str` is the same piece for every row."""
    columns = (scalar(each) if isinstance(each, str) else each for each in (*pieces, separator))
    return compute.binary_join_element_wise(*columns)


def joined_runs(strings: Strings, length: int, separator: str) -> Strings:
    """Each run of `length` strings as one."""
    offsets = pyarrow.py_buffer(np.arange(0, len(strings) + 1, length))
    kind, size = pyarrow.large_list(strings.type), len(strings) // length
    runs = pyarrow.Array.from_buffers(kind, size, [None, offsets], children=[strings])
    return compute.binary_join(runs, scalar(separator))


@functools.cache
def scalar(text: str) -> Any:
    return of([text])[0]
