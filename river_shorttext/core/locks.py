"""Estimators' locks. A fork waits for them, so that the child gets whole models and free locks."""

import concurrent.futures.thread  # noqa: F401  # its fork hook must be older, to run after ours
import contextlib
import os
import threading
import time
import weakref
from collections.abc import Iterator
from threading import get_ident

from numba.core.compiler_lock import global_compiler_lock

_LOCKS: "weakref.WeakValueDictionary[int, threading.RLock]" = weakref.WeakValueDictionary()
_GATES: "weakref.WeakSet[Gate]" = weakref.WeakSet()
_PAUSE = 5e-5  # seconds
_FORKING = threading.local()


def new_lock() -> "threading.RLock":
    lock = threading.RLock()
    _LOCKS[id(lock)] = lock
    return lock


class Gate:
    """Lets any number of threads read, or the one that holds `lock` write. Neither can starve.

    A writer says `with gate`, and a reader `with gate.reading()`. Where a microsecond counts, they
    call `shut` and `open`, or `enter` and `leave`. Each side announces itself and then looks for
    the other, which the GIL makes safe. Neither may enter twice.
    """

    def __init__(self, lock: "threading.RLock") -> None:
        self._lock, self._is_shut = lock, False
        self.readers: set[int] = set()
        self.waiting: set[int] = set()
        _GATES.add(self)

    def enter(self) -> None:
        self.readers.add(thread := get_ident())
        while self._is_shut:
            self.waiting.add(thread)
            self.readers.discard(thread)
            if self._lock.acquire(timeout=_PAUSE):  # so the writer has gone, if only by Ctrl-C
                self._is_shut = False
                self._lock.release()
            self.readers.add(thread)

    def leave(self) -> None:
        self.readers.discard(get_ident())
        if self.waiting:
            self.waiting.discard(get_ident())

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        try:
            self.enter()
            yield
        finally:
            self.leave()

    def shut(self) -> None:
        while self.waiting:
            time.sleep(_PAUSE)
        self._is_shut = True
        while self.readers:
            time.sleep(_PAUSE)

    def open(self, *_: object) -> None:
        self._is_shut = False

    __enter__, __exit__ = shut, open


def _take_all() -> None:
    """A save holds several locks, perhaps in another order, so give way to it and try again."""
    held = _FORKING.held = contextlib.ExitStack()
    patience = 0.05
    while not all(_take(reference(), patience, held) for reference in _LOCKS.valuerefs()):
        held.close()
        patience *= 2
    held.enter_context(global_compiler_lock)


def _take(lock: "threading.RLock | None", patience: float, held: contextlib.ExitStack) -> bool:
    if lock is not None:
        if not lock.acquire(timeout=patience):
            return False
        held.callback(lock.release)
    return True


def _release_all() -> None:
    _FORKING.held.close()


def _start_child() -> None:
    _release_all()
    for gate in _GATES:  # their readers were left behind
        gate.readers, gate.waiting = set(), set()


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_start_child)
