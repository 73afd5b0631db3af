"""Checking labels and numbering the classes."""

import collections
import contextlib
import itertools
import reprlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core import checks, objects
from river_shorttext.core.arrays import Floats, Ints
from river_shorttext.features.rows import Chosen, Rows
from river_shorttext.store.lookup import LABELLED


class Plan(NamedTuple):
    """The class position and the weight of each row, and the labels of positions yet to come."""

    targets: Ints
    weights: Floats
    newcomers: dict[int, Any]
    source: int = LABELLED
    tags: Rows | None = None  # for the tagger, whose targets are each row's highest position

    def part(self, rows: Chosen) -> "Plan":
        own = self.targets[rows].copy(), self.weights[rows].copy()
        return Plan(*own, self.newcomers, self.source, self.tags and self.tags.take(rows))


class Labels:
    """The classes, in order of first appearance. Labels are compared as Python compares them."""

    def __init__(self, names: Iterable[Any] = ()) -> None:
        self.names: list[Any] = []
        self.positions: dict[Any, int] = {}
        for name in names:
            self.add(name)

    def __len__(self) -> int:
        return len(self.names)

    def add(self, name: Any) -> None:
        check_label(name)
        if name in self.positions:
            raise ValueError(f"the label {name!r} appears twice")
        self.positions[name] = len(self.names)
        self.names.append(name)

    def position(self, label: Any) -> int:
        if self.target(label) == len(self):
            raise KeyError(f"{label!r} is not one of the labels, {reprlib.repr(self.names)}")
        return self.positions[label]

    def target(self, label: Any) -> int:
        """The position of a label. For a new one, the position that it will get."""
        try:
            return self.positions[label]
        except (KeyError, TypeError):
            check_label(label)
            return len(self.names)

    def targets(self, labels: list[Any], weights: Floats | None = None) -> tuple[Ints, list[Any]]:
        """The position of each label, and the new labels. Rows of weight zero bring none."""
        codes = np.empty(len(labels), np.int64)
        with contextlib.suppress(KeyError, TypeError, ValueError):
            objects.look_up(labels, self.positions, codes)
            return codes, []
        distinct: dict[Any, int] = collections.defaultdict(itertools.count().__next__)
        try:
            objects.look_up(labels, distinct, codes)
            positions = np.fromiter(map(self.target, distinct), np.int64, len(distinct))
        except (TypeError, ValueError):
            checks.each_row(check_label, labels)
            raise
        new = np.flatnonzero(positions == len(self))
        if len(new) and weights is not None and not weights.all():
            learnt, first_rows = np.unique(codes[weights > 0], return_index=True)
            learnt = learnt[first_rows.argsort()]
            new = learnt[positions[learnt] == len(self)]
        positions[new] += np.arange(len(new))
        names = list(distinct)
        return positions[codes], [names[code] for code in new.tolist()]


def check_label(label: Any) -> None:
    if checks.is_missing(label):
        raise ValueError(f"the label is missing ({label!r}); leave unlabelled rows out")
    try:
        hash(label)
    except TypeError:
        raise TypeError(
            f"a label must be one value such as a string or number, not {checks.describe(label)}; "
            "for several labels on a row, use ShortTextTagger"
        ) from None
