"""One logical state for each estimator, shared by pickling, cloning and saving."""

import _signal as signal  # type: ignore[import-not-found]  # `signal` is ten times slower
import contextlib
import copy
import threading
from collections.abc import Iterator
from typing import Any, Self

from river import base

from river_shorttext.core.locks import new_lock
from river_shorttext.core.parameters import parameters_of

State = dict[str, Any]

_NOT_BEHAVIOUR = {"__init__", "__repr__", "__str__", "__dict__", "__weakref__"}


class Stateful(base.Estimator):
    """An estimator that is fully described by its parameters and its `learnt_state()`.

    The state is plain data and arrays. It says what was learnt, not how memory is laid out.
    """

    def __init__(self) -> None:
        self.write_lock = new_lock()

    def learnt_state(self) -> State:
        """What has been learnt. Arrays may be live views: hold `write_lock` while using them."""
        return {}

    def restore_state(self, state: State) -> None:
        """Copy `state` into a new estimator."""

    def __getstate__(self) -> State:
        with self.write_lock:
            return {"parameters": parameters_of(self), "state": copy.deepcopy(self.learnt_state())}

    def __setstate__(self, pickled: State) -> None:
        type(self).__init__(self, **pickled["parameters"])
        self.restore_state(pickled["state"])

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        clone = self._blank(new_params or {})
        if include_attributes:
            with self.write_lock:
                clone.restore_state(self.learnt_state())
        return clone

    def _blank(self, new_params: dict[str, Any]) -> Self:
        return super().clone(new_params)


def is_ours(step: Any, methods: str = "") -> bool:
    """Whether fast paths may stand in for those methods of `step` whose names start so.

    They may in this package's classes, and in a user's subclass that leaves the methods alone.
    """
    lineage = type(step).__mro__
    ours = next((kind for kind in lineage if kind.__module__.startswith("river_shorttext.")), None)
    return ours is not None and not any(
        name.startswith(methods)
        and name not in _NOT_BEHAVIOUR
        and (hasattr(ours, name) or name.startswith("learn_"))  # River calls any that it finds
        and (callable(member) or hasattr(member, "__get__"))
        for kind in lineage
        if kind not in ours.__mro__
        for name, member in vars(kind).items()
    )


def check_shapes(state: State, **shapes: tuple[int, ...]) -> None:
    """Refuse a state whose arrays would be broadcast, or lead a kernel astray."""
    for name, shape in shapes.items():
        if state[name].shape != shape:
            raise ValueError(f"{name} has the shape {state[name].shape} instead of {shape}")


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C until a change of several steps is complete."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    held = []
    signal.signal(signal.SIGINT, lambda *arguments: held.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            handler(*held[0])
