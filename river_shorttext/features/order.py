"""Telling input that is grouped by label, and mixing it. A model learns little from one class."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Ints

_RUNS_PER_LABEL = 3  # sorted files are often joined; a stream with bursts has many more
_STRAY, _MOST_STRAYS = 2, 0.15  # rows in a run, and their share: labels corrected after sorting


class Runs(NamedTuple):
    """Stretches of rows with one label. Labels are numbers from 0."""

    labels: Ints
    lengths: Ints

    @staticmethod
    def of(labels: Ints, lengths: Ints | None = None) -> "Runs":
        """From single rows, or from stretches of these `lengths` that may continue each other."""
        starts = np.flatnonzero(np.diff(labels, prepend=-1))
        each = np.ones_like(labels) if lengths is None else lengths
        return Runs(labels[starts], np.add.reduceat(each, starts))

    @staticmethod
    def join(parts: "list[Runs]") -> "Runs":
        return Runs.of(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def sizes(self) -> Array:
        """The number of rows with each label."""
        return np.bincount(self.labels, self.lengths)

    def are_grouped(self) -> bool:
        """Whether each label's rows come together, beyond chance."""
        sizes, runs = self.sizes, len(self.labels)
        rows, classes = sizes.sum(), np.count_nonzero(sizes)
        by_chance = rows - sizes @ (sizes - 1) / rows - classes  # runs beyond one for each label
        if by_chance < 3.5 or runs - classes > by_chance / 4:
            return False
        steady = self.lengths > _STRAY
        if self.lengths[steady].sum() >= rows * (1 - _MOST_STRAYS):
            runs = len(Runs.of(self.labels[steady]).labels)
        return bool(runs <= _RUNS_PER_LABEL * classes)


def is_grouped(labels: Ints) -> bool:
    """`Runs.are_grouped`, but quick to say no.

    >>> is_grouped(np.repeat([0, 1], 5)), is_grouped(np.tile(np.repeat([0, 1], 20), 4))
    (True, False)
    """
    repeats = np.count_nonzero(labels[1:] == labels[:-1])
    return bool(repeats >= max(4, len(labels) / 4)) and Runs.of(labels).are_grouped()


def mixed_order(rows: int, texts: Sequence[Hashable] | None = None) -> Ints:
    """A random order, the same every time, in which equal `texts` still follow each other."""
    turns = np.random.RandomState(0).permutation(rows)  # unlike a Generator, it never changes
    if texts is not None and len(set(texts)) < rows:
        first: dict[Hashable, int] = {}
        groups = np.fromiter(map(first.setdefault, texts, range(rows)), np.int64, rows)
        turns[groups.argsort(kind="stable")] = turns[np.lexsort((turns, groups))]
    order = np.empty(rows, np.int64)
    order[turns] = np.arange(rows)
    return order
