"""Sparse rows of features, in the form that kernels read."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Floats, Ids, Ints, offsets_of
from river_shorttext.core.compiling import inline, kernel

Chosen = slice | Ints  # some rows, by position


class Rows(NamedTuple):
    """Row `i` holds the features from `offsets[i]` to `offsets[i + 1]`."""

    ids: Ids
    values: Floats
    offsets: Ints
    vectors: Floats = np.empty((1, 0))  # a dense part for each row, for ShortTextClassifier alone

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def between(self, start: int, stop: int) -> "Rows":
        """The rows from `start` to `stop`, sharing memory with these."""
        first, last = self.offsets[start], self.offsets[stop]
        offsets = self.offsets[start : stop + 1] - first
        return Rows(
            self.ids[first:last],
            self.values[first:last],
            offsets,
            self._vectors_of(slice(start, stop)),
        )

    def copy(self) -> "Rows":
        return Rows._make(array.copy() for array in self)

    def bare(self) -> "Rows":
        """A single row without its features. It keeps its vector."""
        return self._replace(offsets=np.zeros(2, np.int64))

    def singles(self) -> "Iterator[Rows]":
        """Each feature of the first row, as a row of its own."""
        offsets, vectors = np.array([0, 1]), np.zeros_like(self.vectors)
        for at in range(self.offsets[1]):
            yield Rows(self.ids[at : at + 1], self.values[at : at + 1], offsets, vectors)

    def take(self, chosen: Chosen) -> "Rows":
        if isinstance(chosen, slice):
            start, stop, step = chosen.indices(self.size)
            return (
                self.between(start, stop) if step == 1 else self.take(np.arange(start, stop, step))
            )
        starts = self.offsets[chosen]
        sizes = self.offsets[chosen + 1] - starts
        offsets = offsets_of(sizes)
        features = (starts - offsets[:-1]).repeat(sizes) + np.arange(offsets[-1])
        return Rows(self.ids[features], self.values[features], offsets, self._vectors_of(chosen))

    def _vectors_of(self, chosen: Chosen) -> Floats:
        return self.vectors[chosen] if self.vectors.shape[1] else self.vectors

    def where(self, chosen: Array) -> "Rows":
        """The rows for which `chosen` is true."""
        return self if chosen.all() else self.take(np.flatnonzero(chosen))


def one_row(ids: Ids, values: Floats) -> Rows:
    return Rows(ids, values, np.array((0, len(ids)), np.int64))


def from_matrix(ids: Ids, matrix: Any) -> Rows:
    """The rows of a dense matrix whose columns are the features `ids`."""
    matrix = np.ascontiguousarray(matrix, np.float64)
    if np.count_nonzero(matrix) < matrix.size // 2:
        present = matrix != 0
        return Rows(ids[present.nonzero()[1]], matrix[present], offsets_of(present.sum(axis=1)))
    return Rows(np.tile(ids, len(matrix)), matrix.ravel(), np.arange(len(matrix) + 1) * len(ids))


def checked(ids: Any, values: Any, offsets: Any) -> Rows:
    """A copy of stored rows, once it is certain that kernels can read them."""
    made = Rows(np.array(ids, np.uint64), np.array(values, float), np.array(offsets, np.int64))
    in_order = made.offsets[0] == 0 and (np.diff(made.offsets) >= 0).all()
    if not in_order or not made.ids.shape == made.values.shape == (made.offsets[-1],):
        raise ValueError("the arrays of some stored rows do not match")
    return made


def stack(parts: Sequence[Rows]) -> Rows:
    """The rows of all `parts`, one part after another."""
    parts = parts or [room_for(0, 0)]
    return Rows(
        np.concatenate([part.ids[: part.offsets[-1]] for part in parts]),
        np.concatenate([part.values[: part.offsets[-1]] for part in parts]),
        offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
        np.concatenate([part.vectors for part in parts]),
    )


def join(parts: Sequence[Rows]) -> Rows:
    """The features of all `parts`, row by row. As in River, the first to name a feature wins."""
    joined = parts[-1]
    for part in parts[-2::-1]:
        sizes = np.diff(joined.offsets) + np.diff(part.offsets)
        out = room_for(part.size, int(sizes.sum()))
        _update(joined, part, out, np.zeros(4 << int(sizes.max(initial=0)).bit_length(), np.int32))
        joined = out.between(0, out.size)
    return joined


def room_for(size: int, features: int) -> Rows:
    return Rows(np.empty(features, np.uint64), np.empty(features), np.zeros(size + 1, np.int64))


@kernel
def _update(old: Rows, new: Rows, out: Rows, seen: Array) -> None:
    """Write to `out` what `dict.update` would make of each pair of rows."""
    size = 0
    for row in range(len(out.offsets) - 1):
        for part in (old, new):
            for at in range(part.offsets[row], part.offsets[row + 1]):
                position = place(out.ids, out.offsets[row], size, part.ids[at], seen)
                out.values[position] = part.values[at]
                size += position == size
        out.offsets[row + 1] = size


@inline
def place(ids: Ids, start: int, size: int, feature_id: np.uint64, seen: Array) -> int:
    """Find an id among `ids[start:size]`, or else append it. Return its position.

    `seen` is a hash table of positions plus one, whose length is a power of two. It starts as
    zeros and needs no clearing between rows, since positions before `start` count as free.
    """
    mask = np.uint64(len(seen) - 1)
    slot = (feature_id >> np.uint64(32)) & mask
    while seen[slot] > start:
        if ids[np.uint64(seen[slot] - 1)] == feature_id:
            return np.int64(seen[slot] - 1)  # type: ignore[return-value]
        slot = (slot + np.uint64(1)) & mask
    ids[np.uint64(size)], seen[slot] = feature_id, size + 1
    return size
