"""Holding labels back for a time, by the rules of River's `simulate_qa`."""

import collections
import datetime
import heapq
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from river_shorttext.core import checks
from river_shorttext.core.arrays import Ints
from river_shorttext.evaluate.schedule import Segment
from river_shorttext.evaluate.stepping import Events

Moment = str | Callable[[Any], Any] | None
Delay = int | float | datetime.timedelta | str | Callable[[Any, Any], Any] | None


def moments_of(inputs: list[Any], moment: Moment, start: int) -> list[Any] | None:
    if moment is None:
        return None
    try:
        return list(map(moment if callable(moment) else operator.itemgetter(moment), inputs))
    except (KeyError, TypeError):
        if callable(moment):
            raise
        row = next(n for n, x in enumerate(inputs) if isinstance(x, str) or moment not in x)
        raise TypeError(
            f"row {start + row}: moment={moment!r} is not a key of {checks.describe(inputs[row])}; "
            "pass dicts, and give the model an `on`"
        ) from None


def is_in_rows(delay: Delay, moments: list[Any] | None) -> bool:
    """Whether the delay counts rows. A whole number does, unless the moments are numbers too."""
    if not isinstance(delay, int | np.integer | None) or isinstance(delay, np.timedelta64):
        return False
    return not delay or not moments or isinstance(moments[0], datetime.date | np.datetime64)


class Clock:
    """Like `Schedule`, for a delay that is in the unit of the moments, or differs between rows."""

    is_immediate = False

    def __init__(self, chunk_size: int, delay: Any) -> None:
        if isinstance(delay, datetime.timedelta) and delay < datetime.timedelta(0):
            raise ValueError(f"delay must not be negative, and is {delay}")
        self._chunk_size, self._delay = checks.integer("chunk_size", chunk_size, 1), delay
        self._varies = callable(delay) or isinstance(delay, str)
        # When each label is due, then its row, input, label and weight.
        self._waiting: Any = [] if self._varies else collections.deque()

    def events(self, segment: Segment, moments: list[Any] | None) -> tuple[Events, Ints]:
        waiting, rows, happened = self._waiting, range(segment.start, segment.stop), []
        kind = type(waiting)
        hold, release = (
            (heapq.heappush, heapq.heappop) if self._varies else (kind.append, kind.popleft)
        )
        times = rows if moments is None else moments
        for row, now, x, y, w in zip(
            rows, times, *segment[1:3], segment.weights.tolist(), strict=True
        ):
            due = self._due(row, now, x, y)
            while waiting and row % self._chunk_size == 0 and not waiting[0][0] > now:
                happened.append((*release(waiting)[1:], False))
            hold(waiting, (due, row, x, y, w))
            happened.append((row, x, y, 0.0, True))
        return _as_events(happened)

    def last_events(self) -> tuple[Events, Ints]:
        waiting = sorted(self._waiting) if self._varies else self._waiting
        return _as_events([(*held[1:], False) for held in waiting])

    def _due(self, row: int, now: Any, x: Any, y: Any) -> Any:
        delay = self._delay
        if self._varies:
            delay = delay(x, y) if callable(delay) else x[delay]
        try:
            return now + delay
        except TypeError:
            raise TypeError(
                f"row {row}: the delay, {checks.describe(delay)}, cannot be added to the moment, "
                f"{checks.describe(now)}; a timedelta needs a `moment` that gives datetimes"
            ) from None


def _as_events(happened: list[tuple[Any, ...]]) -> tuple[Events, Ints]:
    rows, inputs, labels, weights, asked = ([row[at] for row in happened] for at in range(5))
    events = Events(inputs, labels, np.array(weights, float), np.array(asked, bool))
    return events, np.array(rows, np.int64)
