"""Reading a stream in slabs, and ordering its predictions and lessons."""

import itertools
import operator
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core import checks
from river_shorttext.core.arrays import Floats, Ints
from river_shorttext.core.state import is_ours
from river_shorttext.evaluate.stepping import Events
from river_shorttext.features.weights import weights_of
from river_shorttext.models.labels import Labels


class Slab(NamedTuple):
    """Consecutive rows of a stream, the first of which is row `start`."""

    start: int
    inputs: list[Any]
    labels: list[Any]
    weights: Floats

    @property
    def stop(self) -> int:
        return self.start + len(self.inputs)

    def part(self, rows: slice) -> "Slab":
        first = self.start + (0 if rows.step else rows.start)
        return Slab(first, self.inputs[rows], self.labels[rows], self.weights[rows])


def slabs(dataset: Iterable[Any], size: int) -> Iterator[Slab]:
    """The rows of a data set, `size` at a time, with labels and weights checked."""
    start = 0
    for inputs, labels, given in _columns(dataset, size):
        try:
            Labels().targets(labels)
            weights = weights_of(given, len(inputs))
        except (TypeError, ValueError) as error:
            raise checks.renumbered(error, range(start, start + size)) from None
        yield Slab(start, inputs, labels, weights)
        start += len(inputs)


def whole(dataset: Iterable[Any]) -> Slab:
    """All rows of a data set, checked."""
    inputs, labels, weights = [], [], [np.empty(0)]
    for slab in slabs(dataset, 2**16):
        inputs += slab.inputs
        labels += slab.labels
        weights.append(slab.weights)
    return Slab(0, inputs, labels, np.concatenate(weights))


def _columns(dataset: Any, size: int) -> Iterator[tuple[list[Any], list[Any], Any]]:
    if is_ours(dataset) and hasattr(dataset, "batches"):
        yield from ((inputs, labels, None) for inputs, labels in dataset.batches(size))
        return
    stream = iter(dataset)
    while rows := list(itertools.islice(stream, size)):
        plain = set(map(type, rows)) <= {tuple, list} and set(map(len, rows)) == {2}
        weights = None if plain else [_weight(row) for row in rows]
        yield (
            list(map(operator.itemgetter(0), rows)),
            list(map(operator.itemgetter(1), rows)),
            weights,
        )


def _weight(row: Any) -> Any:
    match row:
        case (_, _):
            return 1.0
        case (_, _, dict(extras)) if extras.keys() <= {"w"}:
            return extras.get("w", 1.0)
    raise TypeError(
        f"a data set must yield (x, y) or (x, y, {{'w': weight}}), not {checks.describe(row)}"
    )


class Schedule:
    """Turns slabs into events, holding back each label until its chunk ends and its delay passes.

    Each slab must start a chunk.
    """

    def __init__(self, chunk_size: int, delay: int) -> None:
        self.chunk_size = checks.integer("chunk_size", chunk_size, 1)
        self.delay = max(checks.integer("delay", delay), 1)
        self.waiting = Slab(0, [], [], np.empty(0))

    def events(self, slab: Slab) -> tuple[Events, Ints]:
        """The events up to the end of `slab`, and the stream's row for each."""
        rows = np.arange(slab.start, slab.stop)
        if self.chunk_size == self.delay == 1:
            return Events(*slab[1:], asked=np.ones(len(rows), bool)), rows
        first, inputs, labels, weights = self.waiting
        inputs, labels = inputs + slab.inputs, labels + slab.labels
        weights = np.concatenate([weights, slab.weights])
        # A row is learnt just before the first chunk that starts once its label is out.
        due = -(-(np.arange(first, slab.stop) + self.delay) // self.chunk_size) * self.chunk_size
        ready = int(np.searchsorted(due, slab.stop, "right"))
        self.waiting = Slab(first + ready, inputs[ready:], labels[ready:], weights[ready:])
        order = np.concatenate([due[:ready], rows]).argsort(kind="stable")
        picks, asked = np.concatenate([np.arange(ready), rows - first])[order], order >= ready
        events = Events(
            inputs=list(map(inputs.__getitem__, picks.tolist())),
            labels=list(map(labels.__getitem__, picks.tolist())),
            weights=np.where(asked, 0.0, weights[picks]),
            asked=asked,
        )
        return events, picks + first

    def last_events(self) -> tuple[Events, Ints]:
        """The lessons still held back when the stream ends."""
        rows = np.arange(self.waiting.start, self.waiting.stop)
        return Events(*self.waiting[1:], asked=np.zeros(len(rows), bool)), rows
