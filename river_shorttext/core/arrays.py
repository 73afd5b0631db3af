"""Names for the array types that kernels exchange."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ids = NDArray[np.uint64]
Ints = NDArray[np.int64]
Codes = NDArray[np.uint32]  # Unicode code points


def offsets_of(sizes: Array) -> Ints:
    """Where each of some consecutive pieces starts, followed by where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets
