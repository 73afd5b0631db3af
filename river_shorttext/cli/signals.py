"""Ctrl-C, `kill` and a closed terminal all end a command in the same, tidy way."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


def raised() -> contextlib.AbstractContextManager[None]:
    """Raise `Stopped` at a signal, so that half-written files are removed on the way out."""

    def stop(number: int) -> None:
        raise Stopped(number)

    return _handled(stop)


@contextlib.contextmanager
def held(hurry: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Call `hurry` at a signal, and let the signal through only once the block has ended."""
    caught: list[int] = []

    def hold(number: int) -> None:
        caught.append(number)
        hurry()

    try:
        with _handled(hold):
            yield
    finally:
        if caught:
            signal.raise_signal(caught[0])


@contextlib.contextmanager
def _handled(handler: Callable[[int], None]) -> Iterator[None]:
    with contextlib.ExitStack() as restoring:
        for each in _SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(each) not in (signal.SIG_IGN, None):  # as under `nohup`
                before = signal.signal(each, lambda number, _: handler(number))
                restoring.callback(signal.signal, each, before)
        yield
