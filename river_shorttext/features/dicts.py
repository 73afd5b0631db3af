"""Turning River's feature dicts into rows, and checking their values."""

import struct
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from river_shorttext.core.arrays import Floats
from river_shorttext.core.checks import describe
from river_shorttext.core.compiling import kernel
from river_shorttext.features.identity import ids_of
from river_shorttext.features.rows import Rows, one_row

MAX_VALUE = 1e12  # keeps squared gradients within float32


class _PerThread(threading.local):
    latest: tuple[list[Any], list[Any], bool, Rows] | None = None


_THREAD = _PerThread()


def row_of(x: Any, signed: bool) -> Rows:
    """One row from a River feature dict. Negative values are refused unless `signed`."""
    if type(x) is not dict and not isinstance(x, Mapping):
        raise TypeError(
            f"expected a dict of features, got {describe(x)}; "
            "for raw text, put Ngrams() in front or use ShortTextClassifier"
        )
    keys, numbers = list(x), list(x.values())
    try:
        if (latest := _THREAD.latest) and latest[:2] == (keys, numbers) and signed >= latest[2]:
            return latest[3]
    except (TypeError, ValueError):  # pd.NA and arrays cannot be compared; they are refused below
        pass
    try:
        values = np.frombuffer(struct.pack(f"{len(x)}d", *numbers))
    except (struct.error, OverflowError):
        values = np.array([_float_or_nan(value) for value in x.values()])
    if (bad := first_invalid(values, signed)) >= 0:
        raise invalid_value(*list(x.items())[bad], signed)
    return remember(keys, numbers, signed, one_row(ids_of(keys), values))


def remember(keys: list[Any], numbers: list[Any], signed: bool, row: Rows) -> Rows:
    """Note the row of a dict that `row_of` is about to be given, or given again."""
    _THREAD.latest = keys, numbers, signed, row
    return row


def invalid_value(name: Any, value: Any, signed: bool) -> ValueError:
    return ValueError(
        f"feature {name!r} is {describe(value)}; values must be numbers from "
        f"{-MAX_VALUE if signed else 0:g} to {MAX_VALUE:g}, so encode, fill in or rescale it"
    )


@kernel
def first_invalid(values: Floats, signed: bool) -> int:
    """The position of the first value that is out of range or NaN, or -1."""
    low = -MAX_VALUE if signed else 0.0
    for position in range(len(values)):
        if not low <= values[position] <= MAX_VALUE:
            return position
    return -1


def _float_or_nan(value: Any) -> float:
    try:
        return float(struct.unpack("d", struct.pack("d", value))[0])
    except (struct.error, OverflowError):
        return np.nan
