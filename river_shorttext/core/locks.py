"""Estimators' locks. A fork waits for them, so that the child gets whole models and free locks."""

import concurrent.futures.thread  # noqa: F401  # its fork hook must be older, to run after ours
import contextlib
import os
import threading
import weakref

from numba.core.compiler_lock import global_compiler_lock

_LOCKS: "weakref.WeakValueDictionary[int, threading.RLock]" = weakref.WeakValueDictionary()
_FORKING = threading.local()


def new_lock() -> "threading.RLock":
    lock = threading.RLock()
    _LOCKS[id(lock)] = lock
    return lock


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


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)
