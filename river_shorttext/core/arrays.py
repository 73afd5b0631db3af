"""Names for the array types that kernels exchange."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ids = NDArray[np.uint64]
Ints = NDArray[np.int64]
Codes = NDArray[np.uint32]  # Unicode code points

HUGE_PAGE = 2**21
_CACHE_LINE = 64


def aligned_empty(size: int, dtype: DTypeLike) -> Array:
    """`np.empty`, starting on a cache line or, if it is large, on a huge page.

    NumPy asks Linux for huge pages from 4 MB on. They are far quicker to fill than small ones.
    """
    itemsize = np.dtype(dtype).itemsize
    step = (HUGE_PAGE if size * itemsize >= HUGE_PAGE // 2 else _CACHE_LINE) // itemsize
    memory: Array = np.empty((-(-size // step) + 1) * step, dtype)
    return memory[-memory.ctypes.data // itemsize % step :][:size]


def with_reserve(view: Array) -> Array:
    """A view, extended to the end of the array that it was cut from."""
    whole = view if view.base is None else view.base
    return whole[(view.ctypes.data - whole.ctypes.data) // view.itemsize :]


def offsets_of(sizes: Array) -> Ints:
    """Where each of some consecutive pieces starts, followed by where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, dtype=np.int64, out=offsets[1:])
    return offsets
