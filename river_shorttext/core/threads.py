"""Using a second core without changing the order of results."""

import collections
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

_AHEAD = 4  # results; this bounds the memory


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_two_threads(function: Callable[..., T], jobs: Iterable[tuple[Any, ...]]) -> Iterator[T]:
    """Like `itertools.starmap`, with a second thread that starts at once and works ahead.

    Rather than wait for that thread, the caller takes over a job that it has not started.
    """
    helper = ThreadPoolExecutor(1, "river_shorttext")
    coming = ((job, helper.submit(function, *job)) for job in jobs)
    ahead = collections.deque(itertools.islice(coming, _AHEAD))
    taken_over: dict[Future[T], T] = {}

    def results() -> Iterator[T]:
        with helper:
            while ahead:
                _, due = ahead[0]
                for job, future in ahead:
                    if not due.done() and future not in taken_over and future.cancel():
                        taken_over[future] = function(*job)
                ahead.popleft()
                ahead.extend(itertools.islice(coming, 1))
                yield taken_over.pop(due) if due.cancelled() else due.result()

    return results()
