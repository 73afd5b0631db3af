"""Reading a stream in segments, and ordering its predictions and updates."""

import itertools
import operator
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core import checks
from river_shorttext.core.arrays import Floats, Ints
from river_shorttext.core.state import is_ours
from river_shorttext.evaluate.stepping import Events
from river_shorttext.features.weights import weights_of
from river_shorttext.models import tags
from river_shorttext.models.labels import Labels


class Segment(NamedTuple):
    """Consecutive rows of a stream, the first of which is row `start`."""

    start: int
    inputs: list[Any]
    labels: list[Any]
    weights: Floats

    @property
    def stop(self) -> int:
        return self.start + len(self.inputs)

    def part(self, rows: slice) -> "Segment":
        """Some of the rows. Those taken with a stride are numbered as a stream of their own."""
        first = self.start + (0 if rows.step else rows.start)
        return Segment(first, self.inputs[rows], self.labels[rows], self.weights[rows])


NO_ROWS = Segment(0, [], [], np.empty(0))


def segments(dataset: Iterable[Any], size: int, tagged: bool = False) -> Iterator[Segment]:
    """The rows of a data set, `size` at a time, with labels and weights checked."""
    start = 0
    for inputs, labels, given in _columns(dataset, size):
        with checks.rows_numbered(range(start, start + size)):
            weights = weights_of(given, len(inputs))
            if tagged:
                tags.numbered(Labels(), tags.rows_of(labels), weights)
            else:
                Labels().targets(labels)
        yield Segment(start, inputs, labels, weights)
        start += len(inputs)


def whole(dataset: Iterable[Any]) -> Segment:
    """All rows of a data set, checked."""
    return next(segments(dataset, sys.maxsize), NO_ROWS)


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
    """Turns segments, each of which must start a chunk, into events.

    A label is held back until its chunk ends and its delay passes.
    """

    def __init__(self, chunk_size: int, delay: int) -> None:
        self.chunk_size = checks.integer("chunk_size", chunk_size, 1)
        self.delay = max(checks.integer("delay", delay), 1)
        self.is_immediate = self.chunk_size == self.delay == 1  # one event predicts and learns
        self.waiting = NO_ROWS

    def events(self, segment: Segment, moments: object = None) -> tuple[Events, Ints]:
        """The events up to the end of `segment`, and the stream's row for each."""
        rows = np.arange(segment.start, segment.stop)
        if self.is_immediate:
            return Events(*segment[1:], asked=np.ones(len(rows), bool)), rows
        first, inputs, labels, weights = self.waiting
        inputs, labels = inputs + segment.inputs, labels + segment.labels
        weights = np.concatenate([weights, segment.weights])
        # A row is learnt just before the first chunk that starts once its label is out.
        due = -(-(np.arange(first, segment.stop) + self.delay) // self.chunk_size) * self.chunk_size
        ready = int(np.searchsorted(due, segment.stop, "right"))
        self.waiting = Segment(first + ready, inputs[ready:], labels[ready:], weights[ready:])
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
        """The labelled rows still held back when the stream ends."""
        rows = np.arange(self.waiting.start, self.waiting.stop)
        return Events(*self.waiting[1:], asked=np.zeros(len(rows), bool)), rows
