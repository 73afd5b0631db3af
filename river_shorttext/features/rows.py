"""Sparse rows of features, in the form that kernels read."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.arrays import Floats, Ids, Ints, offsets_of
from river_shorttext.core.checks import describe
from river_shorttext.core.compiling import kernel
from river_shorttext.features.identity import ids_of

MAX_VALUE = 1e12  # keeps squared gradients within float32


class Rows(NamedTuple):
    """Row `i` holds the features from `offsets[i]` to `offsets[i + 1]`. Never changed once made."""

    ids: Ids
    values: Floats
    offsets: Ints

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def between(self, start: int, stop: int) -> "Rows":
        """The rows from `start` to `stop`, sharing memory with these."""
        first, last = self.offsets[start], self.offsets[stop]
        offsets = self.offsets[start : stop + 1] - first
        return Rows(self.ids[first:last], self.values[first:last], offsets)


def from_dict(x: Any, signed: bool) -> Rows:
    """One row from a River feature dict. Negative values are refused unless `signed`."""
    if type(x) is not dict and not isinstance(x, Mapping):
        raise TypeError(
            f"expected a dict of features, got {describe(x)}; "
            "for raw text, put Ngrams() in front or use ShortTextClassifier"
        )
    try:
        values = np.frombuffer(struct.pack(f"{len(x)}d", *x.values()))
    except (struct.error, OverflowError):
        values = np.array([_float_or_nan(value) for value in x.values()])
    if (bad := first_invalid(values, signed)) >= 0:
        raise invalid_value(*list(x.items())[bad], signed)
    return Rows(ids_of(x), values, np.array((0, len(x)), np.int64))


def from_matrix(ids: Ids, matrix: Any) -> Rows:
    """The rows of a dense matrix whose columns are the features `ids`."""
    values = np.ascontiguousarray(matrix, np.float64).ravel()
    return Rows(np.tile(ids, len(matrix)), values, np.arange(len(matrix) + 1) * len(ids))


def stack(parts: Sequence[Rows]) -> Rows:
    """The rows of all `parts`, one part after another."""
    parts = parts or [Rows(np.empty(0, np.uint64), np.empty(0), np.zeros(1, np.int64))]
    return Rows(
        np.concatenate([part.ids[: part.offsets[-1]] for part in parts]),
        np.concatenate([part.values[: part.offsets[-1]] for part in parts]),
        offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
    )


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
