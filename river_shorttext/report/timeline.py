"""What is known along a stream: its dates, its classes' shares, and where accuracy fell."""

import collections
import datetime
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from river_shorttext.core.arrays import Floats, Ints

_MOST_STRETCHES, _FIRST_STRETCH = 200, 25
_MIN_WINDOW = 100  # rows
_CONTEXT = 10  # windows
_MIN_FALL, _STANDARD_ERRORS = 0.1, 4


class Timeline:
    """Stretches of `size` rows, which double as the stream grows so that memory does not."""

    def __init__(self) -> None:
        self.rows, self.size = 0, _FIRST_STRETCH
        self.labels: list[collections.Counter[Any]] = []
        self.moments: list[Any] = []  # of each one's first row
        self.last_moment: Any = None

    def add(self, labels: list[Any], moments: list[Any] | None, are_tags: bool) -> None:
        while self.rows + len(labels) > self.size * _MOST_STRETCHES:
            pairs = (self.labels[at : at + 2] for at in range(0, len(self.labels), 2))
            self.labels = [sum(pair, collections.Counter()) for pair in pairs]
            self.moments, self.size = self.moments[::2], 2 * self.size
        cuts = {0, *range(-self.rows % self.size, len(labels), self.size), len(labels)}
        for start, stop in itertools.pairwise(sorted(cuts)):
            if (self.rows + start) % self.size == 0:
                self.labels.append(collections.Counter())
                self.moments.append(moments and moments[start])
            own = labels[start:stop]
            self.labels[-1].update(_true_tags(own) if are_tags else own)
        self.rows += len(labels)
        self.last_moment = moments[-1] if moments else self.last_moment

    @property
    def is_dated(self) -> bool:
        return isinstance(self.last_moment, datetime.date)

    @property
    def totals(self) -> collections.Counter[Any]:
        return sum(self.labels, collections.Counter())

    def shares(self, labels: list[Any], most: int = 100) -> tuple[Ints, Floats]:
        """The rows that bound some windows, and in each the share of these labels and the rest."""
        step = max(
            -(-len(self.labels) // most), -(-min(_MIN_WINDOW, self.rows // 5) // self.size), 1
        )
        starts = _starts(self.rows, step * self.size) * step
        counts = [[*map(own.__getitem__, labels), own.total()] for own in self.labels]
        sums = np.add.reduceat(np.array(counts, float), starts).T
        sums[-1] -= sums[:-1].sum(axis=0)
        return np.append(starts * self.size, self.rows), sums / np.maximum(sums.sum(axis=0), 1)

    def date(self, moment: Any) -> str:
        """As exact as the stream's length calls for."""
        days = (self.last_moment - self.moments[0]) / datetime.timedelta(days=1)
        has_hours = isinstance(moment, datetime.datetime) and days < 30
        return f"{moment.day} {moment:%b %Y}" + f", {moment:%H:%M}" * has_hours


def windows(sums: list[Any], size: int, rows: int, most: int = 200) -> tuple[Ints, Floats]:
    """From `sums` over chunks of a `size`: the rows that bound `most` windows, and their means."""
    chunks = max(-(-len(sums) // most), -(-_MIN_WINDOW // size))
    starts = _starts(rows, chunks * size) * chunks
    edges = np.append(starts * size, rows)
    if not sums:
        return edges[:1], np.empty(0)
    return edges, np.add.reduceat(sums, starts) / np.diff(edges)


def falls(edges: Ints, accuracy: Floats) -> Iterator[tuple[int, float, float]]:
    """Each window that is ten points, and four standard errors, below the ten before it."""
    calm_since = 0
    for i in range(len(accuracy)):
        before = accuracy[max(calm_since, i - _CONTEXT) : i]
        if len(before) >= _CONTEXT // 2:
            usual = before.mean()
            error = np.sqrt(usual * (1 - usual) / (edges[i + 1] - edges[i]))
            if usual - accuracy[i] >= max(_MIN_FALL, _STANDARD_ERRORS * error):
                yield int(edges[i]), float(usual), float(accuracy[i])
                calm_since = i


def _starts(rows: int, window: int) -> Ints:
    """A short remainder would be noisy, so it joins the last window."""
    return np.arange(max(rows // window, 1))


def _true_tags(rows: list[Any]) -> Iterator[Any]:
    told = (filter(row.get, row) if isinstance(row, dict) else row for row in rows)
    return itertools.chain.from_iterable(told)
